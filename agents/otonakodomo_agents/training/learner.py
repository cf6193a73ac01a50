"""What the training loop asks of an algorithm."""

from typing import Protocol

from .weights import Weights

#: An interval's metrics, by name.
Row = dict[str, float]


class Learner(Protocol):
    """It is made from the settings, the number of threads, and `network=` if one is given."""

    done: int  # games or steps

    def advance(self, progress: float, most: int) -> None:
        """Learn for a moment, from about `most` or fewer. `progress` runs from 0 to 1."""

    def metrics(self) -> Row:
        """Since the last call. It must not change what is learned."""

    def model(self) -> Weights:
        """What it takes to play."""

    def checkpoint(self) -> Weights:
        """What it takes to go on learning."""

    def restore(self, checkpoint: Weights) -> None: ...
