"""What an audit holds. `Audit` describes the fields, and docs/formats.md their stored form."""

from dataclasses import dataclass, field
from typing import Any

from ..statistics import Rate
from .estimates import Difference, Error

ALL = "all"  # stands for every kind together
WORST = 10  # decisions that are kept


def wins_seldom(rate: float, players: int) -> bool:
    """Below a third of a fair share of the wins, `lost` falls as an agent gets worse."""
    return rate < 1 / (3 * players)


@dataclass(frozen=True)
class Decision:
    """One that cost much. `played` and `best` are steps, and `value` is the best one's chance."""

    number: int  # of the event in its game, or else of the position in the suite
    kind: str
    position: str  # for `Game.from_text`
    played: list[int]
    best: list[int]
    value: float
    cost: float
    fault: str | None = None  # why no legal option was played, which costs the whole game
    reply: str | None = None  # of a language model
    replaced: bool = False  # the model's replies were refused, and `played` was chosen at random
    game: int | None = None  # as in the folder's games.csv; None for a position of the suite


@dataclass(frozen=True)
class KeptGame:
    """A game that had one of the worst decisions, with all that its replay shows."""

    record: str  # for `Record.from_text`
    cause: str  # of its forfeit
    replies: list[dict[str, Any]]  # of language models, as in replies.jsonl


@dataclass(frozen=True)
class Figures:
    """Of one agent: those of its games, those of the suite, and those of a comparison."""

    agent: str
    unit: str = "wins"

    lost: Error | None = None
    lost_by_kind: dict[str, Error] = field(default_factory=dict)
    lost_share: Rate | None = None
    games: int = 0
    opponent: str | None = None
    rules: dict[str, Any] | None = None
    wins: Rate | None = None
    forfeits: int = 0
    unjudged: float = 0.0
    worst: list[Decision] = field(default_factory=list)
    kept_games: dict[int, KeptGame] = field(default_factory=dict, repr=False)

    suite: str | None = None
    positions: int = 0
    error: Error | None = None
    by_kind: dict[str, Error] = field(default_factory=dict)
    costs: list[float] = field(default_factory=list, repr=False)
    illegal: int = 0
    replies: dict[str, int] = field(default_factory=dict)

    against: "Figures | None" = None
    differences: dict[str, Difference] = field(default_factory=dict)
    share_difference: Difference | None = None
