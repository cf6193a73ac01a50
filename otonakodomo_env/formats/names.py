"""Readable names for action ids. Names are in the board's frame, ids in the acting player's."""

from .._util.checks import brief
from ..engine.poses import POSE_FACES
from ..engine.state import FACES, POSES, Tables
from .board import COLOUR_NAMES, square_name

POSE_NAMES = tuple(f"{top}n{north}" for top, north, _ in POSE_FACES)
_WORDS = (*(f"take{face}" for face in range(1, FACES + 1)), "swap", "roll", "roll+1", "cube")


def pose_number(name: str) -> int:
    if name not in POSE_NAMES:
        raise ValueError(f"{brief(name)} is not a pose; 1n4 has 1 on top and 4 to the north")
    return POSE_NAMES.index(name)


def colour_names(colours: int) -> list[str]:
    return [name for colour, name in enumerate(COLOUR_NAMES) if colours >> colour & 1]


def names_of_ids(table: Tables, player: int) -> tuple[str, ...]:
    """The name of every id of a player."""
    poses = table["pose_meant"][player, :POSES].tolist()
    squares = table["square_meant"][player, : table["cells"]].tolist()
    return (
        *(POSE_NAMES[pose] for pose in poses),
        *_WORDS,
        *(square_name(square, int(table["width"])) for square in squares),
    )
