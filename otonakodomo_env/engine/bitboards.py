"""Sets of squares as bits, so that one shift moves all of them a step.

A set is three 64-bit words, with `STRIDE` bits to a rank. That is one more than the widest board
has files, so a step off the east or west edge lands on a bit that is no square.

To visit a set's squares:

    for word in range(SET_WORDS):
        bits = squares[word]
        while bits:
            square, bits = pop(tables, word, bits)
"""

from typing import Any, TypeAlias

import numpy as np

from .bits import lowest
from .jit import compiled
from .state import STRIDE, Array, Tables

Squares: TypeAlias = tuple[Any, Any, Any]  # of uint64

#: How far a step shifts a bit.
RANK = STRIDE
FILE = 1


@compiled(inline=True)
def load(words: Array) -> Squares:
    """A set that the tables hold."""
    return words[0], words[1], words[2]


@compiled(inline=True)
def no_squares() -> Squares:
    return np.uint64(0), np.uint64(0), np.uint64(0)


@compiled(inline=True)
def only(tables: Tables, square: int) -> Squares:
    """The set of one square. That of NOWHERE is empty."""
    return load(tables.square_set[square])


@compiled(inline=True)
def either(a: Squares, b: Squares) -> Squares:
    return a[0] | b[0], a[1] | b[1], a[2] | b[2]


@compiled(inline=True)
def both(a: Squares, b: Squares) -> Squares:
    return a[0] & b[0], a[1] & b[1], a[2] & b[2]


@compiled(inline=True)
def minus(a: Squares, b: Squares) -> Squares:
    return a[0] & ~b[0], a[1] & ~b[1], a[2] & ~b[2]


@compiled(inline=True)
def is_empty(squares: Squares) -> bool:
    return squares[0] | squares[1] | squares[2] == 0


@compiled(inline=True)
def meet(a: Squares, b: Squares) -> bool:
    """Whether two sets share a square."""
    return not is_empty(both(a, b))


@compiled(inline=True)
def forward(squares: Squares, shift: int) -> Squares:
    """Moved north by a multiple of RANK, or east by a multiple of FILE."""
    low, middle, high = squares
    by = np.uint64(shift)
    rest = np.uint64(64 - shift)
    return low << by, middle << by | low >> rest, high << by | middle >> rest


@compiled(inline=True)
def back(squares: Squares, shift: int) -> Squares:
    """Moved south by a multiple of RANK, or west by a multiple of FILE."""
    low, middle, high = squares
    by = np.uint64(shift)
    rest = np.uint64(64 - shift)
    return low >> by | middle << rest, middle >> by | high << rest, high >> by


@compiled(inline=True)
def pop(tables: Tables, word: int, bits: Any) -> tuple[int, Any]:
    """The first square in one word of a set, and the word without it."""
    rest = np.uint64(bits) & np.uint64(bits - 1)
    return tables.square_of_bit[64 * word + lowest(bits)], rest
