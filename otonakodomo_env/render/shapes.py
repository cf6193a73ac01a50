"""The shapes that a picture is made of, in pixels from the top left."""

from typing import NamedTuple, TypeAlias

Point: TypeAlias = tuple[float, float]


class Box(NamedTuple):
    """A rectangle round a centre. Its outline lies inside it."""

    centre: Point
    width: float
    height: float
    fill: str | None = None
    radius: float = 0
    outline: str | None = None
    thickness: float = 1


class Line(NamedTuple):
    points: list[Point]
    colour: str
    thickness: float


class Polygon(NamedTuple):
    points: list[Point]
    fill: str


class Text(NamedTuple):
    at: Point  # the middle of its height
    text: str
    size: float
    colour: str
    anchor: str = "middle"  # or "start" or "end"


Shape: TypeAlias = Box | Line | Polygon | Text


class Picture(NamedTuple):
    width: int
    height: int
    shapes: list[Shape]
    corner: Point = (0, 0)  # the top left of what is shown


def disc(centre: Point, radius: float, fill: str, outline: str | None = None) -> Box:
    return Box(centre, 2 * radius, 2 * radius, fill, radius, outline)
