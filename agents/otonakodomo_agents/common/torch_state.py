"""Uses torch with care for what belongs to the user: its globals, and modules of every kind."""

import contextlib
import copy
import itertools
import multiprocessing
import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from otonakodomo_env._util.checks import brief
from otonakodomo_env._util.locks import fork_safe_lock
from otonakodomo_env.engine import Array

if TYPE_CHECKING:
    import torch

_Module = TypeVar("_Module", bound="torch.nn.Module")

FEW_POSITIONS = 2048  # are evaluated sooner on one thread
_FIRST_PROCESS = os.getpid()
_lock = fork_safe_lock()


@contextlib.contextmanager
def using_threads(count: int) -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def fork_safe_torch() -> contextlib.AbstractContextManager[None]:
    """In a child process, run torch on one thread for a while.

    A forked child inherits OpenMP's pool without its threads, and would wait for them for ever.
    """
    import torch

    is_child = os.getpid() != _FIRST_PROCESS or multiprocessing.parent_process() is not None
    if is_child and torch.get_num_threads() > 1:
        return using_threads(1)
    return contextlib.nullcontext()


@contextlib.contextmanager
def seeded(*key: int, device: "torch.device | None" = None) -> Iterator[None]:
    """For a while, the CPU's generator and the device's follow from `key`."""
    import torch

    seed = int(np.random.SeedSequence(key).generate_state(1)[0])
    gpus = [device.index] if device is not None and device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu].manual_seed(seed)
        yield


@contextlib.contextmanager
def playing(positions: int) -> Iterator[None]:
    """For an agent's use of torch. Threads take turns, so each restores what the user had set."""
    import torch

    threads = using_threads(1) if positions < FEW_POSITIONS else fork_safe_torch()
    with _lock, torch.no_grad(), threads:
        yield


def choose_device(name: str, gpu_pays: bool) -> "torch.device":
    """`auto` is a GPU if there is one, and the work is large enough to be quicker there."""
    import torch

    if name == "auto":
        name = "cuda" if gpu_pays and torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device(name)
    kind, colon, number = name.partition(":")
    if kind != "cuda" or (colon and not (number.isascii() and number.isdigit())):
        raise ValueError(f"device must be auto, cpu, cuda or cuda:N, not {brief(name)}")
    if int(number or 0) >= torch.cuda.device_count():
        raise ValueError(f"device is {name}, but torch finds no such GPU; use cpu or auto")
    return torch.device(kind, int(number) if number else torch.cuda.current_device())


def inputs_for(module: "torch.nn.Module", *arrays: Array) -> "list[torch.Tensor]":
    """As tensors where the module's weights are, and floats in their precision."""
    import torch

    weights = itertools.chain(module.parameters(), module.buffers())
    like = next((tensor for tensor in weights if tensor.is_floating_point()), torch.empty(0))
    inputs = []
    for array in arrays:
        tensor = torch.from_numpy(array)
        dtype = like.dtype if tensor.is_floating_point() else tensor.dtype
        inputs.append(tensor.to(like.device, dtype))
    return inputs


def uncompiled(module: _Module) -> _Module:
    """The module that `torch.compile` wrapped, which shares its weights; any other as it is."""
    return getattr(module, "_orig_mod", module)


def copied(module: _Module, without: Iterable[object] = ()) -> _Module:
    """A deep copy, in which None stands for each of `without`."""
    import torch

    # `deepcopy` takes what this holds for an object's id in place of copying the object.
    stand_ins: dict[int, object] = {id(part): None for part in without if part is not None}
    for part in module.modules():
        for value in vars(part).values():
            # `weight_norm`, `spectral_norm` and pruning keep tensors that torch will not copy.
            if torch.is_tensor(value) and not value.is_leaf:
                stand_ins[id(value)] = value.detach().clone()
    return copy.deepcopy(module, stand_ins)
