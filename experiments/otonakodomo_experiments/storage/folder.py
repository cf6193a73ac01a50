"""A tournament's folder. docs/formats.md lists its files.

progress.json says how much of each journal counts. Whatever was written after it is cut off and
played again, so that no game is lost or counted twice.
"""

import dataclasses
import hashlib
import json
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec

from otonakodomo_env import Rules
from otonakodomo_env._util.files import (
    claimed,
    naming,
    unless_held,
    write_atomically,
    write_keeping,
)

from ..measures.results import Results
from ..measures.scoring import summarise
from ..measures.statistics import SequentialTest
from ..measures.tally import Tally
from ..runner.plan import Chunk, Plan
from ..runner.table import Report
from ..stored import FORMAT, agent_difference, difference, reading
from . import losses
from .archive import Archive
from .journal import Journal
from .moves import write_moves
from .rows import rows_give, write_rows

SAVE_EVERY = 1.0  # seconds
Size = Annotated[int, msgspec.Meta(ge=0)]


class Work(msgspec.Struct):
    """Which tournament a folder holds. Fields with defaults came after release 0.1."""

    agents: list[tuple[str, str]]  # each one's name, and the digest of its identity
    rules: Any
    games: int
    seed: int
    time_limit: float | None
    records: bool
    sequential: dict[str, float] | None
    duplicate: bool = True
    tables: int | None = None
    luck_adjusted: bool = False
    judge: str | None = None  # the digest of its identity


class _Progress(msgspec.Struct):
    plan: Work
    sizes: dict[str, Size]
    tally: dict[str, Any]
    checksum: str | None = None


def _checksum(stored: dict[str, Any]) -> str:
    """Of all but the rules, to which a later release may add."""
    parts = [stored["plan"] | {"rules": None}, stored["sizes"], stored["tally"]]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@contextmanager
def _progress(path: Path) -> Iterator[_Progress]:
    with reading(path / "progress.json") as fields:
        stored = msgspec.convert(fields, _Progress)
        if stored.checksum not in (None, _checksum(fields)):
            raise ValueError("it has been changed since it was written")
        stored.plan.rules = Rules.from_dict(stored.plan.rules)
        yield stored


def stored_work(path: Path) -> Work:
    """Which tournament a folder holds. It is only read, so that may be under way."""
    if not (path / "progress.json").exists():
        raise FileNotFoundError(f"{path} is not the folder of a match or a tournament")
    with _progress(path) as stored:
        return stored.plan


