"""A batch's games in main memory, stepped by compiled code on one thread or several."""

import os
import threading
from typing import Any

import numpy as np

from .._util.checks import brief
from ..core.errors import MalformedActionError
from ..core.rules import Rules
from ..engine import slots as kernels
from ..engine.slots import SLOT, Illegal
from ..engine.state import SCRATCH, STATE, Array

ROWS_PER_THREAD = 128  # with fewer, waking a thread costs more than it saves

# Numba's pool may not be entered by two Python threads at once, nor by the child of a fork.
# Whoever cannot have this lock works on its own thread instead, with the same results.
_pool = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _pool.acquire(blocking=False))


class CpuSlots:
    """Arguments are already checked, except by `integers` and `fits`."""

    def __init__(self, size: int, rules: Rules, threads: int) -> None:
        self.tables = rules.tables
        self.states, self.finished = np.zeros(size, STATE), np.zeros(size, STATE)
        self.counters = np.zeros(size, SLOT)
        self.all = np.arange(size)
        self._threads = max(1, min(threads, size // ROWS_PER_THREAD))
        self._scratch = np.zeros(self._threads, SCRATCH)

    empty = staticmethod(np.empty)

    @staticmethod
    def fits(array: Any, shape: tuple[int, ...], dtype: str) -> bool:
        """Whether results can be written into a caller's array."""
        is_array = isinstance(array, np.ndarray)
        return is_array and array.shape == shape and array.dtype == dtype and array.flags.carray

    @staticmethod
    def integers(values: Any) -> Array:
        if type(values) is np.ndarray and values.dtype == np.int64 and values.flags.carray:
            return values
        try:
            array = np.asarray(values)
        except (ValueError, TypeError, RuntimeError):
            array = np.empty(1, object)
        if array.dtype.kind not in "iu" and array.size:
            raise MalformedActionError(f"expected an array of integers, not {brief(values)}")
        return array.astype(np.int64, order="C")

    @staticmethod
    def send(array: Array) -> Array:
        return array

    fetch = send

    def records(self, slots: Array, finished: bool = False) -> Array:
        """Copies of some STATE records."""
        source = self.finished if finished else self.states
        return source.view(np.uint8).reshape(len(source), -1)[slots].view(STATE)[:, 0]

    def fetch_counters(self) -> Array:
        return self.counters

    def restart(self, seed: int, numbers: Array) -> None:
        self.counters[:] = 0
        self.counters["number"] = numbers
        kernels.restart(self.states, self.counters, self.tables, self._scratch, seed)

    def _claim_threads(self, rows: int) -> int:
        """How many threads to use on `rows`. If more than one, the caller must release the pool."""
        threads = min(self._threads, rows // ROWS_PER_THREAD)
        return threads if threads > 1 and _pool.acquire(False) else 1

    def step(self, seed: int, illegal: int, slots: Array, actions: Array, out: Any) -> int:
        """Returns the first row with an illegal action, or the number of rows."""
        rows = len(slots)
        planes, masks, *results = out
        planes = planes.reshape(rows, planes.shape[1], planes.shape[2] ** 2)
        games = self.states, self.finished, self.counters, self.tables
        work = seed, illegal, slots, actions, planes, masks
        if (threads := self._claim_threads(rows)) > 1:
            try:
                flat: Any = (*games, self._scratch[:threads], *work, *results)
                return kernels.step_in_threads(*flat)
            finally:
                _pool.release()
        bad = kernels.first_illegal(self.states, slots, actions, 0, rows)
        if bad == rows or illegal != Illegal.RAISE:
            kernels.step_rows(games, self._scratch, *work, tuple(results), 0, rows)
        return bad

    def random_actions(self, seed: int, draw: int) -> Array:
        actions = np.empty(len(self.states), np.int64)
        if (threads := self._claim_threads(len(actions))) > 1:
            try:
                kernels.draw_actions_in_threads(self.states, seed, draw, actions, threads)
            finally:
                _pool.release()
        else:
            kernels.draw_actions(self.states, seed, draw, actions, 0, len(actions))
        return actions

    def players(self, slots: Array) -> Array:
        return self.states["player"][slots].astype(np.int64)

    def observe(
        self, slots: Array, observers: Array, planes: Array, masks: Array, finished: bool = False
    ) -> None:
        flat = planes.reshape(len(slots), planes.shape[1], planes.shape[2] ** 2)
        source = self.finished if finished else self.states
        kernels.observe(source, self.tables, slots, observers, flat, masks)

    def potentials(self, slots: Array, out: Array, finished: bool = False) -> None:
        source = self.finished if finished else self.states
        kernels.potentials(source, self.tables, self._scratch, slots, out)
