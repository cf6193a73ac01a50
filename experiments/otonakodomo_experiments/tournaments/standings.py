"""What a tournament shows of each agent."""

from dataclasses import dataclass, field

from ..statistics import Rate


@dataclass(frozen=True)
class Lead:
    """The strongest agent's Elo less the second's, with the 95% interval of that difference."""

    elo: float
    low: float
    high: float


@dataclass(frozen=True)
class Standing:
    """One agent's results. `games` counts each seat that it had.

    `distance_covered` and `qualified` are means of its `Progress` at the ends of its games, and
    `took_cube` is the share in which the cube went to it. These three are None where a folder
    did not keep them, and so take no part in comparisons.

    With `luck_adjusted`, `adjusted_win_rate` has the luck of the dice taken out, and is as precise
    as a plain rate from `luck_gain` times the games.
    """

    agent: str
    elo: float
    low: float
    high: float
    games: int
    wins: float
    draws: int
    forfeits: int
    win_rate: Rate
    distance_covered: float | None = field(default=None, compare=False)
    qualified: float | None = field(default=None, compare=False)
    took_cube: float | None = field(default=None, compare=False)
    adjusted_win_rate: Rate | None = None
    luck_gain: float | None = None


@dataclass(frozen=True)
class TableWins:
    """The games of one set of agents, in whatever order they sat."""

    agents: list[str]  # one for each seat
    games: int
    win_rates: dict[str, Rate]  # for a seat
