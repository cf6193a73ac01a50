"""The marks that show events: a path and a frame on the board, or a chip beside it."""

import itertools
import math
from collections.abc import Iterable, Iterator

from ..formats.board import square_number
from .events import Event
from .pieces import PAINT, PURPLE, WHITE, centre_of, pips
from .shapes import Box, Line, Point, Shape, Text, disc
from .words import colour_setting_up

_WORDS = {"move": "", "place": "new", "cube_move": "cube", "lead": "keeps the cube"}
_LETTER = 8  # about the width of a letter in a tag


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


def frames(event: Event, ink: str, number: str) -> Iterator[Shape]:
    """A frame round each die that an event changed, with a tag on its corner."""
    words = f"{number} {_WORDS.get(event.kind, event.kind)}".strip()
    for x, y in _ends(event):
        yield Box((x, y), 66, 66, None, 13, ink, 4)
        if words:
            width = _LETTER * len(words) + 12
            at = x + min(29, 43 - width / 2), y - (37 if width > 28 else 31)
            yield from (Box(at, width, 20, ink, 10, WHITE), Text(at, words, 15, WHITE))


def chips(events: Iterable[tuple[Event, str, str]], left: float, y: float) -> Iterator[Shape]:
    """A row with a chip for each event that leaves the board alone, given its ink and number."""
    for event, ink, number in events:
        if not event.squares:
            words = f"{number} {_WORDS.get(event.kind, event.kind)}".strip()
            body, pip = PURPLE, WHITE
            if event.before.phase == "setup_roll":
                body, _, _, pip = PAINT[colour_setting_up(event.before)]
            x = left + _LETTER * len(words) + 14
            width = x - left + 23 * len(event.faces)
            yield Box((left + width / 2, y), width, 26, WHITE, 7, ink, 2)
            yield Text(((left + x) / 2, y), words, 15, ink)
            for k, face in enumerate(event.faces):
                at = x + 23 * k + 8, y
                yield from (Box(at, 20, 20, body, 4), *pips(at, face, 5.5, pip))
            left += width + 6


def _ends(event: Event) -> list[Point]:
    size, squares = (
        event.before._size,
        event.squares if event.kind == "swap" else event.squares[-1:],
    )
    return [centre_of(square_number(square, size), size) for square in squares]
