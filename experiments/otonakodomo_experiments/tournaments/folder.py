"""A tournament's folder. docs/formats.md lists its files.

progress.json says how much of each journal counts. Whatever was written after it is cut off and
played again, so that no game is lost or counted twice.
"""

import dataclasses
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from otonakodomo_env._util.files import naming
from otonakodomo_env._util.folder import WorkFolder

from ..runner.plan import Chunk, Plan
from ..runner.table import Report
from ..runner.tally import Tally
from ..statistics import SequentialTest
from ..storage.archive import Archive
from ..storage.games import FILES, GameLog
from ..storage.journal import whole_file
from ..storage.rows import rows_give
from . import losses
from .manifest import Progress, StoredPlan, checks
from .results import Results
from .scoring import summarise


class Folder:
    """`tally` has the games so far, and `plan` the names under which the folder began."""

    def __init__(
        self, folder: WorkFolder[Progress], plan: Plan, test: SequentialTest | None
    ) -> None:
        stored = folder.manifest
        named = zip(plan.entrants, stored.plan.names, strict=True)
        entrants = tuple(entrant._replace(name=name) for entrant, name in named)
        self.plan = dataclasses.replace(plan, entrants=entrants, records=stored.plan.records)
        self.tally = Tally.from_json(stored.tally)
        self._folder = folder
        self._path = folder.path
        self._test = test
        self._log: GameLog | None = None  # there is none in a folder that was finished before
        if not self._was_finished():
            self._go_on()

    @classmethod
    @contextmanager
    def open(cls, path: Path, plan: Plan, test: SequentialTest | None) -> Iterator[Self]:
        """A new folder, or one that holds the same tournament. It is locked within the block."""
        tally = Tally.empty(len(plan.entrants), judged=plan.judge is not None)
        new = Progress(StoredPlan.of(plan, test), dict.fromkeys(FILES, 0), tally.to_json())
        with WorkFolder.open(path, new, **checks(plan)) as folder:
            yield cls(folder, plan, test)

    def add(self, chunk: Chunk, report: Report) -> None:
        """Store a chunk that `tally` has just been given."""
        assert self._log
        self._log.add(self.plan, chunk, report, chunk.first_game)
        for game, text in enumerate(report.records, chunk.first_game):
            path = self._path / "records" / f"{game:06}.txt"
            with naming(path):
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(text.encode())
        answers = self.plan.answers_of(chunk.number)
        if answers or self._folder.save_is_due:
            self._save(self._log)
        if answers:  # only now is it sure that this chunk will not be played again
            answers.unlink(missing_ok=True)

    def finish(self) -> None:
        """Write the results. In a folder that was finished before, only what is missing."""
        if self._log:
            self._save(self._log)
        results = self._results()
        if self._log or not (self._path / "results.json").is_file():
            self._folder.publish("results.json", results.to_json() + "\n")
        if self._log or not (self._path / "report.html").is_file():
            plan = self.plan
            archive = Archive(self._path, plan.rules, plan.seed, plan.names, plan.boards)
            page = results._page(losses.section(archive, list(results)))
            self._folder.publish("report.html", page)
        if self._log:
            self._log.finish()

    def _results(self) -> Results:
        return summarise(self.plan, self.tally, self._test, self.plan.names)

    def _save(self, log: GameLog) -> None:
        """The games reach the disk first, then the manifest, and last the files that users see."""
        sizes = log.flush()
        plan = StoredPlan.of(self.plan, self._test)
        self._folder.manifest = Progress(plan, sizes, self.tally.to_json())
        self._folder.save()
        log.show()

    def _was_finished(self) -> bool:
        """Finishing removes the hidden journals. The user may then do anything to games.csv."""
        games = self._path / "games.csv"
        stored = self._folder.manifest
        if whole_file(games) != games or not self._has_ended():
            return False
        if not stored.sha256 and not self._results_agree():
            return False
        if not games.exists() or games.stat().st_size < stored.sizes["games.csv"]:
            warnings.warn(f"{games} is shorter than it was written", stacklevel=1)
        return True

    def _go_on(self) -> None:
        """Open the journals, if their games are those that the manifest has counted."""
        games = self._path / "games.csv"
        rows = whole_file(games)
        stored = self._folder.manifest
        is_sure = stored.sha256 and rows != games  # nobody edits a hidden journal
        if not is_sure and not rows_give(self.tally, self.plan, rows, stored.sizes["games.csv"]):
            raise ValueError(
                f"{games} and progress.json do not agree, so the tournament cannot resume; "
                "put back the one that was changed, or choose another folder"
            )
        self._log = GameLog(self._path, stored.sizes, self.plan.chats)
        self.plan = dataclasses.replace(self.plan, answers=self._path.absolute())

    def _has_ended(self) -> bool:
        if self._test and self._test.verdict(*self.tally.leads()):
            return True
        return self.tally.chunks == self.plan.chunks and self.tally.games == self.plan.games

    def _results_agree(self) -> bool:
        """Where there is no checksum, results.json must vouch for the tally."""
        try:
            stored = Results.load(self._path)
            now = self._results()
        except (ValueError, OSError, IndexError):
            return False
        return _wins(stored) == _wins(now) and stored.lengths == now.lengths


def _wins(results: Results) -> dict[str, float]:
    return {standing.agent: standing.wins for standing in results.ratings}
