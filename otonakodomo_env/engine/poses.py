"""The geometry of a die: its 24 poses, and what tumbling and turning do to them."""

import numpy as np

# Outward normals as (east, north, up) when 1 is on top, 4 is north and 5 is east [R3].
_NORMAL = {1: (0, 0, 1), 6: (0, 0, -1), 4: (0, 1, 0), 3: (0, -1, 0), 5: (1, 0, 0), 2: (-1, 0, 0)}
_FACE = {normal: face for face, normal in _NORMAL.items()}

#: (top, north, east) by pose id.
POSE_FACES = tuple(
    (top, north, _FACE[tuple(np.cross(_NORMAL[north], _NORMAL[top]).tolist())])
    for top in range(1, 7)
    for north in range(1, 7)
    if north not in (top, 7 - top)
)
#: Pose id by (top, north).
POSE_ID = {(top, north): pose for pose, (top, north, _) in enumerate(POSE_FACES)}


def tumble(pose: int, heading: int) -> int:
    """The pose after one tumble north (0), east (1), south (2) or west (3)."""
    top, north, east = POSE_FACES[pose]
    return POSE_ID[((7 - north, top), (7 - east, north), (north, 7 - top), (east, north))[heading]]


def turn(pose: int) -> int:
    """The pose after a quarter turn clockwise, which brings the west face north."""
    top, _, east = POSE_FACES[pose]
    return POSE_ID[top, 7 - east]
