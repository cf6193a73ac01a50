"""What can follow a position, for `Game` and `States` alike: its options, or its rolls."""

import functools
import itertools
import math
from collections import Counter

import numpy as np

from ..engine import bulk
from ..engine.afterstates import MAX_STEPS
from ..engine.options import Kind
from ..engine.single import local
from ..engine.state import FACES, STATE, Array
from ..engine.threads import in_threads
from .rules import Rules

KINDS = np.array([kind.name.lower() for kind in Kind], object)
MAX_BYTES = 2**32  # of any one result


def check_size(what: str, count: int, bytes_each: int = STATE.itemsize) -> None:
    if count * bytes_each > MAX_BYTES:
        raise ValueError(
            f"{count:,} {what} would take {count * bytes_each / 2**30:,.1f} GiB, and the limit of "
            f"one result is {MAX_BYTES / 2**30:g} GiB; work on a slice at a time"
        )


def list_afterstates(states: Array, rules: Rules) -> tuple[Array, Array, Array, Array]:
    """How many options each STATE record has; and every option's ids, `Kind` and afterstate."""
    tables = rules.tables
    counts = np.empty(len(states), np.int64)

    def count(first: int, last: int) -> None:
        bulk.count_options(states, tables, local.scratch, local.options, counts, first, last)

    in_threads(count, len(states), least=32)
    ends = counts.cumsum()
    total = int(ends[-1]) if len(ends) else 0
    offsets = ends - counts
    check_size("options", total, STATE.itemsize + 8 * (MAX_STEPS + 2))
    steps = np.empty((total, MAX_STEPS), np.int64)
    kinds = np.empty(total, np.int8)
    after = np.empty(total, STATE)

    def write(first: int, last: int) -> None:
        """The threads share the options evenly, and each takes the positions that start there."""
        rows = offsets.searchsorted((first, last)).tolist()
        scratch = local.scratch, local.options, local.order
        bulk.write_options(states, tables, *scratch, offsets, steps, kinds, after, rows[0], rows[1])

    in_threads(write, total, len(states), least=512)
    return counts, steps, kinds, after


@functools.cache
def rolls_of(dice: int) -> tuple[tuple[tuple[int, ...], float], ...]:
    """Every roll of so many dice, as sorted faces, with its probability."""

    def chance(faces: tuple[int, ...]) -> float:
        repeats = math.prod(map(math.factorial, Counter(faces).values()))
        return math.factorial(dice) / repeats / FACES**dice

    rolls = itertools.combinations_with_replacement(range(1, FACES + 1), dice) if dice else ()
    return tuple((faces, chance(faces)) for faces in rolls)
