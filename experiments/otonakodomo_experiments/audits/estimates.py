"""An audit's figures with their 95% intervals. They count in wins, and print in points."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from otonakodomo_env.engine import Array

from ..statistics import Rate

POINTS = 100  # to a win


@dataclass(frozen=True)
class Error:
    """A mean chance of winning lost, and its 95% interval. 1 is a whole win, or 100 points."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.in_points(2)} points"

    def in_points(self, decimals: int) -> str:
        """Such as "11.3 (10.5–12.2)"."""
        mean, low, high = (f"{POINTS * value:.{decimals}f}" for value in vars(self).values())
        return f"{mean} ({low}–{high})"

    @classmethod
    def of_positions(cls, costs: Array, kinds: Array) -> Self:
        """Of some of a suite's positions, among which each kind has its fixed share."""
        mean = float(costs.mean())
        if len(costs) < 2 or not mean:
            return cls(mean, 0.0, min(1.0, 3 / len(costs)))
        groups = [costs[kinds == kind] for kind in np.unique(kinds)]
        if min(map(len, groups)) < 2:
            groups = [costs]
        variance = sum(len(group) * group.var(ddof=1) for group in groups) / len(costs) ** 2
        low, high = _gamma_interval(costs, variance)
        return cls(round(mean, 6), round(low, 6), round(min(1.0, high), 6))

    @classmethod
    def of_games(cls, sums: Array) -> Self:
        """From what was lost in each of two or more games."""
        if not sums.any():  # the rule of three, as if each game could have lost a whole win
            return cls(0.0, 0.0, min(1.0, 3 / len(sums)))
        low, high = _gamma_interval(sums, sums.var(ddof=1) / len(sums))
        return cls(round(float(sums.mean()), 9), round(low, 6), round(high, 6))


def _gamma_interval(costs: Array, variance: float) -> tuple[float, float]:
    """Costs are skewed, so the interval is that of a gamma variable with their mean and variance.

    It is Fay and Feuer's: the upper end allows for one more cost as bad as the worst.
    """
    from scipy.special import gammaincinv  # slow to import

    def quantile(share: float, mean: float, variance: float) -> float:
        variance += 1e-18  # costs may all be equal
        return float(gammaincinv(mean**2 / variance, share) * variance / mean)

    one_more = costs.max() / len(costs)
    low = quantile(0.025, costs.mean(), variance)
    return low, quantile(0.975, costs.mean() + one_more, variance + one_more**2)


@dataclass(frozen=True)
class Difference:
    """The first agent's figure less the second's, with its 95% interval. Above 0 it is worse."""

    mean: float
    low: float
    high: float
    settled: bool

    def in_points(self) -> str:
        """Such as "+7.1 (+4.0 to +10.2)"."""
        mean, low, high = (f"{POINTS * value:+.1f}" for value in (self.mean, self.low, self.high))
        return f"{mean} ({low} to {high})"

    @classmethod
    def of_pairs(cls, gaps: Array) -> Self:
        """From the two agents' differences in the same positions, or on the same dice."""
        mean = float(gaps.mean())
        if len(gaps) < 2:
            return cls(mean, -1.0, 1.0, settled=False)
        margin = _margin(gaps)
        return cls(
            round(mean, 9), round(mean - margin, 6), round(mean + margin, 6), abs(mean) > margin
        )


def _margin(samples: Array) -> float:
    """Half the width of Student's interval for their mean."""
    from scipy.special import stdtrit

    return float(stdtrit(len(samples) - 1, 0.975) * samples.std(ddof=1) / np.sqrt(len(samples)))


def share_by_game(lost: Array, stakes: Array) -> Array:
    """A sample for each game, whose mean is the ratio of the two totals.

    They vary as that ratio does (the delta method), so they can be paired like any others.
    """
    ratio = lost.sum() / stakes.sum()
    return ratio + (lost - ratio * stakes) / stakes.mean()


def share_of_stakes(lost: Array, stakes: Array) -> Rate | None:
    """What was lost in some games, as a share of what was at stake in them, if anything was."""
    if not stakes.any():
        return None
    samples = share_by_game(lost, stakes)
    share = float(samples.mean())
    margin = _margin(samples)
    return Rate(round(share, 6), round(max(0.0, share - margin), 6), round(share + margin, 6))
