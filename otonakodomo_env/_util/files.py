"""Writing files so that no crash, second process or open spreadsheet costs the user anything.

A path that is a symbolic link stays one: what is written goes to the file that it points to.
"""

import errno
import itertools
import os
import secrets
import shutil
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PARTIAL = ".*.partial"  # the names of files that are still being written
PAUSES = (0.02, 0.1, 0.4)  # seconds between tries at a file that a virus scanner may be holding


def as_bytes(content: bytes | str) -> bytes:
    """Text as UTF-8. A name that came from an undecodable path gets a "?" for each bad byte."""
    return content.encode(errors="replace") if isinstance(content, str) else content


def behind_links(path: Path) -> Path:
    """The file that a symbolic link points to, whether or not it exists; or else `path`."""
    return Path(os.path.realpath(path)) if path.is_symlink() else path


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
    target = behind_links(path)
    if not target.parent.is_dir() or (os.path.lexists(target) and not target.is_file()):
        raise FileNotFoundError(f"cannot write {path}: it must be a file in a folder that exists")
    # A name of its own, so that two jobs which save the same file cannot mix their bytes.
    partial = target.with_name(PARTIAL.replace("*", secrets.token_hex(8)))
    with naming(path):
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            with suppress(OSError):  # there is no earlier file, or the file system has no modes
                shutil.copymode(target, partial)
            _replace_patiently(partial, target)
        finally:
            partial.unlink(missing_ok=True)


def _replace_patiently(partial: Path, target: Path) -> None:
    for pause in PAUSES:
        with suppress(PermissionError):
            partial.replace(target)
            return
        time.sleep(pause)
    partial.replace(target)


def write_atomically(path: Path, content: bytes | str) -> None:
    """Write a file whole, or leave what was there."""
    with replacing(path) as file:
        file.write(as_bytes(content))


def holds(path: Path, content: bytes | str) -> bool:
    """Whether there is such a file, with just this in it."""
    data = as_bytes(content)
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def move_content(path: Path, to: Path) -> None:
    """Move what a file holds. A symbolic link stays, for the next write to go through."""
    if path.is_symlink():
        shutil.move(behind_links(path), to)  # it may be on another disk
    else:
        path.rename(to)


def set_aside(path: Path) -> None:
    """Rename a file that is in the way and may hold the user's work, and say so."""
    names = (path.with_name(f"{path.stem}.kept-{n}{path.suffix}") for n in itertools.count(1))
    kept = next(name for name in names if not os.path.lexists(name))
    move_content(path, kept)
    warnings.warn(f"{path} is written afresh; what it held is kept as {kept.name}", stacklevel=1)


def write_keeping(path: Path, content: bytes | str) -> None:
    """Write a file. One that is there already, and holds something else, is set aside."""
    if holds(path, content):
        return
    if path.is_file():
        set_aside(path)
    write_atomically(path, content)


@contextmanager
def warn_if_busy(path: Path, advice: str) -> Iterator[None]:
    """Only warn if `path` cannot be written, as on Windows while a spreadsheet has it open.

    A Windows share that is mounted elsewhere reports that as EBUSY.
    """
    try:
        yield
    except OSError as error:
        is_busy = isinstance(error, PermissionError) or error.errno in (errno.EBUSY, errno.EISDIR)
        if not is_busy:
            raise
        warnings.warn(f"{path} is read-only or open in another program; {advice}", stacklevel=1)
