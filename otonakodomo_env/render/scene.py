"""The one drawing of a position. `svg` and `raster` only put its shapes on a page."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..engine.observation import has_chosen_die, has_chosen_target
from ..engine.state import Ground
from ..formats.board import COLOUR_NAMES, FILES, square_number
from ..formats.position import Die, Position
from . import marks
from .checks import seat_names
from .events import Event
from .marks import Mark
from .pieces import (
    CELL,
    FAINT,
    FOOT,
    GRID,
    HEAD,
    INK,
    MARGIN,
    PAINT,
    PAPER,
    PURPLE,
    WHITE,
    centre_of,
    cube,
    die_shapes,
    pips,
)
from .route import last_route
from .shapes import Box, Line, Picture, Point, Shape, Text, disc
from .words import colour_setting_up, colours_of, describe, headline, pool_label, stage

CAPTION_LINES = 4
LINE = 20  # pixels: a multiple of 16 in all, as the other measures are
VEIL = "#ffffff59"  # over a die as it would lie


def picture(position: Position) -> Picture:
    """A position, with the move that led to it."""
    size = position._size
    width = 2 * MARGIN + size * CELL
    height = HEAD + size * CELL + FOOT
    lit = position.winner if position.is_over else position.player
    route = last_route(position)
    path: list[Shape] = []
    if route.squares:
        path += marks.route(route, size, INK)
        path.append(Box(centre_of(route.squares[-1], size), 62, 62, INK, 12))
    shapes = [
        Box((width / 2, height / 2), width, height, PAPER),
        *_players(position, width, seat_names(position, None), lit, position.dealer),
        *_board(position),
        *_dice(position.dice, size, path, route.squares[-1:]),
        *_rings(_chosen(position), size),
        *_footer(position, width, height - 36, headline(position)),
    ]
    return Picture(width, height, shapes)


def captioned(subject: Event | Position, names: Sequence[str], preface: str) -> Picture:
    """The position after an event, marked, above the event's sentence."""
    names = [_shortened(name, 24) for name in names]
    if isinstance(subject, Event):
        position = subject.after
        during = subject.before
        marked = [Mark(subject, INK)]
        caption = subject.describe(names)
        if position.is_over:
            caption += f" {describe(position, names)}"
    else:
        position = during = subject
        marked = []
        caption = describe(position, names)

    size = position._size
    width = 2 * MARGIN + size * CELL
    bottom = HEAD + size * CELL + FOOT  # of all but the caption
    height = bottom + CAPTION_LINES * LINE
    letters_a_line = size * CELL // 8
    lines = textwrap.wrap(f"{preface} {caption}".strip(), letters_a_line, max_lines=CAPTION_LINES)
    lit = position.winner if position.is_over else during.player
    chipped = [mark for mark in marked if mark.event.kind != "roll"]  # the footer shows a roll
    shapes = [
        Box((width / 2, height / 2), width, height, PAPER),
        *_players(position, width, names, lit, during.dealer),
        *_marked_board(position, position.dice, marked),
        *_footer(position, width, bottom - 40, stage(during)),
        *marks.chips(chipped, MARGIN + 96, width, bottom - 40),
        *(Text((MARGIN, bottom + LINE * k), t, 17, INK, "start") for k, t in enumerate(lines)),
    ]
    return Picture(width, height, shapes)


def close_up(position: Position, events: Sequence[Event], planned: Event | None) -> Picture:
    """The board alone, in large print, under a strip for the chips."""
    size = position._size
    marked = [Mark(e, INK, str(n) if len(events) > 1 else "") for n, e in enumerate(events, 1)]
    foreseen = []
    if planned:
        marked.append(Mark(planned, PURPLE))
        foreseen = [die for die in planned.after.dice if die.square in marks.changed(planned)]
    ringed = _chosen(position)
    if position.phase == "setup":  # the square that is filled next
        ringed.append(int(position._tables["starts"].ravel()[position._get("die")]))
    elif planned and len(planned.squares) == 2 and planned.kind != "swap":
        ringed.append(square_number(planned.squares[0], size))
    shapes = [
        *_marked_board(position, [*position.dice, *foreseen], marked, large_print=True),
        *(Box(centre_of(square_number(d.square, size), size), 58, 58, VEIL, 9) for d in foreseen),
        *marks.chips(marked, MARGIN, MARGIN + size * CELL, HEAD - 24),
        *_rings(ringed, size),
    ]
    return Picture(size * CELL + 44, size * CELL + 64, shapes, (MARGIN - 24, HEAD - 40))


def _marked_board(
    position: Position, dice: Iterable[Die], marked: Sequence[Mark], large_print: bool = False
) -> Iterator[Shape]:
    size = position._size
    ends = [square_number(name, size) for mark in marked for name in mark.event.squares]
    yield from _board(position)
    yield from _dice(dice, size, marks.paths(marked), ends, large_print)
    yield from marks.frames(marked)


