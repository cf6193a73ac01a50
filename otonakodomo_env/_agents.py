"""What an agent is, and how one is found by name without importing the agents' package."""

import functools
import sys
from importlib.metadata import EntryPoints, entry_points
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ._batch import BatchEnv
from ._checks import MalformedActionError, one_of
from ._engine.state import Array
from ._game import Game

GROUP = "otonakodomo.agents"


@runtime_checkable
class Agent(Protocol):
    """Anything with `act`. It may also have `act_batch(batch, indices)`, for speed."""

    def act(self, game: Game) -> int:
        """A legal id for `game.player`. The game must be left unchanged."""
        ...


@functools.lru_cache(maxsize=1)
def _registry(import_path: tuple[str, ...]) -> EntryPoints:
    """Reading every package's metadata is slow, so it is done once for each import path."""
    return entry_points(group=GROUP)


def registered_names() -> list[str]:
    return sorted(_registry(tuple(sys.path)).names)


def registered_factory(name: str) -> Any:
    """What makes the agent of that name; it takes `seed` and the agent's own parameters."""
    return _registry(tuple(sys.path))[one_of("an agent's name", name, registered_names())].load()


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
