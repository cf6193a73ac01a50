"""Checks on arrays of action ids."""

from typing import Any

import numpy as np

from .._util.checks import brief
from ..engine.state import Array
from .encodings import Encoding
from .errors import MalformedActionError
from .game import Game


def as_ids(values: Any) -> Array:
    """Any array of integers, as kernels take it."""
    if type(values) is np.ndarray and values.dtype == np.int64 and values.flags.carray:
        return values
    try:
        array = np.asarray(values)
    except (ValueError, TypeError, RuntimeError):
        array = np.empty(1, object)
    if array.dtype.kind not in "iu" and array.size:
        raise MalformedActionError(f"expected an array of integers, not {brief(values)}")
    return array.astype(np.int64, order="C")


def refuse(game: Game, action: int, where: str, encoding: Encoding = "planes") -> None:
    """Raise the error that a game gives for an id that is not legal in it."""
    try:
        game.apply(action, encoding=encoding)
    except ValueError as error:
        raise type(error)(f"{where}: {error}") from None
