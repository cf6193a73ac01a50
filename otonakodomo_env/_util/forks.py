"""What has to be done differently in the child of a fork."""

import contextlib
import multiprocessing
import os
import threading
from collections.abc import Iterator
from typing import Any

_FIRST_PROCESS = os.getpid()


class ProcessLock:
    """A re-entrant lock that is free in a forked child, whichever thread held it in the parent."""

    def __init__(self) -> None:
        self._locks: dict[int, Any] = {}

    def __enter__(self) -> None:
        self._locks.setdefault(os.getpid(), threading.RLock()).acquire()

    def __exit__(self, *error: object) -> None:
        if lock := self._locks.get(os.getpid()):
            lock.release()


@contextlib.contextmanager
def fork_safe_torch() -> Iterator[None]:
    """In a child process, run torch on one thread for a while.

    A forked child inherits OpenMP's pool without its threads, and would wait for them for ever.
    """
    import torch

    threads = torch.get_num_threads()
    is_child = os.getpid() != _FIRST_PROCESS or multiprocessing.parent_process() is not None
    if not is_child or threads == 1:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
