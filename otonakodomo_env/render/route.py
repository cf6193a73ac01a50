"""One path that the last move can have taken, for pictures. The engine keeps only its two ends."""

from collections import deque
from typing import NamedTuple

from ..engine.poses import POSE_FACES, tumble
from ..engine.state import EMPTY, HEADINGS, NOWHERE
from ..formats.position import Position


class Route(NamedTuple):
    squares: list[int]  # all that were touched
    tumbles: int  # how many of the steps came before the jumps; 0 for a warp or the cube move

    @property
    def jumps(self) -> int:
        return len(self.squares) - 1 - self.tumbles


def last_route(position: Position) -> Route:
    """That of the move which led to a position. It has no squares if something else did."""
    trail = position._state[0]["trail"]
    origin = int(trail["origin"])
    if origin == NOWHERE:
        return Route([], 0)
    lifted = Route([origin, int(trail["target"])], 0)
    if trail["cube_move"]:
        return lifted
    return _shortest_move(position) or lifted


def _shortest_move(position: Position) -> Route | None:
    """By a breadth-first search over the squares, poses and headings of the moving die."""
    state = position._state[0]
    tables = position._tables[0]
    trail = state["trail"]
    origin = int(trail["origin"])
    target = int(trail["target"])
    centre = int(tables["centre"])
    neighbour = tables["neighbour"].tolist()
    tumbles = POSE_FACES[trail["pose_before"]][0]

    vacant = set((state["occupant"] == EMPTY).nonzero()[0].tolist()) | {origin, target}
    if trail["cube_on_centre"]:
        vacant.discard(centre)
    enterable = vacant if trail["centre_open"] else vacant - {centre}

    queue = deque([([origin], int(trail["pose_before"]), -1)])
    seen = set()
    while queue:
        path, pose, last_heading = queue.popleft()
        has_tumbled = len(path) > tumbles
        if has_tumbled and path[-1] == target and pose == trail["pose_after"]:
            return Route(path, tumbles)
        if has_tumbled and not tables["jumps"]:
            continue
        for heading in range(HEADINGS):
            ahead = neighbour[path[-1]][heading]
            turned = pose
            if has_tumbled:
                square = NOWHERE if ahead in vacant else neighbour[ahead][heading]
            else:
                is_reversal = heading ^ 2 == last_heading
                square = NOWHERE if is_reversal else ahead
                if tables["tumbles"]:
                    turned = tumble(pose, heading)
            key = square, turned, heading, min(len(path), tumbles)
            if square in enterable and key not in seen:
                seen.add(key)
                queue.append(([*path, square], turned, heading))
    return None
