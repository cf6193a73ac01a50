"""Gives a user's agent its own state of the global random generators.

Many agents draw from `random`, `np.random` or torch as they find them. Their games must still
follow from the seed alone, in any process and after any pause, and the user's script must find its
generators as it left them.
"""

import random
import sys

import numpy as np


class OwnGenerators:
    """Within its block the global generators are the agent's. They go on where they stopped."""

    def __init__(self, seed: int) -> None:
        # Outside the block these hold the agent's states, and inside it everyone else's.
        self._python = random.Random(seed).getstate()
        self._numpy: np.random.BitGenerator = np.random.MT19937(0)
        self._numpy.state = np.random.RandomState(seed).get_state(legacy=False)  # type: ignore[assignment]
        self._torch = None
        if torch := sys.modules.get("torch"):
            self._torch = torch.Generator().manual_seed(seed).get_state()

    def __enter__(self) -> None:
        self._swap()

    def __exit__(self, *error: object) -> None:
        self._swap()

    def _swap(self) -> None:
        python = random.getstate()
        random.setstate(self._python)
        self._python = python

        # Far quicker than copying its state.
        numpy = np.random.get_bit_generator()  # type: ignore[attr-defined]
        np.random.set_bit_generator(self._numpy)  # type: ignore[attr-defined]
        self._numpy = numpy

        if self._torch is not None:
            generator = sys.modules["torch"].default_generator
            torch = generator.get_state()
            generator.set_state(self._torch)
            self._torch = torch
