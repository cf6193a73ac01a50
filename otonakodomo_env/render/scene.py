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
from .shapes import Box, Line, Picture, Shape, Text, disc
from .words import colour_setting_up, colours_of, describe, headline, pool_label, stage

CAPTION_LINES, LINE = 4, 20  # a multiple of 16 pixels in all, as the other measures are
VEIL = "#ffffff59"  # over a die as it would lie


def picture(position: Position) -> Picture:
    """A position, with the move that led to it."""
    size, (squares, tumbles) = position._size, last_route(position)
    width, height = 2 * MARGIN + size * CELL, HEAD + size * CELL + FOOT
    lit = position.winner if position.is_over else position.player
    path: list[Shape] = []
    if squares:
        path += marks.route(squares, tumbles, size, INK)
        path.append(Box(centre_of(squares[-1], size), 62, 62, INK, 12))
    shapes = [
        Box((width / 2, height / 2), width, height, PAPER),
        *_players(position, width, seat_names(position, None), lit, position.dealer),
        *_board(position),
        *_dice(position.dice, size, path, squares[-1:]),
        *_rings(_chosen(position), size),
        *_footer(position, width, height - 36, headline(position)),
    ]
    return Picture(width, height, shapes)


def captioned(subject: Event | Position, names: Sequence[str], preface: str) -> Picture:
    """The position after an event, marked, above the event's sentence."""
    events = [subject] if isinstance(subject, Event) else []
    position = subject.after if isinstance(subject, Event) else subject
    during = events[0].before if events else position
    size, names = position._size, [_shortened(name, 24) for name in names]
    width, bottom = 2 * MARGIN + size * CELL, HEAD + size * CELL + FOOT
    height, inked = bottom + CAPTION_LINES * LINE, [(event, INK, "") for event in events]
    told = [event.describe(names) for event in events]
    told += [describe(position, names)] * (position.is_over or not events)
    lines = textwrap.wrap(
        " ".join([preface, *told]).strip(), size * CELL // 8, max_lines=CAPTION_LINES
    )
    lit = position.winner if position.is_over else during.player
    shapes = [
        Box((width / 2, height / 2), width, height, PAPER),
        *_players(position, width, names, lit, during.dealer),
        *_marked_board(position, position.dice, inked),
        *_footer(position, width, bottom - 40, stage(during)),
        *marks.chips([m for m in inked if m[0].kind != "roll"], MARGIN + 96, width, bottom - 40),
        *(Text((MARGIN, bottom + LINE * k), t, 17, INK, "start") for k, t in enumerate(lines)),
    ]
    return Picture(width, height, shapes)


def close_up(position: Position, events: Sequence[Event], planned: Event | None) -> Picture:
    """The board alone, in large print, under a strip for the chips."""
    size = position._size
    inked = [(e, INK, str(n) if len(events) > 1 else "") for n, e in enumerate(events, 1)]
    foreseen = []
    if planned:
        inked.append((planned, PURPLE, ""))
        foreseen = [die for die in planned.after.dice if die.square in marks.changed(planned)]
    shapes = [
        *_marked_board(position, [*position.dice, *foreseen], inked, True),
        *(Box(centre_of(square_number(d.square, size), size), 58, 58, VEIL, 9) for d in foreseen),
        *marks.chips(inked, MARGIN, MARGIN + size * CELL, HEAD - 24),
    ]
    ringed = _chosen(position)
    if position.phase == "setup":  # the square that is filled next
        ringed.append(int(position._tables["starts"].ravel()[position._get("die")]))
    elif planned and len(planned.squares) == 2 and planned.kind != "swap":
        ringed.append(square_number(planned.squares[0], size))
    shapes += _rings(ringed, size)
    return Picture(size * CELL + 44, size * CELL + 64, shapes, (MARGIN - 24, HEAD - 40))


def _marked_board(
    position: Position, dice: Iterable[Die], inked: Sequence[marks.Inked], large_print: bool = False
) -> Iterator[Shape]:
    paths = [shape for event, ink, _ in inked for shape in marks.path(event, ink)]
    ends = [square_number(name, position._size) for event, *_ in inked for name in event.squares]
    yield from _board(position)
    yield from _dice(dice, position._size, paths, ends, large_print)
    yield from marks.frames(inked)


