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

_SIZE_BYTES = 8  # each message starts with its size

# A scheduler sends SIGTERM to every process of a job. The parent decides what that and Ctrl-C do,
# for an agent whose process died first would be taken to have crashed.
_IGNORE_SIGNALS = """
import signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
"""

_BOOT = f"""{_IGNORE_SIGNALS}
import sys
sys.path[:] = sys.argv[1:]
import {__name__} as remote
remote.serve()
"""

# A process that is stuck in C can run no thread of its own, so another stands guard. When this
# process ends, however it ends, the guard's input closes, and it kills the group that it is given.
_GUARD = f"""{_IGNORE_SIGNALS}
import os, sys
sys.stdin.read()
try:
    getattr(os, "killpg", os.kill)(int(sys.argv[1]), 9)
except OSError:
    pass
"""


class RemoteDiedError(ChildProcessError, RuntimeError):
    """The process ended before it had answered."""


class Remote:
    """Starts the process. It lives until `close`, or until this one ends."""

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
        assert self._process.stdout
        self._replies = _messages_from(self._process.stdout)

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
            assert process.stdin
            with contextlib.suppress(OSError):
                process.stdin.close()


def _send(pipe: IO[bytes], message: object) -> None:
    data = cloudpickle.dumps(message)
    pipe.write(len(data).to_bytes(_SIZE_BYTES, "little") + data)
    pipe.flush()


def _messages_from(pipe: IO[bytes]) -> queue.SimpleQueue[bytes | None]:
    """A thread reads them, since a pipe cannot be read with a timeout. None follows the last."""
    messages: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def read() -> None:
        with pipe:
            while size := int.from_bytes(pipe.read(_SIZE_BYTES), "little"):
                data = pipe.read(size)
                if len(data) == size:
                    messages.put(data)
        messages.put(None)

    threading.Thread(target=read, daemon=True).start()
    return messages


def serve() -> None:
    """In the other process: answer each call, until the parent has gone."""
    _let_children_be_terminated()
    requests = _messages_from(os.fdopen(os.dup(0), "rb"))
    replies = os.fdopen(os.dup(1), "wb")
    # The user's code may read and print, so the two pipes are taken out of its way.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    while request := requests.get():
        try:
            function, arguments = pickle.loads(request)
            _send(replies, (False, function(*arguments)))
        except BaseException as error:
            _send(replies, (True, _portable(error)))
    os._exit(0)  # no thread of an agent's may keep this process alive


def _let_children_be_terminated() -> None:
    """An agent's own processes would inherit an ignored signal, and it could not end them."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))


def _portable(error: BaseException) -> Exception:
    """An error of a library's or a user's class might not be unpickled in the parent."""
    if isinstance(error, Exception) and type(error).__module__ == "builtins":
        return error
    return ValueError(f"{type(error).__name__}: {error}")
