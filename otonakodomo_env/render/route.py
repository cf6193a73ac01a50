"""One path that the last move can have taken, for pictures. The engine keeps only its two ends."""

from collections import deque

from ..engine.poses import POSE_FACES, tumble
from ..engine.state import EMPTY, HEADINGS, NOWHERE
from ..formats.position import Position


def last_route(position: Position) -> tuple[list[int], int]:
    """The squares touched, and how many steps were tumbles: 0 for a warp or the cube move."""
    state, tables = position._state[0], position._tables[0]
    trail = state["trail"]
    origin, target, pose = int(trail["origin"]), int(trail["target"]), int(trail["pose_before"])
    if origin == NOWHERE:
        return [], 0
    vacant = set((state["occupant"] == EMPTY).nonzero()[0].tolist()) | {origin, target}
    if trail["cube_on_centre"]:
        vacant.discard(int(tables["centre"]))
    enterable = vacant if trail["centre_open"] else vacant - {int(tables["centre"])}
    neighbour, tumbles = tables["neighbour"].tolist(), POSE_FACES[pose][0]

    queue, seen = deque([] if trail["cube_move"] else [([origin], pose, -1)]), set()
    while queue:
        path, pose, came = queue.popleft()
        jumping = len(path) > tumbles
        if jumping and (path[-1], pose) == (target, trail["pose_after"]):
            return path, tumbles
        for heading in range(HEADINGS):
            ahead = neighbour[path[-1]][heading]
            if jumping:
                square, turned = NOWHERE if ahead in vacant else neighbour[ahead][heading], pose
            else:
                square, turned = NOWHERE if heading ^ 2 == came else ahead, tumble(pose, heading)
            key = square, turned, heading, min(len(path), tumbles)
            if square in enterable and key not in seen:
                seen.add(key)
                queue.append(([*path, square], turned, heading))
    return [origin, target], 0
