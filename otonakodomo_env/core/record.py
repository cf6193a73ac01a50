"""The record of a game, and its text. docs/formats.md describes it."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from .._util.checks import brief, check_path, check_text
from .._util.files import write_atomically
from .._util.text import normalise, read_text
from .game import BETWEEN_OPTIONS, Game
from .rules import Rules

HEADER = "dicemond-record/1"
MAX_TEXT = 2_000_000  # characters; a game of 100 rounds takes about 8,000
FORFEIT = "forfeit"
Step: TypeAlias = int | tuple[int, ...] | str


@dataclass(frozen=True, init=False)
class Record:
    """A game from its start, finished or not. It is checked by replaying it.

    Args:
        rules: the game's.
        steps: each an action id, the faces of a roll, or "forfeit".
        players: a name for each seat.
    """

    rules: Rules
    steps: tuple[Step, ...]
    players: tuple[str, ...]

    def __init__(
        self, rules: Rules, steps: Iterable[Any], players: Sequence[str] | None = None
    ) -> None:
        game, checked = Game(rules), []
        seats = game.rules.players
        names = [f"player {seat}" for seat in range(seats)] if players is None else players
        listed = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
        if not listed or len(names) != seats:
            raise ValueError(f"players must be {seats} names, not {brief(players)}")
        if not isinstance(steps, Iterable):
            raise ValueError(f"steps must be a list, not {brief(steps)}")
        for number, step in enumerate(steps):
            try:
                checked.append(play_step(game, step))
            except ValueError as error:
                raise type(error)(f"step {number}: {error}") from None
        vars(self).update(rules=game.rules, steps=tuple(checked), players=tuple(names))

    def positions(self) -> Iterator[Game]:
        """The start, and the position after each step."""
        game = Game(self.rules)
        yield game.copy()
        for step in self.steps:
            play_step(game, step)
            yield game.copy()

    @property
    def game(self) -> Game:
        """The last position."""
        game = Game(self.rules)
        for step in self.steps:
            play_step(game, step)
        return game

    def _lines(self) -> Iterator[tuple[str, Game]]:
        """Each roll or whole option as a line of text, with the position after it."""
        game, words = Game(self.rules), list[str]()
        for number, step in enumerate(self.steps, 1):
            if not words:
                words.append("dice" if isinstance(step, tuple) else f"{game.player}:")
            if isinstance(step, tuple):
                words += map(str, step)
            else:
                words.append(step if isinstance(step, str) else game.action_name(step))
            play_step(game, step)
            if game._get("phase") in BETWEEN_OPTIONS or number == len(self.steps):
                yield " ".join(words), game.copy()
                words = []

    def to_text(self) -> str:
        lines, last, rounds = [HEADER, f"rules {self.rules.to_text()}"], Game(self.rules), -1
        lines += [f"player {seat} {_quoted(name)}" for seat, name in enumerate(self.players)]
        for line, after in self._lines():
            if last.rounds > rounds and not last.phase.startswith("setup"):
                rounds = last.rounds
                lines.append(f"# round {rounds + 1}")
            lines.append(line)
            last = after
        return "\n".join([*lines, f"end {_ending(last)}", ""])

    @classmethod
    def from_text(cls, text: str) -> Self:
        """The inverse of `to_text`. A wrong or cut-off record is refused with its line."""
        reader, number = _Reader(), 1
        for number, line in enumerate(
            re.split(r"\r\n?|\n", check_text("a record", text, MAX_TEXT)), 1
        ):
            try:
                reader.read(line)
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
        if not reader.ended:
            last = len(text.rstrip().splitlines()) or number
            raise ValueError(f"line {last}: the record is cut off; its last line must be 'end ...'")
        return cls(reader.game.rules, reader.steps, reader.names)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(check_path("the file", path), self.to_text())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        text = read_text(path, 2 * MAX_TEXT)
        try:
            return cls.from_text(text)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None


def play_step(game: Game, step: Any) -> Step:
    """Play a step of a record, and return it in its stored form."""
    if isinstance(step, str) and step == FORFEIT:
        game.forfeit()
        return FORFEIT
    if isinstance(step, list | tuple) or getattr(step, "ndim", False):
        game.roll(step)
        return tuple(sorted(map(int, step)))
    game.apply(step)
    return int(step)


def seeded_steps(rules: Rules, seed: int, number: int, actions: Iterable[int]) -> list[Step]:
    """The steps of game `number` of a seed, rolls included. An illegal id is a forfeit."""
    game, steps = Game(rules), list[Step]()
    for action in actions:
        if game.dice_to_roll:
            game._roll_seeded(seed, number)
            steps.append(tuple(game.pool))
        steps.append(play_step(game, action if action in game.legal_actions() else FORFEIT))
    return steps


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=not name.isprintable())


def _ending(game: Game) -> str:
    outcome = game.outcome
    if outcome is None:
        return "unfinished"
    return outcome.reason if outcome.reason == "round_limit" else f"{outcome.reason} {game.player}"


class _Reader:
    def __init__(self) -> None:
        self.game, self.steps, self.names = Game(), list[Step](), list[str]()
        self._began = self.ended = False

    def read(self, line: str) -> None:
        words = re.sub(r"\s*:", ": ", re.sub(r"\s*=\s*", "=", normalise(line))).lower().split()
        if not words or words[0].startswith("#"):
            return
        if not self._began:
            if words != [HEADER]:
                newer = re.fullmatch(r"dicemond-record/([2-9]|\d\d+)", words[0])
                hint = "; a later release of otonakodomo-env may read it" if newer else ""
                raise ValueError(f"a record starts with {HEADER!r}, not {brief(line)}{hint}")
            self._began = True
        elif self.ended:
            raise ValueError("nothing may follow the 'end' line")
        elif not self.names:
            self._read_rules(words)
        elif words[0] == "player" and not self.steps:
            self._read_name(words, line)
        elif words[0] == "end":
            if " ".join(words[1:]) != _ending(self.game):
                raise ValueError(f"by its steps, the last line must be 'end {_ending(self.game)}'")
            self.ended = True
        else:
            self._read_steps(words)

    def _read_rules(self, words: list[str]) -> None:
        fields = dict(word.partition("=")[::2] for word in words[1:])
        if words[0] != "rules" or len(fields) != len(words) - 1:
            raise ValueError("expected the rules, each once, such as 'rules players=2'")
        self.game = Game(Rules.from_dict(fields))
        self.names = [f"player {seat}" for seat in range(self.game.rules.players)]

    def _read_name(self, words: list[str], line: str) -> None:
        if len(words) < 3 or words[1] not in map(str, range(len(self.names))):
            raise ValueError(f"expected a seat from 0 to {len(self.names) - 1}, and a name")
        name = line.split(None, 2)[-1].strip()
        if name.startswith('"'):
            try:
                name = json.loads(name, strict=False)
            except ValueError:
                raise ValueError(f"the name {brief(name)} is not closed by one '\"'") from None
        self.names[int(words[1])] = name

    def _read_steps(self, words: list[str]) -> None:
        game = self.game
        if words[0] == "dice":
            faces = "".join(words[1:]).replace(",", "")
            self.steps.append(play_step(game, [int(f) if f in "0123456789" else f for f in faces]))
            return
        if not re.fullmatch(r"\d:", words[0]) or len(words) < 2:
            raise ValueError(f"expected 'dice', 'end' or a seat's steps, not {brief(words[0])}")
        for word in words[1:]:
            if words[0] != f"{game.player}:":
                raise ValueError(f"player {words[0][0]} cannot play {word}: {game._situation()}")
            self.steps.append(play_step(game, word if word == FORFEIT else game.action_id(word)))
