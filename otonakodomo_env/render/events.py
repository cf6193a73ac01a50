"""What happened between two positions, and the sentence that tells it."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

from .._util.checks import brief, check_id, is_sequence
from ..formats.names import names_of_ids
from ..formats.position import Die, Position
from .checks import check_kind, seat_names
from .route import Route, last_route
from .words import colour_setting_up, listed, stage, verb_ending

P = TypeVar("P", bound=Position)
Step: TypeAlias = int | Sequence[int] | str  # an action id, the faces of a roll, or "forfeit"

_KIND_BY_NAME = {"swap": "swap", "cube": "cube_move", "roll": "lead", "roll+1": "lead"}
_KIND_BY_PHASE = {"setup": "place", "discard": "discard"}
_TIMES = {1: "once", 2: "twice"}


class Event(Generic[P]):
    """One roll, or one whole option: its words, and what pictures need to mark it.

    Args:
        before: the `Game` in which it began.
        steps: its action ids, as in `Option.steps`; or a record's one step for a roll.
        after: the `Game` straight after them.

    Attributes:
        kind: "roll" (of dice), "place", "move", "warp", "set", "pass", "swap", "lead" (the cube
            holder's choice of roll), "cube_move", "discard" or "forfeit".
        notation: as in a record, such as "g8 d3 4n2".
        squares: where its die began and ended, or the two squares of a swap; else one or none.
        faces: the dice that it rolled, or the purple die that it took.

    Examples:
        >>> from otonakodomo_env import Game
        >>> game = Game()
        >>> game.roll([2, 2, 3, 5, 6])
        >>> option = game.options()[0]
        >>> Event(game, option.steps, option.game).advise()
        'Place a red 2 on c1, with 1 to the north.'
    """

    def __init__(self, before: P, steps: Sequence[Step], after: P) -> None:
        check_kind("before", before)
        check_kind("after", after)
        if not is_sequence(steps):
            raise ValueError(f"steps must be a list, not {brief(steps)}")
        if not len(steps) or before.mid_option or after.mid_option:
            raise ValueError("an event is one roll, or one whole option from its first step")
        self.before = before
        self.steps: tuple[Any, ...] = tuple(steps)
        self.after = after
        self.squares: tuple[str, ...] = ()
        self.faces: tuple[int, ...] = ()
        if before.dice_to_roll and not isinstance(steps[0], str):
            self.kind = "roll"
            self.faces = tuple(after.pool)
            self.notation = " ".join(map(str, ("dice", *self.faces)))
        else:
            self._read_option()

    def _read_option(self) -> None:
        before = self.before
        names = names_of_ids(before._tables[0], before.player)
        words = [
            step if step == "forfeit" else names[check_id("a step", step, 0, len(names) - 1)]
            for step in self.steps
        ]
        self.notation = " ".join(words)
        if words[-1] == "forfeit":
            self.kind = "forfeit"
            return
        self.squares = tuple(word for word in words if word[0].isalpha() and word[1].isdigit())
        self.kind = _KIND_BY_PHASE.get(before.phase) or _KIND_BY_NAME.get(words[0]) or self._act()
        if self.kind == "place":
            self.squares = tuple(die.square for die in set(self.after.dice) - set(before.dice))
        elif self.kind in ("pass", "discard"):
            self.faces = (int(words[0][-1]),)
        elif self.kind == "move":
            self.faces = (_die_on(before, self.squares[0]).top,)
        elif self.kind in ("set", "warp"):
            self.faces = (self._die.top,)

    def _act(self) -> str:
        if len(self.squares) == 2:
            return "move" if self._route.tumbles else "warp"
        return "set" if self.squares else "pass"

    @property
    def _die(self) -> Die:
        """The die that it moved or turned, as that lies afterwards."""
        return _die_on(self.after, self.squares[-1])

    @functools.cached_property
    def _route(self) -> Route:
        route = last_route(self.after)
        if _die_on(self.before, self.squares[0]).top in self.before.pool:
            return route
        ends = [route.squares[0], route.squares[-1]]
        return Route(ends, 0)  # it was lifted, even if a tumble would fit

    def __repr__(self) -> str:
        return f"<Event {stage(self.before)}, player {self.before.player}: {self.notation}>"

    def describe(self, names: Sequence[str] | None = None) -> str:
        """What was done, and what it led to. `names` are as for `render.describe`."""
        name = seat_names(self.before, names)[self.before.player]
        s = verb_ending(name)
        told = [f"{c.capitalize()} has qualified for the centre." for c in self._qualified()]
        if self.before.cube == "centre" != self.after.cube:
            told.append(f"{name} get{s} the cube, which leaves the centre.")
        if self.kind == "roll" and self.after._get("warp"):
            told.append("All alike, so the dealer may warp.")
        return " ".join([f"{name} {self._deed(s, 'now shows')}.", *told])

    def advise(self) -> str:
        """The same deed as advice, before it is done. No two options have the same words."""
        deed = self._deed("", "will show")
        return f"{deed[0].upper()}{deed[1:]}."

    def _qualified(self) -> list[str]:
        return [colour for colour in self.after.qualified if colour not in self.before.qualified]

    def _deed(self, s: str, shows: str) -> str:
        """`s` is the ending of the verbs."""
        kind = self.kind
        faces = listed(self.faces or [""])
        if kind == "roll" and self.before.phase == "setup_roll":
            return f"roll{s} {faces} for {colour_setting_up(self.before)}"
        if not self.squares:
            extra = "one more purple die" if self.notation == "roll+1" else "as usual"
            return {
                "roll": f"roll{s} the purple dice: {faces}",
                "lead": f"keep{s} the cube, and choose{s} to roll {extra}",
                "pass": f"take{s} the purple {faces}, and {'passes' if s else 'pass'}",
                "discard": f"take{s} the extra purple {faces} away, unused",
                "forfeit": f"forfeit{s} the game",
            }[kind]

        origin = self.squares[0]
        colour, target, top, north, _ = self._die
        taking = f"take{s} the purple {faces}, and"
        trip = f"{colour} from {origin} to {target}"
        facing = f", with {north} to the north"
        if kind == "place":
            return f"place{s} a {colour} {top} on {target}{facing}"
        if kind == "swap":
            other = _die_on(self.after, origin)
            poses = f"{other.top} and {top}, with {other.north} and {north} to the north"
            return f"swap{s} the tops of {colour} on {origin} and {target}, to show {poses}"
        if kind == "cube_move":
            putting = f"put {colour} from {origin} on {target}{facing}"
            return f"spend{s} the cube and the whole round to {putting}"
        if kind == "warp":
            return f"{taking} warp{s} {trip}; it {shows} {top}{facing}"
        if kind == "set":
            face = f"{top} again" if top == _die_on(self.before, origin).top else f"show {top}"
            return f"{taking} set{s} {colour} on {target} to {face}{facing}"

        jumps = self._route.jumps
        jumping = f", jumping {_TIMES.get(jumps, f'{jumps} times')}" if jumps else ""
        tumbles = self.before._tables["tumbles"][0]
        moving = f"{taking} {'move' if tumbles else 'slide'}{s}"
        if self.after.outcome and self.after.outcome.reason == "centre":
            return f"{moving} {colour} from {origin} to the centre{jumping}"
        if origin == target:
            trip = f"{colour} from {origin} round and back"
        pose = f"; it {shows} {top}{facing}" if tumbles else ""  # a die that slides keeps its own
        return f"{moving} {trip}{jumping}{pose}"


def _die_on(position: Position, square: str) -> Die:
    return next(die for die in position.dice if die.square == square)


def list_events(positions: Iterable[P], steps: Sequence[Step]) -> list[Event[P]]:
    """A game's steps, grouped into events. An option that is still unfinished is left out.

    Args:
        positions: the start, and the position after each step, as from `Record.positions()`.
        steps: as in `Record.steps`.

    Examples:
        >>> record = Record(Rules(), [(1, 2, 3, 4, 5), 0])
        >>> len(list_events(record.positions(), record.steps))
        2
    """
    if not isinstance(positions, Iterable) or not is_sequence(steps):
        raise ValueError("expected positions and steps, such as record.positions(), record.steps")
    games = list(positions)
    for game in games:
        check_kind("each position", game)
    if len(games) != len(steps) + 1:
        raise ValueError(f"{len(steps)} steps need {len(steps) + 1} positions, not {len(games)}")
    events = []
    first = 0
    for last in range(1, len(games)):
        if not games[last].mid_option:
            events.append(Event(games[first], steps[first:last], games[last]))
            first = last
    return events