def _dice(
    dice: Iterable[Die],
    size: int,
    paths: Iterable[Shape],
    ends: list[int],
    large_print: bool = False,
) -> Iterator[Shape]:
    """The paths lie under the dice on their ends, and over the others. A square shows its last."""
    by_square = {square_number(die.square, size): die for die in dice}
    under: list[Shape] = []
    over: list[Shape] = []
    for square, die in by_square.items():
        layer = over if square in ends else under
        layer += die_shapes(die, centre_of(square, size), large_print)
    yield from (*under, *paths, *over)


def _shortened(name: str, limit: int) -> str:
    line = " ".join(name.split())
    return line if len(line) <= limit else line[: limit - 2] + ".."


def _board(position: Position) -> Iterator[Shape]:
    size = position._size
    table = position._tables[0]
    middle = centre_of(size * size // 2, size)
    yield Box(middle, size * CELL + 2, size * CELL + 2, GRID)
    grounds = table["ground"][0].tolist()
    colours = table["ground_colour"][0].tolist()  # counted from 1, and 0 for none
    for square in range(size * size):
        at = centre_of(square, size)
        if colours[square]:
            yield from _coloured_square(at, grounds[square], COLOUR_NAMES[colours[square] - 1])
        else:
            yield Box(at, CELL - 2, CELL - 2, WHITE)
    yield Box(middle, 58, 58, None, 29, INK, 2)
    if position.cube == "centre":
        yield from cube(middle, 21)
    else:
        yield Box(middle, 12, 12, INK, 6)
    for line in range(size):
        x, y = centre_of(line * (size + 1), size)
        yield Text((x, HEAD + size * CELL + 14), FILES[line], 14, FAINT)
        yield Text((MARGIN - 15, y), str(line + 1), 14, FAINT)


def _coloured_square(at: Point, ground: int, colour: str) -> Iterator[Shape]:
    x, y = at
    paint = PAINT[colour]
    is_start = ground == Ground.START
    yield Box(at, CELL - 2, CELL - 2, WHITE if is_start else paint.tint)
    if is_start:
        yield Box(at, 22, 22, None, 11, paint.body)
    elif ground == Ground.SIDE:
        yield Line([(x, y - 20), (x + 20, y), (x, y + 20), (x - 20, y), (x, y - 20)], paint.body, 2)
    elif ground == Ground.CORNER:
        yield Box(at, CELL, CELL, None, 0, paint.side, 4)
    yield Text(at, colour[0].upper(), 11 if is_start else 18, paint.ink)


def _chosen(position: Position) -> list[int]:
    """The squares of the die and the target that the action in progress has chosen."""
    state = position._state.view(np.recarray)[0]
    chosen = []
    if has_chosen_die(state):
        chosen.append(int(state.square[state.die]))
    if has_chosen_target(state):
        chosen.append(int(state.target))
    return chosen


def _rings(squares: list[int], size: int) -> list[Shape]:
    return [Box(centre_of(square, size), 68, 68, None, 14, PURPLE, 5) for square in squares]


def _players(
    position: Position, width: int, names: Sequence[str], lit: int | None, dealer: int
) -> Iterator[Shape]:
    """A card for each player: colours, which carry a tick once qualified, the deal and the cube."""
    pitch = (width - 2 * MARGIN + 8) / position._players
    has_room = pitch > 140 * len(colours_of(position, 0))  # for a word beside each colour's tick
    for player in range(position._players):
        left = MARGIN + player * pitch
        edge = (INK, 2) if player == lit else (GRID, 1)
        yield Box((left + pitch / 2 - 4, 41), pitch - 8, 56, WHITE, 8, *edge)
        letters = max(8, int(pitch - 56) // 7)
        yield Text((left + 9, 28), _shortened(names[player], letters), 14, INK, "start")
        if player == dealer:
            yield Text((left + pitch - 16, 28), "deals", 12, PURPLE, "end")
        if player == position.cube:
            yield from cube((left + pitch - 27, 52), 11)
        for number, name in enumerate(colours_of(position, player)):
            x = left + 19 + 96 * number
            yield disc((x, 52), 10, PAINT[name].body)
            yield Text((x, 52), name[0].upper(), 12, PAINT[name].pips)
            if name in position.qualified:
                yield Line([(x + 14, 52), (x + 18, 57), (x + 25, 46)], INK, 2)
                if has_room:
                    yield Text((x + 29, 52), "qualified", 11, INK, "start")


def _footer(position: Position, width: int, y: float, title: str) -> Iterator[Shape]:
    yield Text((MARGIN, y), title, 18 if width > 600 else 14, INK, "start")
    paint = PAINT[colour_setting_up(position)] if position.phase == "setup" else None
    x = width - MARGIN - 18
    for face in reversed(position.pool):
        yield Box((x, y), 36, 36, paint.body if paint else PURPLE, 7)
        yield from pips((x, y), face, 9.5, paint.pips if paint else WHITE)
        x -= 42
    if position.pool:
        yield Text((x + 16, y), pool_label(position), 12, FAINT, "end")
