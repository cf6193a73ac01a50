"""A batch's games in main memory, stepped by compiled code on one thread or several."""

import functools
import itertools
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.actions import as_ids
from ..core.encodings import write_flat
from ..core.packing import as_bytes, as_records
from ..core.rules import Rules
from ..engine import slots as kernels
from ..engine.crew import new_counters
from ..engine.pacer import Pacer
from ..engine.single import local
from ..engine.slots import SLOT
from ..engine.state import FACTS, STATE, Array
from ..engine.threads import THREADS, in_threads, with_helpers

ROWS_A_THREAD = 96  # fewer are not worth one
_BEGUN = new_counters(0)  # steps, of any batch: a helper that is awake sees the next begin


class CpuSlots:
    """Arguments are already checked, except by `integers` and `fits`."""

    def __init__(self, size: int, rules: Rules, threads: int) -> None:
        self.tables = rules.tables
        self.states = np.zeros(size, STATE)
        self.finished = np.zeros(size, STATE)  # the last game that ended in each slot
        self.counters = np.zeros(size, SLOT)
        self.all = np.arange(size)
        self._threads = threads
        self._forget()

    def _forget(self) -> None:
        """Make anew what only saves time."""
        self._facts = np.zeros(len(self.states), FACTS)
        self._pacer = Pacer()

    def __getstate__(self) -> dict[str, Any]:
        """Without the tables, which the batch puts back, and what only saves time."""
        return vars(self) | {"tables": None, "_facts": None, "_pacer": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget()

    empty = staticmethod(np.empty)
    copy = staticmethod(np.array)

    @staticmethod
    def fits(array: Any, shape: tuple[int, ...], dtype: str) -> bool:
        """Whether results can be written into a caller's array."""
        is_array = isinstance(array, np.ndarray)
        return is_array and array.shape == shape and array.dtype == dtype and array.flags.carray

    integers = staticmethod(as_ids)

    @staticmethod
    def overlapping(arrays: Sequence[Array]) -> bool:
        if len({id(array) for array in arrays if array.base is None}) == len(arrays):
            return False  # each owns its memory
        return any(itertools.starmap(np.may_share_memory, itertools.combinations(arrays, 2)))

    @staticmethod
    def send(array: Array) -> Array:
        return array

    fetch = send

    def records(self, slots: Array, finished: bool = False) -> Array:
        """Copies of some STATE records."""
        source = self.finished if finished else self.states
        return as_records(as_bytes(source).take(slots, 0))

    def _selected(self, slots: Array, finished: bool = False) -> Array:
        """As `records`, for reading only."""
        return self.states if slots is self.all and not finished else self.records(slots, finished)

    def fetch_counters(self) -> Array:
        return self.counters

    def set_starts(self, starts: Array) -> None:
        self.starts = starts

    def restart(self, seed: int, numbers: Array) -> None:
        self.counters[:] = 0
        self.counters["number"] = numbers
        self._facts["known"] = False
        kernels.restart(self._games(), local.scratch, seed)

    def _games(self) -> tuple[Array, ...]:
        return self.states, self.finished, self.counters, self.tables, self.starts

    def first_illegal(self, slots: Array, actions: Array) -> int:
        """The first row with an illegal action, or the number of rows."""
        return kernels.first_illegal(self.states, slots, actions)

    def step(
        self,
        seed: int,
        illegal: int,
        slots: Array,
        actions: Array,
        out: Sequence[Array],
        saved: Array,
    ) -> None:
        """Fill the fields of a `BatchStep`, and `saved` with the distance that each seat saved."""
        rows = len(slots)
        observations, masks, *results = out
        if observations.ndim > 2:
            observations = _by_cell(observations)
        games = self._games()
        arguments = seed, illegal, slots, actions, observations, masks, (*results, saved)

        began = time.perf_counter()
        most = min(self._threads, THREADS, rows // ROWS_A_THREAD)
        threads = self._pacer.threads(most, began) if most > 1 else 1
        counters = new_counters(threads)

        def work(thread: int) -> bool:
            return kernels.step_rows(
                games, self._facts, local.scratch, *arguments, counters, _BEGUN, thread
            )

        with_helpers(work, threads)
        if most > 1:
            self._pacer.note(threads, rows, began, time.perf_counter())

    def translate(self, slots: Array, ids: Array, to_flat: bool) -> Array:
        """Each game's id in the other encoding, or -1 for one that is not legal."""
        translated = np.empty(len(slots), np.int64)
        kernels.translate(self.states, self.tables, slots, ids, to_flat, translated)
        return translated

    def random_actions(self, seed: int, draw: int) -> Array:
        actions = np.empty(len(self.states), np.int64)
        work = functools.partial(kernels.draw_actions, self.states, seed, draw, actions)
        in_threads(work, len(actions), self._threads, least=2048)
        return actions

    def players(self, slots: Array) -> Array:
        return self.states["player"][slots].astype(np.int64)

    def observe(
        self, slots: Array, observers: Array, out: Array, masks: Array, finished: bool = False
    ) -> None:
        """The shape of `out` tells the encoding."""
        if out.ndim == 2:
            records = self._selected(slots, finished)
            write_flat(records, self.tables, observers, out, masks, self._threads)
        else:
            source = self.finished if finished else self.states
            kernels.observe(source, self.tables, slots, observers, _by_cell(out), masks)

    def potentials(self, slots: Array, progress: bool, out: Array, finished: bool = False) -> None:
        source = self.finished if finished else self.states
        kernels.potentials(source, self.tables, slots, progress, out)


def _by_cell(planes: Array) -> Array:
    return planes.reshape(len(planes), planes.shape[1], planes.shape[2] ** 2)