def _dice(
    dice: Iterable[Die], size: int, paths: list[Shape], ends: list[int], large_print: bool = False
) -> Iterator[Shape]:
    """The paths lie under the dice on their ends, and over the others. A square shows its last."""
    by_square = {square_number(die.square, size): die for die in dice}
    for on_end in (False, True):
        yield from paths if on_end else ()
        for square, die in by_square.items():
            if (square in ends) == on_end:
                yield from die_shapes(die, centre_of(square, size), large_print)


def _shortened(name: str, limit: int) -> str:
    line = " ".join(name.split())
    return line if len(line) <= limit else line[: limit - 2] + ".."


def _board(position: Position) -> Iterator[Shape]:
    size, table = position._size, position._tables[0]
    middle = centre_of(size * size // 2, size)
    yield Box(middle, size * CELL + 2, size * CELL + 2, GRID)
    grounds, colours = table["ground"][0].tolist(), table["ground_colour"][0].tolist()
    for square in range(size * size):
        x, y = at = centre_of(square, size)
        ground, colour = grounds[square], colours[square]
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
    yield from cube(middle, 21) if position.cube == "centre" else [Box(middle, 12, 12, INK, 6)]
    for line in range(size):
        x, y = centre_of(line * (size + 1), size)
        yield Text((x, HEAD + size * CELL + 14), FILES[line], 14, FAINT)
        yield Text((MARGIN - 15, y), str(line + 1), 14, FAINT)


def _chosen(position: Position) -> list[int]:
    """The squares of the die and the target that the action in progress has chosen."""
    state = position._state.view(np.recarray)[0]
    chosen = [state.square[state.die]] if has_chosen_die(state) else []
    return [int(square) for square in chosen + [state.target] * bool(has_chosen_target(state))]


def _rings(squares: list[int], size: int) -> list[Shape]:
    return [Box(centre_of(square, size), 68, 68, None, 14, PURPLE, 5) for square in squares]


def _players(
    position: Position, width: int, names: Sequence[str], lit: int | None, dealer: int
) -> Iterator[Shape]:
    """A card for each player: colours, which carry a tick once qualified, the deal and the cube."""
    pitch = (width - 2 * MARGIN + 8) / position._players
    for player in range(position._players):
        left = MARGIN + player * pitch
        edge = (INK, 2) if player == lit else (GRID, 1)
        yield Box((left + pitch / 2 - 4, 41), pitch - 8, 56, WHITE, 8, *edge)
        yield Text(
            (left + 9, 28),
            _shortened(names[player], max(8, int(pitch - 56) // 7)),
            14,
            INK,
            "start",
        )
        if player == dealer:
            yield Text((left + pitch - 16, 28), "deals", 12, PURPLE, "end")
        if player == position.cube:
            yield from cube((left + pitch - 27, 52), 11)
        for number, name in enumerate(colours_of(position, player)):
            x, (body, _, _, pip) = left + 19 + 96 * number, PAINT[name]
            yield disc((x, 52), 10, body)
            yield Text((x, 52), name[0].upper(), 12, pip)
            if name in position.qualified:
                yield Line([(x + 14, 52), (x + 18, 57), (x + 25, 46)], INK, 2)
                if pitch > 140:
                    yield Text((x + 29, 52), "qualified", 11, INK, "start")


def _footer(position: Position, width: int, y: float, title: str) -> Iterator[Shape]:
    yield Text((MARGIN, y), title, 18 if width > 600 else 14, INK, "start")
    colour = colour_setting_up(position)
    body, _, _, pip = PAINT[colour] if position.phase == "setup" else (PURPLE, "", "", WHITE)
    x = width - MARGIN - 18
    for face in reversed(position.pool):
        yield Box((x, y), 36, 36, body, 7)
        yield from pips((x, y), face, 9.5, pip)
        x -= 42
    if position.pool:
        yield Text((x + 16, y), pool_label(position), 12, FAINT, "end")
