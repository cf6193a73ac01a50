"""The one drawing of a position. `svg` and `raster` only put its shapes on a page."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from ..engine.observation import has_chosen_die, has_chosen_target
from ..engine.route import last_route
from ..engine.state import Ground
from ..formats.board import COLOUR_NAMES, FILES, square_number
from ..formats.position import Die, Position
from .shapes import Box, Line, Picture, Point, Polygon, Shape, Text, disc
from .words import colours_of, headline, pool_label

CELL, MARGIN, HEAD, FOOT = 64, 32, 80, 96  # pixels; the totals are multiples of 16, for video
INK, PAPER, GRID, FAINT, WHITE = "#22252b", "#faf8f3", "#d5d0c4", "#6f6c64", "#ffffff"
PURPLE = "#7a4fb0"
# The body, the sides, the tint of an area, and the pips.
PAINT = {
    "red": ("#d9453a", "#a52c24", "#f7d5d0", WHITE),
    "yellow": ("#f7cd45", "#dba416", "#faecb9", INK),
    "blue": ("#2f76c4", "#1d4f8c", "#d0e1f5", WHITE),
    "green": ("#2b9a6c", "#1a6a49", "#cdebdc", WHITE),
}
_PAIRS = ((1, -1), (1, 1), (1, 0))  # of pips, each with its opposite


def centre_of(square: int, size: int) -> Point:
    rank, file = divmod(square, size)
    return MARGIN + (file + 0.5) * CELL, HEAD + (size - rank - 0.5) * CELL


def picture(position: Position) -> Picture:
    size = position._size
    width, height = 2 * MARGIN + size * CELL, HEAD + size * CELL + FOOT
    shapes: list[Shape] = [Box((width / 2, height / 2), width, height, PAPER)]
    dice = {square_number(die.square, size): die for die in position.dice}
    squares, tumbles = last_route(position._state[0], position._tables[0])
    shapes += [*_players(position, width), *_board(position)]
    for square in sorted(dice, key=lambda square: [square] == squares[-1:]):
        if [square] == squares[-1:]:  # the path lies over the other dice, and under this one
            shapes += _route([centre_of(stop, size) for stop in squares], tumbles)
        shapes += die_shapes(dice[square], centre_of(square, size))
    shapes += [*_choices(position), *_footer(position, width, height - 36)]
    return Picture(width, height, shapes)


def die_picture(die: Die) -> Picture:
    return Picture(CELL, CELL, list(die_shapes(die, (CELL / 2, CELL / 2))))


def die_shapes(die: Die, at: Point) -> Iterator[Shape]:
    """Seen from above: pips on the top face, and each side face's number on its own edge."""
    (x, y), (body, side, _, pip) = at, PAINT[die.colour]
    yield Box(at, 56, 56, side, 9)
    yield Box(at, 32, 32, body, 5)
    yield from _pips(at, die.top, 8.5, pip)
    faces = die.north, die.east, 7 - die.north, 7 - die.east
    for face, (east, south) in zip(faces, ((0, -1), (1, 0), (0, 1), (-1, 0)), strict=True):
        yield Text((x + 22 * east, y + 22 * south), str(face), 11, pip)
    yield disc((x - 21, y - 21), 7.5, WHITE, side)
    yield Text((x - 21, y - 21), die.colour[0].upper(), 10, INK)


