"""Reads the games that a `GameLog` has written in a folder."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from otonakodomo_env import Record, Rules

from ..runner.plan import Boards
from ..runner.table import Fault
from .journal import whole_file
from .moves import read_moves
from .rows import Row, read_rows


class Archive(NamedTuple):
    """A folder's games, with what its manifest says of them."""

    path: Path
    rules: Rules
    seed: int
    names: Sequence[str]  # of the agents, by which their escaped names in games.csv are known
    boards: Boards | None = None

    def rows(self) -> Iterator[Row]:
        return read_rows(whole_file(self.path / "games.csv"), self.names, self.rules.players)

    def row(self, game: int) -> Row:
        """That of one game."""
        last = -1
        for row in self.rows():
            if row.game == game:
                return row
            last = max(last, row.game)
        held = "it has none yet" if last < 0 else f"they go from 0 to {last}"
        raise ValueError(f"{self.path / 'games.csv'} has no game {game}; {held}")

    def moves(self, games: Collection[int]) -> dict[int, list[int]]:
        """The ids of those of these games whose moves were kept."""
        return read_moves(whole_file(self.path / "moves.txt"), games)

    def ends_as(self, row: Row, record: Record) -> bool:
        """Whether a record has the end that a row gives."""
        game = record.game
        return (
            game.outcome is not None
            and game.outcome.reason == row.outcome
            and game.outcome.offender == row.offender
            and game.winner == row.winner
            and game.rounds == row.rounds
        )

    def record(self, row: Row, ids: list[int]) -> Record:
        """The game that these ids give, if it ends as its row says."""
        rules = self.boards.rules_of(row.game, self.rules) if self.boards else self.rules
        with suppress(ValueError):
            record = Record.from_seed(rules, ids, self.seed, row.deal, row.players)
            if self.ends_as(row, record):
                return record
        raise ValueError(f"the moves of game {row.game} do not give its row in games.csv")

    def faults(self) -> Iterator[Fault]:
        return _read_faults(whole_file(self.path / "faults.jsonl"))

    def cause(self, row: Row) -> str:
        """Of the game's forfeit, if it had one."""
        if row.offender is None:
            return ""
        return cause_of(whole_file(self.path / "faults.jsonl"), row.game)


def _read_faults(path: Path) -> Iterator[Fault]:
    """As far as the file can be read, since a game can be shown without its fault's cause."""
    with suppress(OSError, ValueError, LookupError, TypeError), path.open("rb") as file:
        for entry in map(json.loads, file):
            yield Fault(*(entry[name] for name in Fault._fields))


def cause_of(faults: Path, game: int) -> str:
    """What a faults.jsonl says of a game, if there is such a file and it says anything."""
    return next((str(fault.cause) for fault in _read_faults(faults) if fault.game == game), "")


def replies_of(folder: Path, game: int) -> list[dict[str, Any]]:
    """What language models were asked in a game, and said."""
    start = b'{"game": %d,' % game  # so that other games' long lines need not be parsed
    with suppress(FileNotFoundError), whole_file(folder / "replies.jsonl").open("rb") as file:
        return [json.loads(line) for line in file if line.startswith(start)]
    return []
