"""Turns the first observation of a round into what the dealer saw before its roll.

The environment rolls within a step, so a learner never sees that position. Taking the dice out of
the next observation gives it exactly, and is far cheaper than observing each game twice. Both
functions take either encoding, and know the flat one by its floats.
"""

import numpy as np

from otonakodomo_env import Plane, Rules
from otonakodomo_env.engine import Array, Phase

_POOL_PLANES = slice(Plane.POOL_1, Plane.POOL_6 + 1)
_TURN_PLANES = slice(Plane.MAY_ACT, Plane.WARP + 1)  # what the roll allows
_FIELDS = Rules().flat_fields  # those used here are in the same place on every board
_POOL_SCALE = 2  # the flat encoding has half of each face's count


def _follows_from_roll(field: str) -> bool:
    return (
        field in ("phase", "pool", "actions_left", "warp")
        or field.endswith(("_act", ".matched", ".saving"))
        or ".reaches_" in field
    )


_ROLL_FEATURES = np.concatenate(
    [indices.ravel() for field, indices in _FIELDS.items() if _follows_from_roll(field)]
)


def is_just_rolled(observations: Array, players: int) -> Array:
    """Which observations are the first of a round: no purple die is taken, and nothing chosen."""
    if observations.dtype == np.float32:
        pool = _POOL_SCALE * observations[..., _FIELDS["pool"]]
        is_acting = observations[..., _FIELDS["phase"][Phase.ACT]] == 1
        extra_dice = observations[..., _FIELDS["extra"][0]]
        swapped = observations[..., _FIELDS["swapped"][0]]
    else:
        turn = observations[..., 0, 0]  # these planes are the same on every square
        pool = turn[..., _POOL_PLANES]
        is_acting = turn[..., Plane.PHASE] == Phase.ACT
        extra_dice = turn[..., Plane.EXTRA]
        swapped = turn[..., Plane.SWAPPED]
    rolled = (3 if players == 3 else 4) + extra_dice
    return (pool.sum(axis=-1) == rolled) & is_acting & (swapped == 0)


def undo_roll(observations: Array, masks: Array, rows: Array) -> None:
    """In place, for those rows."""
    masks[rows] = 0
    if observations.dtype == np.float32:
        observations[rows[:, None], _ROLL_FEATURES] = 0
        observations[rows, _FIELDS["phase"][Phase.ROLL]] = 1
    else:
        observations[rows, _POOL_PLANES] = 0
        observations[rows, _TURN_PLANES] = 0
        observations[rows, Plane.PHASE] = Phase.ROLL
