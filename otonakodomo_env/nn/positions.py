"""Turns planes back into the engine's positions, so that its own code can list their moves."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from .._util.checks import brief
from ..core.rules import Rules
from ..engine.bulk import write_potentials
from ..engine.decoding import read_planes
from ..engine.jit import kernel
from ..engine.observation import write_mask
from ..engine.state import SCRATCH, STATE, Array
from ..engine.steps import list_legal

_Function = TypeVar("_Function", bound=Callable[..., Any])


def outside_graphs(function: _Function) -> _Function:
    """For what calls the engine: `torch.compile` runs it as it is, and tracing is refused."""
    eager = torch.compiler.disable(function)

    @functools.wraps(function)
    def call(*arguments: object, **keywords: object) -> object:
        if torch.jit.is_tracing() or torch.compiler.is_exporting():
            raise ValueError(
                "decode, SparseRows, ActionHead and PolicyNetwork call the engine, so they cannot "
                'be traced or exported. Use encoding="flat" with any torch layers or, on the '
                "planes, OneHotSquares or DieTokens"
            )
        return eager(*arguments, **keywords)

    return cast(_Function, call)


@kernel
def _read(planes: Array, tables: Array, records: Array, observers: Array) -> None:
    for row in range(len(planes)):
        observers[row] = read_planes(planes[row], tables[0], records[row])


@kernel
def _write_masks(records: Array, tables: Array, scratch: Array, masks: Array) -> None:
    for row in range(len(records)):
        list_legal(records[row], tables[0], scratch[0])
        write_mask(records[row], masks[row])


class Positions(NamedTuple):
    """What `decode` returns. `SparseRows` and `ActionHead` take it in place of the planes.

    Attributes:
        rules: as given to `decode`.
        records: `engine.STATE` (n,), for kernels of your own. Their `legal` is not filled in.
        observers: int64 (n,): the seat in each record whose view the planes were.

    Examples:
        >>> from otonakodomo_env import BatchEnv, Rules
        >>> decode(BatchEnv(8).reset().observation, Rules()).potentials().shape
        torch.Size([8, 2])
    """

    rules: Rules
    records: Array
    observers: Array

    @outside_graphs
    def action_mask(self) -> Tensor:
        """The mask that goes with the planes, int8 (n, ids), on the CPU."""
        masks = np.empty((len(self.records), self.rules.num_actions), np.int8)
        _write_masks(self.records, self.rules.tables, np.zeros(1, SCRATCH), masks)
        masks[self.records["player"] != self.observers] = 0
        return torch.from_numpy(masks)

    @outside_graphs
    def potentials(self) -> Tensor:
        """The shaping potentials, float32 (n, players) in turn order from the observer."""
        players = self.rules.players
        by_seat = np.empty((len(self.records), players), np.float32)
        write_potentials(self.records, self.rules.tables, by_seat)
        seats = (self.observers[:, None] + np.arange(players)) % players
        return torch.from_numpy(np.take_along_axis(by_seat, seats, 1))


def checked_planes(observation: Tensor | Array, rules: Rules) -> Tensor:
    """A batch of planes as int8. Floats will do, if they are still the whole numbers."""
    if not isinstance(observation, Tensor | np.ndarray):
        raise ValueError(f"expected a tensor of planes, not {brief(observation)}")
    given = observation if isinstance(observation, Tensor) else torch.tensor(observation)
    if given.shape[1:] != rules.observation_shape:
        raise ValueError(
            f"expected planes of shape (n, {str(rules.observation_shape)[1:]}, "
            f"not {tuple(given.shape)}"
        )
    planes = given.to(torch.int8)
    if planes is not given and not (planes == given).all():
        raise ValueError("the planes must keep their whole numbers: do not scale or normalise them")
    return planes


@outside_graphs
def decode(observation: Tensor | Array | Positions, rules: Rules) -> Positions:
    """Read planes once, for several modules. It is done on the CPU, wherever the planes are.

    Args:
        observation: int8 (n, planes, size, size). `Positions` are returned as they are.
        rules: those of the games.

    Examples:
        >>> from otonakodomo_env import BatchEnv, Rules
        >>> decode(BatchEnv(8).reset().observation, Rules()).action_mask().shape
        torch.Size([8, 115])
    """
    rules = Rules.of(rules)
    if isinstance(observation, Positions):
        if observation.rules != rules:
            raise ValueError(f"these positions do not have {rules.to_text()}")
        return observation
    planes = checked_planes(observation, rules).cpu().flatten(2).contiguous().numpy()
    records = np.empty(len(planes), STATE)
    observers = np.empty(len(planes), np.int64)
    _read(planes, rules.tables, records, observers)
    if observers.min(initial=0) < 0:
        raise ValueError(
            f"observation {observers.argmin()} shows no position with {rules.to_text()}"
        )
    return Positions(rules, records, observers)
