"""The checks that keep users' values away from compiled code.

Each `check_` function returns the value in its plain form, and the caller must go on with that
form. Options often come from a configuration file, where a count is `1e6`, a choice may be in
capitals, and a list is no `list`.
"""

import difflib
import math
import numbers
import operator
import os
import re
import reprlib
import secrets
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

_MAX_EXACT_FLOAT = 2**53  # above this, a float may not be the whole number that was typed
_MAX_FLOAT = 1e300  # leaves room to add such numbers up
_MAX_PATH = 4096  # characters
_WITH_EXPONENT = re.compile(r"[-+]?[0-9]{1,20}(\.[0-9]{0,20})?[eE][-+]?[0-9]{1,3}")

_brief = reprlib.Repr()
_brief.maxstring = 80
_brief.maxother = 80


def brief(value: object) -> str:
    """A repr that is short enough for a message."""
    try:
        return _brief.repr(value)
    except ValueError:  # an int with too many digits to print
        return f"a huge {type(value).__name__}"


def is_sequence(value: object) -> TypeGuard[Sequence[Any]]:
    """Whether `value` lists several things: a list, a tuple, Hydra's list or an array's row."""
    if isinstance(value, np.ndarray):
        return value.ndim == 1
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)


def _read_exponent(value: object) -> object:
    """PyYAML takes `1e6` and `3e-4` for text, since YAML 1.1 wants a point and a sign in them."""
    if isinstance(value, str) and _WITH_EXPONENT.fullmatch(value):
        return float(value)
    return value


def _as_integer(value: Any) -> int | None:
    """`value` as an int if it is of an integer type, which a bool is not."""
    if isinstance(value, bool | np.bool_):
        return None
    try:
        return operator.index(value)
    except TypeError:
        return None


def _not_whole(name: str, value: object, low: int, high: int | None) -> ValueError:
    bounds = f"of {low} or more" if high is None else f"from {low} to {high}"
    return ValueError(f"{name} must be a whole number {bounds}, not {brief(value)}")


def check_id(name: str, value: object, low: int = 0, high: int | None = None) -> int:
    """An action id, a seat or an index from `low` to `high`. A float there is always a mistake."""
    number = _as_integer(value)
    if number is None or number < low or (high is not None and number > high):
        raise _not_whole(name, value, low, high)
    return number


def check_int(name: str, value: object, low: int = 0, high: int | None = None) -> int:
    """A count or another whole option from `low` to `high`. It may be written as `1e6`."""
    typed = _read_exponent(value)
    if isinstance(typed, float) and typed.is_integer() and abs(typed) <= _MAX_EXACT_FLOAT:
        typed = int(typed)
    number = _as_integer(typed)
    if number is None or number < low or (high is not None and number > high):
        raise _not_whole(name, value, low, high)
    return number


def check_float(name: str, value: object, low: float = 0.0, high: float = math.inf) -> float:
    """`value` as a float, if it is a finite number from `low` to `high`."""
    number: Any = _read_exponent(value)
    is_number = isinstance(number, numbers.Real) and not isinstance(number, bool)
    if not (is_number and low <= number <= high and abs(number) < _MAX_FLOAT):
        bounds = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be a number {bounds}, not {brief(value)}")
    return float(number)


def check_bool(name: str, value: object) -> bool:
    """`value` as a bool, if it is one, 0 or 1. Text such as "false" would count as true."""
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        raise ValueError(f"{name} must be True or False, not {brief(value)}")
    return bool(value)


def check_name(name: str, value: object, choices: Collection[str]) -> str:
    """One of `choices`, letter for letter: for keywords, flags and the keys of a dict."""
    if isinstance(value, str) and value in choices:
        return value
    hint = ""
    if isinstance(value, str) and (near := difflib.get_close_matches(value[:80].lower(), choices)):
        hint = f" Did you mean {near[0]!r}?"
    raise ValueError(f"{name} must be one of {', '.join(choices)}, not {brief(value)}.{hint}")


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """The one of `choices` that `value` spells, in capitals or not, as `choices` has it."""
    if isinstance(value, str) and value not in choices:
        alike = [choice for choice in choices if choice.lower() == value.lower()]
        if len(alike) == 1:
            return alike[0]
    return check_name(name, value, choices)


def seed_key(seed: object) -> int:
    """A user's seed as the 63 bits that the engine takes; fresh entropy for None."""
    if seed is None:
        return secrets.randbits(63)
    number = check_int("seed", seed)
    if number >= 2**63:
        return int(np.random.SeedSequence(number).generate_state(1, np.uint64)[0]) >> 1
    return number


def check_text(what: str, text: object, limit: int) -> str:
    """`text`, if it is a string of at most `limit` characters."""
    if not isinstance(text, str):
        raise ValueError(f"{what} must be text, not {brief(text)}")
    if len(text) > limit:
        raise ValueError(f"{what} is longer than the limit of {limit:,} characters")
    return text


def check_path(name: str, value: object) -> Path:
    """`value` as a path, whether or not anything is there."""
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not 0 < len(text) <= _MAX_PATH or "\0" in text:
        raise ValueError(f"{name} must be a path, not {brief(value)}")
    return Path(text)


def check_seats(name: str, value: Any, rows: int, players: int) -> NDArray[np.int64]:
    """A seat for each row, int64 (rows,), from one seat or from as many as there are rows."""
    try:
        seats = np.broadcast_to(value, rows)
    except (ValueError, TypeError):
        seats = None
    if seats is None or (rows and not _are_seats(seats, players)):
        raise ValueError(
            f"{name} must be a seat from 0 to {players - 1}, or {rows} of them, not {brief(value)}"
        )
    return seats.astype(np.int64, order="C")


def _are_seats(seats: NDArray[Any], players: int) -> bool:
    return bool(seats.dtype.kind in "iu" and seats.min() >= 0 and seats.max() < players)
