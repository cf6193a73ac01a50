"""How the threads of one batch step share its rows, in compiled code and without the GIL.

A step takes about as long as waking a thread three times. So each thread takes a few rows at a
time, first of its own range and then of the others', and nobody waits for one that is late. A
helper then stays awake a little, in case the next step comes at once.
"""

from typing import Any

import numpy as np
from numba import int64
from numba.extending import intrinsic

from .jit import compiled
from .state import Array

CLAIM = 16  # rows
LINE = 16  # counters lie this many int64 apart, so that no two share a cache line
PATIENCE = 300_000  # looks at a counter, some 50 microseconds, before a thread goes to sleep


def new_counters(threads: int) -> Array:
    """For one step: the rows done, and then those claimed of each thread's range."""
    return np.zeros(LINE * (1 + threads), np.int64)


@intrinsic
def fetch_add(context: Any, array: Any, index: Any, amount: Any) -> Any:
    """Add to an element atomically, and return what it was."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [arguments[1]]), arguments[2], "acq_rel")

    return int64(array, int64, int64), generate


@intrinsic
def fetch(context: Any, array: Any) -> Any:
    """The first element, as other threads have left it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return builder.load_atomic(data, "acquire", 8)

    return int64(array), generate


@compiled
def claim(counters: Array, rows: int, thread: int) -> tuple[int, int]:
    """The next rows for a thread to do. The range is empty once all are taken."""
    threads = len(counters) // LINE - 1
    for turn in range(threads):
        owner = (thread + turn) % threads
        first = rows * owner // threads + fetch_add(counters, LINE * (1 + owner), CLAIM)  # type: ignore[call-arg]
        end = rows * (owner + 1) // threads
        if first < end:
            return first, min(first + CLAIM, end)
    return 0, 0


@compiled
def count(counter: Array, amount: int) -> int:
    """Add to the first element, and return what it then is."""
    return fetch_add(counter, 0, amount) + amount  # type: ignore[call-arg]


@compiled
def reaches(counter: Array, goal: int) -> bool:
    """Whether the first element gets to a goal soon."""
    for _ in range(PATIENCE):  # noqa: SIM110 (Numba has no generator expressions)
        if fetch(counter) >= goal:  # type: ignore[call-arg]
            return True
    return False
