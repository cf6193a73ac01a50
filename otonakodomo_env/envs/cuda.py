"""A batch's games on a GPU. torch owns the memory, and numba-cuda's kernels work on views of it.

Numba's simulator (NUMBA_ENABLE_CUDASIM=1) runs the same launches on tensors in main memory.
"""

import contextlib
import functools
import itertools
import math
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numba
import numpy as np

from .._util.checks import brief
from .._util.extras import require
from ..core.actions import as_ids
from ..core.errors import MalformedActionError
from ..core.rules import Rules
from ..engine import gpu
from ..engine.slots import SLOT
from ..engine.state import SCRATCH, STATE, TABLES, Array

require("torch", "cuda")

import torch  # noqa: E402
from numba import cuda  # noqa: E402
from torch import Tensor  # noqa: E402

SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
BLOCK = 128  # threads
FEW_GAMES = 128 * BLOCK  # with fewer, a large card has processors with nothing to do


class Records(NamedTuple):
    """An array of a NumPy record type, which torch lacks, as bytes."""

    data: Tensor  # uint8 (count, itemsize)
    dtype: np.dtype[Any]

    @classmethod
    def zeros(cls, count: int, dtype: np.dtype[Any], device: torch.device) -> Self:
        return cls(torch.zeros((count, dtype.itemsize), dtype=torch.uint8, device=device), dtype)

    def put(self, array: Array) -> None:
        as_bytes = array.view(np.uint8).reshape(self.data.shape)
        self.data.copy_(torch.from_numpy(as_bytes.copy()))  # torch takes no read-only array

    def get(self, rows: Tensor | slice = slice(None)) -> Array:
        return self.data[rows].cpu().numpy().view(self.dtype)[:, 0]


@functools.cache
def kernel_for(body: Callable[..., None]) -> Any:
    """The kernel that calls `body(thread, *arguments)` on each of `count` threads."""
    # The simulator's Python arithmetic would wrap at 8 bits, so there the body runs compiled.
    work = numba.njit(body) if SIMULATED else body

    def run(count: int, arguments: tuple[Any, ...]) -> None:
        thread: int = cuda.grid(1)  # type: ignore[call-arg]
        if thread < count:
            work(thread, *arguments)

    return cuda.jit(run)


@contextlib.contextmanager
def _small_grids_allowed() -> Iterator[None]:
    """numba-cuda warns at each launch that does not fill the card. `CudaSlots` warns once."""
    config: Any = getattr(cuda, "config", numba.config)
    before = config.CUDA_LOW_OCCUPANCY_WARNINGS
    config.CUDA_LOW_OCCUPANCY_WARNINGS = 0
    try:
        yield
    finally:
        config.CUDA_LOW_OCCUPANCY_WARNINGS = before


def _view(value: Any) -> Any:
    """A kernel's argument as numba-cuda takes it, on the same memory."""
    if isinstance(value, Records):
        return _view(value.data.flatten()).view(value.dtype)
    if isinstance(value, tuple):
        return tuple(map(_view, value))
    if isinstance(value, Tensor):
        return value.numpy() if SIMULATED else cuda.as_cuda_array(value, sync=False)
    return value


def _find_device(name: str) -> torch.device:
    kind, _, number = name.partition(":")
    if name != kind and not (number.isdecimal() and len(number) < 5):
        raise ValueError(f"device must be cpu, cuda or cuda:N, not {brief(name)}")
    if SIMULATED:
        return torch.device("cpu")
    if int(number or 0) >= torch.cuda.device_count():
        raise ValueError(f"device is {name}, but torch finds no such CUDA GPU; use device='cpu'")
    require("numba_cuda", "cuda")
    return torch.device(kind, int(number) if number else torch.cuda.current_device())


