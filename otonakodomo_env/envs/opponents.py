"""The seats of the Gymnasium views: where the learner sits, and who plays the others."""

import inspect
from typing import Any

import numpy as np

from .._util.checks import brief, check_int
from .._util.entry_points import registered_factory
from ..engine.state import Array
from .agents import Agent


class Opponents:
    """`agents[k]` sits `k + 1` turns after the learner.

    Those given by name are made anew from each seed, so that an episode follows from it alone.
    """

    def __init__(self, opponent: Any, seat: Any, players: int) -> None:
        self._players = players
        self.random_seat = seat is None or (isinstance(seat, str) and seat == "random")
        self._seat = (
            0 if self.random_seat else check_int('seat (or "random")', seat, 0, players - 1)
        )
        self._given = list(opponent) if isinstance(opponent, list | tuple) else [opponent]
        if len(self._given) not in (1, players - 1):
            raise ValueError(f"expected one opponent or {players - 1}, not {len(self._given)}")
        for given in self._given:
            if not isinstance(given, str | Agent) or inspect.isclass(given):
                raise ValueError(
                    f"an opponent is a name or an object with act(game), not {brief(given)}"
                )
        self._factories = {g: registered_factory(g) for g in self._given if isinstance(g, str)}
        self.reseed(np.random.default_rng())

    def reseed(self, rng: np.random.Generator) -> None:
        made = [
            self._factories[g](seed=int(rng.integers(2**63))) if isinstance(g, str) else g
            for g in self._given
        ]
        self.agents: list[Agent] = made * ((self._players - 1) // len(made))

    def draw_seats(self, rng: np.random.Generator, count: int) -> Array:
        if self.random_seat:
            return rng.integers(self._players, size=count)
        return np.full(count, self._seat)
