"""Matches, tournaments and ratings for otonakodomo-env, and the `otonakodomo` command."""

from . import legacy  # noqa: F401
from .measures.decisions.costs import Costs, decision_costs
from .measures.decisions.result import Audit
from .measures.decisions.suite import Suite
from .measures.ladder.score_card import ScoreCard
from .measures.results import Results
from .measures.statistics import SequentialTest
from .workflows.audit import audit
from .workflows.dataset import dataset
from .workflows.evaluate import evaluate
from .workflows.exploit import exploit
from .workflows.tournament import match, tournament

__all__ = [
    "Audit",
    "Costs",
    "Results",
    "ScoreCard",
    "SequentialTest",
    "Suite",
    "audit",
    "dataset",
    "decision_costs",
    "evaluate",
    "exploit",
    "match",
    "tournament",
]
