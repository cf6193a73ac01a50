"""The marks that show events: a path and a frame on the board, or a chip beside it."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..formats.board import square_number
from .events import Event
from .pieces import PAINT, PURPLE, WHITE, centre_of, pips
from .shapes import Box, Line, Point, Shape, Text, disc
from .words import colour_setting_up

Inked = tuple[Event, str, str]  # with the colour and the number of its marks

_CORNERS = (1, -1), (1, 1), (-1, 1)  # of a die; the fourth has its colour's letter
_LETTER = 8  # about the width of a letter in a chip


def route(squares: list[int], tumbles: int, size: int, ink: str) -> Iterator[Shape]:
    """Tumbles are a solid line, jumps are arcs, and a warp or the cube move is dotted."""
    stops = [centre_of(square, size) for square in squares]
    yield Box(stops[0], 18, 18, WHITE, 9, ink, 3)
    for number, ((x, y), (u, v)) in enumerate(itertools.pairwise(stops)):
        if number < tumbles:
            yield Line([(x, y), (u, v)], ink, 3)
        elif tumbles:
            arc = [(k / 16, 0.2 * math.sin(math.pi * k / 16)) for k in range(17)]
            dx, dy = u - x, v - y
            yield Line([(x + t * dx + h * dy, y + t * dy - h * dx) for t, h in arc], ink, 3)
        else:
            dots = int(math.dist((x, y), (u, v)) / 10)
            for k in range(1, dots):
                yield disc((x + (u - x) * k / dots, y + (v - y) * k / dots), 2, ink)
        yield disc((u, v), 5, ink)


def path(event: Event, ink: str) -> Iterator[Shape]:
    """The way that an event's die went, or the link between the dice of a swap."""
    if event.kind == "swap":
        yield Line(_ends(event), ink, 3)
    elif len(event.squares) == 2:
        yield from route(*event._route, event.before._size, ink)


def frames(inked: Iterable[Inked]) -> Iterator[Shape]:
    """A frame round each die that an event changed. The numbers go where a die has no print."""
    by_die = defaultdict[Point, list[tuple[str, str]]](list)
    for event, ink, number in inked:
        for x, y in _ends(event):
            yield Box((x, y), 66, 66, None, 13, ink, 4)
            by_die[x, y] += [(number, ink)] * bool(number)
    for (x, y), tags in by_die.items():
        for (east, south), (number, ink) in zip(_CORNERS, tags[-len(_CORNERS) :], strict=False):
            at = x + 22 * east, y + 22 * south
            yield from (disc(at, 10, ink, WHITE), Text(at, number, 16 - 2 * len(number), WHITE))


def chips(inked: Iterable[Inked], left: float, right: float, y: float) -> Iterator[Shape]:
    """A row with a chip for each event that leaves the board alone: the latest, if not all fit."""
    row = [
        (event, ink, f"{number} {'keeps the cube' if event.kind == 'lead' else event.kind}".strip())
        for event, ink, number in inked
        if not event.squares
    ]
    widths = [_LETTER * len(words) + 14 + 23 * len(event.faces) for event, _, words in row]
    while left + sum(widths) + 6 * (len(row) - 1) > right:
        del row[0], widths[0]
    for (event, ink, words), width in zip(row, widths, strict=True):
        body, pip = PURPLE, WHITE
        if event.before.phase == "setup_roll":
            body, _, _, pip = PAINT[colour_setting_up(event.before)]
        x = left + width - 23 * len(event.faces)
        yield Box((left + width / 2, y), width, 26, WHITE, 7, ink, 2)
        yield Text(((left + x) / 2, y), words, 15, ink)
        for k, face in enumerate(event.faces):
            at = x + 23 * k + 8, y
            yield from (Box(at, 20, 20, body, 4), *pips(at, face, 5.5, pip))
        left += width + 6


def changed(event: Event) -> tuple[str, ...]:
    """The squares of the dice that an event moved or turned."""
    return event.squares if event.kind == "swap" else event.squares[-1:]


def _ends(event: Event) -> list[Point]:
    size = event.before._size
    return [centre_of(square_number(square, size), size) for square in changed(event)]