def _pips(at: Point, face: int, spacing: float, colour: str) -> Iterator[Shape]:
    spots = [(sign * a, sign * b) for a, b in _PAIRS[: face // 2] for sign in (1, -1)]
    for a, b in spots + [(0, 0)] * (face % 2):
        yield disc((at[0] + a * spacing, at[1] + b * spacing), 0.37 * spacing, colour)


def _cube(at: Point, edge: float) -> Iterator[Shape]:
    corners = [
        (at[0] + edge * math.sin(k * math.pi / 3), at[1] - edge * math.cos(k * math.pi / 3))
        for k in range(6)
    ]
    for first, shade in ((5, "#565b66"), (1, "#14161a"), (3, "#2c3038")):
        yield Polygon([at, *(corners[(first + k) % 6] for k in range(3))], shade)


def _board(position: Position) -> Iterator[Shape]:
    size, table = position._size, position._tables[0]
    middle = centre_of(size * size // 2, size)
    yield Box(middle, size * CELL + 2, size * CELL + 2, GRID)
    for square in range(size * size):
        x, y = at = centre_of(square, size)
        ground, colour = table["ground"][0, square], table["ground_colour"][0, square]
        name = COLOUR_NAMES[colour - 1]
        body, side, tint, _ = PAINT[name]
        letter = "#86620a" if name == "yellow" else side
        yield Box(at, CELL - 2, CELL - 2, tint if colour and ground != Ground.START else WHITE)
        if ground == Ground.START:
            yield Box(at, 22, 22, None, 11, body)
        elif ground == Ground.SIDE:
            yield Line([(x, y - 20), (x + 20, y), (x, y + 20), (x - 20, y), (x, y - 20)], body, 2)
        elif ground == Ground.CORNER:
            yield Box(at, CELL, CELL, None, 0, side, 4)
        if colour:
            yield Text(at, name[0].upper(), 11 if ground == Ground.START else 18, letter)
    yield Box(middle, 58, 58, None, 29, INK, 2)
    yield from _cube(middle, 21) if position.cube == "centre" else [Box(middle, 12, 12, INK, 6)]
    for line in range(size):
        x, y = centre_of(line * (size + 1), size)
        yield Text((x, HEAD + size * CELL + 14), FILES[line], 14, FAINT)
        yield Text((MARGIN - 15, y), str(line + 1), 14, FAINT)


def _route(stops: list[Point], tumbles: int) -> Iterator[Shape]:
    """Tumbles are a solid line, jumps are arcs, and a warp or the cube move is dotted."""
    yield Box(stops[0], 18, 18, WHITE, 9, INK, 3)
    for number, ((x, y), (u, v)) in enumerate(itertools.pairwise(stops)):
        if number < tumbles:
            yield Line([(x, y), (u, v)], INK, 3)
        elif tumbles:
            arc = [(k / 16, 0.2 * math.sin(math.pi * k / 16)) for k in range(17)]
            dx, dy = u - x, v - y
            yield Line([(x + t * dx + h * dy, y + t * dy - h * dx) for t, h in arc], INK, 3)
        else:
            dots = int(math.dist((x, y), (u, v)) / 10)
            for k in range(1, dots):
                yield disc((x + (u - x) * k / dots, y + (v - y) * k / dots), 2, INK)
        yield disc((u, v), 5, INK)
    yield Box(stops[-1], 62, 62, INK, 12)


def _choices(position: Position) -> Iterator[Shape]:
    """Rings round the die and the square that the action in progress has chosen."""
    state = position._state.view(np.recarray)[0]
    chosen = [state.square[state.die]] if has_chosen_die(state) else []
    for square in chosen + [state.target] * bool(has_chosen_target(state)):
        yield Box(centre_of(int(square), position._size), 68, 68, None, 14, PURPLE, 5)


def _players(position: Position, width: int) -> Iterator[Shape]:
    """A card for each player: colours, which carry a tick once qualified, the deal and the cube."""
    pitch = (width - 2 * MARGIN + 8) / position._players
    for player in range(position._players):
        left = MARGIN + player * pitch
        lit = player == (position.winner if position.is_over else position.player)
        edge = (INK, 2) if lit else (GRID, 1)
        yield Box((left + pitch / 2 - 4, 41), pitch - 8, 56, WHITE, 8, *edge)
        yield Text((left + 9, 28), f"Player {player}", 14, INK, "start")
        if player == position.dealer:
            yield Text((left + pitch - 16, 28), "deals", 12, PURPLE, "end")
        if player == position.cube:
            yield from _cube((left + pitch - 27, 52), 11)
        for number, name in enumerate(colours_of(position, player)):
            x, (body, _, _, pip) = left + 19 + 96 * number, PAINT[name]
            yield disc((x, 52), 10, body)
            yield Text((x, 52), name[0].upper(), 12, pip)
            if name in position.qualified:
                yield Line([(x + 14, 52), (x + 18, 57), (x + 25, 46)], INK, 2)
                if pitch > 140:
                    yield Text((x + 29, 52), "qualified", 11, INK, "start")


def _footer(position: Position, width: int, y: float) -> Iterator[Shape]:
    yield Text((MARGIN, y), headline(position), 18 if width > 600 else 14, INK, "start")
    colour = COLOUR_NAMES[position._get("may_act").bit_length() - 1]
    body, _, _, pip = PAINT[colour] if position.phase == "setup" else (PURPLE, "", "", WHITE)
    x = width - MARGIN - 18
    for face in reversed(position.pool):
        yield Box((x, y), 36, 36, body, 7)
        yield from _pips((x, y), face, 9.5, pip)
        x -= 42
    if position.pool:
        yield Text((x + 16, y), pool_label(position), 12, FAINT, "end")
