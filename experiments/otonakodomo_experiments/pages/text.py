"""Text and tables for a terminal."""

from collections.abc import Sequence
from unicodedata import combining, east_asian_width

Rows = Sequence[Sequence[str]]


def printable(text: str) -> str:
    """Users' text, without characters that would steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _width(cell: str) -> int:
    """In a terminal, where Japanese takes two columns for each character."""
    wide = sum(east_asian_width(character) in ("W", "F") for character in cell)
    accents = sum(bool(combining(character)) for character in cell)
    return len(cell) + wide - accents


def aligned(rows: Rows) -> str:
    """The first column to the left, and the others to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        padded = []
        for column, (cell, width) in enumerate(zip(row, widths, strict=True)):
            gap = " " * (width - _width(cell))
            padded.append(gap + cell if column else cell + gap)
        lines.append("  ".join(padded))
    return "\n".join(lines)
