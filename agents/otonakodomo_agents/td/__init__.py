"""`td`: a value network that learns by self-play, and an agent that looks one option ahead.

It follows TD-Gammon (Tesauro, "Temporal difference learning and TD-Gammon", 1995). The network
estimates each player's chance to win in an *afterstate*, the position just after a choice. The
agent tries every option, and plays the one whose afterstate is the best. Read in this order:

- `features` turns a position into the numbers of some rows of a table;
- `network` sums those rows, and gives the chances;
- `policy` scores every option, and `agent` plays the best;
- `selfplay` plays a game and learns from it by TD(λ), and `learner` runs that for `train`;
- `response` trains the same network against a frozen agent.

The names below are those that `search` builds on.
"""

from .agent import TDAgent
from .network import Network, Scorer, clear_sum, new_scorer, write_chances
from .policy import NOW, best_of, play_round, score_options

__all__ = [
    "NOW",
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