class Folder:
    """`tally` has the games so far, and `plan` the names under which the folder began."""

    def __init__(self, path: Path, plan: Plan, test: SequentialTest | None) -> None:
        self.plan, self.tally = plan, Tally.empty(len(plan.entrants), bool(plan.judge))
        self._path, self._test, self._saved = path, test, 0.0
        self._games, self._faults = Journal(path / "games.csv"), Journal(path / "faults.jsonl")
        self._moves = Journal(path / "moves.txt")
        self._journals = [self._games, self._faults, self._moves]  # none, once all is written

    @classmethod
    @contextmanager
    def open(cls, path: Path, plan: Plan, test: SequentialTest | None) -> Iterator[Self]:
        """A new folder, or one that holds the same tournament. It is locked within the block."""
        folder = cls(path, plan, test)
        with claimed(path / "progress.json", "choose another"):
            if not (path / "progress.json").exists():
                folder._write_progress({journal.path.name: 0 for journal in folder._journals})
            folder._resume()
            yield folder

    def add(self, chunk: Chunk, report: Report) -> None:
        """Store a chunk that `tally` has just been given."""
        self._games.append(write_rows(self.plan, chunk, report))
        self._moves.append(write_moves(chunk.first_game, report.moves))
        self._faults.append("".join(json.dumps(fault._asdict()) + "\n" for fault in report.faults))
        for game, text in enumerate(report.records, chunk.first_game):
            with naming(path := self._path / "records" / f"{game:06}.txt"):
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(text.encode())
        if time.monotonic() - self._saved > SAVE_EVERY:
            self._save()

    def finish(self) -> None:
        """Write the results. In a folder that was finished before, only what is missing."""
        whole, results = self._journals and self._save(), self._results()
        archive = Archive(self._path, self.plan.rules, self.plan.seed, self.plan.names)
        for name, text in (
            ("results.json", lambda: results.to_json() + "\n"),
            ("report.html", lambda: results._page(losses.section(archive, list(results)))),
        ):
            if self._journals or not (self._path / name).exists():
                with unless_held(self._path / name, "once it is free, the same command writes it"):
                    write_keeping(self._path / name, text().encode(errors="replace"))
        for journal in self._journals if whole else ():
            journal.hidden.unlink()

    def _results(self) -> Results:
        return summarise(self.plan, self.tally, self._test, self.plan.names)

    def _save(self) -> bool:
        """Whether every file is now up to date."""
        self._saved = time.monotonic()
        with unless_held(self._path / "progress.json", "an interruption would lose these games"):
            self._write_progress({journal.path.name: journal.flush() for journal in self._journals})
            return all([journal.show() for journal in self._journals])  # noqa: C419 (each must run)
        return False

    def _work(self) -> Work:
        plan = self.plan
        agents = [(entrant.name, entrant.identity.digest) for entrant in plan.entrants]
        options = plan.games, plan.seed, plan.time_limit, plan.records
        test = vars(self._test) if self._test else None
        luck = bool(plan.judge), plan.judge.identity.digest if plan.judge else None
        return Work(agents, plan.rules, *options, test, plan.duplicate, len(plan.tables), *luck)

    def _write_progress(self, sizes: dict[str, int]) -> None:
        work = msgspec.structs.asdict(self._work()) | {"rules": dataclasses.asdict(self.plan.rules)}
        stored = {"format": FORMAT, "plan": work, "sizes": sizes, "tally": self.tally.to_json()}
        text = json.dumps(stored | {"checksum": _checksum(stored)})
        write_atomically(self._path / "progress.json", text)

    def _read(self) -> _Progress:
        with _progress(self._path) as stored:
            self.tally = Tally.from_json(stored.tally)
            stored.sizes.setdefault(self._moves.path.name, 0)  # release 0.1 kept no moves
            if stored.sizes.keys() != {journal.path.name for journal in self._journals}:
                raise ValueError("it lacks the size of a file")
            if not len(self.tally.steps) == len(self.tally.seconds) == len(stored.plan.agents):
                raise ValueError("its parts count different agents")
        return stored

    def _resume(self) -> None:
        """Nothing is written until all has been checked."""
        stored = self._read()
        if other := self._difference(stored.plan):
            raise ValueError(
                f"{self._path} holds another tournament, with {other}; choose another folder"
            )
        named = zip(self.plan.entrants, stored.plan.agents, strict=True)
        entrants = tuple(entrant._replace(name=name) for entrant, (name, _) in named)
        self.plan = dataclasses.replace(self.plan, entrants=entrants, records=stored.plan.records)

        games, size = self._games.path, stored.sizes["games.csv"]
        rows = self._games.hidden if self._games.hidden.exists() else games
        if rows == games and self._has_ended() and (stored.checksum or self._results_agree()):
            self._journals = []
            if not games.exists() or games.stat().st_size < size:
                warnings.warn(f"{games} is shorter than it was written", stacklevel=1)
        elif not (stored.checksum and rows != games) and not rows_give(
            self.tally, self.plan, rows, size
        ):
            raise ValueError(
                f"{games} and progress.json do not agree, so the tournament cannot resume; "
                "put back the one that was changed, or choose another folder"
            )
        for journal in self._journals:
            journal.open(stored.sizes[journal.path.name])

    def _difference(self, stored: Work) -> str | None:
        plan, asked = self.plan, msgspec.structs.asdict(self._work())
        if len(stored.agents) != len(plan.entrants):
            return f"agents = {[name for name, _ in stored.agents]} and not {plan.names}"
        del asked["agents"]
        if stored.tables is None:  # release 0.1 did not say, but its deals show them
            met = {tuple(sorted(kind[: len(kind) // 2])) for kind in self.tally.kinds}
            asked["tables"] = None if met == set(plan.tables[: self.tally.chunks]) else "these"
        if stored.records:  # it goes on saving them
            del asked["records"]
        if all(entrant.identity.built_in for entrant in plan.entrants):  # it does not bind them
            del asked["time_limit"]
        agents = (
            agent_difference(name, digest, entrant.spec, entrant.identity, plan.rules)
            for entrant, (name, digest) in zip(plan.entrants, stored.agents, strict=True)
        )
        other = difference(msgspec.structs.asdict(stored), asked) or next(
            filter(None, agents), None
        )
        plainly = {"tables": "other tables", "judge": "another judge of luck"}
        return other and plainly.get(other.split()[0], other)

    def _has_ended(self) -> bool:
        if self._test and self._test.verdict(*self.tally.leads()):
            return True
        return (self.tally.chunks, self.tally.games) == (self.plan.chunks, self.plan.games)

    def _results_agree(self) -> bool:
        """Release 0.1 kept no checksum, so there results.json must vouch for the tally."""
        with suppress(ValueError, OSError, IndexError):
            both = Results.load(self._path), self._results()
            stored, now = (({s.agent: s.wins for s in r.ratings}, r.lengths) for r in both)
            return stored == now
        return False
