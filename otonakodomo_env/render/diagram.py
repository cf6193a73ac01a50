"""A position as text."""

from ..engine.state import Ground
from ..formats.board import FILES, square_name
from ..formats.position import Position
from .words import colours_of, headline, pool_label

LEGEND = "R3n1 is a red die with 3 on top and 1 to the north; r a front, [r] framed, <r> a side"
_EMPTY = {Ground.FRONT: "{}", Ground.CORNER: "[{}]", Ground.SIDE: "<{}>", Ground.CENTRE: "( )"}


def diagram(position: Position) -> str:
    size, table = position._size, position._tables[0]
    dice = {die.square: f"{die.colour[0].upper()}{die.top}n{die.north}" for die in position.dice}
    lines = []
    for rank in reversed(range(size)):
        cells = []
        for square in range(rank * size, (rank + 1) * size):
            mark = _EMPTY.get(table["ground"][0, square], ".")
            mark = mark.format(" rybg"[table["ground_colour"][0, square]])
            if square == table["centre"] and position.cube == "centre":
                mark = "(#)"
            cells.append(f"{dice.get(square_name(square, size), mark):^4}")
        lines.append(f"{rank + 1:>2} {' '.join(cells)}".rstrip())
    lines.append("    " + "    ".join(FILES[:size]))
    step = "" if position.is_over or position.dice_to_roll else f" ({position.phase})"
    pool = f"; {pool_label(position)}: {' '.join(map(str, position.pool))}" if position.pool else ""
    lines.append(headline(position) + step + pool)
    for player in range(position._players):
        notes = [
            c + " (qualified)" * (c in position.qualified) for c in colours_of(position, player)
        ]
        notes += ["dealer"] * (player == position.dealer) + ["holds the cube"] * (
            player == position.cube
        )
        lines.append(f"player {player}: {', '.join(notes)}")
    return "\n".join([*lines, LEGEND])
