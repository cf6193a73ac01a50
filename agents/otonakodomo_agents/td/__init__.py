"""The afterstate value network: its inputs, its play and its learner.

The names below are those that `search` builds on.
"""

from .agent import TDAgent
from .network import Network, Scorer, clear_sum, new_scorer, write_chances
from .policy import best_of, play_round, score_options

__all__ = [
    "Network",
    "Scorer",
    "TDAgent",
    "best_of",
    "clear_sum",
    "new_scorer",
    "play_round",
    "score_options",
    "write_chances",
]
