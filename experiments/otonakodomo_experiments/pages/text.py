"""Text and tables for a terminal."""

from collections.abc import Sequence
from unicodedata import combining, east_asian_width

Rows = Sequence[Sequence[str]]


def printable(text: str) -> str:
    """Users' text, without characters that would steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _width(cell: str) -> int:
    """In a terminal, where Japanese takes two columns for each character."""
    return sum(1 + (east_asian_width(c) in ("W", "F")) - bool(combining(c)) for c in cell)


def aligned(rows: Rows) -> str:
    """The first column to the left, and the others to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for first, *others in cells:
        gaps = [" " * (w - _width(cell)) for w, cell in zip(widths, [first, *others], strict=True)]
        lines.append("  ".join([first + gaps[0], *map(str.__add__, gaps[1:], others)]))
    return "\n".join(lines)
