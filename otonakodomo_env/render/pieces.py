"""The colours and measures of pictures, and the shapes of dice and the cube."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ..formats.position import Die
from .shapes import Box, Point, Polygon, Shape, Text, disc

# In pixels. A picture's width and height come to multiples of 16, which video encoders want.
CELL = 64
MARGIN = 32  # left and right of the board
HEAD = 80  # above it
FOOT = 96  # below it

INK = "#22252b"
PAPER = "#faf8f3"
GRID = "#d5d0c4"
FAINT = "#6f6c64"
WHITE = "#ffffff"
PURPLE = "#7a4fb0"


class Paint(NamedTuple):
    body: str  # a die's top
    side: str
    tint: str  # of an area of the board
    pips: str
    ink: str  # for letters and lines on white


PAINT = {
    "red": Paint("#d9453a", "#a52c24", "#f7d5d0", WHITE, "#a52c24"),
    "yellow": Paint("#f7cd45", "#dba416", "#faecb9", INK, "#86620a"),
    "blue": Paint("#2f76c4", "#1d4f8c", "#d0e1f5", WHITE, "#1d4f8c"),
    "green": Paint("#2b9a6c", "#1a6a49", "#cdebdc", WHITE, "#1a6a49"),
}
_PAIRS = ((1, -1), (1, 1), (1, 0))  # of pips, each with its opposite
_COMPASS = ((0, -1), (1, 0), (0, 1), (-1, 0))  # north, east, south and west on the page


class _Print(NamedTuple):
    """A die's measures."""

    edge: int
    top: int  # the edge of its top face
    pip_spacing: float
    digits: int  # the size of its side faces' numbers
    letter: int  # and of its colour's


_USUAL = _Print(56, 32, 8.5, 11, 10)
_LARGE = _Print(58, 28, 7.8, 17, 12)


def centre_of(square: int, size: int) -> Point:
    rank, file = divmod(square, size)
    return MARGIN + (file + 0.5) * CELL, HEAD + (size - rank - 0.5) * CELL


def die_shapes(die: Die, at: Point, large_print: bool = False) -> Iterator[Shape]:
    """Seen from above: pips on the top face, and each side face's number on its own edge."""
    x, y = at
    paint = PAINT[die.colour]
    sizes = _LARGE if large_print else _USUAL
    yield Box(at, sizes.edge, sizes.edge, paint.side, 9)
    yield Box(at, sizes.top, sizes.top, paint.body, 5)
    yield from pips(at, die.top, sizes.pip_spacing, paint.pips)
    faces = die.north, die.east, 7 - die.north, 7 - die.east
    out = (sizes.edge + sizes.top) / 4
    for face, (east, south) in zip(faces, _COMPASS, strict=True):
        yield Text((x + out * east, y + out * south), str(face), sizes.digits, paint.pips)
    corner = x - 21, y - 21
    yield disc(corner, 7.5, WHITE, paint.side)
    yield Text(corner, die.colour[0].upper(), sizes.letter, INK)


def pips(at: Point, face: int, spacing: float, colour: str) -> Iterator[Shape]:
    x, y = at
    spots = [(sign * a, sign * b) for a, b in _PAIRS[: face // 2] for sign in (1, -1)]
    if face % 2:
        spots.append((0, 0))
    for east, south in spots:
        yield disc((x + east * spacing, y + south * spacing), 0.37 * spacing, colour)


def cube(at: Point, edge: float) -> Iterator[Shape]:
    """A hexagon of three shades."""
    x, y = at
    angles = (k * math.pi / 3 for k in range(6))
    corners = [(x + edge * math.sin(angle), y - edge * math.cos(angle)) for angle in angles]
    for first, shade in ((5, "#565b66"), (1, "#14161a"), (3, "#2c3038")):
        yield Polygon([at, *(corners[(first + k) % 6] for k in range(3))], shade)
