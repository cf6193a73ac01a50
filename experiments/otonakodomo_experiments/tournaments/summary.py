"""What the ratings say, in words: who is best, and how far the figures can be trusted."""

import math
from collections.abc import Iterator

import numpy as np

from otonakodomo_env.engine import Array

from ..statistics import ELO, Rate
from .standings import Lead, Standing

Matrix = dict[str, dict[str, Rate]]


class Summary:
    """Of ratings in order, the strongest first.

    Two agents are a finite distance apart only if each won or drew against the other, or against
    an agent that did, and so on. Otherwise the games give only a bound.

    Attributes:
        ranges: each agent's interval. An end that the games leave open is infinite.
    """

    def __init__(self, ratings: list[Standing], wins: Matrix, draws: Matrix | None) -> None:
        self._ratings = ratings
        self._wins = wins
        self._reaches = _reaches(ratings, wins, draws)
        # The index of the agent at which Elo is fixed at 0, if one is.
        self._zero = next((i for i, s in enumerate(ratings) if s.low == s.high == 0), None)
        self.ranges: dict[str, tuple[float, float]] = {}
        for standing, has_low, has_high in zip(ratings, *self._finite_ends(), strict=True):
            low, high = standing.low, standing.high
            if not (has_low and has_high):
                low, high = self._bounds(standing)
            self.ranges[standing.agent] = (
                low if has_low else -math.inf,
                high if has_high else math.inf,
            )

    def _finite_ends(self) -> tuple[Array, Array]:
        """bool (agents,) twice: whether the games bound each rating from below, and from above."""
        reaches = self._reaches
        group_sizes = (reaches & reaches.T).sum(1)  # of the agents a finite distance from each
        if self._zero is None and group_sizes.max() == 1:
            return reaches.sum(1) > 1, reaches.sum(0) > 1
        reference = group_sizes.argmax() if self._zero is None else self._zero
        return reaches[:, reference], reaches[reference]

    def _gap(self, above: Standing, below: Standing) -> float:
        """The least lead that the intervals of two agents' wins against each other allow."""
        won = self._wins[above.agent].get(below.agent)
        lost = self._wins[below.agent].get(above.agent)
        if not (won and lost and won.low > 0 and lost.high > 0):
            return -math.inf
        return ELO * (math.log(won.low) - math.log(lost.high))

    def _bounds(self, standing: Standing) -> tuple[float, float]:
        """After a clean sweep a rating's own interval is wider than that of the win rate."""
        if self._zero is not None:
            other = self._ratings[self._zero]
            share = 1.0
        elif len(self._ratings) == 2:
            other = self._ratings[1] if standing is self._ratings[0] else self._ratings[0]
            share = 0.5  # Elo is 0 at their mean, which is halfway
        else:
            return standing.low, standing.high
        low = max(standing.low, share * self._gap(standing, other))
        high = min(standing.high, -share * self._gap(other, standing))
        return low, high

    def elo(self, standing: Standing) -> str:
        low, high = self.ranges[standing.agent]
        if math.isinf(low):
            return "not known" if math.isinf(high) else f"below {signed(high)}"
        if math.isinf(high):
            return f"above {signed(low)}"
        return f"{signed(standing.elo)} ({signed(low)} to {signed(high)})" if low < high else "0"

    def leader(self, lead: Lead | None) -> str:
        if len(self._ratings) < 2:
            return ""
        one, two = self._ratings[:2]
        first = one.agent
        second = two.agent
        swept = self._reaches[0, 1] and not self._reaches[1, 0]
        low = max(lead.low if lead else 0, self._gap(one, two) if swept else 0)
        settled = low > 0.5
        opening = f"{first} {'is the strongest' if settled else 'has the highest rating'}"
        if swept:
            bound = f"is only a bound: above {low:.0f} Elo" if settled else "needs more games"
            sweep = f"Next is {second}, which never won or drew against it"
            return f"{opening}. {sweep}, so the lead {bound}."
        if not lead:
            return f"{opening}, {one.elo - two.elo:.0f} Elo ahead of {second}."
        interval = f"(95% interval: {signed(lead.low)} to {signed(lead.high)})"
        if lead.elo < 0.5:
            return f"{first} and {second} are level at the top {interval}."
        doubt = "" if settled else " These games do not tell the two apart."
        return f"{opening}: it leads {second} by {lead.elo:.0f} Elo {interval}.{doubt}"

    def scale(self) -> Iterator[str]:
        if self._zero is None:
            yield "Elo is 0 at these agents' mean, since greedy did not play."
        else:
            yield f"Elo is 0 at {self._ratings[self._zero].agent}."
        if not np.isfinite(list(self.ranges.values())).all():
            yield (
                '"Above" and "below" are only bounds: where one side never won or drew against '
                "the other, no gap can be estimated."
            )


def signed(elo: float) -> str:
    return "0" if abs(elo) <= 0.5 else f"{elo:+.0f}"


def _reaches(ratings: list[Standing], wins: Matrix, draws: Matrix | None) -> Array:
    """bool (agents, agents): whether a chain of wins and draws leads from one to the other."""

    def scored(one: Standing, other: Standing) -> bool:
        rates = (matrix.get(one.agent, {}).get(other.agent) for matrix in (wins, draws or {}))
        both_drew = draws is None and one.draws and other.draws  # perhaps with each other
        return one is other or bool(both_drew) or any(rate and rate.rate for rate in rates)

    reaches = np.array([[scored(one, other) for other in ratings] for one in ratings])
    # Warshall's algorithm
    for through in range(len(ratings)):
        reaches |= reaches[:, [through]] & reaches[through]
    return reaches
