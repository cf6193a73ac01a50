"""The rows of games.csv."""

import csv
import io
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from otonakodomo_env._util.text import spreadsheet_text

from ..runner.plan import Chunk, Plan
from ..runner.table import DRAW, FORFEIT, Report
from ..runner.tally import Tally


class Row(NamedTuple):
    game: int
    deal: int
    players: list[str]
    outcome: str
    winner: int | None  # a seat
    offender: int | None  # the seat that forfeited
    rounds: int  # completed

    def when(self) -> str:
        """When it ended, as its replay says it."""
        if self.outcome in ("centre", "forfeit"):
            return f"in round {self.rounds + 1}"
        return "after 1 round" if self.rounds == 1 else f"after {self.rounds} rounds"


def _header(players: int) -> list[str]:
    seats = (f"player_{seat}" for seat in range(players))
    return ["game", "deal", *seats, "outcome", "winner_seat", "winner", "offender_seat", "rounds"]


def write_rows(plan: Plan, chunk: Chunk, report: Report) -> str:
    """The lines of a chunk's games, after the header if game 0 is among them."""
    names = [spreadsheet_text(name) for name in plan.names]
    table = io.StringIO()
    writer = csv.writer(table)
    if chunk.first_game == 0:
        writer.writerow(_header(plan.rules.players))
    # A sequential test may have stopped before the chunk's last game.
    for index, code in enumerate(report.codes.tolist()):
        seated = [names[entrant] for entrant in chunk.seating[index]]
        seat = int(report.winners[index])
        winner = (seat, seated[seat]) if seat >= 0 else (None, None)
        offender = FORFEIT - code if code <= FORFEIT else None
        numbers = chunk.first_game + index, chunk.deals[index]
        end = report.reasons[index], *winner, offender, report.rounds[index]
        writer.writerow([*numbers, *seated, *end])
    return table.getvalue()


def read_rows(path: Path, names: Sequence[str], players: int) -> Iterator[Row]:
    """By the columns' names, so that a user may have sorted the table or added to it."""
    unescaped = {spreadsheet_text(name).encode(errors="replace").decode(): name for name in names}
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = csv.DictReader(file)
        try:
            for cells in lines:
                yield _row(cells, unescaped, players)
        except (LookupError, ValueError, TypeError, csv.Error):
            raise ValueError(f"line {lines.line_num} of {path} is not a game's row") from None


def _row(cells: Mapping[str, str], unescaped: Mapping[str, str], players: int) -> Row:
    def seat(column: str) -> int | None:
        return range(players)[int(cells[column])] if cells[column] else None

    seated = (cells[f"player_{number}"] for number in range(players))
    return Row(
        game=int(cells["game"]),
        deal=int(cells["deal"]),
        players=[unescaped.get(name, name) for name in seated],
        outcome=cells["outcome"],
        winner=seat("winner_seat"),
        offender=seat("offender_seat"),
        rounds=int(cells["rounds"]),
    )


def rows_give(tally: Tally, plan: Plan, path: Path, size: int) -> bool:
    """Whether the first `size` bytes of a games.csv are whole rows that add up to `tally`."""
    if not size:
        return not (tally.chunks or tally.kinds or tally.lengths)
    players = plan.rules.players
    found = Tally.empty(0)
    try:
        with path.open("rb") as file:
            lines = csv.DictReader(_lines_within(file, size))
            if lines.fieldnames != _header(players):
                return False
            rows = (_row(cells, {}, players) for cells in lines)
            for chunk in map(plan.chunk, range(tally.chunks)):
                games = list(itertools.islice(rows, len(chunk.deals)))
                codes = np.array([_code(row) for row in games], int)
                found.count(chunk, codes, np.array([row.rounds for row in games]))
            if next(rows, None):
                return False
    except (LookupError, ValueError, TypeError, OSError, csv.Error):
        return False
    return found.kinds == tally.kinds and found.lengths == tally.lengths


def _lines_within(file: BinaryIO, size: int) -> Iterator[str]:
    while file.tell() < size:
        line = file.readline(size - file.tell())
        if not line.endswith(b"\n"):
            raise ValueError("the last line is not whole")
        yield line.decode()


def _code(row: Row) -> int:
    """How the game ended, as `Report.codes` has it."""
    if row.offender is not None:
        return FORFEIT - row.offender
    return DRAW if row.winner is None else row.winner
