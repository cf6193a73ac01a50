"""The colours and measures of pictures, and the shapes of dice and the cube."""

import math
from collections.abc import Iterator

from ..formats.position import Die
from .shapes import Box, Point, Polygon, Shape, Text, disc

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


def die_shapes(die: Die, at: Point, large_print: bool = False) -> Iterator[Shape]:
    """Seen from above: pips on the top face, and each side face's number on its own edge."""
    (x, y), (body, side, _, pip) = at, PAINT[die.colour]
    edge, top, spacing, digits = (58, 28, 7.8, 17) if large_print else (56, 32, 8.5, 11)
    yield Box(at, edge, edge, side, 9)
    yield Box(at, top, top, body, 5)
    yield from pips(at, die.top, spacing, pip)
    faces, out = (die.north, die.east, 7 - die.north, 7 - die.east), (edge + top) / 4
    for face, (east, south) in zip(faces, ((0, -1), (1, 0), (0, 1), (-1, 0)), strict=True):
        yield Text((x + out * east, y + out * south), str(face), digits, pip)
    yield disc((x - 21, y - 21), 7.5, WHITE, side)
    yield Text((x - 21, y - 21), die.colour[0].upper(), 12 if large_print else 10, INK)


def pips(at: Point, face: int, spacing: float, colour: str) -> Iterator[Shape]:
    spots = [(sign * a, sign * b) for a, b in _PAIRS[: face // 2] for sign in (1, -1)]
    for a, b in spots + [(0, 0)] * (face % 2):
        yield disc((at[0] + a * spacing, at[1] + b * spacing), 0.37 * spacing, colour)


def cube(at: Point, edge: float) -> Iterator[Shape]:
    corners = [
        (at[0] + edge * math.sin(k * math.pi / 3), at[1] - edge * math.cos(k * math.pi / 3))
        for k in range(6)
    ]
    for first, shade in ((5, "#565b66"), (1, "#14161a"), (3, "#2c3038")):
        yield Polygon([at, *(corners[(first + k) % 6] for k in range(3))], shade)
