"""Keeps torch from hanging in the child of a fork."""

import contextlib
import multiprocessing
import os
from collections.abc import Iterator

_FIRST_PROCESS = os.getpid()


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
