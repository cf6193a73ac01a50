"""Taking a folder for one piece of work: no other process is in it, and nothing else is."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from .files import PARTIAL, behind_links
from .stopping import stopping_at_sigterm

LOCK = ".otonakodomo.lock"
ADVICE = "choose another folder"


class OtherWorkError(FileExistsError, ValueError):
    """The folder holds work other than that asked for."""


class Kind(NamedTuple):
    """A kind of work, and how its folder is known."""

    name: str
    manifest: str  # the file that says which work of this kind it is
    key: str = ""  # where two kinds have that file, one that only this kind's has
    shared: bool = False  # other work and other files may be in the same folder


RUN = Kind("run", "settings.toml")
TOURNAMENT = Kind("tournament", "progress.json", key="plan")
AUDIT = Kind("audit", "progress.json", key="identity")
EVALUATION = Kind("evaluation", "evaluation.json")
EXPLOIT = Kind("exploit", "exploit.json")
DATASET = Kind("dataset", "dataset.json")
KINDS = (TOURNAMENT, AUDIT, EVALUATION, EXPLOIT, DATASET, RUN)


def kinds_in(folder: Path) -> list[Kind]:
    """The kinds of work whose manifests a folder has. There is seldom more than one."""
    return [kind for kind in KINDS if _has_manifest(folder, kind)]


def _has_manifest(folder: Path, kind: Kind) -> bool:
    path = folder / kind.manifest
    if not kind.key:
        return path.is_file()
    with suppress(OSError, ValueError, TypeError, RecursionError):
        return kind.key in json.loads(path.read_bytes())
    return False


def with_article(kind: Kind) -> str:
    """Such as "an audit"."""
    return f"an {kind.name}" if kind.name[0] in "aeiou" else f"a {kind.name}"


@contextmanager
def claimed(folder: Path, kind: Kind, advice: str = ADVICE) -> Iterator[None]:
    """Make and lock a folder that is unused, or has work of this kind. It may be other work."""
    if folder.exists() and not folder.is_dir():
        raise FileExistsError(f"{folder} exists and is not an empty folder; {advice}")
    behind_links(folder).mkdir(parents=True, exist_ok=True)
    # The lock comes first, or a job that starts beside this one could pass for the user's files.
    with locked(folder, f"{kind.manifest}.lock" if kind.shared else LOCK):
        if not kind.shared:
            _require_no_other_kind(folder, kind, advice)
            for path in [*folder.glob(PARTIAL), *folder.glob(f"checkpoints/{PARTIAL}")]:
                path.unlink(missing_ok=True)  # a process was killed as it wrote this
        yield


def _require_no_other_kind(folder: Path, kind: Kind, advice: str) -> None:
    found = kinds_in(folder)
    if kind in found:
        return
    if found:
        raise OtherWorkError(
            f"{folder} holds {with_article(found[0])}, and not {with_article(kind)}; {ADVICE}"
        )
    if (folder / kind.manifest).is_file():  # it is damaged, and reading it will say how
        return
    if not all(map(_is_left_over, folder.iterdir())):
        raise FileExistsError(f"{folder} exists and is not an empty folder; {advice}")


def _is_left_over(path: Path) -> bool:
    """Whether a job that was killed before its manifest was whole could have left this."""
    if path.is_dir():
        return not any(path.iterdir())
    return path.name.startswith(LOCK) or path.match(PARTIAL)


@contextmanager
def locked(folder: Path, name: str = LOCK) -> Iterator[None]:
    """Keep a second process from working in a folder.

    The system lets go of a dead process's lock. On a file system without `flock` the lock is the
    file itself, which Ctrl-C and SIGTERM remove but SIGKILL leaves.
    """
    import filelock  # it imports asyncio, which is slow

    path = folder / name
    lock = filelock.FileLock(path, timeout=0)
    with stopping_at_sigterm():
        try:
            lock.acquire()
        except filelock.Timeout:
            raise BlockingIOError(
                f"{folder} is in use by another process; if that has been killed, delete {path}"
            ) from None
        except (NotImplementedError, OSError):
            if not path.exists():  # else this is a network file system that has no locks
                raise
        with ExitStack() as leaving:
            leaving.callback(lock.release)
            leaving.callback(_remove_lock, path)  # first, while no other job can have taken it
            yield


def _remove_lock(path: Path) -> None:
    with suppress(OSError):  # Windows refuses, and there releasing the lock removes its file
        path.unlink()
