"""Baseline agents for otonakodomo-env, and their training."""

from . import _moved  # noqa: F401
from .curriculum import endgames
from .exporting import export
from .gumbel.search import Searched, gumbel_search
from .identity import Identity, identify
from .playing import Played, play_games
from .policies import from_policy
from .registry import make, names, split_spec
from .sb3.agent import from_sb3
from .settings import Settings
from .td.response import best_response
from .training.loop import resume, train

__all__ = [
    "Identity",
    "Played",
    "Searched",
    "Settings",
    "best_response",
    "endgames",
    "export",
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
