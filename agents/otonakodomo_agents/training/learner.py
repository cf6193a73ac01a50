"""What the training loop asks of an algorithm."""

import math
from typing import Protocol, TypeAlias

from .weights import Weights

#: An interval's metrics, by name. docs/training.md defines each.
Row: TypeAlias = dict[str, float]


class Learner(Protocol):
    """It is made from the settings, the number of threads, and `network=` if one is given."""

    done: int  # the games or steps that it has learned from

    def advance(self, progress: float, most: int) -> None:
        """Learn for a moment, from about `most` or fewer. `progress` runs from 0 to 1."""

    def metrics(self) -> Row:
        """Since the last call or the last `restore`. It must not change what is learned."""

    def model(self) -> Weights:
        """What it takes to play."""

    def checkpoint(self) -> Weights:
        """What it takes to go on learning: the model's tensors, and any others."""

    def restore(self, checkpoint: Weights) -> None:
        """The inverse of `checkpoint`."""


def mean(total: float, count: float) -> float:
    """A metric's mean. Of nothing it is NaN, since any number would be false."""
    return float(total / count) if count else math.nan
