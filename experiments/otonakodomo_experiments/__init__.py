"""Matches, tournaments and ratings for otonakodomo-env, and the `otonakodomo` command."""

from . import _moved  # noqa: F401
from .datasets import dataset
from .evaluation.evaluate import evaluate
from .evaluation.exploit import exploit
from .evaluation.score_card import ScoreCard
from .statistics import SequentialTest
from .tournaments.results import Results
from .tournaments.run import match, tournament

__all__ = [
    "Results",
    "ScoreCard",
    "SequentialTest",
    "dataset",
    "evaluate",
    "exploit",
    "match",
    "tournament",
]
