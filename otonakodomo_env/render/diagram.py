"""A position as text."""

from ..engine.state import Ground
from ..formats.board import FILES, square_name
from ..formats.position import Position
from .words import colours_of, headline, pool_label

LEGEND = "R3n1 is a red die with 3 on top and 1 to the north; r a front, [r] framed, <r> a side"
_EMPTY = {Ground.FRONT: "{}", Ground.CORNER: "[{}]", Ground.SIDE: "<{}>", Ground.CENTRE: "( )"}


def diagram(position: Position) -> str:
    players = [_player(position, seat) for seat in range(position._players)]
    return "\n".join([*_board(position), _turn(position), *players, LEGEND])


def _board(position: Position) -> list[str]:
    size = position._size
    table = position._tables[0]
    dice = {die.square: f"{die.colour[0].upper()}{die.top}n{die.north}" for die in position.dice}
    lines = []
    for rank in reversed(range(size)):
        cells = []
        for square in range(rank * size, (rank + 1) * size):
            letter = " rybg"[table["ground_colour"][0, square]]
            mark = _EMPTY.get(table["ground"][0, square], ".").format(letter)
            if square == table["centre"] and position.cube == "centre":
                mark = "(#)"
            cells.append(f"{dice.get(square_name(square, size), mark):^4}")
        lines.append(f"{rank + 1:>2} {' '.join(cells)}".rstrip())
    return [*lines, "    " + "    ".join(FILES[:size])]


def _turn(position: Position) -> str:
    line = headline(position)
    if not (position.is_over or position.dice_to_roll):
        line += f" ({position.phase})"
    if position.pool:
        line += f"; {pool_label(position)}: {' '.join(map(str, position.pool))}"
    return line


def _player(position: Position, seat: int) -> str:
    notes = [
        f"{colour} (qualified)" if colour in position.qualified else colour
        for colour in colours_of(position, seat)
    ]
    if seat == position.dealer:
        notes.append("dealer")
    if seat == position.cube:
        notes.append("holds the cube")
    return f"player {seat}: {', '.join(notes)}"
