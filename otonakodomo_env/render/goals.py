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
    name = COLOUR_NAMES[colour]
    table = position._tables[0]
    size = position._size
    fronts = [square_name(square, size) for square in table["fronts"][colour].tolist()]
    sides = [square_name(square, size) for square in table["sides"][colour].tolist()]
    centre = square_name(int(table["centre"]), size)
    own = {die.square for die in position.dice if die.colour == name}
    on_fronts = len(own.intersection(fronts))
    on_sides = len(own.intersection(sides))
    if table["held"]:
        has_entry = single.meets_entry(position._state, position._tables, colour)
    else:
        has_entry = name in position.qualified
    must_qualify = not table["qualified_at_start"]

    if centre in own:
        squares = []
        task = "has reached the centre"
    elif not has_entry:
        squares = [square for square in fronts if square not in own]
        task = f"needs {3 - on_fronts} more in its far corner"
        if on_fronts == 2:
            squares += [square for square in sides if square not in own]
            task += f", or {2 - on_sides} on its diamonds"
    elif position.cube == "centre":
        framed = fronts[0]
        squares = [framed]
        if must_qualify:
            task = f"qualified; a die on {framed} clears the cube away"
        else:
            task = f"needs a die on {framed} to clear the cube away"
    else:
        squares = [centre]
        runner = "a spare die" if table["held"] else "any die"
        task = f"wins with {runner} on the centre"
        if must_qualify:
            task = f"qualified; {task}"
    return Goal(name, int(table["owner"][colour]), on_fronts, on_sides, squares, task)
