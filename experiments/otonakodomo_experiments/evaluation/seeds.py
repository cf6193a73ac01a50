"""A method's rating from those of its seeds, and the comparison of two methods."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from otonakodomo_env.engine import Array

from .rating import OPEN, Rating, Z

DRAWS = 20_000


@dataclass(frozen=True)
class Comparison:
    """Of the first method with the second.

    Attributes:
        lead: the difference of their ratings.
        chance_better: that the first one's true rating is the higher. Where the lead is only a
            bound, this is no further from 0.5 than the games show.
        probability_of_improvement: as rliable's: the share of pairs of seeds in which the first
            one's has the higher rating. A tie, or an order that bounds leave open, counts half.
    """

    lead: Rating
    chance_better: float
    probability_of_improvement: float


def _iqm(values: Array) -> Array:
    """Along the last axis: the mean without the lowest and the highest quarter, rounded down."""
    cut = values.shape[-1] // 4
    return np.sort(values)[..., cut : values.shape[-1] - cut].mean(-1)


def _spans(seeds: Sequence[Rating]) -> Array:
    """The least and the most that each measured rating may be taken for, (2, seeds)."""
    return np.array([(s.low, s.high) if s.bound else (s.elo, s.elo) for s in seeds]).T


def _open_ends(seeds: Sequence[Rating]) -> tuple[bool, bool]:
    """Whether the interquartile mean could be lower, and higher, for all that the bounds show."""
    least, most = _spans(seeds)
    middle = _iqm(np.where(least == -OPEN, most, least))
    return bool(_iqm(least) < middle), bool(_iqm(most) > middle)


def _plausible(seeds: Sequence[Rating], rng: np.random.Generator) -> tuple[float, Array]:
    """The interquartile mean, and draws of what its true value may be.

    A plain bootstrap of a few seeds is far too sure of itself. So it only gives the standard error,
    which then scales Student's t. The games are bootstrapped from each rating's own error.
    """
    elos, lows, highs = np.array([(seed.elo, seed.low, seed.high) for seed in seeds]).T
    mean, count, (least, most) = float(_iqm(elos)), len(seeds), _spans(seeds)
    errors = (highs - lows) / (2 * Z) * (least == most)
    if any(_open_ends(seeds)):  # the end that is known must hold with each seed at its bound
        elos = np.where(least == -OPEN, most, least)
    draws = _iqm(elos + errors * rng.standard_normal((DRAWS, count)))
    draws += _iqm(elos) - draws.mean()
    if count > 1:
        error = _iqm(rng.choice(elos, (DRAWS, count))).std() * np.sqrt(count / (count - 1))
        draws += error * rng.standard_t(count - 1, DRAWS)
    return mean, draws


def _rating(elo: float, draws: Array) -> Rating:
    return Rating(round(elo, 1), *np.percentile(draws, [2.5, 97.5]).round(1).tolist())


def across_seeds(seeds: Sequence[Rating]) -> Rating:
    if len(seeds) == 1:
        return seeds[0]
    return _rating(*_plausible(seeds, np.random.default_rng(0))).opened(*_open_ends(seeds))


def pairs(first: Sequence[Rating], second: Sequence[Rating]) -> tuple[int, int]:
    """In how many pairs of seeds the first method's is the higher, and in how many the second's."""
    (least, most), (their_least, their_most) = _spans(first), _spans(second)
    return int(np.sum(least[:, None] > their_most)), int(np.sum(most[:, None] < their_least))


def compare(first: Sequence[Rating], second: Sequence[Rating]) -> Comparison:
    rng = np.random.default_rng(0)
    (ours, our_draws), (theirs, their_draws) = _plausible(first, rng), _plausible(second, rng)
    (lower, higher), (their_lower, their_higher) = _open_ends(first), _open_ends(second)
    below, above = lower or their_higher, higher or their_lower
    chance = np.clip(np.mean(our_draws > their_draws), 0.5 * above, 1 - 0.5 * below)
    won, lost = pairs(first, second)
    return Comparison(
        _rating(ours - theirs, our_draws - their_draws).opened(below, above),
        *np.round([chance, 0.5 + (won - lost) / (2 * len(first) * len(second))], 3).tolist(),
    )
