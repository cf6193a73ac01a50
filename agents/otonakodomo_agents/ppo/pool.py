"""The past policies that the learner meets."""

import numpy as np
from torch import nn

from .tensors import Arrays, arrays_of

PERIODS = 20  # a snapshot is taken as each of these even shares of the run begins
KEPT = 4  # snapshots


class Pool:
    """The latest snapshots of a network.

    Attributes:
        snapshots: the oldest first.
        period: that of the newest.
    """

    def __init__(self, network: nn.Module) -> None:
        self._network = network
        self.snapshots = [arrays_of(network.state_dict())]
        self.period = 0

    def update(self, progress: float) -> None:
        """Take a snapshot if one is due. `progress` runs from 0 to 1."""
        period = int(progress * PERIODS)
        if period != self.period:
            self.snapshots.append(arrays_of(self._network.state_dict()))
            del self.snapshots[:-KEPT]
            self.period = period

    def draw(self, rng: np.random.Generator) -> Arrays:
        """Any of the snapshots."""
        return self.snapshots[rng.integers(len(self.snapshots))]
