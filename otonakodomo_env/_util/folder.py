"""The one way in which long work is kept: runs, tournaments, score cards, datasets and the rest.

A folder is claimed by its manifest, which is written before anything else and says which work it
holds. One process works there at a time. What is needed to resume, and each result, is either
written whole or the work stops with an error. Only a running view, such as a table that the user
has open, may lag behind with a warning.
"""

import dataclasses
import hashlib
import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from .checks import brief
from .files import LOCK, locked, require_unused, write_atomically, write_keeping
from .text import read_text

FORMAT = 1
MAX_FILE = 50_000_000  # bytes
SAVE_EVERY = 1.0  # seconds
CHANGED = "it has been changed since it was written"


class OtherWorkError(FileExistsError, ValueError):
    """The folder holds work other than that asked for."""


def _checksum(fields: Mapping[str, Any]) -> str:
    text = json.dumps({key: fields[key] for key in fields.keys() - {"sha256"}}, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@contextmanager
def reading(path: Path, object_hook: Callable[[Any], Any] | None = None) -> Iterator[Any]:
    """The fields of a JSON file. A ValueError in the block is put down to damage in that file."""
    text = read_text(path, MAX_FILE)
    try:
        stored = json.loads(text, object_hook=object_hook)
        version = stored.get("format") if isinstance(stored, dict) else None
        if version is None:
            raise ValueError("it does not give its format")
        if version == FORMAT:
            if "sha256" in stored and stored["sha256"] != _checksum(stored):
                raise ValueError(CHANGED)
            yield stored
    except (ValueError, RecursionError) as error:  # msgspec's errors are ValueErrors
        raise ValueError(f"{path} is damaged: {error}") from None
    if version != FORMAT:
        raise ValueError(f"{path} has format {brief(version)}; a later release may read it")


def difference(stored: Mapping[str, Any], asked: Mapping[str, Any]) -> str | None:
    """The first way in which stored work differs from that asked for, such as "seed = 0 and not 1".

    A dataclass is compared field by field, so an option that was added since has its default.
    """
    for key, value in asked.items():
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            if found := difference(dataclasses.asdict(stored[key]), dataclasses.asdict(value)):
                return found
        elif stored[key] != value:
            return f"{key} = {stored[key]} and not {value}"
    return None


class WorkFolder:
    """The folder of `manifest`. `kind` names its work in messages."""

    def __init__(self, manifest: Path, kind: str) -> None:
        self.manifest, self.path, self._kind = manifest, manifest.parent, kind
        self._saved = time.monotonic()

    @classmethod
    @contextmanager
    def open(
        cls, manifest: Path, kind: str, advice: str = "choose another", shared: bool = False
    ) -> Iterator[Self]:
        """Make and lock it. Unless other work may share it, it is unused or has `manifest`."""
        if not shared and not manifest.is_file():
            require_unused(manifest.parent, advice)
        manifest.parent.mkdir(parents=True, exist_ok=True)
        with locked(manifest.parent, f"{manifest.name}.lock" if shared else LOCK):
            yield cls(manifest, kind)

    @property
    def is_new(self) -> bool:
        return not self.manifest.exists()

    @property
    def save_is_due(self) -> bool:
        return time.monotonic() - self._saved > SAVE_EVERY

    def save(self, fields: Mapping[str, Any], indent: int | None = None) -> None:
        """Replace the manifest, with a checksum by which `reading` knows any edit."""
        plain = json.loads(json.dumps({"format": FORMAT, **fields}, default=dataclasses.asdict))
        text = json.dumps(plain | {"sha256": _checksum(plain)}, indent=indent)
        write_atomically(self.manifest, text + "\n")
        self._saved = time.monotonic()

    def require_same(self, *differences: str | None) -> None:
        for other in filter(None, differences):
            raise OtherWorkError(
                f"{self.path} holds another {self._kind}, with {other}; choose another folder"
            )

    def publish(self, name: str, content: bytes | str) -> None:
        """Write a result. A file of that name that holds anything else is kept under another."""
        data = content.encode(errors="replace") if isinstance(content, str) else content
        try:
            write_keeping(self.path / name, data)
        except OSError as error:
            advice = "the work is kept, and the same command writes this file once it can"
            cause = error.strerror or error
            raise type(error)(f"cannot write {self.path / name} ({cause}); {advice}") from None
