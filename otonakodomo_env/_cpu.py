"""A batch's games in main memory, stepped by compiled code on one thread or several."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ._checks import MalformedActionError, brief
from ._engine import slots as kernels
from ._engine.slots import SLOT, Illegal
from ._engine.state import SCRATCH, STATE, Array
from ._rules import Rules, tables_for

ROWS_PER_THREAD = 128  # with fewer, waking a thread costs more than it saves

# Numba's pool may not be entered by two Python threads at once, nor by the child of a fork.
# Whoever cannot have this lock works on its own thread instead, with the same results.
_pool = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _pool.acquire(blocking=False))


class CpuSlots:
    """Arguments are already checked, except by `integers` and `fits`."""

    def __init__(self, size: int, rules: Rules, threads: int) -> None:
        self.tables = tables_for(rules)
        self.states, self.finished = np.zeros(size, STATE), np.zeros(size, STATE)
        self.counters = np.zeros(size, SLOT)
        self.all = np.arange(size)
        self._threads = max(1, min(threads, size // ROWS_PER_THREAD))
        self._scratch = np.zeros(self._threads, SCRATCH)

    @staticmethod
    def empty(shape: tuple[int, ...], dtype: str) -> Array:
        return np.empty(shape, dtype)

    @staticmethod
    def fits(array: Any, shape: tuple[int, ...], dtype: str) -> bool:
        """Whether results can be written into a caller's array."""
        is_array = isinstance(array, np.ndarray)
        return is_array and array.shape == shape and array.dtype == dtype and array.flags.carray

    @staticmethod
    def integers(values: Any) -> Array:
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

    @contextmanager
    def _team(self, rows: int) -> Iterator[int]:
        """How many threads to use on `rows`."""
        threads = min(self._threads, rows // ROWS_PER_THREAD)
        if threads < 2 or not _pool.acquire(blocking=False):
            yield 1
            return
        try:
            yield threads
        finally:
            _pool.release()

    def step(self, seed: int, illegal: int, slots: Array, actions: Array, out: Any) -> int:
        """Returns the first row with an illegal action, or the number of rows."""
        rows = len(slots)
        planes, masks, *results = out
        planes = planes.reshape(rows, planes.shape[1], planes.shape[2] ** 2)
        games = self.states, self.finished, self.counters, self.tables
        work = seed, illegal, slots, actions, planes, masks
        with self._team(rows) as threads:
            if threads > 1:
                flat: Any = (*games, self._scratch[:threads], *work, *results)
                return kernels.step_in_threads(*flat)
            bad = kernels.first_illegal(self.states, slots, actions, 0, rows)
            if bad == rows or illegal != Illegal.RAISE:
                kernels.step_rows(games, self._scratch, *work, tuple(results), 0, rows)
            return bad

    def random_actions(self, seed: int, draw: int) -> Array:
        actions = np.empty(len(self.states), np.int64)
        with self._team(len(actions)) as threads:
            if threads > 1:
                kernels.draw_actions_in_threads(self.states, seed, draw, actions, threads)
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
