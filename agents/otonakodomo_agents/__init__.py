"""Baseline agents for otonakodomo-env, and their training."""

from . import _moved  # noqa: F401
from .registry import make, names
from .sb3.agent import from_sb3
from .training.loop import resume, train
from .training.settings import Settings

__all__ = ["Settings", "from_sb3", "make", "names", "resume", "train"]
