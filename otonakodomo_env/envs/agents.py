"""What an agent is, and how one is asked about many games."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from ..core.errors import MalformedActionError
from ..core.game import Game
from ..engine.state import Array
from .batch import BatchEnv


@runtime_checkable
class Agent(Protocol):
    """Anything with `act`. It may also have `act_batch(batch, indices)`, for speed."""

    def act(self, game: Game) -> int:
        """A legal id for `game.player`. The game must be left unchanged."""
        ...


def act_in_batch(agent: Any, batch: BatchEnv, indices: Array) -> Array:
    """An agent's actions in some games of a batch, by its fast path if it has one."""
    if hasattr(agent, "act_batch"):
        actions = np.asarray(agent.act_batch(batch, indices))
        if actions.shape != (len(indices),) or actions.dtype.kind not in "iu":
            raise MalformedActionError(
                f"act_batch must return {len(indices)} integers, "
                f"not {actions.dtype} of shape {actions.shape}"
            )
        return actions
    return np.array([batch.game(i)._action_id(agent.act(batch.game(i))) for i in indices], np.int64)
