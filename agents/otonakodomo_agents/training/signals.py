"""Lets a learner finish its update before Ctrl-C or SIGTERM stops the run."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from types import FrameType


@contextlib.contextmanager
def signals_held() -> Iterator[None]:
    """Put off the handlers of Ctrl-C and SIGTERM until the block ends. A second Ctrl-C is not."""
    if threading.current_thread() is not threading.main_thread():  # which alone gets signals
        yield
        return
    found = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    handlers = {number: handler for number, handler in found.items() if callable(handler)}
    held: set[int] = set()

    def hold(number: int, frame: FrameType | None) -> None:
        held.add(number)
        if number == signal.SIGINT:
            signal.signal(number, handlers[signal.SIGINT])

    try:
        for number in handlers:
            signal.signal(number, hold)
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    for pending in held:
        signal.raise_signal(pending)
