"""Games in words and pictures: what the play page and replays are made from.

`Game.to_svg()` and `Game.to_image()` draw a position. The names here also tell what happened.

Examples:
    >>> from otonakodomo_env import Record, Rules, render
    >>> record = Record(Rules(), [(1, 2, 3, 3, 6), 8], players=["Ann", "Bo"])
    >>> for event in render.list_events(record.positions(), record.steps):
    ...     print(event.describe(record.players))
    Ann rolls 1, 2, 3, 3 and 6 for red.
    Ann places a red 3 on c1, with 1 to the north.
"""

from .events import Event, list_events
from .goals import Goal, list_goals
from .pictures import board_svg, die_svg, event_image, square_box
from .words import describe

__all__ = [
    "Event",
    "Goal",
    "board_svg",
    "describe",
    "die_svg",
    "event_image",
    "list_events",
    "list_goals",
    "square_box",
]
