"""How far each colour has got towards the centre, in words."""

from typing import NamedTuple

from ..engine import single
from ..formats.board import COLOUR_NAMES, square_name
from ..formats.position import Position
from .checks import check_kind


class Goal(NamedTuple):
    """One colour's way to a win.

    Attributes:
        colour: such as "red".
        player: whose it is.
        fronts: on how many of its fronts it stands.
        sides: on how many of its sides.
        squares: the squares that it needs next.
        task: what it has to do next, in a few words.

    Examples:
        >>> list_goals(Game())[1].colour
        'yellow'
    """

    colour: str
    player: int
    fronts: int
    sides: int
    squares: list[str]
    task: str


def list_goals(position: Position) -> list[Goal]:
    """The goal of each colour in play, in a `Game`.

    Examples:
        >>> from otonakodomo_env import Game
        >>> list_goals(Game())[0].task
        'needs 3 more in its far corner'
    """
    check_kind("position", position)
    return [_goal(position, colour) for colour in range(position._tables["colours"][0])]


def _goal(position: Position, colour: int) -> Goal:
    name, table = COLOUR_NAMES[colour], position._tables[0]
    own = {die.square for die in position.dice if die.colour == name}
    fronts, sides, centre = (
        [square_name(int(square), position._size) for square in squares]
        for squares in (table["fronts"][colour], table["sides"][colour], [table["centre"]])
    )
    on_fronts, on_sides = len(own.intersection(fronts)), len(own.intersection(sides))
    entered = name in position.qualified
    if table["held"]:
        entered = single.meets_entry(position._state, position._tables, colour)

    if centre[0] in own:
        goals, task = [], "has reached the centre"
    elif not entered:
        goals = [square for square in fronts + sides * (on_fronts == 2) if square not in own]
        other_way = f", or {2 - on_sides} on its diamonds" * (on_fronts == 2)
        task = f"needs {3 - on_fronts} more in its far corner{other_way}"
    elif position.cube == "centre":
        goals, task = fronts[:1], f"qualified; a die on {fronts[0]} clears the cube away"
    else:
        runner = "a spare die" if table["held"] else "any die"
        goals, task = centre, f"qualified; wins with {runner} on the centre"
    return Goal(name, int(table["owner"][colour]), on_fronts, on_sides, goals, task)
