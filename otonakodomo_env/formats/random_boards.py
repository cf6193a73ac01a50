"""Boards made from a seed, such as "random:17", and ranges of them. Both are frozen."""

import hashlib
import os
import re
from typing import Any

from .._util.checks import brief
from .._util.text import normalise
from ..engine.tables import turned_squares

SIZE = 9
RANGES = {"train": "0-99", "test": "1000-1019"}
MOST_BOARDS = 100_000  # in a range

# Red's marks in the order in which they are drawn: how many, and where they may go. Starts and
# fronts keep to their corners, and a side to each flank, so that no colour's way is shut.
_ZONES = (
    ("F", 1, "i9"),
    ("F", 3, "f9 g9 h9 g8 h8 i8 h7 i7 i6"),
    ("S", 5, "a4 b4 a3 b3 c3 a2 b2 c2 d2 b1 c1 d1"),
    ("X", 1, "c9 d9 e9 f9 c8 d8 e8 f8 c7 d7 e7 f7"),
    ("X", 1, "g6 h6 i6 g5 h5 i5 g4 h4 i4 g3 h3 i3"),
)


def boards(board: str | os.PathLike[str]) -> list[Any]:
    """The boards of a range, each as `Rules` takes it. Any other board is a list of one.

    Args:
        board: "random:0-99", with both ends included; "random:train", which is that range; or
            "random:test", which is "random:1000-1019".

    Examples:
        >>> boards("random:3-5"), len(boards("random:test")), boards("9x9")
        (['random:3', 'random:4', 'random:5'], 20, ['9x9'])
    """
    if not isinstance(board, str | os.PathLike):
        raise ValueError(f"board must be text or a path, not {brief(board)}")
    seeds = seeds_of(board)
    return [board] if seeds is None else [f"random:{seed}" for seed in seeds]


def seeds_of(board: object) -> range | None:
    """The seeds that a board's name gives, or None if it does not start with "random:"."""
    text = " ".join(normalise(board).lower().split()) if isinstance(board, str) else ""
    if not (found := re.fullmatch(r"random ?: ?([^#]*)", text)):  # a diagram may have that title
        return None
    numbers = RANGES.get(found[1], found[1])
    if not (ends := re.fullmatch(r"([0-9]{1,18})(?: ?- ?([0-9]{1,18}))?", numbers)):
        raise ValueError(
            "a random board is random:SEED, with a whole number of up to 18 digits, and a range is "
            f"random:FIRST-LAST, random:train or random:test, not {brief(board)}"
        )
    first = int(ends[1])
    last = int(ends[2] or ends[1])
    if last < first:
        raise ValueError(f"the range {brief(board)} is reversed: write random:{last}-{first}")
    if last - first >= MOST_BOARDS:
        raise ValueError(f"the range {brief(board)} has more than {MOST_BOARDS:,} boards")
    return range(first, last + 1)


def random_diagram(seed: int) -> str:
    """Its rows, north first. A hash orders the squares, so no library's generator can change it."""
    marks = ["."] * SIZE**2
    turned = turned_squares(SIZE)
    marks[SIZE**2 // 2] = "#"
    for mark, count, zone in _ZONES:
        order = sorted(zone.split(), key=lambda s: hashlib.sha256(f"{seed} {s}".encode()).digest())
        squares = [(int(name[1]) - 1) * SIZE + "abcdefghi".index(name[0]) for name in order]
        for _ in range(count):  # the first square that no colour has yet
            marks[next(s for s in squares if all(marks[t] == "." for t in turned[:, s]))] = mark
    return "\n".join("".join(marks[rank * SIZE :][:SIZE]) for rank in reversed(range(SIZE)))
