"""A picture as SVG."""

import functools
from html import escape

from .shapes import Box, Line, Picture, Point, Shape, Text


def to_svg(picture: Picture, label: str) -> str:
    width, height, shapes, (left, top) = picture
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{left} {top} {width} {height}" '
        f'width="{width}" height="{height}" role="img" aria-label="{escape(label)}" '
        'font-family="Helvetica, Arial, sans-serif" stroke-linecap="round" stroke-linejoin="round">'
        + "".join(_recurring(s) if isinstance(s, Box | Text) else element(s) for s in shapes)
        + "</svg>"
    )


def element(shape: Shape) -> str:
    if isinstance(shape, Box):
        inset = shape.thickness if shape.outline else 0
        x, y = shape.centre
        width = shape.width - inset  # SVG centres an outline on the edge, and ours lies inside
        height = shape.height - inset
        corners = f' rx="{shape.radius - inset / 2:.4g}"' if shape.radius else ""
        outline = f' stroke="{shape.outline}" stroke-width="{inset:g}"' if inset else ""
        return (
            f'<rect x="{x - width / 2:.4g}" y="{y - height / 2:.4g}" width="{width:.4g}" '
            f'height="{height:.4g}"{corners} fill="{shape.fill or "none"}"{outline}/>'
        )
    if isinstance(shape, Text):
        return (
            f'<text x="{shape.at[0]:.4g}" y="{shape.at[1] + 0.36 * shape.size:.4g}" '
            f'font-size="{shape.size:g}" fill="{shape.colour}" text-anchor="{shape.anchor}">'
            f"{escape(shape.text)}</text>"
        )
    if isinstance(shape, Line):
        return (
            f'<polyline points="{_points(shape.points)}" fill="none" stroke="{shape.colour}" '
            f'stroke-width="{shape.thickness:g}"/>'
        )
    return f'<polygon points="{_points(shape.points)}" fill="{shape.fill}"/>'


#: Most shapes of a game's pictures are the same in all of them.
_recurring = functools.lru_cache(maxsize=4096)(element)


def _points(points: list[Point]) -> str:
    return " ".join(f"{x:.4g},{y:.4g}" for x, y in points)
