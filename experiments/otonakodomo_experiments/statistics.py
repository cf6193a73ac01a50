"""Intervals, ratings and a sequential test.

The games of a deal share their dice, and so are not independent. A deal, and not a game, is
therefore one sample throughout.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from otonakodomo_env._util.checks import check_float, check_int
from otonakodomo_env.engine import Array

ELO = 400 / math.log(10)  # points in a unit of log-odds
FOLDS = 5  # of the samples, for fitting the weight of luck
MAX_LUCK_WEIGHT = 1.5  # a perfect judge's is 1

# The columns whose products `luck_sums` adds up.
_SAMPLES, _TRIALS, _HITS, _LUCK = range(4)


class Rate(NamedTuple):
    """A proportion and its 95% interval."""

    rate: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{100 * self.rate:.1f}% ({100 * self.low:.1f}–{100 * self.high:.1f})"


def rate(hits: Array, trials: Array | int = 1, counts: Array | int = 1) -> Rate:
    """From `counts[k]` independent samples that each had `hits[k]` in `trials[k]`.

    It is the Jeffreys interval, at the number of independent trials that would give the variance
    seen among the samples (as Korn and Graubard do for surveys). One more sample of the largest
    variance is added, so that a few that happen to agree do not pass for certainty.
    """
    hits, trials, counts = np.broadcast_arrays(hits, trials, counts)
    total = float(counts @ trials)
    samples = float(counts @ (trials > 0))
    if not total:
        return Rate(0.0, 0.0, 1.0)
    mean = min(1.0, float(counts @ hits) / total)
    squares = counts @ (hits - mean * trials) ** 2
    return jeffreys(mean, _effective_size(mean, squares, total, samples))


def _effective_size(mean: float, squares: float, total: float, samples: float) -> float:
    """How many independent trials are worth `total` whose samples' errors have these `squares`."""
    spread = mean * (1 - mean)
    if spread <= 1e-12:
        return samples
    return float(spread * total**2 / (squares + spread * (total / samples) ** 2))


def jeffreys(mean: float, size: float) -> Rate:
    """The interval of a proportion in `size` independent trials, from the prior Beta(1/2, 1/2)."""
    from scipy import special  # slow to import, and an agent's process has no need of it

    low, high = special.betaincinv(mean * size + 0.5, (1 - mean) * size + 0.5, [0.025, 0.975])
    return Rate(mean, min(mean, float(low)), max(mean, float(high)))


def luck_sums(hits: Array, trials: Array, luck: Array, first: int = 0) -> Array:
    """What `without_luck` needs of samples number `first` and on. Those of more samples add to it.

    For each fold, it is the sums of the products of (1, trials, hits, luck): (FOLDS, 4, 4).
    """
    columns = np.stack([trials > 0, trials, hits, luck], 1)
    folds = (first + np.arange(len(hits))) % FOLDS
    sums = np.zeros((FOLDS, 4, 4))
    np.add.at(sums, folds, columns[:, None] * columns[..., None])
    return sums


def without_luck(sums: Array) -> tuple[float, float, float]:
    """The rate with luck taken out, how many independent trials it is worth, and the plain rate's.

    Luck is a control variate. Its weight in each fold is fitted on the other folds, so that it
    cannot bias the rate.
    """
    whole = sums.sum(0)
    samples, total, hits, _ = whole[_SAMPLES]
    luck = sums[:, _SAMPLES, _LUCK]  # each fold's
    weights = np.array([_luck_weight(whole - fold) for fold in sums])

    def estimate(weights: Array) -> tuple[float, float]:
        mean = float(np.clip((hits - weights @ luck) / total, 0, 1))
        error = np.stack(np.broadcast_arrays(0, -mean, 1, -weights), 1)  # as a mix of the columns
        squares = np.einsum("fi,fij,fj", error, sums, error)
        return mean, _effective_size(mean, squares, total, samples)

    mean, size = estimate(weights)
    _, plain_size = estimate(np.zeros(FOLDS))
    return mean, max(size, plain_size), plain_size


def _luck_weight(sums: Array) -> float:
    """The slope of hits on luck. It shrinks to 0 as it nears three times its standard error."""
    samples, total, hits, _ = sums[_SAMPLES]
    luck_squares = sums[_LUCK, _LUCK]
    if samples < 2 * FOLDS or luck_squares < 1e-12:
        return 0.0
    error = np.array([0, -hits / total, 1, 0])  # a sample's, as a mix of the columns
    slope = error @ sums[_LUCK] / luck_squares
    if slope <= 1e-9:
        return 0.0
    variance = (error @ sums @ error / luck_squares - slope**2) / (samples - 2)
    return min(max(0.0, slope - 9 * variance / slope), MAX_LUCK_WEIGHT)


