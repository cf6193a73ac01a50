"""Baseline agents for otonakodomo-env, and their training."""

from ._make import make, names
from ._sb3 import from_sb3
from ._training.loop import resume, train
from ._training.settings import Settings

__all__ = ["Settings", "from_sb3", "make", "names", "resume", "train"]
