"""A tournament's folder. docs/formats.md lists its files.

progress.json says how much of each journal counts. Whatever was written after it is cut off and
played again, so that no game is lost or counted twice.
"""

import dataclasses
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec

from otonakodomo_env import Rules
from otonakodomo_env._util.files import naming
from otonakodomo_env._util.folder import WorkFolder, difference, reading

from ..legacy import agent_difference, digests
from ..legacy import stored as legacy
from ..runner.plan import Boards, Chunk, Plan
from ..runner.table import Report
from ..runner.tally import Tally
from ..statistics import SequentialTest
from ..storage.archive import Archive
from ..storage.games import FILES, GameLog
from ..storage.journal import whole_file
from ..storage.rows import rows_give
from . import losses
from .results import Results
from .scoring import summarise

Size = Annotated[int, msgspec.Meta(ge=0)]


class Work(msgspec.Struct):
    """Which tournament a folder holds."""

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
    boards: Boards | None = None


class _Progress(msgspec.Struct):
    plan: Work
    sizes: dict[str, Size]
    tally: dict[str, Any]
    sha256: str | None = None


@contextmanager
def _progress(path: Path) -> Iterator[_Progress]:
    with reading(path / "progress.json") as fields:
        stored = msgspec.convert(legacy.progress(fields), _Progress)
        stored.plan.rules = Rules.from_dict(stored.plan.rules)
        yield stored


def stored_work(path: Path) -> Work:
    """Which tournament a folder holds. It is only read, so that may be under way."""
    if not (path / "progress.json").exists():
        raise FileNotFoundError(
            f"{path} is not the folder of a match, a tournament or a score card"
        )
    with _progress(path) as stored:
        return stored.plan


