"""The poses in which a die can arrive on each of the squares that `reach` finds.

All paths are followed at once, as a set of poses for each square and heading, so the work grows
with the squares in reach and not with the number of paths. Inner loops multiply and add
conditions, as a processor could not predict a branch on them. The order in which the squares are
listed is frozen, since the baselines break their ties by it.
"""

from .bits import facings, lowest, top, wide
from .jit import compiled
from .rules import centre_is_open, warp_face
from .state import DICE, EMPTY, HEADINGS, SQUARES, Scratch, State, Tables

# A square's flags.
OPEN = 1
HURDLE = 2
QUEUED = 4

BYTE = 255  # an index into `queue` that is masked with this needs no test for being negative


@compiled
def find_arrivals(state: State, tables: Tables, scratch: Scratch, die: int) -> None:
    """Find where a die can move or warp to, with the purple dice now in the pool.

    The squares are then `scratch.reached[: scratch.reached_count]`, and `scratch.arrivals[square]`
    is the set of poses in which it can get to each.

    Examples:
        ```python
        find_arrivals(state, tables, scratch, die)
        can_win = scratch.arrivals[tables.centre] != 0
        ```
    """
    for index in range(scratch.reached_count):
        scratch.arrivals[scratch.reached[index]] = 0
    scratch.reached_count = 0
    if state.pool[top(state.pose[die]) - 1]:
        mark_squares(state, tables, scratch, die)
        tumble(tables, scratch, state.square[die], state.pose[die])
        if tables.jumps:
            jump(tables, scratch)
        drop_foreign(tables, scratch, tables.owner[die // DICE])
    if state.warp:  # [R9]
        poses = facings(warp_face(state))
        for square in range(tables.cells):
            if tables.neutral[square] and state.occupant[square] == EMPTY:
                arrive(scratch, square, poses)


@compiled
def arrive(scratch: Scratch, square: int, poses: int) -> None:
    scratch.reached[scratch.reached_count] = square
    scratch.reached_count += scratch.arrivals[square] == 0
    scratch.arrivals[square] |= poses


@compiled
def mark_squares(state: State, tables: Tables, scratch: Scratch, die: int) -> None:
    """Each is OPEN or a HURDLE once `die` is lifted. An empty centre that is closed is neither."""
    for square in range(SQUARES):
        scratch.queued[square] = OPEN if state.occupant[square] == EMPTY else HURDLE
    scratch.queued[state.square[die]] = OPEN
    if not centre_is_open(state, tables, die):
        scratch.queued[tables.centre] &= HURDLE


@compiled
def tumbled(tables: Tables, poses: int, heading: int) -> int:
    return wide(
        tables.tumbled[heading, 0, poses & 255]
        | tables.tumbled[heading, 1, (poses >> 8) & 255]
        | tables.tumbled[heading, 2, (poses >> 16) & 255]
    )


@compiled
def rolling_on(scratch: Scratch, square: int) -> int:
    rolling = scratch.rolling
    return rolling[square, 0] | rolling[square, 1] | rolling[square, 2] | rolling[square, 3]


@compiled
def tumble(tables: Tables, scratch: Scratch, origin: int, pose: int) -> None:
    """Tumble as many squares as the top face shows, never straight back [R5] [R6].

    Each step changes the square's colour on a chessboard, so one table holds both the poses
    before a step and those after it.
    """
    rolling = scratch.rolling
    queue = scratch.queue
    flags = scratch.queued
    queue[0] = origin
    for heading in range(HEADINGS):
        rolling[origin, heading] = 1 << pose
    first = 0
    last = 1
    for _ in range(top(pose)):
        begin = first
        first = last
        for index in range(begin, first):
            square = queue[index & BYTE]
            flags[square] = OPEN
            north = rolling[square, 0]
            east = rolling[square, 1]
            south = rolling[square, 2]
            west = rolling[square, 3]
            for heading in range(HEADINGS):
                rolling[square, heading] = 0
            across = east | west
            along = north | south
            onward = north | across, east | along, south | across, west | along
            for heading in range(HEADINGS):
                ahead = tables.neighbour[square, heading]
                found = wide(flags[ahead])
                poses = wide(onward[heading]) & -(found & OPEN)  # none, unless it is open
                entered = wide(poses != 0) & ~(found // QUEUED)  # 1 if it is new to the queue
                queue[last & BYTE] = ahead
                flags[ahead] = found | QUEUED * entered
                last += entered
                rolling[ahead, heading] = tumbled(tables, poses, heading)
    for index in range(first, last):
        square = queue[index & BYTE]
        scratch.reached[index - first & BYTE] = square
        scratch.arrivals[square] = rolling_on(scratch, square)
        for heading in range(HEADINGS):
            rolling[square, heading] = 0
    scratch.reached_count = last - first


@compiled
def jump(tables: Tables, scratch: Scratch) -> None:
    """Spread the arrivals along chains of jumps, which keep the pose [R7].

    Jumping straight back would only return to a square already reached, so it needs no ban. The
    squares that tumbling reached are still QUEUED.
    """
    stack = scratch.queue
    flags = scratch.queued
    height = scratch.reached_count
    for index in range(height):
        stack[index] = scratch.reached[index]
    while height:
        height -= 1
        square = stack[height & BYTE]
        flags[square] = OPEN
        poses = scratch.arrivals[square]
        headings = 0  # those in which a jump brings a new pose
        for heading in range(HEADINGS):
            over = tables.neighbour[square, heading]
            beyond = tables.neighbour[over, heading]
            clear = flags[over] // HURDLE & flags[beyond] & OPEN
            headings |= (clear & (poses & ~scratch.arrivals[beyond] != 0)) << heading
        while headings:
            heading = lowest(headings)
            headings &= headings - 1
            beyond = tables.neighbour[tables.neighbour[square, heading], heading]
            arrive(scratch, beyond, poses)
            stack[height & BYTE] = beyond
            height += flags[beyond] == OPEN
            flags[beyond] = OPEN | QUEUED


@compiled
def drop_foreign(tables: Tables, scratch: Scratch, player: int) -> None:
    """A move may touch foreign squares, but not end on one [R8]."""
    kept = 0
    for index in range(scratch.reached_count):
        square = scratch.reached[index]
        allowed = 1 - tables.foreign[player, square]
        scratch.arrivals[square] *= allowed
        scratch.reached[kept] = square
        kept += allowed
    scratch.reached_count = kept
