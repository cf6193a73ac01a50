"""Matches, tournaments and ratings for otonakodomo-env, and the `otonakodomo` command."""

from .audits.audit import audit
from .audits.result import Audit
from .audits.suite import Suite
from .datasets import dataset
from .evaluation.evaluate import evaluate
from .evaluation.score_card import ScoreCard
from .exploits import exploit
from .judge.costs import Costs, decision_costs
from .statistics import SequentialTest
from .tournaments.results import Results
from .tournaments.tournament import match, tournament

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