class Folder:
    """`tally` has the games so far, and `plan` the names under which the folder began."""

    def __init__(self, folder: WorkFolder, plan: Plan, test: SequentialTest | None) -> None:
        self.plan, self.tally = plan, Tally.empty(len(plan.entrants), bool(plan.judge))
        self._folder, self._path, self._test = folder, folder.path, test
        self._log: GameLog | None = None  # there is none, once all is written
        if folder.is_new:
            self._write_progress(dict.fromkeys(FILES, 0))
            self._go_on({})
        else:
            self._resume()

    @classmethod
    @contextmanager
    def open(cls, path: Path, plan: Plan, test: SequentialTest | None) -> Iterator[Self]:
        """A new folder, or one that holds the same tournament. It is locked within the block."""
        with WorkFolder.open(path / "progress.json", "tournament") as folder:
            yield cls(folder, plan, test)

    def add(self, chunk: Chunk, report: Report) -> None:
        """Store a chunk that `tally` has just been given."""
        assert self._log
        self._log.add(self.plan, chunk, report, chunk.first_game)
        for game, text in enumerate(report.records, chunk.first_game):
            with naming(path := self._path / "records" / f"{game:06}.txt"):
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(text.encode())
        if self._folder.save_is_due or self.plan.logged:
            self._write_progress(self._log.flush())
            self._log.show()
        if answers := self.plan.answers_of(chunk.number):
            answers.unlink(missing_ok=True)

    def finish(self) -> None:
        """Write the results. In a folder that was finished before, only what is missing."""
        if self._log:
            self._write_progress(self._log.flush())
            self._log.show()
        results = self._results()
        archive = Archive(
            self._path, self.plan.rules, self.plan.seed, self.plan.names, self.plan.boards
        )
        for name, text in (
            ("results.json", lambda: results.to_json() + "\n"),
            ("report.html", lambda: results._page(losses.section(archive, list(results)))),
        ):
            if self._log or not (self._path / name).is_file():
                self._folder.publish(name, text())
        if self._log:
            self._log.finish()

    def _results(self) -> Results:
        return summarise(self.plan, self.tally, self._test, self.plan.names)

    def _work(self) -> Work:
        plan = self.plan
        agents = [(entrant.name, entrant.identity.digest) for entrant in plan.entrants]
        options = plan.games, plan.seed, plan.time_limit, plan.records
        test = vars(self._test) if self._test else None
        luck = bool(plan.judge), plan.judge.identity.digest if plan.judge else None
        return Work(
            agents, plan.rules, *options, test, plan.duplicate, len(plan.tables), *luck, plan.boards
        )

    def _write_progress(self, sizes: dict[str, int]) -> None:
        work = msgspec.structs.asdict(self._work())
        self._folder.save({"plan": work, "sizes": sizes, "tally": self.tally.to_json()})

    def _resume(self) -> None:
        """Nothing is written until all has been checked."""
        with _progress(self._path) as stored:
            self.tally = Tally.from_json(stored.tally)
            if not stored.sizes.keys() >= set(FILES):
                raise ValueError("it lacks the size of a file")
            if not len(self.tally.steps) == len(self.tally.seconds) == len(stored.plan.agents):
                raise ValueError("its parts count different agents")
        self._folder.require_same(self._difference(stored.plan))
        named = zip(self.plan.entrants, stored.plan.agents, strict=True)
        entrants = tuple(entrant._replace(name=name) for entrant, (name, _) in named)
        self.plan = dataclasses.replace(self.plan, entrants=entrants, records=stored.plan.records)

        games, size = self._path / "games.csv", stored.sizes["games.csv"]
        rows = whole_file(games)
        if rows == games and self._has_ended() and (stored.sha256 or self._results_agree()):
            if not games.exists() or games.stat().st_size < size:
                warnings.warn(f"{games} is shorter than it was written", stacklevel=1)
        elif (stored.sha256 and rows != games) or rows_give(self.tally, self.plan, rows, size):
            self._go_on(stored.sizes)
        else:
            raise ValueError(
                f"{games} and progress.json do not agree, so the tournament cannot resume; "
                "put back the one that was changed, or choose another folder"
            )

    def _go_on(self, sizes: dict[str, int]) -> None:
        """Only language models' answers are logged: other agents' seeds decide their games."""
        chats = frozenset(n for n, entrant in enumerate(self.plan.entrants) if entrant.chats)
        self._log = GameLog(self._path, sizes, bool(chats))
        self.plan = dataclasses.replace(self.plan, answers=self._path.absolute(), logged=chats)

    def _difference(self, stored: Work) -> str | None:
        plan, asked = self.plan, msgspec.structs.asdict(self._work())
        if len(stored.agents) != len(plan.entrants):
            return f"agents = {[name for name, _ in stored.agents]} and not {plan.names}"
        del asked["agents"]
        if stored.tables is None:
            same = legacy.had_tables(self.tally.kinds, plan.tables[: self.tally.chunks])
            asked["tables"] = None if same else "these"
        if stored.records:  # it goes on saving them
            del asked["records"]
        if all(entrant.identity.built_in for entrant in plan.entrants):  # it does not bind them
            del asked["time_limit"]
        if plan.judge and str(stored.judge) in digests(plan.judge, plan.rules):
            del asked["judge"]
        agents = (
            agent_difference(name, digest, entrant, plan.rules)
            for entrant, (name, digest) in zip(plan.entrants, stored.agents, strict=True)
        )
        other = difference(msgspec.structs.asdict(stored), asked) or next(
            filter(None, agents), None
        )
        plainly = {
            "tables": "other tables",
            "boards": "other boards",
            "judge": "another judge of luck",
        }
        return other and plainly.get(other.split()[0], other)

    def _has_ended(self) -> bool:
        if self._test and self._test.verdict(*self.tally.leads()):
            return True
        return (self.tally.chunks, self.tally.games) == (self.plan.chunks, self.plan.games)

    def _results_agree(self) -> bool:
        """Where there is no checksum, results.json must vouch for the tally."""
        with suppress(ValueError, OSError, IndexError):
            both = Results.load(self._path), self._results()
            stored, now = (({s.agent: s.wins for s in r.ratings}, r.lengths) for r in both)
            return stored == now
        return False
