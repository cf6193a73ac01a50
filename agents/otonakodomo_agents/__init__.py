"""Baseline agents for otonakodomo-env, and their training."""

from .adapters.chat import from_chat
from .adapters.policy import from_policy
from .adapters.sb3 import from_sb3
from .curriculum import endgames
from .exporting import export
from .gumbel import Searched, gumbel_search
from .identity import Identity, identify
from .playing import Played, play_games
from .registry import make, names
from .specs import Spec, split_spec
from .td.response import best_response
from .training.loop import resume, train
from .training.settings import Settings

__all__ = [
    "Identity",
    "Played",
    "Searched",
    "Settings",
    "Spec",
    "best_response",
    "endgames",
    "export",
    "from_chat",
    "from_policy",
    "from_sb3",
    "gumbel_search",
    "identify",
    "make",
    "names",
    "play_games",
    "resume",
    "split_spec",
    "train",
]