def adjusted_rate(sums: Array, plain: Rate) -> tuple[Rate, float]:
    """The rate with luck taken out, and how many times the trials a plain one would need for it.

    Its variance is at most the plain rate's, so its interval is never left the wider of the two.
    """
    mean, size, plain_size = without_luck(sums)
    if math.isclose(mean, plain.rate, abs_tol=1e-12) and math.isclose(size, plain_size):
        return plain, 1.0
    _, low, high = jeffreys(mean, size)
    scale = min(1.0, (plain.high - plain.low) / (high - low))
    return Rate(mean, mean - scale * (mean - low), mean + scale * (high - mean)), size / plain_size


def ratings(circles: Array, scores: Array, counts: Array, anchor: int | None) -> Array:
    """Elo ratings with their 95% intervals, (agents, 3), relative to `anchor` or to the mean.

    The agents `circles[k]` met in `counts[k]` deals, in each of which they scored `scores[k]`.
    An agent wins a game with odds in proportion to 10 ** (elo / 400): Luce's choice model, which
    for two is Bradley and Terry's. Each table also gets one imaginary game, shared equally, so
    that a perfect score has a finite rating. The intervals use the sandwich estimate over deals.
    """
    from scipy import optimize, special

    agents = circles.max() + 1
    players = circles.shape[1]
    deals = counts.sum()

    # The imaginary games: each seat of each table wins its share of one.
    tables = np.unique(np.sort(circles), axis=0)
    circles = np.vstack([circles, np.repeat(tables, players, axis=0)])
    scores = np.vstack([scores, np.tile(np.eye(players), (len(tables), 1))])
    counts = np.concatenate([counts, np.full(len(tables) * players, 1 / players)])
    games = scores.sum(1, keepdims=True)

    def pairwise(blocks: Array) -> Array:
        """From (rows, players, players) to their weighted sum by agents, (agents, agents)."""
        total = np.zeros((agents, agents))
        np.add.at(total, (circles[:, :, None], circles[:, None]), counts[:, None, None] * blocks)
        return total

    def residuals(strengths: Array) -> Array:
        return scores - games * special.softmax(strengths[circles], axis=1)

    def loss(strengths: Array) -> tuple[float, Array]:
        """The last term fixes the mean, which the games leave free."""
        log_likelihood = counts @ (scores * special.log_softmax(strengths[circles], axis=1)).sum(1)
        slope = np.bincount(circles.ravel(), (counts[:, None] * residuals(strengths)).ravel())
        return strengths.sum() ** 2 / 2 - log_likelihood, strengths.sum() - slope

    def curvature(strengths: Array) -> Array:
        chances = special.softmax(strengths[circles], axis=1)[:, :, None]
        return 1 + pairwise(games[:, None] * chances * (np.eye(players) - chances.swapaxes(1, 2)))

    found = optimize.minimize(
        loss, np.zeros(agents), method="trust-exact", jac=True, hess=curvature
    )
    strengths = found.x

    misses = residuals(strengths)
    bread = np.linalg.inv(curvature(strengths))
    covariance = bread @ pairwise(misses[:, :, None] * misses[:, None]) @ bread
    origin = 1 / agents if anchor is None else np.eye(agents)[anchor]
    contrast = np.eye(agents) - origin
    errors = np.sqrt(np.maximum(0, np.diag(contrast @ covariance @ contrast.T)))
    margins = special.stdtrit(max(1, deals - agents + 1), 0.975) * errors  # Student's t
    return ELO * ((contrast @ strengths)[:, None] + margins[:, None] * [0, -1, 1])


@dataclass(frozen=True)
class SequentialTest:
    """Wald's test of "is the first agent stronger than the second?", on the deals not tied.

    Args:
        alpha: the chance of "stronger" when it wins no more than half of such deals.
        beta: the chance of "not stronger" when it wins `0.5 + margin` of them or more.
        margin: the smallest lead that matters.

    Examples:
        >>> SequentialTest(margin=0.1).verdict(won=30, lost=10)
        'stronger'
    """

    alpha: float = 0.05
    beta: float = 0.05
    margin: float = 0.05

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            vars(self)[name] = check_float(name, value, 1e-9, 0.49)

    def verdict(self, won: int, lost: int) -> str | None:
        """None while it is not settled. The bounds are those that hold without approximation."""
        won = check_int("won", won)
        lost = check_int("lost", lost)
        evidence = won * math.log1p(2 * self.margin) + lost * math.log1p(-2 * self.margin)
        if evidence >= -math.log(self.alpha):
            return "stronger"
        if evidence <= math.log(self.beta):
            return "not stronger"
        return None
