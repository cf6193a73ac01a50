"""The seats of the Gymnasium views: where the learner sits, and who plays the others."""

import inspect
import os
from typing import Any

import numpy as np

from .._util.checks import brief, check_bool, check_int
from .._util.entry_points import make_agent
from ..engine.state import Array
from .agents import Agent

_MOST_PASSED_OVER = 1000


class Opponents:
    """`agents[k]` sits `k + 1` turns after the learner.

    Those given by a spec are made anew from each seed, so that an episode follows from it alone.
    Their own seeds are draws from a generator, and so tell nothing of the seed of the dice.
    """

    _trust_pickle = False

    def __init__(self, opponent: Any, seat: Any, players: int, trust_pickle: bool) -> None:
        self._players = players
        self._trust_pickle = check_bool("trust_pickle", trust_pickle)
        self.random_seat = seat is None or (isinstance(seat, str) and seat == "random")
        self._seat = (
            0 if self.random_seat else check_int('seat (or "random")', seat, 0, players - 1)
        )
        self.replace(opponent, np.random.default_rng())

    @property
    def given(self) -> Any:
        """One opponent as it was given, or a tuple of them."""
        return self._given[0] if len(self._given) == 1 else tuple(self._given)

    def replace(self, opponent: Any, rng: np.random.Generator) -> None:
        """If this raises, the opponents stay as they were."""
        given = list(opponent) if isinstance(opponent, list | tuple) else [opponent]
        if len(given) not in (1, self._players - 1):
            raise ValueError(f"expected one opponent or {self._players - 1}, not {len(given)}")
        made = [self._make(one, rng) for one in given]
        self._given = given
        self.agents: list[Agent] = made * ((self._players - 1) // len(made))

    def _make(self, given: Any, rng: np.random.Generator) -> Agent:
        if isinstance(given, str | os.PathLike):
            return make_agent(given, int(rng.integers(2**63)), self._trust_pickle)
        if not isinstance(given, Agent) or inspect.isclass(given):
            raise ValueError(
                "an opponent is a spec, as otonakodomo_agents.make takes, or an object with "
                f"act(game), not {brief(given)}"
            )
        return given

    def reseed(self, rng: np.random.Generator) -> None:
        self.replace(self._given, rng)

    def seats_for(self, to_act: Array, from_position: bool, rng: np.random.Generator) -> Array:
        """The learner's seats in new games. From a position, "random" is the player to act."""
        if not self.random_seat:
            return np.full(len(to_act), self._seat)
        drawn = rng.integers(self._players, size=len(to_act))
        return to_act.copy() if from_position else drawn


def check_passed_over(games: int) -> None:
    """Give up on start positions from which the learner never gets a turn."""
    if games > _MOST_PASSED_OVER:
        raise ValueError(
            f"from these start positions {_MOST_PASSED_OVER} games in a row ended before the "
            'learner could act: start earlier, or let it be the player to act, with seat="random"'
        )
