"""What the built-in agents share: one method serves a game, a batch and positions in bulk."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from otonakodomo_env import BatchEnv, Game, States
from otonakodomo_env._util.checks import brief, seed_key
from otonakodomo_env.engine import Array, Ending, Phase, kernel


class BuiltInAgent(ABC):
    """An agent that keeps nothing between calls but what it has loaded, so threads may share it."""

    def __init__(self, seed: int | None = None) -> None:
        self._seed, self._given_seed = seed_key(seed), seed

    def act(self, game: Game) -> int:
        """A legal id for `game.player`."""
        states = as_states(game)
        check_awaiting_action(states)
        return self._choose(states).item()

    def act_many(self, states: States) -> Array:
        """A legal id for each position, int64 (n,). A player must be to act in all of them."""
        check_awaiting_action(states)
        return self._choose(states) if len(states) else np.empty(0, np.int64)

    def act_batch(self, batch: BatchEnv, indices: Any = None) -> Array:
        """A legal id for each of the games `indices`, or for all; int64 (games,)."""
        if not isinstance(batch, BatchEnv):
            raise ValueError(f"expected a BatchEnv, not {brief(batch)}")
        return self.act_many(batch.states(indices))

    @abstractmethod
    def _choose(self, states: States) -> Array:
        """As `act_many`, for one or more positions that have been checked."""


def as_states(game: Game) -> States:
    if not isinstance(game, Game):
        raise ValueError(f"expected a Game, such as env.unwrapped.game, not {brief(game)}")
    return States.of([game])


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
    if (row := _first_idle(states.records)) >= 0:
        game, where = states.game(row), f" in position {row}" * (len(states) > 1)
        cause = f"player {game.player} must first roll {game.dice_to_roll} dice"
        raise ValueError(
            f"there is nothing to choose{where}: {'the game is over' if game.is_over else cause}"
        )
