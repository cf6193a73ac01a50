"""A position as text."""

from .._board import FILES, square_name
from .._engine.state import Ground
from .._game import Game
from .words import colours_of, headline, pool_label

LEGEND = "R3n1 is a red die with 3 on top and 1 to the north; r a front, [r] framed, <r> a side"
_EMPTY = {Ground.FRONT: "{}", Ground.CORNER: "[{}]", Ground.SIDE: "<{}>", Ground.CENTRE: "( )"}


def diagram(game: Game) -> str:
    size, table = game.rules.size, game._tables[0]
    dice = {die.square: f"{die.colour[0].upper()}{die.top}n{die.north}" for die in game.dice}
    lines = []
    for rank in reversed(range(size)):
        cells = []
        for square in range(rank * size, (rank + 1) * size):
            mark = _EMPTY.get(table["ground"][0, square], ".")
            mark = mark.format(" rybg"[table["ground_colour"][0, square]])
            if square == table["centre"] and game.cube == "centre":
                mark = "(#)"
            cells.append(f"{dice.get(square_name(square, size), mark):^4}")
        lines.append(f"{rank + 1:>2} {' '.join(cells)}".rstrip())
    lines.append("    " + "    ".join(FILES[:size]))
    step = "" if game.is_over or game.dice_to_roll else f" ({game.phase})"
    pool = f"; {pool_label(game)}: {' '.join(map(str, game.pool))}" if game.pool else ""
    lines.append(headline(game) + step + pool)
    for player in range(game.rules.players):
        notes = [c + " (qualified)" * (c in game.qualified) for c in colours_of(game, player)]
        notes += ["dealer"] * (player == game.dealer) + ["holds the cube"] * (player == game.cube)
        lines.append(f"player {player}: {', '.join(notes)}")
    return "\n".join([*lines, LEGEND])
