"""Boards: the built-in ones, and reading a user's diagram of red's squares."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from .._util.checks import brief, check_text
from .._util.text import normalise, read_text
from ..engine.tables import turned_squares
from .random_boards import random_diagram, seeds_of

COLOUR_NAMES = ("red", "yellow", "blue", "green")
FILES = "abcdefghijklm"
MAX_DIAGRAM = 20_000  # characters

# A board is stored as its rows, north first, joined by "/".
BUILT_IN = {
    "7x7": "...X.FF/.....FF/......./...#.X./SSS..../..S..../..S....",
    "9x9": "...X...FF/.......FF/........./........./....#..../........X/SSS....../..S....../"
    "..S......",
    "11x11": "....X....FF/.........FF/.........../.........../.........../.....#...../"
    "..........X/.........../SSS......../..S......../..S........",
}
_MARKS = {"S": ("start", 5), "F": ("front", 4), "X": ("side", 2), "#": ("centre", 1)}
_CELLS = "SFX#."
_DOTS = str.maketrans("·・•。⋅∙", "......")
_SPACERS = re.compile(r"[\s,;:|\"']")


class _Cell(NamedTuple):
    mark: str
    line: int
    column: int

    def error(self, cause: str) -> ValueError:
        return ValueError(f"line {self.line}, column {self.column}: {cause}")


def square_name(square: int, size: int) -> str:
    return f"{FILES[square % size]}{square // size + 1}"


def square_number(name: str, size: int) -> int:
    found = re.fullmatch(rf"([{FILES[:size]}])([1-9][0-9]?)", name)
    if not found or int(found[2]) > size:
        raise ValueError(f"{brief(name)} is not a square from a1 to {FILES[size - 1]}{size}")
    return (int(found[2]) - 1) * size + FILES.index(found[1])


def rows_of(board: str) -> list[str]:
    """The rows of a board that `read_board` returned."""
    return BUILT_IN.get(board, board).split("/")


def is_stored_form(board: str) -> bool:
    """Whether `board` is a name or a one-line diagram, and so cannot be a file's name."""
    return board.lower() in BUILT_IN or bool(re.fullmatch(r"[SFX./]*#[SFX#./]*", board.upper()))


def read_board(board: object) -> str:
    """A board's stored form, from its name, a diagram or the path of a diagram."""
    if not isinstance(board, os.PathLike):
        text = check_text("board", board, MAX_DIAGRAM)
        line = normalise(text).strip().lower().replace("×", "x")
        if (name := "".join(line.split())) in BUILT_IN:
            return name
        if seeds := seeds_of(text):
            if len(seeds) > 1:
                raise ValueError(
                    f"a game has one board, such as random:{seeds[0]}, and {brief(text)} is a "
                    "range. The environments, train and match take a range, and boards() lists it"
                )
            return _parse(random_diagram(seeds[0]), name)
        if is_stored_form(name.translate(_DOTS)) and len(line.splitlines()) == 1:
            return _parse(line.replace("/", "\n"), "board")
        if len(line.splitlines()) > 1:
            return _parse(text, "board")
        if len(text) > 1000 or not os.path.isfile(text):  # noqa: PTH113 (it never raises)
            raise ValueError(
                f"board must be {', '.join(BUILT_IN)}, random:SEED, a diagram or a file, "
                f"not {brief(text)}"
            )
        board = Path(text)
    return _parse(read_text(board, MAX_DIAGRAM), os.fspath(board))


def _parse(text: str, source: str) -> str:
    try:
        rows = _find_rows(text)
        _check_layout([cell for row in reversed(rows) for cell in row], len(rows))
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None
    stored = "/".join("".join(cell.mark for cell in row) for row in rows)
    return next((name for name, known in BUILT_IN.items() if known == stored), stored)


def _find_rows(text: str) -> list[list[_Cell]]:
    """The diagram's cells. Titles, notes, borders and coordinates are passed over."""
    rows = []
    ranks = []
    for number, line in enumerate(text.splitlines(), 1):
        cells = [
            _Cell(mark, number, column)
            for column, typed in enumerate(line, 1)
            for mark in normalise(typed).translate(_DOTS).upper()
            if not _SPACERS.match(mark)
        ]
        marks = "".join(cell.mark for cell in cells)
        first = len(marks) - len(marks.lstrip("0123456789"))
        last = len(marks.rstrip("0123456789"))
        row = marks[first:last]
        known = sum(mark in _CELLS for mark in row)
        if known >= 6 and known >= 0.7 * len(row) and row.count("#") < 4:
            rows.append(cells[first:last])
            ranks.append(marks[:first] or marks[last:])
    for cell in (cell for row in rows for cell in row if cell.mark not in _CELLS):
        raise cell.error(f"{cell.mark!r} is none of S (start), F (front), X (side), # and .")
    size = len(rows)
    if size not in (7, 9, 11, 13):
        where = f" (line {rows[0][0].line} to line {rows[-1][0].line})" if rows else ""
        raise ValueError(f"found {size} rows of squares{where}; a board has 7, 9, 11 or 13")
    for index, (cells, rank) in enumerate(zip(rows, ranks, strict=True)):
        if len(cells) != size:
            raise cells[: size + 1][-1].error(f"this row has {len(cells)} squares, not {size}")
        if rank and rank.lstrip("0") != str(size - index):
            raise cells[0].error(f"this row is numbered {rank[:9]}, but is rank {size - index}")
    return rows


def _check_layout(cells: list[_Cell], size: int) -> None:
    """`cells` is by square."""
    if cells[len(cells) // 2].mark != "#":
        raise cells[len(cells) // 2].error("the middle square must be the centre, #")
    if cells[-1].mark != "F":
        raise cells[-1].error("the top right square must be F, red's framed corner")
    for mark, (kind, wanted) in _MARKS.items():
        found = sorted((cell for cell in cells if cell.mark == mark), key=lambda cell: cell[1:])
        if len(found) != wanted:
            cause = f"found {len(found)} {kind} squares ({mark}); red needs {wanted}"
            raise found[-1].error(cause) if found else ValueError(cause)
    turned = turned_squares(size)
    for square, cell in enumerate(cells):
        for colour in range(1, 4):
            other = int(turned[colour, square])
            if cell.mark in "SFX" and cells[other].mark != ".":
                raise cell.error(
                    f"turned for {COLOUR_NAMES[colour]}, this {_MARKS[cell.mark][0]} square falls "
                    f"on {square_name(other, size)}, a {_MARKS[cells[other].mark][0]} square of red"
                )
