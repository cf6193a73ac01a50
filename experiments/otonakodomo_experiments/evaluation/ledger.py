"""The chunks that `evaluate` has played, by agent. In a folder, they let it resume."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec

from otonakodomo_env._util.files import claimed, unless_held, write_atomically

from ..stored import FORMAT, difference, reading
from ..tournaments.folder import SAVE_EVERY
from ..tournaments.plan import Chunk
from ..tournaments.standings import Fault
from ..tournaments.table import Report
from ..tournaments.tally import deals_of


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


class _Stored(msgspec.Struct):
    work: dict[str, Any]
    chunks: dict[str, dict[int, Games]]  # by the digest of the agent's identity, and by number

    def checksum(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:16]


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

    def chunks(self, digest: str) -> dict[int, Games]:
        return self._stored.chunks.setdefault(digest, {})

    def add(self, digest: str, number: int, games: Games) -> None:
        self.chunks(digest)[number] = games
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
