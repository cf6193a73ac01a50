"""What the built-in agents share: one method serves both a game and a batch."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from otonakodomo_env import BatchEnv, Game, Rules
from otonakodomo_env._util.checks import brief, seed_key
from otonakodomo_env.engine.state import Array


class BuiltInAgent(ABC):
    """An agent that reads the engine's positions directly. Each instance serves one thread."""

    def __init__(self, seed: int | None = None) -> None:
        self._seed = seed_key(seed)

    def act(self, game: Game) -> int:
        """A legal id for `game.player`."""
        return int(self._choose(awaiting_action(game), game.rules)[0])

    def act_batch(self, batch: BatchEnv, indices: Any = None) -> Array:
        """A legal id for each of the games `indices`, or for all; int64 (games,)."""
        if not isinstance(batch, BatchEnv):
            raise ValueError(f"expected a BatchEnv, not {brief(batch)}")
        states = batch._records(indices)
        return self._choose(states, batch.rules) if len(states) else np.empty(0, np.int64)

    @abstractmethod
    def _choose(self, states: Array, rules: Rules) -> Array:
        """An id for each STATE record, which must be left unchanged."""


def awaiting_action(game: Game) -> Array:
    """The STATE record of a game in which a player is to act."""
    if not isinstance(game, Game):
        raise ValueError(f"expected a Game, such as env.unwrapped.game, not {brief(game)}")
    if game._status < 0:
        raise ValueError(f"there is nothing to choose: {game._situation()}")
    return game._state


def legal_masks(states: Array, rules: Rules) -> Array:
    """The legal ids of STATE records, bool (games, ids)."""
    words = np.ascontiguousarray(states["legal"], "<u8").view(np.uint8)
    return np.unpackbits(words, axis=1, count=rules.num_actions, bitorder="little").view(bool)
