"""The files in which a folder keeps its games, for tournaments, score cards and audits alike."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..runner.plan import Chunk, Plan
from ..runner.table import Report
from .journal import Journal
from .moves import write_moves
from .rows import write_rows

FILES = "games.csv", "moves.txt", "faults.jsonl"
REPLIES = "replies.jsonl"  # only where a language model plays


def json_lines(entries: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def lags_behind(folder: Path, sizes: Mapping[str, int]) -> bool:
    """Whether a file that users see lacks some of its journal, as it may after a stop."""
    return any(Journal(folder / name).lags_behind(size) for name, size in sizes.items())


class GameLog:
    """It goes on from `sizes`, which the manifest has. What was written after those is cut off.

    To save: `flush`, write the sizes in the manifest, and only then `show`. Users then never see
    a game that a resumed command would cut off, and take for an edit of theirs.
    """

    def __init__(self, folder: Path, sizes: Mapping[str, int], chats: bool) -> None:
        names = (*FILES, REPLIES) if chats or REPLIES in sizes else FILES
        self._journals = {name: Journal(folder / name) for name in names}
        for name, journal in self._journals.items():
            journal.open(sizes.get(name, 0))

    def add(self, plan: Plan, chunk: Chunk, report: Report, first_game: int) -> None:
        """Store a chunk's games under the numbers from `first_game`."""
        shift = first_game - chunk.first_game

        def renumbered(entries: Iterable[dict[str, Any]]) -> str:
            return json_lines(entry | {"game": entry["game"] + shift} for entry in entries)

        texts = {
            "games.csv": write_rows(plan, chunk._replace(first_game=first_game), report),
            "moves.txt": write_moves(first_game, report.moves),
            "faults.jsonl": renumbered(fault._asdict() for fault in report.faults),
            REPLIES: renumbered(reply for replies in report.replies for reply in replies),
        }
        for name, journal in self._journals.items():
            journal.append(texts[name])

    def sizes(self) -> dict[str, int]:
        return {name: journal.hidden.stat().st_size for name, journal in self._journals.items()}

    def flush(self) -> dict[str, int]:
        """The sizes for the manifest, once that much is safely on the disk."""
        for journal in self._journals.values():
            journal.flush()
        return self.sizes()

    def show(self) -> bool:
        """Bring the files that users see up to date, and say whether all could be."""
        shown = [journal.show() for journal in self._journals.values()]
        return all(shown)

    def finish(self) -> None:
        """Drop the hidden copies, where no game is ever to be added."""
        if self.show():
            for journal in self._journals.values():
                journal.hidden.unlink()
