"""SIGTERM as Ctrl-C. It is how a cluster's scheduler asks a job to stop."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

EXIT_STATUS = 128 + signal.SIGTERM  # as a shell reports a process that the signal ended
ECHO = 5.0  # seconds. A signal often comes twice: once to the process, and once to its group.


class Terminated(KeyboardInterrupt):
    """SIGTERM has come. Whatever saves its work at Ctrl-C therefore does so now."""


@contextmanager
def stopping_at_sigterm() -> Iterator[None]:
    """SIGTERM raises `Terminated` in the block, and the program exits once that has unwound.

    A handler that the program has set is left in charge, and so is that of an outer block.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
        yield
        return
    owner = os.getpid()
    quiet_until = 0.0

    def stop(number: int, frame: FrameType | None) -> None:
        nonlocal quiet_until
        if os.getpid() != owner:  # a forked child, which has no work to save
            os._exit(EXIT_STATUS)
        if time.monotonic() >= quiet_until:
            quiet_until = time.monotonic() + ECHO
            raise Terminated

    signal.signal(signal.SIGTERM, stop)
    try:
        yield
    except Terminated:
        raise SystemExit(EXIT_STATUS) from None
    finally:
        if signal.getsignal(signal.SIGTERM) is stop:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
