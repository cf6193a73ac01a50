"""A tournament's folder. docs/formats.md lists its files.

progress.json says how much of each growing file counts. Whatever was written after it is cut off
and played again, so that no game is lost or counted twice.
"""

import csv
import dataclasses
import io
import json
import os
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from otonakodomo_env import Rules
from otonakodomo_env._util.files import locked, require_unused, write_atomically
from otonakodomo_env._util.text import read_text

from ..statistics import SequentialTest
from .plan import Chunk, Plan
from .results import FORMAT, MAX_FILE, Results
from .table import DRAW, FORFEIT, Report
from .tally import Tally

GROWING = ("games.csv", "faults.jsonl")
SAVE_EVERY = 1.0  # seconds


def as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.lstrip()[:1] in tuple("=+-@") or name[:1] in ("\t", "\r") else name


class Folder:
    def __init__(self, path: Path, plan: Plan, test: SequentialTest | None) -> None:
        self._path, self._plan, self._saved = path, plan, 0.0
        self._about = plan.description() | {"sequential": test and vars(test)}

    def open(self, fresh: Tally, signs: list[int], stack: ExitStack) -> tuple[Tally, list[int]]:
        """The counts so far: those given, or those of the same tournament, interrupted."""
        progress = self._path / "progress.json"
        if not progress.exists():
            require_unused(self._path, "choose another")
            self._path.mkdir(parents=True, exist_ok=True)
        stack.enter_context(locked(self._path))
        if not progress.exists():
            self._write_progress(fresh, signs, dict.fromkeys(GROWING, 0))
        try:
            stored = json.loads(read_text(progress, MAX_FILE))
            about, sizes = dict(stored["plan"], format=stored["format"]), stored["sizes"]
            about["rules"] = dataclasses.asdict(Rules.from_dict(about["rules"]))
            found = Tally.from_json(stored["tally"]), list(stored["signs"])
            cuts = {self._path / name: int(sizes[name]) for name in GROWING}
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise ValueError(f"{progress} is damaged: {error!r}") from None
        for key, value in (self._about | {"format": FORMAT}).items():
            if about.get(key) != value:
                raise ValueError(
                    f"{self._path} holds another tournament, with {key} = {about.get(key)} and "
                    f"not {value}; choose another folder"
                )
        for path, size in cuts.items():
            if size and (not path.is_file() or path.stat().st_size < size):
                raise ValueError(f"{path} has lost some games, so the tournament cannot resume")
        for path, size in cuts.items():
            with path.open("ab") as file:
                file.truncate(size)
        return found

    def add(self, chunk: Chunk, report: Report) -> None:
        names, table = [as_text(name) for name in self._plan.names], io.StringIO()
        writer = csv.writer(table)
        if not chunk.number:
            seats = (f"player_{seat}" for seat in range(self._plan.rules.players))
            writer.writerow(
                [
                    "game",
                    "deal",
                    *seats,
                    "outcome",
                    "winner_seat",
                    "winner",
                    "offender_seat",
                    "rounds",
                ]
            )
        columns = chunk.deals, chunk.seating, report.codes, report.rounds
        rows = zip(*(column.tolist() for column in columns), strict=False)
        for game, (deal, seating, code, rounds) in enumerate(rows, chunk.first_game):
            seated = [names[entrant] for entrant in seating]
            offender = FORFEIT - code if code <= FORFEIT else None
            outcome = "centre" if code > DRAW else "round_limit" if code == DRAW else "forfeit"
            seat = 1 - offender if offender is not None and len(seated) == 2 else code
            winner = (seat, seated[seat]) if seat > DRAW else (None, None)
            writer.writerow([game, deal, *seated, outcome, *winner, offender, rounds])
        faults = "".join(json.dumps(fault._asdict()) + "\n" for fault in report.faults)
        for name, text in zip(GROWING, (table.getvalue(), faults), strict=True):
            with (self._path / name).open("ab") as file:
                file.write(text.encode(errors="replace"))
        for game, text in enumerate(report.records, chunk.first_game):
            (self._path / "records").mkdir(exist_ok=True)
            (self._path / "records" / f"{game:06}.txt").write_bytes(text.encode())

    def save(self, tally: Tally, signs: list[int], always: bool = False) -> None:
        if always or time.monotonic() - self._saved > SAVE_EVERY:
            sizes = {}
            for name in GROWING:
                with (self._path / name).open("ab") as file:
                    os.fsync(file.fileno())
                    sizes[name] = file.tell()
            self._write_progress(tally, signs, sizes)
            self._saved = time.monotonic()

    def _write_progress(self, tally: Tally, signs: list[int], sizes: dict[str, int]) -> None:
        stored: dict[str, Any] = {"format": FORMAT, "plan": self._about, "sizes": sizes}
        stored |= {"signs": signs, "tally": tally.to_json()}
        write_atomically(self._path / "progress.json", json.dumps(stored))

    def finish(self, results: Results) -> None:
        write_atomically(self._path / "results.json", results.to_json() + "\n")
        write_atomically(self._path / "report.html", results.to_html().encode(errors="replace"))
