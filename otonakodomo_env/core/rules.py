"""The options under which a game is played. Each is declared once, as a field of `Rules`."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Literal, Self, TypeAlias, TypedDict, Unpack, get_args

import numpy as np

from .._util.checks import brief, check_choice, check_int, check_name
from .._util.text import normalise
from ..engine.flat_ids import FIRST_TARGET
from ..engine.flat_layout import SCALES, Field, list_fields
from ..engine.observation import PLANES
from ..engine.state import SQUARE, Array
from ..engine.tables import build_tables
from ..formats.board import BUILT_IN, is_stored_form, read_board, rows_of
from ..formats.names import names_of_ids
from .encodings import Encoding, is_flat

Entry: TypeAlias = Literal["latched", "held"]
Limit: TypeAlias = Literal["draw", "nearest"]
#: The parts of the game that `Rules.without` can leave out.
PARTS = ("jump", "tumble", "swap", "warp", "cube", "entry")


class RuleOptions(TypedDict, total=False):
    """The keywords of `Rules`, so that a type checker knows them in a function that passes them on.

    Examples:
        >>> from typing import Unpack
        >>> def new_game(**options: Unpack[RuleOptions]) -> Game:
        ...     return Game(Rules(**options))
    """

    players: int
    entry: Entry
    max_rounds: int
    board: str | os.PathLike[str]
    limit: Limit
    without: str | Iterable[str]


def _option(default: Any, check: Callable[[str, Any], Any], text: str, **more: bool) -> Any:
    """The command line's flags, `Settings` and the file formats are made from these fields.

    An option that is `added` came after the first release, and texts leave its default out.
    """
    return field(default=default, metadata={"check": check, "help": text, **more})


def _check_board(name: str, board: Any) -> str:
    return board if isinstance(board, str) and board in BUILT_IN else read_board(board)


def _check_parts(name: str, parts: Any) -> tuple[str, ...]:
    """In the order of PARTS, from any collection of them or from text such as "jump,swap"."""
    if isinstance(parts, str):
        parts = normalise(parts).replace(",", " ").split()
    if not isinstance(parts, Iterable) or isinstance(parts, Mapping):
        raise ValueError(f"{name} must be a list of {', '.join(PARTS)}, not {brief(parts)}")
    named = {check_choice(f"each part of {name}", part, PARTS) for part in parts}
    return tuple(part for part in PARTS if part in named)


@dataclass(frozen=True)
class Rules:
    """The options of a game. Equal options compare equal, however the board was typed.

    Attributes:
        players: 2, 3 or 4.
        entry: "latched" opens the centre to a colour that has ever met the entry condition;
            "held" only to a die whose four fellows meet it now.
        max_rounds: the game stops after this many rounds.
        board: "7x7", "9x9", "11x11", "random:17" for the 9×9 board of that seed, a diagram of
            red's squares, or the path of one. It is kept as text.
        limit: who wins at the round limit: with "draw" nobody, and with "nearest" the one player
            with the least distance still to go.
        without: the parts of the game to leave out: any of "jump", "tumble", "swap", "warp", "cube"
            and "entry", as a list or as text such as "jump,swap". It is kept as a tuple.

    Examples:
        >>> Rules(players=3, board="11x11").observation_shape
        (24, 11, 11)
        >>> Rules(without="entry,cube").without
        ('cube', 'entry')
    """

    players: int = _option(2, partial(check_int, low=2, high=4), "2, 3 or 4")
    entry: Entry = _option(
        "latched", partial(check_choice, choices=get_args(Entry)), "latched or held"
    )
    max_rounds: int = _option(100, partial(check_int, low=1, high=1_000_000), "the round limit")
    board: Any = _option(
        "9x9",
        _check_board,
        "7x7, 9x9, 11x11, random:SEED or a diagram's file; for train, match and tournament also a "
        "range, such as random:train",
    )
    limit: Limit = _option(
        "draw",
        partial(check_choice, choices=get_args(Limit)),
        "at the round limit: a draw, or the player nearest to the goal wins (draw or nearest)",
        added=True,
    )
    without: Any = _option(
        (), _check_parts, f"parts of the game to leave out: any of {','.join(PARTS)}", added=True
    )

    def __post_init__(self) -> None:
        values = vars(self)
        for option in fields(self):
            values[option.name] = option.metadata["check"](option.name, values[option.name])

    @classmethod
    def of(cls, rules: Self | None = None, /, **options: Unpack[RuleOptions]) -> Self:
        """`rules` if given, and else `Rules(**options)`: for functions that take either."""
        for name in options:
            check_name("a rule option", name, RULE_NAMES)
        if rules is None:
            return cls(**options)
        if not isinstance(rules, cls):
            raise ValueError(f"rules must be a Rules, such as Rules(players=3), not {brief(rules)}")
        if options:
            raise ValueError(f"give either rules or {', '.join(options)}, not both")
        return rules

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`, for what was read from a file.

        Numbers may be text, and a missing option has its default. No other file is ever opened.
        """
        if not isinstance(stored, Mapping) or not all(isinstance(name, str) for name in stored):
            raise ValueError(f"expected the rules' fields, not {brief(stored)}")
        options: Any = dict(stored)
        for name, value in options.items():
            if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 10:
                options[name] = int(value)
        board = options.get("board", "9x9")
        if not isinstance(board, str) or not is_stored_form(board):
            names = ", ".join(BUILT_IN)
            raise ValueError(f"board must be {names} or rows joined by '/', not {brief(board)}")
        return cls.of(**options)

    def to_dict(self) -> dict[str, Any]:
        """The options as files store them. `without` is there only if it names something.

        Examples:
            >>> Rules(without="jump").to_dict()["without"], "without" in Rules().to_dict()
            (['jump'], False)
        """
        stored = {name: getattr(self, name) for name in RULE_NAMES if name != "without"}
        if self.without:
            stored["without"] = list(self.without)
        return stored

    def to_text(self) -> str:
        """As in positions and records: "players=2 entry=latched max_rounds=100 board=9x9"."""
        words = []
        for option in fields(self):
            value = getattr(self, option.name)
            if option.metadata.get("added") and value == option.default:
                continue
            text = ",".join(value) if isinstance(value, tuple) else value
            words.append(f"{option.name}={text}")
        return " ".join(words)

    @functools.cached_property
    def size(self) -> int:
        """Squares along each edge of the board."""
        return len(rows_of(self.board))

    @functools.cached_property
    def num_actions(self) -> int:
        """How many action ids there are."""
        return SQUARE + self.size**2

    @functools.cached_property
    def observation_shape(self) -> tuple[int, int, int]:
        """(planes, size, size)."""
        return PLANES, self.size, self.size

    def shapes(self, encoding: Encoding = "planes") -> tuple[tuple[int, ...], int]:
        """The shape of an observation in an encoding, and how many ids that has.

        Examples:
            >>> Rules().shapes("planes"), Rules().shapes("flat")
            (((24, 9, 9), 115), ((620,), 125))
        """
        if is_flat(encoding):
            return self._flat_shapes
        return self.observation_shape, self.num_actions

    @functools.cached_property
    def _flat_shapes(self) -> tuple[tuple[int], int]:
        return (Field.TARGET_SAVINGS + self.size**2,), FIRST_TARGET + self.size**2

    @property
    def flat_fields(self) -> dict[str, Array]:
        """Where each field of a flat observation is, as arrays of indices; see docs/encodings.md.

        Examples:
            >>> fields = Rules().flat_fields
            >>> fields["pool"], fields["dice.top"].shape
            (array([16, 17, 18, 19, 20, 21]), (10, 6))
        """
        return list_fields(self.size**2)

    @property
    def flat_scales(self) -> Array:
        """What each number of a flat observation has been multiplied by, float32 (features,).

        Examples:
            >>> Rules().flat_scales[Rules().flat_fields["dice.top"][0]].tolist()
            [0.25, 0.25, 0.25, 0.25, 0.25, 0.25]
        """
        return np.pad(SCALES, (0, self.size**2), constant_values=1)

    def __getstate__(self) -> dict[str, Any]:
        return self.to_dict()  # and nothing that is cached

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(vars(self.from_dict({n: stored[n] for n in RULE_NAMES if n in stored})))

    @functools.cached_property
    def tables(self) -> Array:
        """These rules as compiled code reads them: an array of one `engine.Tables`."""
        return _tables(self)


RULE_NAMES = tuple(option.name for option in fields(Rules))


@functools.lru_cache(maxsize=64)
def _tables(rules: Rules) -> Array:
    """Built once, and shared."""
    return build_tables(rows_of(rules.board), rules)


@functools.lru_cache(maxsize=256)
def action_names(rules: Rules, player: int) -> tuple[str, ...]:
    return names_of_ids(rules.tables[0], player)
