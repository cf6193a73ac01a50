"""Shares rows among plain Python threads, for kernels that release the GIL.

Numba's own pool is not used. Starting it changes torch's thread count and fixes the start method
of `multiprocessing`, and it survives neither a fork nor, in some builds, two callers at once.
"""

import contextlib
import os
import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numba

T = TypeVar("T")
THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


class _Share:
    """Some rows, done by whichever thread comes first."""

    __slots__ = ("_lock", "_task", "error", "result")

    def __init__(self, *task: Any) -> None:
        self._task: Any = task
        self._lock = threading.Lock()
        self.error: Exception | None = None

    def cancel(self) -> None:
        self._task = None

    def finish(self, wait: bool) -> None:
        if self._lock.acquire(wait):
            try:
                if task := self._task:
                    self._task = None
                    work, *arguments = task
                    self.result = work(*arguments)
            except Exception as error:
                self.error = error
            finally:
                self._lock.release()


class _Helpers:
    def __init__(self) -> None:
        self.waiting: queue.SimpleQueue[_Share] = queue.SimpleQueue()
        self.size = 0

    def offer(self, shares: list[_Share]) -> None:
        while self.size < len(shares):
            self.size += 1
            with contextlib.suppress(RuntimeError):  # no more threads: the caller does the work
                threading.Thread(target=self._serve, name="otonakodomo", daemon=True).start()
        for share in shares:
            self.waiting.put(share)

    def _serve(self) -> None:
        while True:
            self.waiting.get().finish(wait=False)


_helpers = _Helpers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.__init__)  # type: ignore[misc]


def in_threads(
    work: Callable[[int, int], T], rows: int, threads: int | None = None, least: int = 128
) -> list[T]:
    """Call `work(first, last)` on ranges that cover `rows`, side by side, and list the results.

    Args:
        work: should spend its time in a kernel, with scratch space of its own.
        rows: how many there are.
        threads: at most this many; by default one for each core, or NUMBA_NUM_THREADS.
        least: the rows that are worth waking a thread for: about 40 microseconds of work.

    Examples:
        >>> sum(in_threads(lambda first, last: last - first, 10, threads=2, least=1))
        10
    """
    threads = min(threads or THREADS, THREADS, rows // least)
    if threads < 2:
        return [work(0, rows)]
    each = (rows - least // 4) // threads  # the caller starts sooner, and so takes more
    edges = [0, *range(rows - each * (threads - 1), rows + 1, each)]
    shares = [_Share(work, edges[number], edges[number + 1]) for number in range(threads)]
    try:
        _helpers.offer(shares[1:])
        shares[0].finish(wait=True)
    finally:  # even after Ctrl-C, no row is left out
        for share in shares[1:]:
            share.finish(wait=True)
    _raise_any(shares)
    return [share.result for share in shares]


def with_helpers(work: Callable[[int], bool], threads: int) -> None:
    """Call `work(0)`, while helpers join in with `work(1)` and so on. See `crew`.

    They are waited for only if `work(0)` does not say that all is done.
    """
    shares = [_Share(work, thread) for thread in range(1, threads)]
    done = False
    try:
        _helpers.offer(shares)
        done = work(0)
    finally:
        for share in shares:
            if done:
                share.cancel()
            else:  # even after Ctrl-C, no row is left out
                share.finish(wait=True)
    _raise_any(shares)


def _raise_any(shares: list[_Share]) -> None:
    for share in shares:
        if share.error:
            raise share.error
