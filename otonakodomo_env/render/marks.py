"""The marks that show events: a path and a frame on the board, or a chip beside it."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..formats.board import square_number
from .events import Event
from .pieces import PAINT, PURPLE, WHITE, centre_of, pips
from .route import Route
from .shapes import Box, Line, Point, Shape, Text, disc
from .words import colour_setting_up

_CORNERS = (1, -1), (1, 1), (-1, 1)  # of a die; the fourth has its colour's letter
_LANE = 7  # pixels between the paths of several moves
_LETTER = 8  # about the width of a letter in a chip
_SLOT = 23  # the width of a die or a number in a chip
_GAP = 6  # between chips


class Mark(NamedTuple):
    event: Event
    ink: str
    number: str = ""  # if it is one of several


def paths(marks: Sequence[Mark]) -> Iterator[Shape]:
    """The ways that dice went, and the links between the dice of swaps.

    Paths often share squares. So of several, each has its die's colour and a lane of its own.
    """
    moves = [mark for mark in marks if len(mark.event.squares) == 2]
    for lane, (event, ink, number) in enumerate(moves):
        shift = 0.0
        if number:
            shift = _LANE * (lane - (len(moves) - 1) / 2)
            ink = PAINT[event._die.colour].ink
        if event.kind == "swap":
            yield Line([(x + shift, y + shift) for x, y in _ends(event)], ink, 3)
        else:
            yield from route(event._route, event.before._size, ink, number, shift)


def route(way: Route, size: int, ink: str, number: str = "", shift: float = 0) -> Iterator[Shape]:
    """Tumbles are a solid line, jumps are arcs, and a warp or the cube move is dotted."""
    stops = [(x + shift, y + shift) for x, y in (centre_of(s, size) for s in way.squares)]
    yield Box(stops[0], 18, 18, WHITE, 9, ink, 3)
    for step, (start, end) in enumerate(itertools.pairwise(stops)):
        if step < way.tumbles:
            yield Line([start, end], ink, 3)
        elif way.tumbles:
            yield Line(_arc(start, end), ink, 3)
        else:
            yield from _dots(start, end, ink)
        yield disc(end, 3.5 if number else 5, ink)
    if number:
        yield from _tag(stops[0], number, ink)


def _arc(start: Point, end: Point) -> list[Point]:
    x, y = start
    across = end[0] - x
    down = end[1] - y
    points = []
    for k in range(17):
        along = k / 16
        aside = 0.2 * math.sin(math.pi * k / 16)
        points.append((x + along * across + aside * down, y + along * down - aside * across))
    return points


def _dots(start: Point, end: Point, ink: str) -> Iterator[Shape]:
    x, y = start
    count = int(math.dist(start, end) / 10)
    for k in range(1, count):
        yield disc((x + (end[0] - x) * k / count, y + (end[1] - y) * k / count), 2, ink)


def _tag(at: Point, number: str, ink: str) -> Iterator[Shape]:
    yield disc(at, 10, ink, WHITE)
    yield Text(at, number, 16 - 2 * len(number), WHITE)


def frames(marks: Iterable[Mark]) -> Iterator[Shape]:
    """A frame round each die that an event changed. The numbers go where a die has no print."""
    numbered = defaultdict[Point, list[Mark]](list)
    for mark in marks:
        for centre in _ends(mark.event):
            yield Box(centre, 66, 66, None, 13, mark.ink, 4)
            if mark.number:
                numbered[centre].append(mark)
    for (x, y), on_die in numbered.items():
        for (east, south), mark in zip(_CORNERS, on_die[-len(_CORNERS) :], strict=False):
            yield from _tag((x + 22 * east, y + 22 * south), mark.number, mark.ink)


def chips(marks: Iterable[Mark], left: float, right: float, y: float) -> Iterator[Shape]:
    """A row with a chip for each event that leaves the board alone: the latest, if not all fit."""
    row = [mark for mark in marks if not mark.event.squares]
    while left + sum(map(_chip_width, row)) + _GAP * (len(row) - 1) > right:
        del row[0]
    for mark in row:
        yield from _chip(mark, left, y)
        left += _chip_width(mark) + _GAP


def _chip_words(event: Event) -> str:
    return "keeps the cube" if event.kind == "lead" else event.kind


def _chip_width(mark: Mark) -> int:
    slots = len(mark.event.faces) + bool(mark.number)
    return _LETTER * len(_chip_words(mark.event)) + 14 + _SLOT * slots


def _chip(mark: Mark, left: float, y: float) -> Iterator[Shape]:
    """Its number is on a disc, as on the board, so that it is not read as a count of its dice."""
    event, ink, number = mark
    width = _chip_width(mark)
    dice_left = left + width - _SLOT * len(event.faces)
    yield Box((left + width / 2, y), width, 26, WHITE, 7, ink, 2)
    if number:
        yield from _tag((left + 14, y), number, ink)
        left += _SLOT
    yield Text(((left + dice_left) / 2, y), _chip_words(event), 15, ink)

    paint = PAINT[colour_setting_up(event.before)] if event.before.phase == "setup_roll" else None
    for k, face in enumerate(event.faces):
        at = dice_left + _SLOT * k + 8, y
        yield Box(at, 20, 20, paint.body if paint else PURPLE, 4)
        yield from pips(at, face, 5.5, paint.pips if paint else WHITE)


def changed(event: Event) -> tuple[str, ...]:
    """The squares of the dice that an event moved or turned."""
    return event.squares if event.kind == "swap" else event.squares[-1:]


def _ends(event: Event) -> list[Point]:
    size = event.before._size
    return [centre_of(square_number(square, size), size) for square in changed(event)]
