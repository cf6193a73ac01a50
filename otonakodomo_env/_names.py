"""Readable names for action ids. Names are in the board's frame, ids in the acting player's."""

import functools

from ._board import square_name
from ._checks import brief
from ._engine.poses import POSE_FACES
from ._engine.state import FACES, POSES
from ._rules import Rules, tables_for

POSE_NAMES = tuple(f"{top}n{north}" for top, north, _ in POSE_FACES)
_WORDS = (*(f"take{face}" for face in range(1, FACES + 1)), "swap", "roll", "roll+1", "cube")


def pose_number(name: str) -> int:
    if name not in POSE_NAMES:
        raise ValueError(f"{brief(name)} is not a pose; 1n4 has 1 on top and 4 to the north")
    return POSE_NAMES.index(name)


@functools.lru_cache(maxsize=256)
def action_names(rules: Rules, player: int) -> tuple[str, ...]:
    """The name of every id of a player."""
    table = tables_for(rules)[0]
    poses = table["pose_meant"][player, :POSES].tolist()
    squares = table["square_meant"][player, : rules.size**2].tolist()
    return (
        *(POSE_NAMES[pose] for pose in poses),
        *_WORDS,
        *(square_name(square, rules.size) for square in squares),
    )
