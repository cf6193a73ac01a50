"""Matches, tournaments and ratings for otonakodomo-env, and the `otonakodomo` command."""

from ._dataset import dataset
from ._exploit import exploit
from ._statistics import SequentialTest
from ._tournament.results import Results
from ._tournament.run import match, tournament

__all__ = ["Results", "SequentialTest", "dataset", "exploit", "match", "tournament"]
