"""Turns the first observation of a round into what the dealer saw before its roll."""

import numpy as np

from otonakodomo_env import Plane, Rules
from otonakodomo_env.engine import Array, Phase

POOL_PLANES = slice(Plane.POOL_1, Plane.POOL_6 + 1)
_AT = Rules().flat_fields  # these fields are in the same place on every board
_OF_THE_ROLL = np.concatenate(
    [
        indices.ravel()
        for name, indices in _AT.items()
        if name in ("phase", "pool", "actions_left", "warp")
        or name.endswith(("_act", ".matched", ".saving"))
        or ".reaches_" in name
    ]
)


def is_just_rolled(seen: Array, players: int) -> Array:
    """Which observations are the first of a round: no purple die is taken, and nothing chosen."""
    if seen.dtype == np.float32:
        pool, acting = 2 * seen[..., _AT["pool"]], seen[..., _AT["phase"][Phase.ACT]] == 1
        extra, swapped = (seen[..., _AT[name][0]] for name in ("extra", "swapped"))
    else:
        turn = seen[..., 0, 0]
        pool, acting = turn[..., POOL_PLANES], turn[..., Plane.PHASE] == Phase.ACT
        extra, swapped = turn[..., Plane.EXTRA], turn[..., Plane.SWAPPED]
    return (pool.sum(-1) == (3 if players == 3 else 4) + extra) & acting & (swapped == 0)


def undo_roll(seen: Array, masks: Array, rows: Array) -> None:
    """In place, for those rows."""
    masks[rows] = 0
    if seen.dtype == np.float32:
        seen[rows[:, None], _OF_THE_ROLL] = 0
        seen[rows, _AT["phase"][Phase.ROLL]] = 1
    else:
        seen[rows, POOL_PLANES] = seen[rows, Plane.MAY_ACT : Plane.WARP + 1] = 0
        seen[rows, Plane.PHASE] = Phase.ROLL
