"""The record of a game."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from .._util.checks import brief, check_id, check_int, check_path, is_sequence, seed_key
from .._util.files import write_atomically
from .._util.text import read_text
from ..formats.record_text import HEADER, MAX_TEXT, Line, quoted, read_lines
from .game import Game
from .rules import Rules

FORFEIT = "forfeit"
Step: TypeAlias = int | tuple[int, ...] | str


@dataclass(frozen=True, init=False)
class Record:
    """A game from its start, finished or not. It is checked by replaying it.

    Args:
        rules: the game's.
        steps: each an action id, the faces of a roll, or "forfeit".
        players: a name for each seat.

    Examples:
        >>> record = Record(Rules(), [(1, 2, 3, 4, 5), 0])
        >>> Record.from_text(record.to_text()).game.pool
        [2, 3, 4, 5]
    """

    rules: Rules
    steps: tuple[Step, ...]
    players: tuple[str, ...]

    def __init__(
        self, rules: Rules, steps: Iterable[Any], players: Sequence[str] | None = None
    ) -> None:
        game = Game(rules)
        checked = []
        seats = game.rules.players
        names = [f"player {seat}" for seat in range(seats)] if players is None else players
        listed = is_sequence(names) and all(isinstance(name, str) for name in names)
        if not listed or len(names) != seats:
            raise ValueError(f"players must be {seats} names, not {brief(players)}")
        if not isinstance(steps, Iterable):
            raise ValueError(f"steps must be a list, not {brief(steps)}")
        for number, step in enumerate(steps):
            try:
                checked.append(play_step(game, step))
            except ValueError as error:
                raise type(error)(f"step {number}: {error}") from None
        vars(self).update(rules=game.rules, steps=tuple(checked), players=tuple(map(str, names)))

    @classmethod
    def from_seed(
        cls,
        rules: Rules,
        actions: Iterable[int],
        seed: int,
        game_number: int = 0,
        players: Sequence[str] | None = None,
    ) -> Self:
        """The record of an environment's game, from its ids alone. An illegal id is a forfeit.

        Args:
            rules: the game's.
            actions: every id played, in order.
            seed: the environment's.
            game_number: which of that seed's games it was.
            players: a name for each seat.
        """
        game = Game(rules)
        steps = list[Step]()
        key = seed_key(check_int("seed", seed))
        number = check_int("game_number", game_number, 0, 2**62)
        for action in actions:
            if game.dice_to_roll:
                game._roll_seeded(key, number)
                steps.append(tuple(game.pool))
            steps.append(play_step(game, action if action in game.legal_actions() else FORFEIT))
        return cls(rules, steps, players)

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
        game = Game(self.rules)
        words = list[str]()
        for number, step in enumerate(self.steps, 1):
            if not words:
                words.append("dice" if isinstance(step, tuple) else f"{game.player}:")
            if isinstance(step, tuple):
                words += map(str, step)
            else:
                words.append(step if isinstance(step, str) else game.action_name(step))
            play_step(game, step)
            if not game.mid_option or number == len(self.steps):
                yield " ".join(words), game.copy()
                words = []

    def to_text(self) -> str:
        """A line for each roll and action; see docs/formats.md."""
        lines = [HEADER, f"rules {self.rules.to_text()}"]
        last = Game(self.rules)
        rounds = -1
        lines += [f"player {seat} {quoted(name)}" for seat, name in enumerate(self.players)]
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
        game = Game()
        steps = list[Step]()
        names = list[str]()
        for line in read_lines(text):
            try:
                if line.kind == "rules":
                    game = Game(Rules.from_dict(line.value))
                    names = [f"player {seat}" for seat in range(game.rules.players)]
                elif line.kind == "player":
                    names[check_id("a seat", line.seat, 0, len(names) - 1)] = line.value
                else:
                    steps += _play_line(game, line)
            except ValueError as error:
                raise ValueError(f"line {line.number}: {error}") from None
        return cls(game.rules, steps, names)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `to_text` to a file, whole or not at all."""
        write_atomically(check_path("the file", path), self.to_text())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file that `save` wrote, or that someone typed."""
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
    if is_sequence(step) or getattr(step, "ndim", False):
        game.roll(step)
        return tuple(sorted(map(int, step)))
    game.apply(step)
    return int(step)


def _ending(game: Game) -> str:
    outcome = game.outcome
    if outcome is None:
        return "unfinished"
    seat = outcome.offender if outcome.reason == "forfeit" else outcome.winner
    return outcome.reason if seat is None else f"{outcome.reason} {seat}"


def _play_line(game: Game, line: Line) -> Iterator[Step]:
    if line.kind == "end" and line.value != _ending(game):
        raise ValueError(f"by its steps, the last line must be 'end {_ending(game)}'")
    if line.kind == "dice":
        yield play_step(game, line.value)
    for word in line.value if line.kind == "steps" else ():
        if line.seat != game.player:
            raise ValueError(f"player {line.seat} cannot play {brief(word)}: {_choices(game)}")
        if word != FORFEIT and word not in map(game.action_name, game.legal_actions()):
            raise ValueError(f"{brief(word)} cannot be played here: {_choices(game)}")
        yield play_step(game, word if word == FORFEIT else game.action_id(word))


def _choices(game: Game) -> str:
    """What can be done now, in a record's words, which are names and never ids."""
    if game.is_over or game.dice_to_roll:
        return game._situation()
    names = ", ".join(map(game.action_name, game.legal_actions()))
    return f"player {game.player} can choose {names}"
