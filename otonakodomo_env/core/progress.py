"""How far the players have got: what can be watched before a learner's first win."""

import functools
from typing import NamedTuple, Self

import numpy as np

from .._util.checks import brief
from ..engine.state import ON_CENTRE, Array
from .game import Game
from .rules import Rules
from .states import States


class Progress(NamedTuple):
    """Each field is (n, players) by seat or, for one `Game`, (players,).

    Attributes:
        distance_covered: float32: the share of a new game's distance (see `States.distances`)
            that is behind the player. It is from 0 to 1, and 1 for who has reached the centre.
        qualified: bool: a colour of the player has met the entry condition.
        cube_taken: bool: the cube has left the centre, to any player. Nobody can win before that.

    Examples:
        >>> Progress.of(States.start(1)).distance_covered
        array([[0., 0.]], dtype=float32)
    """

    distance_covered: Array
    qualified: Array
    cube_taken: Array

    @classmethod
    def of(cls, states: States | Game) -> Self:
        """The progress in some positions, or in one game."""
        if isinstance(states, Game):
            return cls(*(field[0] for field in cls.of(States.of([states]))))
        if not isinstance(states, States):
            raise ValueError(f"expected States or a Game, not {brief(states)}")
        covered = (1 - states.distances() / _whole_distance(states.rules)).clip(0, 1)
        arrived = np.flatnonzero(states.reason == "centre")
        covered[arrived, states.player[arrived]] = 1
        cube_taken = np.repeat((states.cube != ON_CENTRE)[:, None], states.rules.players, axis=1)
        return cls(covered, states.qualified, cube_taken)


@functools.lru_cache(maxsize=64)
def _whole_distance(rules: Rules) -> Array:
    return States.start(1, rules).distances()
