"""The games in a tournament's folder."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from otonakodomo_env import Record, Rules

from ..runner.plan import Boards
from .journal import whole_file
from .moves import read_moves
from .rows import Row, read_rows


class Archive(NamedTuple):
    path: Path
    rules: Rules
    seed: int
    names: Sequence[str]
    boards: Boards | None = None

    def rows(self) -> Iterator[Row]:
        return read_rows(whole_file(self.path / "games.csv"), self.names, self.rules.players)

    def moves(self, games: Collection[int]) -> dict[int, list[int]]:
        return read_moves(whole_file(self.path / "moves.txt"), games)

    def ends_as(self, row: Row, record: Record) -> bool:
        game = record.game
        end = game.outcome and (game.outcome.reason, game.winner, game.outcome.offender)
        return (end, game.rounds) == ((row.outcome, row.winner, row.offender), row.rounds)

    def record(self, row: Row, ids: list[int]) -> Record:
        """The game that these ids give, if it ends as its row says."""
        rules = self.boards.rules_of(row.game, self.rules) if self.boards else self.rules
        with suppress(ValueError):
            record = Record.from_seed(rules, ids, self.seed, row.deal, row.players)
            if self.ends_as(row, record):
                return record
        raise ValueError(f"the moves of game {row.game} do not give its row in games.csv")

    def cause(self, row: Row) -> str:
        """Of the game's forfeit, if it had one."""
        return (
            ""
            if row.offender is None
            else cause_of(whole_file(self.path / "faults.jsonl"), row.game)
        )


def cause_of(faults: Path, game: int) -> str:
    """What a faults.jsonl says of a game, if there is such a file and it says anything."""
    with suppress(OSError, ValueError, LookupError, TypeError), faults.open("rb") as file:
        return next((str(f["cause"]) for f in map(json.loads, file) if f["game"] == game), "")
    return ""


def replies_of(folder: Path, game: int) -> list[dict[str, Any]]:
    """What language models were asked in a game, and said."""
    with suppress(FileNotFoundError), whole_file(folder / "replies.jsonl").open("rb") as file:
        return [json.loads(line) for line in file if line.startswith(b'{"game": %d,' % game)]
    return []
