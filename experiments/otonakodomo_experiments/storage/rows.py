"""The rows of games.csv."""

import csv
import io
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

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
    winner: int | None  # seats
    offender: int | None
    rounds: int  # completed

    def when(self) -> str:
        """When it ended, as its replay says it."""
        if self.outcome in ("centre", "forfeit"):
            return f"in round {self.rounds + 1}"
        return f"after {self.rounds} round{'s' * (self.rounds != 1)}"


def _header(players: int) -> list[str]:
    seats = (f"player_{seat}" for seat in range(players))
    return ["game", "deal", *seats, "outcome", "winner_seat", "winner", "offender_seat", "rounds"]


def write_rows(plan: Plan, chunk: Chunk, report: Report) -> str:
    names, table = [spreadsheet_text(name) for name in plan.names], io.StringIO()
    writer = csv.writer(table)
    if not chunk.first_game:
        writer.writerow(_header(plan.rules.players))
    columns = (
        chunk.deals,
        chunk.seating,
        report.reasons,
        report.winners,
        report.codes,
        report.rounds,
    )
    rows = enumerate(zip(*(column.tolist() for column in columns), strict=False), chunk.first_game)
    for game, (deal, seating, reason, seat, code, rounds) in rows:
        seated = [names[entrant] for entrant in seating]
        winner = (seat, seated[seat]) if seat >= 0 else (None, None)
        offender = FORFEIT - code if code <= FORFEIT else None
        writer.writerow([game, deal, *seated, reason, *winner, offender, rounds])
    return table.getvalue()


def read_rows(path: Path, names: Sequence[str], players: int) -> Iterator[Row]:
    """By the columns' names, so that a user may have sorted the table or added to it."""
    named = {spreadsheet_text(name).encode(errors="replace").decode(): name for name in names}
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = csv.DictReader(file)
        try:
            for row in rows:
                game, deal, *seated, outcome, winner, _, offender, rounds = (
                    row[column] for column in _header(players)
                )
                seats = (range(players)[int(seat)] if seat else None for seat in (winner, offender))
                agents = [named.get(name) or str(name) for name in seated]
                yield Row(
                    int(game), int(deal), agents, outcome, next(seats), next(seats), int(rounds)
                )
        except (LookupError, ValueError, TypeError, csv.Error):
            raise ValueError(f"line {rows.line_num} of {path} is not a game's row") from None


def rows_give(tally: Tally, plan: Plan, path: Path, size: int) -> bool:
    """Whether the first `size` bytes of a games.csv are whole rows that add up to `tally`."""
    if not size:
        return not (tally.chunks or tally.kinds or tally.lengths)
    found = Tally.empty(0)
    try:
        with path.open("rb") as file:
            rows = csv.reader(
                map(bytes.decode, iter(lambda: file.readline(size - file.tell()), b""))
            )
            if next(rows) != _header(plan.rules.players):
                return False
            for chunk in map(plan.chunk, range(tally.chunks)):
                ends = [row[-4:] for row in itertools.islice(rows, len(chunk.deals))]
                codes = [FORFEIT - int(o) if o else int(w or DRAW) for w, _, o, _ in ends]
                found.count(chunk, np.array(codes, int), np.array([int(end[3]) for end in ends]))
            file.seek(size - 1)
            whole = file.read(1) == b"\n" and next(rows, None) is None
    except (ValueError, OSError, StopIteration, csv.Error):
        return False
    return whole and (found.kinds, found.lengths) == (tally.kinds, tally.lengths)
