"""A method's rating from those of its seeds, and the comparison of two methods."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from otonakodomo_env.engine import Array

from .rating import Rating, Z

DRAWS = 20_000


@dataclass(frozen=True)
class Comparison:
    """Of the first method with the second.

    Attributes:
        lead: the difference of their ratings.
        chance_better: that the first one's true rating is the higher.
        probability_of_improvement: that one of its seeds, picked at random, outrates one of theirs.
    """

    lead: Rating
    chance_better: float
    probability_of_improvement: float


def _iqm(values: Array) -> Array:
    """Along the last axis: the mean without the lowest and the highest quarter, rounded down."""
    cut = values.shape[-1] // 4
    return np.sort(values)[..., cut : values.shape[-1] - cut].mean(-1)


def _columns(seeds: Sequence[Rating]) -> tuple[Array, Array]:
    """The ratings, and their standard errors."""
    elos, lows, highs = np.array([(seed.elo, seed.low, seed.high) for seed in seeds]).T
    return elos, (highs - lows) / (2 * Z)


def _plausible(seeds: Sequence[Rating], rng: np.random.Generator) -> tuple[float, Array]:
    """The interquartile mean, and draws of what its true value may be.

    A plain bootstrap of a few seeds is far too sure of itself. So it only gives the standard error,
    which then scales Student's t. The games are bootstrapped from each rating's own error.
    """
    (elos, errors), count = _columns(seeds), len(seeds)
    draws = _iqm(elos + errors * rng.standard_normal((DRAWS, count)))
    draws += _iqm(elos) - draws.mean()
    if count > 1:
        error = _iqm(rng.choice(elos, (DRAWS, count))).std() * np.sqrt(count / (count - 1))
        draws += error * rng.standard_t(count - 1, DRAWS)
    return float(_iqm(elos)), draws


def _rating(elo: float, draws: Array) -> Rating:
    return Rating(round(elo, 1), *np.percentile(draws, [2.5, 97.5]).round(1).tolist())


def across_seeds(seeds: Sequence[Rating]) -> Rating:
    return _rating(*_plausible(seeds, np.random.default_rng(0))) if len(seeds) > 1 else seeds[0]


def compare(first: Sequence[Rating], second: Sequence[Rating]) -> Comparison:
    from scipy import special

    rng = np.random.default_rng(0)
    (ours, our_draws), (theirs, their_draws) = _plausible(first, rng), _plausible(second, rng)
    (elos, errors), (their_elos, their_errors) = _columns(first), _columns(second)
    pairs = special.ndtr((elos[:, None] - their_elos) / np.hypot(errors[:, None], their_errors))
    chances = np.mean(our_draws > their_draws), pairs.mean()
    return Comparison(
        _rating(ours - theirs, our_draws - their_draws), *np.round(chances, 3).tolist()
    )
