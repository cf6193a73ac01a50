"""The past policies that a learner meets, and the rest of what its checkpoint holds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from otonakodomo_env.engine import Array

from .weights import Weights

SNAPSHOTS = 4  # in the pool
TAKEN = 20  # snapshots in a whole run


def plain_name(name: str) -> str:
    """A weight's name without the mark of `torch.compile`, so that the plain class can load it."""
    return name.replace("_orig_mod.", "")


def arrays_of(tensors: Mapping[str, Any]) -> dict[str, Array]:
    """Copies of torch tensors, in main memory."""
    return {
        plain_name(name): np.array(
            (t.float() if t.is_floating_point() else t).detach().cpu().numpy()
        )
        for name, t in tensors.items()
    }


def tensors_of(arrays: Mapping[str, Array]) -> dict[str, Any]:
    import torch

    return {name: torch.tensor(array) for name, array in arrays.items()}


def load_arrays(module: Any, arrays: Mapping[str, Array]) -> None:
    tensors = {plain_name(name): tensor for name, tensor in tensors_of(arrays).items()}
    module.load_state_dict({name: tensors[plain_name(name)] for name in module.state_dict()})


class Pool:
    """The latest snapshots of a network, taken at even shares of the run."""

    def __init__(self, network: Any) -> None:
        self._network, self._period = network, 0
        self._snapshots = [arrays_of(network.state_dict())]

    def draw(self, progress: float, rng: np.random.Generator, into: Any) -> None:
        """Take a snapshot if one is due, and load any of them `into` another network."""
        if (period := int(progress * TAKEN)) != self._period:
            self._snapshots = [*self._snapshots, arrays_of(self._network.state_dict())][-SNAPSHOTS:]
            self._period = period
        load_arrays(into, self._snapshots[rng.integers(len(self._snapshots))])

    def checkpoint(self, model: Weights, optimizer: Any) -> Weights:
        """A model with this pool and Adam's state."""
        adam = {n: arrays_of(state) for n, state in optimizer.state_dict()["state"].items()}
        extras = {
            f"{group}/{number}/{name}": array
            for group, members in (("adam", adam.items()), ("past", enumerate(self._snapshots)))
            for number, arrays in members
            for name, array in arrays.items()
        }
        return model._replace(
            tensors=model.tensors | extras, notes=model.notes | {"period": self._period}
        )

    def restore(self, checkpoint: Weights, optimizer: Any) -> None:
        """The inverse of `checkpoint`, but for the model."""
        groups: dict[str, dict[int, dict[str, Array]]] = {"adam": {}, "past": {}}
        for key, array in checkpoint.tensors.items():
            if "/" in key:
                group, number, name = key.split("/", 2)
                groups[group].setdefault(int(number), {})[name] = array
        adam = {number: tensors_of(arrays) for number, arrays in groups["adam"].items()}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": adam})
        for weight, state in optimizer.state.items():  # fused Adam reads it in the weight's layout
            for name in state.keys() - {"step"}:
                state[name] = weight.detach().clone().copy_(state[name])
        self._snapshots = [arrays for _, arrays in sorted(groups["past"].items())]
        self._period = checkpoint.notes.get("period", 0)
