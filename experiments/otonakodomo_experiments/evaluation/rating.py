"""Where an agent stands on the ladder, and which rungs it should play next.

Its score against a rung says how many Elo it leads that rung by. Between two rungs the lead is
interpolated, and the rating is the lowest point at which it falls to nothing. So a rating does not
depend on games against distant rungs, where Elo's curve may not hold, and each rung has its own.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from otonakodomo_env.engine import Array

from ..statistics import ELO
from .protocol import CHUNK_GAMES, RUNGS, Protocol

Z = 1.96
REACH = 25  # Elo: a rung must be played if it counts towards a rating this near the agent's
BEYOND = 500  # Elo: an agent that is surely this far off the ladder plays no more
SEARCH_COST = 10  # a game against search counts as this many against another rung
OPEN = 9999.0  # stands for infinity, which JSON lacks
SCALE = np.arange(-7000.0, 5001.0)  # every rating there can be


@dataclass(frozen=True)
class Rating:
    """Elo, with `greedy` at 0, and its 95% interval.

    With a `bound`, the games show only that it is "below" `high` or "above" `low`, or it is
    "unknown". An open end is then -9999 or 9999, and `elo` is no estimate.
    """

    elo: float
    low: float
    high: float
    bound: Literal["below", "above", "unknown"] | None = None

    def __str__(self) -> str:
        elo, low, high = (f"{round(value):+d}" for value in (self.elo, self.low, self.high))
        forms = {"below": f"below {high}", "above": f"above {low}", "unknown": "unknown"}
        return forms[self.bound] if self.bound else f"{elo} ({low} to {high})"

    @property
    def is_open_below(self) -> bool:
        return self.bound in ("below", "unknown")

    @property
    def is_open_above(self) -> bool:
        return self.bound in ("above", "unknown")

    def opened(self, below: bool, above: bool) -> "Rating":
        """Without the ends that the games do not support."""
        if below and above:
            return Rating(self.elo, -OPEN, OPEN, "unknown")
        if below:
            return Rating(self.elo, -OPEN, self.high, "below")
        if above:
            return Rating(self.elo, self.low, OPEN, "above")
        return Rating(self.elo, self.low, self.high)


class Score(NamedTuple):
    """Against one rung, in all the other seats."""

    games: int
    mean: float  # with a tie shared equally
    size: float  # how many plain games it is worth

    def lead(self, players: int) -> tuple[float, float]:
        """In Elo, and its variance. One imaginary tie keeps that of a perfect score finite."""
        size = self.size + 1
        chance = (self.mean * self.size + 1 / players) / size
        odds = (players - 1) * chance / (1 - chance)
        return ELO * math.log(odds), ELO**2 / (size * chance * (1 - chance))


def _shares(points: Array, rungs: Array) -> Array:
    """How much each rung counts at each point, (rungs, points): 1 at itself, 0 at the next."""
    return np.array([np.interp(points, rungs, own) for own in np.eye(len(rungs))])


def rating_from(protocol: Protocol, scores: Mapping[int, Score]) -> Rating:
    """The interval has the points next to it at which the lead is not significant (Fieller's)."""
    played = sorted(scores)
    rungs = np.array(protocol.ratings)[played]
    leads, variances = np.array([scores[rung].lead(protocol.rules.players) for rung in played]).T
    shares = _shares(SCALE, rungs)
    lead = (rungs + leads) @ shares - SCALE  # over an opponent at each point of the scale
    error = Z * np.sqrt(variances @ shares**2)

    crossing = np.argmax(lead < 0)  # the first point at which the agent is behind
    is_nearer = lead[crossing - 1] > -lead[crossing]
    elo = SCALE[crossing if is_nearer else crossing - 1]
    low = SCALE[:crossing][lead[:crossing] > error[:crossing]].max(initial=SCALE[0])
    high = SCALE[crossing:][lead[crossing:] < -error[crossing:]].min(initial=SCALE[-1])
    return Rating(float(elo), float(low), float(high))


def is_off_the_ladder(protocol: Protocol, rating: Rating) -> bool:
    return rating.high < protocol.ratings[0] - BEYOND or rating.low > protocol.ratings[-1] + BEYOND


def next_rungs(protocol: Protocol, scores: Mapping[int, Score], margin: float) -> list[int]:
    """The rung of each chunk to play now; none once the interval is within `margin` each way."""
    rating = rating_from(protocol, scores)
    ladder = np.array(protocol.ratings)
    near = rating.elo + np.array([-REACH, 0, REACH])
    inside = np.clip(near, ladder[0] + 1, ladder[-1] - 1)  # an end rung is not to be all it meets
    needed = np.flatnonzero(_shares(inside, ladder).any(axis=1)).tolist()
    if unplayed := [rung for rung in needed if rung not in scores]:
        return [min(unplayed, key=lambda rung: abs(ladder[rung] - rating.elo))]
    if rating.high - rating.low <= 2 * margin or is_off_the_ladder(protocol, rating):
        return []
    return _cheapest_chunks(protocol, scores, rating, margin)


def _cheapest_chunks(
    protocol: Protocol, scores: Mapping[int, Score], rating: Rating, margin: float
) -> list[int]:
    """Add chunks where they cut the variance most cheaply, until it will do or the games treble."""
    played = sorted(scores)
    games = np.array([scores[rung].games for rung in played])
    costs = np.where(np.array(played) == RUNGS.index("search"), SEARCH_COST, 1)
    ends = np.array([rating.low, rating.high])
    weights = (_shares(ends, np.array(protocol.ratings)[played]) ** 2).mean(axis=1)
    variances = weights * [scores[rung].lead(protocol.rules.players)[1] for rung in played]
    goal = variances.sum() * (2 * margin / (rating.high - rating.low)) ** 2
    of_one_game = variances * games

    chosen = []
    for _ in range(2 * games[weights > 0].sum() // CHUNK_GAMES):
        gains = of_one_game / games - of_one_game / (games + CHUNK_GAMES)
        best = np.argmax(gains / costs)
        games[best] += CHUNK_GAMES
        chosen.append(played[best])
        if (of_one_game / games).sum() <= goal:
            break
    return chosen
