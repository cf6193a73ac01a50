"""Intervals, ratings and a sequential test. A deal, and not a game, is one sample throughout."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from otonakodomo_env._util.checks import check_float
from otonakodomo_env.engine import Array

ELO = 400 / math.log(10)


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
    from scipy import special  # slow to import, and an agent's process has no need of it

    hits, trials, counts = np.broadcast_arrays(hits, trials, counts)
    total, samples = float(counts @ trials), float(counts @ (trials > 0))
    if not total:
        return Rate(0.0, 0.0, 1.0)
    mean = min(1.0, float(counts @ hits) / total)
    spread, size = mean * (1 - mean), samples
    if spread > 1e-12:
        squares = counts @ (hits - mean * trials) ** 2 + spread * (total / samples) ** 2
        size = spread * total**2 / squares
    low, high = special.betaincinv(mean * size + 0.5, (1 - mean) * size + 0.5, [0.025, 0.975])
    return Rate(mean, min(mean, float(low)), max(mean, float(high)))


def ratings(circles: Array, scores: Array, counts: Array, anchor: int | None) -> Array:
    """Elo ratings with their 95% intervals, (agents, 3), relative to `anchor` or to the mean.

    The agents `circles[k]` met in `counts[k]` deals, in each of which they scored `scores[k]`.
    An agent wins a game with odds in proportion to 10 ** (elo / 400): Luce's choice model, which
    for two is Bradley and Terry's. Each table also gets one imaginary game, shared equally, so
    that a perfect score has a finite rating. The intervals use the sandwich estimate over deals.
    """
    from scipy import optimize, special

    agents, players, deals = circles.max() + 1, circles.shape[1], counts.sum()
    tables = np.unique(np.sort(circles), axis=0)
    circles = np.vstack([circles, np.repeat(tables, players, axis=0)])
    scores = np.vstack([scores, np.tile(np.eye(players), (len(tables), 1))])
    counts = np.concatenate([counts, np.full(len(tables) * players, 1 / players)])
    games = scores.sum(1, keepdims=True)

    def pairwise(blocks: Array) -> Array:
        total = np.zeros((agents, agents))
        np.add.at(total, (circles[:, :, None], circles[:, None]), counts[:, None, None] * blocks)
        return total

    def residuals(strengths: Array) -> Array:
        return scores - games * special.softmax(strengths[circles], axis=1)

    def loss(strengths: Array) -> tuple[float, Array]:
        """The last term fixes the mean, which the games leave free."""
        fit = counts @ (scores * special.log_softmax(strengths[circles], axis=1)).sum(1)
        slope = np.bincount(circles.ravel(), (counts[:, None] * residuals(strengths)).ravel())
        return strengths.sum() ** 2 / 2 - fit, strengths.sum() - slope

    def curvature(strengths: Array) -> Array:
        chances = special.softmax(strengths[circles], axis=1)[:, :, None]
        return 1 + pairwise(games[:, None] * chances * (np.eye(players) - chances.swapaxes(1, 2)))

    found = optimize.minimize(
        loss, np.zeros(agents), method="trust-exact", jac=True, hess=curvature
    )
    misses, bread = residuals(found.x), np.linalg.inv(curvature(found.x))
    covariance = bread @ pairwise(misses[:, :, None] * misses[:, None]) @ bread
    contrast = np.eye(agents) - (1 / agents if anchor is None else np.eye(agents)[anchor])
    errors = np.sqrt(np.maximum(0, np.diag(contrast @ covariance @ contrast.T)))
    margins = special.stdtrit(max(1, deals - agents + 1), 0.975) * errors
    return ELO * ((contrast @ found.x)[:, None] + margins[:, None] * [0, -1, 1])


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
            check_float(name, value, 1e-9, 0.49)

    def verdict(self, won: int, lost: int) -> str | None:
        """None while it is not settled. The bounds are those that hold without approximation."""
        evidence = won * math.log1p(2 * self.margin) + lost * math.log1p(-2 * self.margin)
        if evidence >= -math.log(self.alpha):
            return "stronger"
        return "not stronger" if evidence <= math.log(self.beta) else None
