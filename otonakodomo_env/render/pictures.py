"""The pictures that pages and animations are built from."""

from collections.abc import Sequence

import numpy as np

from ..engine.state import Array
from ..formats.board import square_number
from ..formats.position import Die, Position
from . import scene, svg
from .checks import check_kind, seat_names
from .events import Event
from .pieces import CELL, centre_of, die_shapes
from .shapes import Picture
from .words import headline


def board_svg(
    position: Position, events: Sequence[Event] = (), planned: Event | None = None
) -> str:
    """The board alone as SVG, in print that is large enough for a phone.

    Args:
        position: a `Game`.
        events: what led to it. They are marked in black, and numbered if there are several.
        planned: what could be played in it, marked in purple. Its dice are shown pale.

    Examples:
        >>> from otonakodomo_env import Game
        >>> board_svg(Game())[:4]
        '<svg'
    """
    check_kind("position", position)
    check_kind("events", events, Sequence)
    for event in [*events, planned] if planned is not None else events:
        check_kind("an event", event, Event)
    return svg.to_svg(scene.close_up(position, events, planned), headline(position))


def square_box(position: Position, square: str) -> tuple[float, float, float]:
    """The left, top and side of a square such as "c3", in the units of `board_svg`'s viewBox.

    Examples:
        >>> square_box(Game(), "c3")[2]
        64
    """
    check_kind("position", position)
    check_kind("square", square, str)
    x, y = centre_of(square_number(square, position._size), position._size)
    return x - CELL / 2, y - CELL / 2, CELL


def die_svg(die: Die) -> str:
    """One die as SVG, as `board_svg` draws it.

    Examples:
        >>> die_svg(Die("red", "c3", 1, 4, 5))[:4]
        '<svg'
    """
    check_kind("die", die, Die)
    shapes = list(die_shapes(die, (CELL / 2, CELL / 2), large_print=True))
    label = f"{die.colour}, {die.top} on top, {die.north} to the north"
    return svg.to_svg(Picture(CELL, CELL, shapes), label)


def event_image(
    event: Event | Position, names: Sequence[str] | None = None, preface: str = ""
) -> Array:
    """A frame of an animation: the position after an event, with its mark and its sentence.

    Args:
        event: an `Event`, or a `Game` for the frame before the first.
        names: as for `render.describe`.
        preface: a few words to put before the sentence.

    Returns:
        A uint8 array (height, width, 3), of one size throughout a game.

    Examples:
        >>> event_image(Game()).dtype
        dtype('uint8')
    """
    from . import raster  # Pillow is slow to import

    names = seat_names(event.after if isinstance(event, Event) else event, names)
    check_kind("preface", preface, str)
    return np.array(raster.to_image(scene.captioned(event, names, preface)))
