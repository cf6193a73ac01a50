"""Turns a network's and an optimiser's tensors into the named arrays of a checkpoint, and back.

The model's arrays have their own names. The others are named "group/number/name".
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from otonakodomo_env.engine import Array

if TYPE_CHECKING:
    import torch

Arrays: TypeAlias = dict[str, Array]


def plain_name(name: str) -> str:
    """A weight's name without the mark of `torch.compile`, so that the plain class can load it."""
    return name.replace("_orig_mod.", "")


def arrays_of(tensors: Mapping[str, torch.Tensor]) -> Arrays:
    """Copies in main memory. Floats become float32, as NumPy has no bfloat16."""
    arrays = {}
    for name, tensor in tensors.items():
        plain = tensor.float() if tensor.is_floating_point() else tensor
        arrays[plain_name(name)] = np.array(plain.detach().cpu().numpy())
    return arrays


def load_arrays(module: torch.nn.Module, arrays: Arrays) -> None:
    """The inverse of `arrays_of(module.state_dict())`."""
    import torch

    by_name = {plain_name(name): array for name, array in arrays.items()}
    state = {name: torch.tensor(by_name[plain_name(name)]) for name in module.state_dict()}
    module.load_state_dict(state)


def state_of(optimizer: torch.optim.Optimizer) -> dict[int, Arrays]:
    """Its averages and counts, by each weight's number."""
    return {number: arrays_of(state) for number, state in optimizer.state_dict()["state"].items()}


def load_state(optimizer: torch.optim.Optimizer, by_weight: Mapping[int, Arrays]) -> None:
    """The inverse of `state_of`."""
    import torch

    loaded = {
        number: {name: torch.tensor(array) for name, array in arrays.items()}
        for number, arrays in by_weight.items()
    }
    optimizer.load_state_dict(optimizer.state_dict() | {"state": loaded})
    # Fused Adam reads its state in the weight's memory layout, which a file does not keep.
    for weight, state in optimizer.state.items():
        for name in state.keys() - {"step"}:
            state[name] = weight.detach().clone().copy_(state[name])


def pack(group: str, members: Mapping[int, Arrays]) -> Arrays:
    """Several sets of arrays, under names that keep them apart."""
    return {
        f"{group}/{number}/{name}": array
        for number, arrays in members.items()
        for name, array in arrays.items()
    }


def unpack(group: str, packed: Arrays) -> dict[int, Arrays]:
    """The inverse of `pack`, in the order of the numbers. Other arrays are passed over."""
    members: dict[int, Arrays] = {}
    for key, array in packed.items():
        if key.startswith(f"{group}/"):
            _, number, name = key.split("/", 2)
            members.setdefault(int(number), {})[name] = array
    return dict(sorted(members.items()))


def model_arrays(checkpoint: Arrays) -> Arrays:
    """Those of a checkpoint that are in no group."""
    return {plain_name(name): array for name, array in checkpoint.items() if "/" not in name}
