"""A position in words: what texts and pictures are made from, and what `Game` builds on."""

from typing import Any, Literal, NamedTuple

from ..engine import single
from ..engine.poses import POSE_FACES
from ..engine.state import DICE, NOBODY, NOWHERE, ON_CENTRE, SPENT, Array, Ending, Phase
from .board import COLOUR_NAMES, square_name
from .names import colour_names

#: By `Ending`.
REASONS: tuple[Any, ...] = "", "centre", "round_limit", "forfeit", "nearest", "nearest"
BETWEEN_OPTIONS = frozenset(
    Phase[name] for name in ("SETUP_ROLL", "SETUP", "LEAD", "ROLL", "ACT", "DISCARD", "OVER")
)


class Outcome(NamedTuple):
    """Why a game ended. A forfeit has a winner only where one other player is left.

    "nearest" is the round limit under `Rules(limit="nearest")`; its winner is None after a tie.

    Attributes:
        reason: "centre", "round_limit", "forfeit" or "nearest".
        winner: a seat, or None.
        offender: the seat that forfeited, or None.

    Examples:
        >>> game = Game()
        >>> game.forfeit()
        >>> game.outcome
        Outcome(reason='forfeit', winner=1, offender=0)
    """

    reason: Literal["centre", "round_limit", "forfeit", "nearest"]
    winner: int | None
    offender: int | None = None


class Die(NamedTuple):
    """A die on the board, in the board's own frame.

    Attributes:
        colour: "red", "yellow", "blue" or "green".
        square: such as "c3".
        top: the face on top.
        north: the face to the north.
        east: the face to the east.

    Examples:
        >>> game = Game()
        >>> game.roll([1, 2, 3, 4, 5])
        >>> game.apply(game.action_id("1n4"))
        >>> game.dice
        [Die(colour='red', square='c1', top=1, north=4, east=5)]
    """

    colour: str
    square: str
    top: int
    north: int
    east: int


class Position:
    """Reads one-element arrays of the engine's STATE and TABLES, and never changes them."""

    __slots__ = ("_state", "_tables")
    _state: Array
    _tables: Array

    def _get(self, field: str) -> Any:
        return self._state[field][0].tolist()

    @property
    def _size(self) -> int:
        return int(self._tables["width"][0])

    @property
    def _players(self) -> int:
        return int(self._tables["players"][0])

    @property
    def player(self) -> int:
        """Who acts, or is about to roll."""
        return self._get("player")

    @property
    def dealer(self) -> int:
        """Who deals this round, and so acts first in it."""
        return self._get("dealer")

    @property
    def rounds(self) -> int:
        """Completed rounds. The round in which a game is won is not counted."""
        return self._get("rounds")

    @property
    def phase(self) -> str:
        """What the next step decides, such as "act" or "land"; see docs/encodings.md."""
        return Phase(self._get("phase")).name.lower()

    @property
    def mid_option(self) -> bool:
        """Whether an option (a move, set, swap or cube move) has been begun, and not finished."""
        return self._get("phase") not in BETWEEN_OPTIONS

    @property
    def dice(self) -> list[Die]:
        """The dice on the board, by colour and then square."""
        squares = self._get("square")
        poses = self._get("pose")
        placed = sorted((d // DICE, s, poses[d]) for d, s in enumerate(squares) if s != NOWHERE)
        return [
            Die(COLOUR_NAMES[colour], square_name(square, self._size), *POSE_FACES[pose])
            for colour, square, pose in placed
        ]

    @property
    def pool(self) -> list[int]:
        """The faces of the purple dice left or, during set-up, of the dice still to place."""
        return [face for face, n in enumerate(self._get("pool"), 1) for _ in range(n)]

    @property
    def cube(self) -> int | Literal["centre", "spent"]:
        """The player who holds the cube, or where else it is."""
        cube = self._get("cube")
        return "centre" if cube == ON_CENTRE else "spent" if cube == SPENT else cube

    @property
    def qualified(self) -> list[str]:
        """The colours that have met the entry condition at some time."""
        return colour_names(self._get("qualified"))

    @property
    def is_over(self) -> bool:
        return self._get("ending") != Ending.NONE

    @property
    def outcome(self) -> Outcome | None:
        """Why the game ended, and who won; None while it goes on."""
        if not (ending := self._get("ending")):
            return None
        winner = single.winner(self._state, self._tables)
        offender = self.player if ending == Ending.FORFEIT else None
        return Outcome(REASONS[ending], None if winner == NOBODY else winner, offender)

    @property
    def winner(self) -> int | None:
        """The seat that has won, or None."""
        outcome = self.outcome
        return outcome.winner if outcome else None

    @property
    def dice_to_roll(self) -> int:
        """How many dice must be rolled now; 0 when a player is to act or the game is over."""
        return single.dice_to_roll(self._state, self._tables)
