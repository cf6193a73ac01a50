"""Compiled kernels on disk. A file's name is a digest of all that decides its code.

So no file is ever stale, and there is no index to fall out of step. Each file starts with its
checksum. Whatever goes wrong here costs a warning and a compilation, and nothing more.
"""

import functools
import hashlib
import logging
import os
import pickle
import re
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, config, serialize

from .fingerprint import UnreadableError, fingerprint


@functools.cache
def _warn(message: str) -> None:
    logging.getLogger("otonakodomo").warning("otonakodomo: %s", message)


@functools.cache
def _toolchain() -> tuple[Any, ...]:
    files = sorted(resources.files(__package__).iterdir(), key=lambda file: file.name)
    own = [file.read_bytes() for file in files if file.name.endswith(".py")]
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    return versions, hashlib.sha256(b"".join(own)).hexdigest()


def _checksum(name: str, data: bytes) -> bytes:
    return hashlib.sha256(name.encode() + data).digest()


class DiskCache(caching.NullCache):
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function = function
        self._options = options
        self._names: dict[Any, str] = {}  # of the files that were looked for, by signature

    def _folders(self) -> list[Path]:
        """Beside the source, as Python's own cache is, and else in the user's cache folder."""
        if chosen := config.CACHE_DIR:  # type: ignore[attr-defined]
            return [Path(chosen, "otonakodomo")]
        source = Path(self._function.__code__.co_filename)
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
        beside = [source.absolute().with_name("__pycache__")] if os.path.isfile(source) else []  # noqa: PTH113
        return [*beside, Path(home, "otonakodomo")]

    def _name(self, signature: Any, context: Any) -> str:
        settings = [getattr(config, name) for name in ("BOUNDSCHECK", "OPT", "DEBUGINFO_DEFAULT")]
        machine = context.codegen().magic_tuple()
        key = fingerprint(self._function, signature), self._options, settings, machine, _toolchain()
        label = re.sub(r"[^\w]", "", self._function.__name__, flags=re.ASCII)[:40]
        return f"{label}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.nbc"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        try:
            name = self._names[sig] = self._name(sig, target_context)
        except UnreadableError as error:
            _warn(f"{self._function.__name__} is compiled on every run, as it uses {error}")
            return None
        for folder in self._folders():
            try:
                data = (folder / name).read_bytes()
                if data[:32] != _checksum(name, data[32:]):
                    raise ValueError("the checksum is wrong")
                return compiler.CompileResult._rebuild(target_context, *pickle.loads(data[32:]))
            except (FileNotFoundError, NotADirectoryError):
                continue
            except Exception:
                _warn(f"some compiled code in {folder} is damaged or unreadable, and is made anew")
        _warn("compiling with Numba, which takes some seconds; later runs load the result")
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        name = self._names.pop(sig, None)
        if name is None or cres.library.has_dynamic_globals:  # those are addresses in this process
            return
        data = serialize.dumps(cres._reduce())
        for folder in self._folders():
            partial = folder / f"{name}.{secrets.token_hex(8)}"
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(_checksum(name, data) + data)
                partial.replace(folder / name)
                return
            with suppress(OSError):
                partial.unlink()
        _warn("compiled code cannot be kept until NUMBA_CACHE_DIR names a writable folder")
