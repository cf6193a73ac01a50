"""The options under which a game is played."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from ._board import BUILT_IN, is_stored_form, read_board, rows_of
from ._checks import brief, one_of, whole
from ._engine.observation import PLANES
from ._engine.state import SQUARE, Array
from ._engine.tables import build_tables


@dataclass(frozen=True, init=False)
class Rules:
    """The options of a game. Equal options compare equal, however the board was typed.

    Args:
        players: 2, 3 or 4.
        entry: "latched" opens the centre to a colour that has ever met the entry condition;
            "held" only to a die whose four fellows meet it now.
        max_rounds: the game stops with no winner after this many rounds.
        board: "9x9", "11x11", a diagram of red's squares, or the path of one.
    """

    players: int
    entry: str
    max_rounds: int
    board: str

    def __init__(
        self,
        players: int = 2,
        entry: str = "latched",
        max_rounds: int = 100,
        board: str | os.PathLike[str] = "9x9",
    ) -> None:
        built_in = isinstance(board, str) and board in BUILT_IN
        vars(self).update(
            players=whole("players", players, 2, 4),
            entry=one_of("entry", entry, ("latched", "held")),
            max_rounds=whole("max_rounds", max_rounds, 1, 1_000_000),
            board=board if built_in else read_board(board),
        )

    @functools.cached_property
    def size(self) -> int:
        """Squares along each edge of the board."""
        return len(rows_of(self.board))

    @functools.cached_property
    def num_actions(self) -> int:
        return SQUARE + self.size**2

    @functools.cached_property
    def observation_shape(self) -> tuple[int, int, int]:
        return PLANES, self.size, self.size


RULE_NAMES = tuple(field.name for field in fields(Rules))


def rules_from(rules: Rules | None, options: Mapping[str, Any]) -> Rules:
    """For constructors that take either a `Rules` or its keywords."""
    for name in options:
        one_of("a rule option", name, RULE_NAMES)
    if rules is None:
        return Rules(**options)
    if not isinstance(rules, Rules):
        raise ValueError(f"rules must be a Rules, such as Rules(players=3), not {brief(rules)}")
    if options:
        raise ValueError(f"give either rules or {', '.join(options)}, not both")
    return rules


def stored_rules(stored: Any) -> Rules:
    """Rules from a file's fields, where numbers may be text. It never opens another file."""
    if not isinstance(stored, Mapping):
        raise ValueError(f"expected the rules' fields, not {brief(stored)}")
    options = dict(stored)
    for name, value in options.items():
        if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 10:
            options[name] = int(value)
    board = options.get("board", "9x9")
    if not isinstance(board, str) or not is_stored_form(board):
        raise ValueError(f"board must be 9x9, 11x11 or rows joined by '/', not {brief(board)}")
    return rules_from(None, options)


def rules_text(rules: Rules) -> str:
    return " ".join(f"{name}={getattr(rules, name)}" for name in RULE_NAMES)


@functools.lru_cache(maxsize=64)
def tables_for(rules: Rules) -> Array:
    """The engine's tables, built once and shared."""
    held = rules.entry == "held"
    return build_tables(rows_of(rules.board), rules.players, held, rules.max_rounds)
