"""A Python process that runs functions for this one, and can be killed when it hangs.

Unlike `multiprocessing`, it does not import the user's script again, and takes classes defined in
a notebook. What it prints goes to standard error.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import IO, Any

import cloudpickle

_BOOT = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as remote; remote.serve()"

# A process that is stuck in C can run no thread of its own, so another stands guard. When this
# process ends, however it ends, the guard's input closes, and it kills the group that it is given.
_GUARD = (
    "import os, sys; sys.stdin.read()\n"
    "try: getattr(os, 'killpg', os.kill)(int(sys.argv[1]), 9)\n"
    "except OSError: pass"
)


class RemoteDiedError(ChildProcessError, RuntimeError):
    pass


class Remote:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOT, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | dict(os.environ),
            start_new_session=True,
        )
        self._guard = subprocess.Popen(
            [sys.executable, "-ISc", _GUARD, str(self._process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(
            target=_pump, args=(self._process.stdout, self._replies), daemon=True
        ).start()

    def call(
        self, function: Callable[..., Any], *arguments: Any, timeout: float | None = None
    ) -> Any:
        """Return or raise what the function does. After a timeout the process is dead."""
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # it has died, as the reply will tell
            _send(self._process.stdin, (function, arguments))
        try:
            reply = self._replies.get(timeout=timeout)
        except queue.Empty:
            self.close()
            raise TimeoutError(f"no answer within {timeout:g} s") from None
        if reply is None:
            self.close()
            raise RemoteDiedError(f"its process ended with exit status {self._process.returncode}")
        failed, value = pickle.loads(reply)
        if failed:
            raise value
        return value

    def close(self) -> None:
        """End the process, and any that it has started."""
        if self._process.returncode is None and sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        for process in (self._guard, self._process):
            process.kill()
            process.wait()
            with contextlib.suppress(OSError):
                process.stdin.close()  # type: ignore[union-attr]


def _send(pipe: IO[bytes], message: Any) -> None:
    data = cloudpickle.dumps(message)
    pipe.write(len(data).to_bytes(8, "little") + data)
    pipe.flush()


def _pump(pipe: IO[bytes], messages: queue.SimpleQueue[bytes | None]) -> None:
    with pipe:
        while size := int.from_bytes(pipe.read(8), "little"):
            if len(data := pipe.read(size)) == size:
                messages.put(data)
    messages.put(None)


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    messages: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    threading.Thread(target=_pump, args=(requests, messages), daemon=True).start()
    while request := messages.get():
        try:
            function, arguments = pickle.loads(request)
            _send(replies, (False, function(*arguments)))
        except BaseException as error:
            plain = isinstance(error, Exception) and type(error).__module__ == "builtins"
            _send(
                replies, (True, error if plain else ValueError(f"{type(error).__name__}: {error}"))
            )
    os._exit(0)  # the parent has gone, and no thread of an agent's may keep this process alive
