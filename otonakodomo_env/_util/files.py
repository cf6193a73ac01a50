"""Writing files so that no crash, second process or open spreadsheet costs the user anything."""

import errno
import itertools
import os
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

LOCK = ".otonakodomo.lock"
PAUSES = (0.02, 0.1, 0.4)  # seconds between tries at a file that a virus scanner may be holding


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put `path` in any OSError of the block. That of a full disk names no file by itself."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended without an error."""
    if not path.parent.is_dir() or path.is_dir():
        raise FileNotFoundError(f"cannot write {path}: it must be a file in a folder that exists")
    partial = path.with_name(f".{path.name}.partial")
    with naming(path):
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            for pause in PAUSES:
                with suppress(PermissionError):
                    partial.replace(path)
                    return
                time.sleep(pause)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def set_aside(path: Path) -> None:
    """Rename a file that is in the way and may hold the user's work, and say so."""
    names = (path.with_name(f"{path.stem}.kept-{n}{path.suffix}") for n in itertools.count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    warnings.warn(f"{path} is written afresh; what it held is kept as {kept.name}", stacklevel=1)


def write_keeping(path: Path, content: bytes | str) -> None:
    """Write a file. One that is there already, and holds something else, is set aside."""
    data = content.encode() if isinstance(content, str) else content
    if path.is_file():
        if path.stat().st_size == len(data) and path.read_bytes() == data:
            return
        set_aside(path)
    write_atomically(path, data)


@contextmanager
def warn_if_busy(path: Path, advice: str) -> Iterator[None]:
    """Only warn if `path` cannot be written, as on Windows while a spreadsheet has it open.

    A Windows share that is mounted elsewhere reports that as EBUSY.
    """
    try:
        yield
    except OSError as error:
        if not isinstance(error, PermissionError) and error.errno not in (
            errno.EBUSY,
            errno.EISDIR,
        ):
            raise
        warnings.warn(f"{path} is read-only or open in another program; {advice}", stacklevel=1)


@contextmanager
def locked(folder: Path, name: str = LOCK) -> Iterator[None]:
    """Keep a second process from working in a folder. A process that dies holds no lock."""
    import filelock  # it imports asyncio, which is slow

    path = folder / name
    lock = filelock.FileLock(path, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise BlockingIOError(f"{folder} is in use by another process") from None
    except (NotImplementedError, OSError):
        if not path.exists():  # else this is one of the network file systems that have no locks
            raise
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses, and there releasing the lock removes its file
            path.unlink()
        lock.release()


def require_unused(folder: Path, advice: str) -> None:
    """What a command leaves if it is killed before its first file is whole does not count."""

    def is_left_over(path: Path) -> bool:
        empty = path.is_dir() and not any(path.iterdir())
        return empty or path.name == LOCK or path.match(".*.partial")

    if folder.exists() and not (folder.is_dir() and all(map(is_left_over, folder.iterdir()))):
        raise FileExistsError(f"{folder} exists and is not an empty folder; {advice}")