class CudaSlots:
    """The methods of `CpuSlots`. Kernels run on torch's current stream."""

    def __init__(self, size: int, rules: Rules, device: str) -> None:
        self.device = _find_device(device)
        if size < FEW_GAMES and not SIMULATED:
            warnings.warn(
                f"{size:,} games are too few to fill a GPU, and may well be faster with "
                f"device='cpu'; a GPU wants {FEW_GAMES:,} or more",
                stacklevel=3,
            )
        self.tables = Records.zeros(1, TABLES, self.device)
        self.tables.put(rules.tables)
        self.states = Records.zeros(size, STATE, self.device)
        self.finished = Records.zeros(size, STATE, self.device)
        self.counters = Records.zeros(size, SLOT, self.device)
        self._scratch = Records.zeros(size, SCRATCH, self.device)
        self.all = torch.arange(size, device=self.device)

    def launch(self, body: Callable[..., None], count: int, *arguments: object) -> None:
        """Call `body(thread, *arguments)` on `count` threads."""
        if not count:
            return
        blocks = math.ceil(count / BLOCK)
        with self._torchs_stream() as stream, _small_grids_allowed():
            kernel_for(body)[blocks, BLOCK, stream](count, _view(arguments))

    @contextlib.contextmanager
    def _torchs_stream(self) -> Iterator[object]:
        """Select the card, and give torch's current stream as numba-cuda names it; 0 by default."""
        if SIMULATED:
            yield 0
            return
        with cuda.gpus[self.device.index]:
            handle = torch.cuda.current_stream(self.device).cuda_stream
            yield cuda.external_stream(handle) if handle else 0

    def empty(self, shape: tuple[int, ...], dtype: str) -> Tensor:
        return torch.empty(shape, dtype=getattr(torch, dtype), device=self.device)

    def fits(self, array: object, shape: tuple[int, ...], dtype: str) -> bool:
        if not isinstance(array, Tensor) or array.requires_grad:
            return False
        return (
            array.shape == shape
            and array.dtype == getattr(torch, dtype)
            and array.device == self.device
            and array.is_contiguous()
        )

    def integers(self, values: object) -> Tensor:
        if not isinstance(values, Tensor):
            return self.send(as_ids(values))
        if values.is_floating_point() or values.is_complex() or values.dtype == torch.bool:
            raise MalformedActionError(f"expected a tensor of integers, not of {values.dtype}")
        return values.to(self.device, torch.int64).contiguous()

    @staticmethod
    def overlapping(tensors: Sequence[Tensor]) -> bool:
        spans = sorted((t.data_ptr(), t.data_ptr() + t.nbytes) for t in tensors if t.nbytes)
        return any(start < end for (_, end), (start, _) in itertools.pairwise(spans))

    copy = staticmethod(torch.clone)

    def send(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    @staticmethod
    def fetch(values: Any) -> Any:
        return values.cpu().numpy() if isinstance(values, Tensor) else values

    def records(self, slots: Tensor, finished: bool = False) -> Array:
        return (self.finished if finished else self.states).get(slots)

    def fetch_counters(self) -> Array:
        return self.counters.get()

    def set_starts(self, starts: Array) -> None:
        self.starts = Records.zeros(len(starts), STATE, self.device)
        self.starts.put(starts)

    def restart(self, seed: int, numbers: Array) -> None:
        counters = np.zeros(len(numbers), SLOT)
        counters["number"] = numbers
        self.counters.put(counters)
        self.launch(gpu.restart, len(numbers), self._games(), self._scratch, seed)

    def _games(self) -> tuple[Records, ...]:
        return self.states, self.finished, self.counters, self.tables, self.starts

    def first_illegal(self, slots: Tensor, actions: Tensor) -> int:
        rows = len(slots)
        refused = self.empty((rows,), "bool")
        self.launch(gpu.check, rows, self.states, slots, actions, refused)
        return int(refused.nonzero()[0]) if refused.any() else rows

    def step(
        self, seed: int, illegal: int, slots: Tensor, actions: Tensor, out: Any, saved: Tensor
    ) -> None:
        observations, masks, *results = out
        arguments = seed, illegal, slots, actions, (*results, saved)
        self.launch(gpu.step, len(slots), self._games(), self._scratch, *arguments)
        self.observe(slots, out.player, observations, masks)

    def random_actions(self, seed: int, draw: int) -> Tensor:
        actions = torch.empty_like(self.all)
        self.launch(gpu.draw_action, len(actions), self.states, seed, draw, actions)
        return actions

    def players(self, slots: Tensor) -> Tensor:
        players = torch.empty_like(slots)
        self.launch(gpu.find_player, len(slots), self.states, slots, players)
        return players

    def translate(self, slots: Tensor, ids: Tensor, to_flat: bool) -> Tensor:
        out = torch.empty_like(ids)
        self.launch(gpu.translate, len(slots), self.states, self.tables, slots, ids, to_flat, out)
        return out

    def observe(
        self, slots: Tensor, observers: Tensor, out: Tensor, masks: Tensor, finished: bool = False
    ) -> None:
        source = self.finished if finished else self.states
        rows = len(slots)
        if out.ndim == 2:  # the flat encoding, whose kernel may write to its positions
            trials = Records(source.data[slots], STATE)
            scratch = self._scratch
            if rows > len(scratch.data):  # a game may be named twice
                scratch = Records.zeros(rows, SCRATCH, self.device)
            self.launch(gpu.write_flat, rows, trials, self.tables, scratch, observers, out, masks)
            return
        self.launch(gpu.write_legal, masks.numel(), source, slots, observers, masks)
        if out.numel():
            arguments = source, self.tables, slots, observers, out.flatten(2)
            self.launch(gpu.write_square, rows * out.shape[2] ** 2, *arguments)
            self.launch(gpu.add_dice, rows, *arguments)

    def potentials(
        self, slots: Tensor, progress: bool, out: Tensor, finished: bool = False
    ) -> None:
        source = self.finished if finished else self.states
        self.launch(gpu.write_potentials, len(slots), source, self.tables, slots, progress, out)
