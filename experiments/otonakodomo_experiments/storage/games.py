"""The files in which a folder keeps its games, for tournaments and score cards alike."""

import json
from collections.abc import Iterable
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


class GameLog:
    """It goes on from `sizes`, which the manifest has. What was written after those is cut off."""

    def __init__(self, folder: Path, sizes: dict[str, int], chats: bool) -> None:
        names = (*FILES, REPLIES) if chats or REPLIES in sizes else FILES
        self._journals = [Journal(folder / name) for name in names]
        for journal in self._journals:
            journal.open(sizes.get(journal.path.name, 0))

    def add(self, plan: Plan, chunk: Chunk, report: Report, first_game: int) -> None:
        """Store a chunk's games under the numbers from `first_game`."""
        shift = first_game - chunk.first_game

        def lines(entries: Iterable[dict[str, Any]]) -> str:
            return json_lines(entry | {"game": entry["game"] + shift} for entry in entries)

        texts = [
            write_rows(plan, chunk._replace(first_game=first_game), report),
            write_moves(first_game, report.moves),
            lines(fault._asdict() for fault in report.faults),
            lines(reply for replies in report.replies for reply in replies),
        ]
        for journal, text in zip(self._journals, texts, strict=False):
            journal.append(text)

    def sizes(self) -> dict[str, int]:
        return {journal.path.name: journal.hidden.stat().st_size for journal in self._journals}

    def flush(self) -> dict[str, int]:
        """The sizes for the manifest, once that much is safely on the disk."""
        for journal in self._journals:
            journal.flush()
        return self.sizes()

    def show(self) -> bool:
        """Bring the files that users see up to date, and say whether all could be."""
        return all([journal.show() for journal in self._journals])  # noqa: C419 (each must run)

    def finish(self) -> None:
        """Drop the hidden copies, where no game is ever to be added."""
        for journal in self._journals if self.show() else ():
            journal.hidden.unlink()
