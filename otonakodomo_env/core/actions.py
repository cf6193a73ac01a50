"""Checks on arrays of action ids."""

from typing import Any

import numpy as np

from .._util.checks import brief
from ..engine.state import Array
from .encodings import Encoding, PlanesId, is_flat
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


def encoding_of(actions: object, usual: Encoding) -> Encoding:
    """The encoding of some ids: `usual`, unless they are a list of what agents' `act` returned."""
    if not is_flat(usual):
        return "planes"
    if not isinstance(actions, list | tuple):
        return "flat"
    from_agents = {isinstance(action, PlanesId) for action in actions}
    if len(from_agents) > 1:
        raise MalformedActionError(
            "the list has both flat ids and agents' ids, which are those of the planes: "
            "turn each agent's into a flat one with game.to_flat"
        )
    return "planes" if True in from_agents else "flat"


def refuse(
    game: Game, action: int, where: str, encoding: Encoding = "planes", hint: str = ""
) -> None:
    """Raise the error that a game gives for one id of an array, which is not legal in it.

    `hint` is advice on the whole array, which ends the message.
    """
    try:
        game._play(action, encoding)
    except ValueError as error:
        raise type(error)(f"{where}: {error}{hint}") from None
