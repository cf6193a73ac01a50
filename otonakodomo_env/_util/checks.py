"""The checks that keep users' values away from compiled code."""

import difflib
import math
import numbers
import operator
import os
import reprlib
import secrets
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80


def brief(value: object) -> str:
    """A repr that is short enough for a message."""
    try:
        return _brief.repr(value)
    except ValueError:  # an int with too many digits to print
        return f"a huge {type(value).__name__}"


def check_int(name: str, value: Any, low: int = 0, high: int | None = None) -> int:
    """`value` as an int, if it is a whole number from `low` to `high`."""
    try:
        number = None if isinstance(value, bool | np.bool_) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < low or (high is not None and number > high):
        bounds = f"of {low} or more" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be a whole number {bounds}, not {brief(value)}")
    return number


def check_float(name: str, value: Any, low: float = 0.0, high: float = math.inf) -> float:
    """`value` as a float, if it is a finite number from `low` to `high`."""
    number: Any = value if isinstance(value, numbers.Real) else math.nan
    if isinstance(value, bool) or not (low <= number <= high and abs(number) < 1e300):
        bounds = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be a number {bounds}, not {brief(value)}")
    return float(number)


def check_bool(name: str, value: Any) -> bool:
    """`value` as a bool, if it is one, 0 or 1. Text such as "false" would count as true."""
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        raise ValueError(f"{name} must be True or False, not {brief(value)}")
    return bool(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    near = difflib.get_close_matches(value[:80], choices, 1) if isinstance(value, str) else []
    hint = f" Did you mean {near[0]!r}?" if near else ""
    raise ValueError(f"{name} must be one of {', '.join(choices)}, not {brief(value)}.{hint}")


def seed_key(seed: Any) -> int:
    """A user's seed as the 63 bits that the engine takes; fresh entropy for None."""
    if seed is None:
        return secrets.randbits(63)
    seed = check_int("seed", seed)
    if seed >> 63:
        return int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]) >> 1
    return seed


def check_text(what: str, text: Any, limit: int) -> str:
    if not isinstance(text, str):
        raise ValueError(f"{what} must be text, not {brief(text)}")
    if len(text) > limit:
        raise ValueError(f"{what} is longer than the limit of {limit:,} characters")
    return text


def check_path(name: str, value: Any) -> Path:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not 0 < len(text) <= 4096 or "\0" in text:
        raise ValueError(f"{name} must be a path, not {brief(value)}")
    return Path(text)


def check_seats(name: str, value: Any, rows: int, players: int) -> np.ndarray[Any, Any]:
    """A seat for each row, int64 (rows,), from one seat or from as many as there are rows."""
    try:
        seats = np.broadcast_to(value, rows)
    except (ValueError, TypeError):
        seats = np.array([-1])
    if seats.size and not (seats.dtype.kind in "iu" and 0 <= seats.min() <= seats.max() < players):
        raise ValueError(
            f"{name} must be a seat from 0 to {players - 1}, or {rows} of them, not {brief(value)}"
        )
    return seats.astype(np.int64, order="C")
