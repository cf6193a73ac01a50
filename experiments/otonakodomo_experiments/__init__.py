"""Matches, tournaments and ratings for otonakodomo-env, and the `otonakodomo` command."""

from . import _moved  # noqa: F401
from .datasets import dataset
from .evaluation.exploit import exploit
from .statistics import SequentialTest
from .tournaments.results import Results
from .tournaments.run import match, tournament

__all__ = ["Results", "SequentialTest", "dataset", "exploit", "match", "tournament"]
