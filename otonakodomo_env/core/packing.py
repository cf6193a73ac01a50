"""Positions as rows of bytes, which users keep in their own arrays and files.

A row holds the STATE fields that do not follow from others, and then a checksum of them and of the
rules. So a row that comes back is one that the engine made, and the engine may trust it.
"""

import zlib
from typing import Any

import numpy as np

from .._util.checks import brief
from ..engine import bulk
from ..engine.single import local
from ..engine.state import COLOURS, DICE, NOWHERE, POSES, STATE, Array, Ending, Phase
from ..formats.board import BUILT_IN
from .rules import Rules
from .successors import check_size

# The largest value of each byte that is kept, in the order of the row.
_LARGEST = {
    "rounds": 255,
    "phase": max(Phase),
    "ending": max(Ending),
    "player": COLOURS - 1,
    "dealer": COLOURS - 1,
    "cube": 255,
    "qualified": 2**COLOURS - 1,
    "may_act": 2**COLOURS - 1,
    "actions_left": 2,
    "swapped": 1,
    "warp": 1,
    "extra": 1,
    "die": COLOURS * DICE,
    "target": NOWHERE,
    "pool": DICE,
    "square": NOWHERE,
    "pose": POSES - 1,
    "trail": NOWHERE,
}
_FIELDS: Any = STATE.fields
_COLUMNS = np.concatenate([_FIELDS[f][1] + np.arange(STATE[f].itemsize) for f in _LARGEST])
_HIGH = np.repeat(list(_LARGEST.values()), [STATE[field].itemsize for field in _LARGEST])
WIDTH = 80  # bytes: the fields, zeros, and 8 for the checksum


def _checksums(rows: Array, rules: Rules) -> Array:
    sums = np.empty(len(rows), np.int64)
    # Rows may have been stored when that board was only a diagram, and had no name.
    text = rules.to_text().replace("board=7x7", f"board={BUILT_IN['7x7']}")
    bulk.write_checksums(rows.view(np.int64)[:, :-1], zlib.crc32(text.encode()), sums)
    return sums


def as_bytes(states: Array) -> Array:
    """A view of STATE records, uint8 (n, bytes). NumPy copies that far faster than the records."""
    return states.view(np.uint8).reshape(len(states), STATE.itemsize)


def as_records(rows: Array) -> Array:
    """The inverse of `as_bytes`."""
    return rows.reshape(-1).view(STATE)


def pack(states: Array, rules: Rules) -> Array:
    rows = np.zeros((len(states), WIDTH), np.uint8)
    rows[:, : len(_COLUMNS)] = as_bytes(states)[:, _COLUMNS]
    rows.view(np.int64)[:, -1] = _checksums(rows, rules)
    return rows


def unpack(array: Any, rules: Rules) -> Array:
    try:
        rows = np.array(array, order="C")
    except (ValueError, TypeError):
        rows = np.empty(0)
    if rows.dtype != np.uint8 or rows.shape[1:] != (WIDTH,):
        found = f"{rows.dtype} {rows.shape}" if hasattr(array, "shape") else brief(array)
        raise ValueError(f"expected what to_array gives, uint8 (n, {WIDTH}), not {found}")
    check_size("positions", len(rows))
    kept = rows[:, : len(_COLUMNS)]
    wrong = (rows.view(np.int64)[:, -1] != _checksums(rows, rules)) | (kept > _HIGH).any(1)
    if wrong.any():
        raise ValueError(
            f"row {wrong.argmax()} is not as to_array made it under {rules.to_text()}: "
            "it was changed, never filled, or made under other rules"
        )
    states = np.zeros(len(rows), STATE)
    as_bytes(states)[:, _COLUMNS] = kept
    bulk.complete(states, rules.tables, local.scratch)
    return states
