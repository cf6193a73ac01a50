"""What the built-in agents share: one method serves a game, a batch and positions in bulk."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from otonakodomo_env import BatchEnv, Game, PlanesId, States
from otonakodomo_env._util.checks import brief, seed_key
from otonakodomo_env.engine import Array, Ending, Phase, kernel


class BuiltInAgent(ABC):
    """An agent that keeps nothing between calls but what it has loaded, so threads may share it."""

    def __init__(self, seed: int | None = None) -> None:
        self._seed = seed_key(seed)

    def act(self, game: Game) -> PlanesId:
        """A legal id for `game.player`, which an environment of either encoding can play."""
        states = as_states(game)
        check_awaiting_action(states)
        return PlanesId(self._choose(states).item())

    def act_many(self, states: States) -> Array:
        """A legal id of the planes for each position, int64 (n,). Each must await a player.

        For an environment of the flat encoding, pass them through `states.to_flat`.
        """
        check_awaiting_action(states)
        if not len(states):
            return np.empty(0, np.int64)
        return self._choose(states)

    def act_batch(self, batch: BatchEnv, indices: ArrayLike | None = None) -> Array:
        """As `act_many`, for the games `indices` of a batch, or for all; int64 (games,)."""
        return self.act_many(states_in(batch, indices))

    @abstractmethod
    def _choose(self, states: States) -> Array:
        """As `act_many`, for one or more positions that have been checked."""


def as_states(game: Game) -> States:
    if not isinstance(game, Game):
        raise ValueError(f"expected a Game, such as env.unwrapped.game, not {brief(game)}")
    return States.of([game])


def states_in(batch: BatchEnv, indices: ArrayLike | None) -> States:
    if not isinstance(batch, BatchEnv):
        raise ValueError(f"expected a BatchEnv, not {brief(batch)}")
    return batch.states(indices)


@kernel(nogil=False)
def _first_idle(records: Array) -> int:
    """The first position with no player to act, or -1."""
    for row in range(len(records)):
        state = records[row]
        rolling = state.phase == Phase.ROLL or state.phase == Phase.SETUP_ROLL
        if rolling or state.ending != Ending.NONE:
            return row
    return -1


def check_states(states: States) -> None:
    if not isinstance(states, States):
        raise ValueError(f"expected States, such as States.of(games), not {brief(states)}")


def check_awaiting_action(states: States) -> None:
    check_states(states)
    row = _first_idle(states.records)
    if row < 0:
        return
    game = states.game(row)
    where = f" in position {row}" if len(states) > 1 else ""
    if game.is_over:
        cause = "the game is over"
    else:
        cause = f"player {game.player} must first roll {game.dice_to_roll} dice"
    raise ValueError(f"there is nothing to choose{where}: {cause}")
