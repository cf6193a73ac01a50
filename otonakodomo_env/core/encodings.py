"""The two ways to give a position and its ids to a network: the planes, and a flat vector."""

from typing import Any, Literal, TypeAlias

import numpy as np

from .._util.checks import check_choice
from ..engine import bulk
from ..engine.single import local
from ..engine.state import Array
from ..engine.threads import in_threads

Encoding: TypeAlias = Literal["planes", "flat"]
DTYPES = {"planes": "int8", "flat": "float32"}  # of an observation


class PlanesId(int):
    """An id of the planes that says so, which is what an agent's `act` returns.

    It is an `int` in every way, but a flat environment plays it as the move that the agent meant.
    Your own agent can return one too.

    Examples:
        >>> game = Game()
        >>> game.roll([3, 3, 1, 6, 2])
        >>> game.apply(PlanesId(game.action_id("3n1")), encoding="flat")
    """

    __slots__ = ()


def is_flat(encoding: Any) -> bool:
    if type(encoding) is str and encoding in DTYPES:  # every step asks
        return encoding == "flat"
    return check_choice("encoding", encoding, DTYPES) == "flat"


def read_only(records: Array) -> Array:
    """As those of `States` are, so that a kernel is compiled once for all callers."""
    view = records.view()
    view.flags.writeable = False
    return view


def write_flat(
    records: Array,
    tables: Array,
    observers: Array,
    vectors: Array,
    masks: Array,
    threads: int | None = None,
) -> None:
    """`vectors` may have no columns, and only the masks are then written."""
    records = read_only(records)

    def work(first: int, last: int) -> None:
        bulk.observe_flat(
            records, tables, local.scratch, local.trial, observers, vectors, masks, first, last
        )

    in_threads(work, len(records), threads, least=96 if vectors.size else 1024)


def translate(records: Array, tables: Array, ids: Array, to_flat: bool) -> Array:
    """Each position's id in the other encoding, or -1 for one that is not legal."""
    translated = np.empty(len(ids), np.int64)
    bulk.translate(read_only(records), tables, ids, to_flat, translated)
    return translated
