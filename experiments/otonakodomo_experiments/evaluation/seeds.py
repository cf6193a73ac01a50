"""A method's rating from those of its seeds, and the comparison of two methods.

The interquartile mean and the probability of improvement are those of Agarwal and others, "Deep
reinforcement learning at the edge of the statistical precipice" (2021). Here a seed's rating has an
error of its own, and may be only a bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from otonakodomo_env.engine import Array

from .rating import OPEN, Rating, Z

DRAWS = 20_000


@dataclass(frozen=True)
class Comparison:
    """Of one method with another.

    Attributes:
        lead: the difference of their ratings.
        chance_better: that the one's true rating is the higher. Where the lead is only a bound,
            this is no further from 0.5 than the games show.
        probability_of_improvement: as rliable's: the share of pairs of seeds in which the one's
            has the higher rating. A tie, or an order that bounds leave open, counts half.
    """

    lead: Rating
    chance_better: float
    probability_of_improvement: float

    @property
    def is_settled(self) -> bool:
        """Whether the lead's interval leaves out 0."""
        return self.lead.low > 0 or self.lead.high < 0

    def reversed(self) -> "Comparison":
        """The same, from the other method's side."""
        lead = Rating(0 - self.lead.elo, -self.lead.high, -self.lead.low)
        return Comparison(
            lead.opened(below=self.lead.is_open_above, above=self.lead.is_open_below),
            round(1 - self.chance_better, 3),
            round(1 - self.probability_of_improvement, 3),
        )


class _Spans(NamedTuple):
    """The least and the most that each seed's measured rating may be taken for."""

    least: Array
    most: Array

    @classmethod
    def of(cls, seeds: Sequence[Rating]) -> "_Spans":
        least = np.array([seed.low if seed.bound else seed.elo for seed in seeds])
        most = np.array([seed.high if seed.bound else seed.elo for seed in seeds])
        return cls(least, most)

    @property
    def known_ends(self) -> Array:
        """Each seed's rating, or the end of its bound that is known."""
        return np.where(self.least == -OPEN, self.most, self.least)

    @property
    def is_open_below(self) -> bool:
        """Whether the interquartile mean could be lower, for all that the bounds show."""
        return bool(_iqm(self.least) < _iqm(self.known_ends))

    @property
    def is_open_above(self) -> bool:
        return bool(_iqm(self.most) > _iqm(self.known_ends))


def _iqm(values: Array) -> Array:
    """Along the last axis: the mean without the lowest and the highest quarter, rounded down."""
    cut = values.shape[-1] // 4
    return np.sort(values)[..., cut : values.shape[-1] - cut].mean(-1)


def _plausible(seeds: Sequence[Rating], rng: np.random.Generator) -> tuple[float, Array]:
    """The interquartile mean, and draws of what its true value may be.

    A plain bootstrap of a few seeds is far too sure of itself. So it only gives the standard error,
    which then scales Student's t. The games are bootstrapped from each rating's own error.
    """
    count = len(seeds)
    elos = np.array([seed.elo for seed in seeds])
    mean = float(_iqm(elos))
    errors = np.array([0 if seed.bound else (seed.high - seed.low) / (2 * Z) for seed in seeds])
    spans = _Spans.of(seeds)
    if spans.is_open_below or spans.is_open_above:
        elos = spans.known_ends  # the end that is known must hold with each seed at its bound

    draws = _iqm(elos + errors * rng.standard_normal((DRAWS, count)))
    draws += _iqm(elos) - draws.mean()
    if count > 1:
        error = _iqm(rng.choice(elos, (DRAWS, count))).std() * np.sqrt(count / (count - 1))
        draws += error * rng.standard_t(count - 1, DRAWS)
    return mean, draws


def _rating(elo: float, draws: Array) -> Rating:
    low, high = np.percentile(draws, [2.5, 97.5]).round(1).tolist()
    return Rating(round(elo, 1), low, high)


def across_seeds(seeds: Sequence[Rating]) -> Rating:
    """Their interquartile mean, with an interval that covers both the seeds and the games."""
    if len(seeds) == 1:
        return seeds[0]
    spans = _Spans.of(seeds)
    rating = _rating(*_plausible(seeds, np.random.default_rng(0)))
    return rating.opened(spans.is_open_below, spans.is_open_above)


def pairs(first: Sequence[Rating], second: Sequence[Rating]) -> tuple[int, int]:
    """In how many pairs of seeds the first method's is the higher, and in how many the second's."""
    ours = _Spans.of(first)
    theirs = _Spans.of(second)
    won = np.sum(ours.least[:, None] > theirs.most)
    lost = np.sum(ours.most[:, None] < theirs.least)
    return int(won), int(lost)


def compare(first: Sequence[Rating], second: Sequence[Rating]) -> Comparison:
    rng = np.random.default_rng(0)
    our_mean, our_draws = _plausible(first, rng)
    their_mean, their_draws = _plausible(second, rng)
    ours = _Spans.of(first)
    theirs = _Spans.of(second)
    may_be_less = ours.is_open_below or theirs.is_open_above
    may_be_more = ours.is_open_above or theirs.is_open_below
    lead = _rating(our_mean - their_mean, our_draws - their_draws).opened(may_be_less, may_be_more)

    chance = float(np.mean(our_draws > their_draws))
    if may_be_more:
        chance = max(chance, 0.5)
    if may_be_less:
        chance = min(chance, 0.5)
    won, lost = pairs(first, second)
    improvement = 0.5 + (won - lost) / (2 * len(first) * len(second))
    return Comparison(lead, float(np.round(chance, 3)), float(np.round(improvement, 3)))
