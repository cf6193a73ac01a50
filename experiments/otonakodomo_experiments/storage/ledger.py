"""The chunks that `evaluate` has played, by agent. In a folder, they let it resume."""

import functools
import hashlib
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec

import otonakodomo_agents
import otonakodomo_env
from otonakodomo_env._util.files import claimed, unless_held, write_atomically

from ..measures.ladder.protocol import RUNGS
from ..measures.tally import deals_of
from ..runner.plan import Chunk, Entrant
from ..runner.table import Fault, Report
from ..stored import FORMAT, difference, reading
from .folder import SAVE_EVERY


class Games(msgspec.Struct):
    """One chunk, as it went for entrant 0: game by game, and then in sum."""

    scores: list[float]  # with a tie shared equally
    luck: list[float]
    wins: int
    at_limit: int
    distance_covered: float
    steps: int
    cpu_seconds: float
    faults: list[Fault]

    @classmethod
    def of(cls, chunk: Chunk, report: Report) -> Self:
        own, deals = chunk.seating == 0, deals_of(chunk, report.codes)
        wins = deals.by_seat.reshape(own.shape)[own]
        return cls(
            (wins + deals.drawn.ravel() / own.shape[1]).tolist(),
            report.luck[own].tolist(),
            int(wins.sum()),
            int((report.reasons == "nearest").sum()),
            float(report.progress[own, 0].sum()),
            int(report.steps[own].sum()),
            float(report.cpu_seconds[own].sum()),
            report.faults,
        )

    def course(self) -> tuple[Any, ...]:
        """What is the same whenever the same moves are played."""
        return self.scores, self.steps, self.at_limit


Play = Callable[[list[int]], Iterator[tuple[int, Games]]]


class _Stored(msgspec.Struct, omit_defaults=True):
    work: dict[str, Any]
    chunks: dict[str, dict[int, Games]]  # by the digest of the agent's identity, and by number
    played_by: dict[str, str] = {}  # for each of those digests, the `_release` that vouches for it

    def checksum(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:16]


@functools.cache
def _release() -> str:
    """A digest of the installed code and weights, which can change under one version number."""
    packages = otonakodomo_env, otonakodomo_agents, sys.modules[__name__.partition(".")[0]]
    files = (path for p in packages for path in sorted(Path(p.__path__[0]).rglob("*")))
    seen = hashlib.sha256()
    for path in files:
        if path.suffix == ".py" or path.match("td-*.safetensors"):
            seen.update(path.read_bytes())
    return seen.hexdigest()[:16]


class Ledger:
    def __init__(self, path: Path | None, work: dict[str, Any]) -> None:
        self._path, self._stored, self._saved = path, _Stored(work, {}), 0.0

    @classmethod
    @contextmanager
    def open(cls, folder: Path | None, work: dict[str, Any]) -> Iterator[Self]:
        """In a new folder, or one with the same `work`, which is locked; or else in memory."""
        if folder is None:
            yield cls(None, work)
            return
        ledger = cls(path := folder / "evaluation.json", work)
        with claimed(path, "choose another"):
            if path.exists():
                ledger._read(path)
            ledger._save()
            try:
                yield ledger
            finally:
                ledger._save()

    def chunks(self, agent: Entrant, play: Play) -> dict[int, Games]:
        """Those of another release count only if the first against each rung goes as it did."""
        digest, stored = agent.identity.digest, self._stored
        known = stored.chunks.setdefault(digest, {})
        if self._path and stored.played_by.get(digest) != _release():
            again = dict(play([number for number in known if number < len(RUNGS)]))
            if any(known[number].course() != games.course() for number, games in again.items()):
                warnings.warn(
                    f"the games of {agent.name} in {self._path.parent} are of another release, "
                    "and do not repeat with this one, so they are played anew",
                    stacklevel=4,
                )
                known = stored.chunks[digest] = again
            stored.played_by[digest] = _release()
        return known

    def add(self, digest: str, number: int, games: Games) -> None:
        self._stored.chunks[digest][number] = games
        if time.monotonic() - self._saved > SAVE_EVERY:
            self._save()

    def _read(self, path: Path) -> None:
        with reading(path) as fields:
            stored = msgspec.convert(fields, _Stored, str_keys=True)
            if fields.get("checksum") != stored.checksum():
                raise ValueError("it has been changed since it was written")
        if other := difference(stored.work, self._stored.work):
            raise ValueError(
                f"{path.parent} holds another evaluation, with {other}; choose another folder"
            )
        self._stored = stored

    def _save(self) -> None:
        if self._path:
            fields = {"format": FORMAT, "checksum": self._stored.checksum()}
            with unless_held(self._path, "an interruption would lose these games"):
                fields |= msgspec.structs.asdict(self._stored)
                write_atomically(self._path, msgspec.json.encode(fields))
            self._saved = time.monotonic()
