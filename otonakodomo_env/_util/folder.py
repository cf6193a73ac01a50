"""The one way in which long work is kept: runs, tournaments, score cards, datasets and the rest.

A folder is claimed by its manifest, which is written before anything else and says which work it
holds and how far that has got. What is needed to resume, and each result, is either written whole
or the work stops with an error. Only a running view, such as a table that the user has open, may
lag behind with a warning.
"""

import dataclasses
import hashlib
import itertools
import json
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import msgspec

from .checks import brief
from .claims import ADVICE, Kind, OtherWorkError, claimed
from .files import holds, move_content, set_aside, write_atomically, write_keeping
from .text import read_text

FORMAT = 1
MAX_FILE = 50_000_000  # bytes
SAVE_EVERY = 1.0  # seconds
CHANGED = "it has been changed since it was written"
EARLIER = "earlier"  # the folder of results that others have replaced

#: Stands for a value where equality is the wrong test. It says how a stored one differs, or None.
Check = Callable[[Any], str | None]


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


class Manifest(msgspec.Struct):
    """The JSON file that says which work a folder holds. Each kind of work has a subclass."""

    KIND: ClassVar[Kind]
    INDENT: ClassVar[int | None] = 1  # None for one that is large and often saved

    def work(self) -> dict[str, Any]:
        """What makes it this work and no other, by name. Its progress is no part of that."""
        raise NotImplementedError

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        """A subclass whose earlier releases had other fields migrates them here."""
        return msgspec.convert(fields, cls, str_keys=True)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read one without a lock: the file is always whole, even while its work goes on."""
        with reading(path) as fields:
            manifest = cls.from_fields(fields)
            manifest.work()  # so that rules which make no sense count as damage
        return manifest

    def to_json(self) -> str:
        """With a checksum, by which `reading` knows any edit."""
        plain = msgspec.to_builtins(self, enc_hook=lambda number: number.item())  # NumPy's
        fields = json.loads(json.dumps({"format": FORMAT, **plain}))  # just as it will be read
        return json.dumps(fields | {"sha256": _checksum(fields)}, indent=self.INDENT) + "\n"


def difference(stored: Mapping[str, Any], asked: Mapping[str, Any]) -> str | None:
    """The first way in which stored work differs from that asked for, such as "seed = 0 and not 1".

    A dataclass, such as `Rules`, is compared field by field. A value of `asked` may be a `Check`.
    """
    for name, value in asked.items():
        was: Any = stored.get(name)
        if callable(value):
            found = value(was)
        elif dataclasses.is_dataclass(value) and type(was) is type(value):
            fields = [field.name for field in dataclasses.fields(value)]
            found = difference(vars(was), {field: getattr(value, field) for field in fields})
        else:
            found = None if was == value else f"{name} = {was} and not {value}"
        if found:
            return found
    return None


def unchecked(stored: object) -> None:
    """The `Check` of something that makes no difference to this work."""


def require_same(
    folder: Path,
    kind: Kind,
    stored: Mapping[str, Any],
    asked: Mapping[str, Any],
    advice: str = ADVICE,
) -> None:
    """The one test of "the same work"."""
    if found := difference(stored, asked):
        raise OtherWorkError(f"{folder} holds another {kind.name}, with {found}; {advice}")


M = TypeVar("M", bound=Manifest)


class WorkFolder(Generic[M]):
    """A locked folder. Its user changes `manifest` as the work goes on, and calls `save`."""

    def __init__(self, path: Path, kind: Kind, manifest: M, is_new: bool) -> None:
        self.path = path
        self.file = path / kind.manifest
        self.manifest = manifest
        self.is_new = is_new
        self._saved = time.monotonic()

    @classmethod
    @contextmanager
    def open(
        cls, path: Path, new: M, kind: Kind | None = None, /, **checks: Check
    ) -> Iterator["WorkFolder[M]"]:
        """Begin the work that `new` describes, or go on with it in a folder that has it.

        Other work is refused, and left as it is. In a shared folder it is set aside.

        Args:
            path: the folder.
            new: the manifest of this work before any of it is done.
            kind: by default, that of the manifest's class.
            checks: a `Check` for each name of `new.work()` that equality would misjudge.
        """
        kind = kind or new.KIND
        with claimed(path, kind):
            stored = _same_work(path, kind, type(new), new.work() | checks)
            folder = cls(path, kind, new if stored is None else stored, is_new=stored is None)
            if folder.is_new:
                folder.save()
            yield folder

    @property
    def save_is_due(self) -> bool:
        return time.monotonic() - self._saved > SAVE_EVERY

    def save(self) -> None:
        """Write the manifest as it now is."""
        write_atomically(self.file, self.manifest.to_json())
        self._saved = time.monotonic()

    def publish(self, name: str, content: bytes | str) -> None:
        """Write a result. A file of that name that holds anything else is kept under another."""
        try:
            write_keeping(self.path / name, content)
        except OSError as error:
            advice = "the work is kept, and the same command writes this file once it can"
            cause = error.strerror or error
            raise type(error)(f"cannot write {self.path / name} ({cause}); {advice}") from None

    def publish_all(self, files: Mapping[str, bytes | str | None]) -> None:
        """Write the files of one result, in a folder that may have those of an earlier one.

        If any that is there holds something else, they all move to `earlier/N`. A content of None
        is for a file that this result lacks, and an earlier one may have had.
        """
        there = {name: new for name, new in files.items() if (self.path / name).is_file()}
        if any(new is None or not holds(self.path / name, new) for name, new in there.items()):
            numbered = (self.path / EARLIER / str(number) for number in itertools.count(1))
            earlier = next(folder for folder in numbered if not folder.exists())
            earlier.mkdir(parents=True)
            for name in there:
                move_content(self.path / name, earlier / name)
            logging.getLogger("otonakodomo").warning(f"The earlier result is now in {earlier}.")
        for name, content in files.items():
            if content is not None:
                self.publish(name, content)


def _same_work(folder: Path, kind: Kind, cls: type[M], asked: Mapping[str, Any]) -> M | None:
    """The folder's manifest, or None if the work is yet to begin."""
    path = folder / kind.manifest
    if not path.exists():
        return None
    try:
        stored = cls.load(path)
        require_same(folder, kind, stored.work(), asked)
    except ValueError:
        if not kind.shared:
            raise
        set_aside(path)
        return None
    return stored
