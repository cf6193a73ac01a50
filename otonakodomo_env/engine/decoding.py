"""Rebuilds a position from its observation, for networks that are given nothing but the planes."""

from .bits import lowest
from .jit import compiled
from .observation import (
    CHOSEN_DIE,
    CHOSEN_TARGET,
    PLANE_HIGH,
    PLANES,
    Plane,
    has_chosen_die,
    has_chosen_target,
    rotated,
)
from .rules import put, start_game
from .state import (
    COLOURS,
    DICE,
    EMPTY,
    FACES,
    NOBODY,
    NOWHERE,
    POSES,
    SPENT,
    Array,
    Phase,
    State,
    Tables,
)
from .steps import is_turning


@compiled
def find_observer(planes: Array, tables: Tables) -> int:
    """Only with three players do the seats see different boards."""
    for seat in range(1, tables.players if tables.colours < COLOURS else 0):
        same = True
        for cell in range(tables.cells):
            same &= planes[Plane.GROUND_COLOUR.value, cell] == tables.ground_colour[seat, cell]
        if same:
            return seat
    return 0


@compiled
def read_turn(planes: Array, tables: Tables, state: State, observer: int) -> bool:
    """Read the planes that are the same on every square."""
    value = planes[:, 0]
    first = tables.first_colour[observer]
    for plane in range(Plane.POOL_1.value, PLANES):
        if not 0 <= value[plane] <= PLANE_HIGH[plane]:
            return False
    waiting = 0
    for face in range(FACES):
        state.pool[face] = value[Plane.POOL_1.value + face]
        waiting += state.pool[face]
    state.phase = value[Plane.PHASE.value]
    state.actions_left = value[Plane.ACTIONS_LEFT.value]
    state.player = (observer + value[Plane.ACTOR.value]) % tables.players
    state.dealer = (observer + value[Plane.DEALER.value]) % tables.players
    state.swapped = value[Plane.SWAPPED.value] != 0
    state.warp = value[Plane.WARP.value] != 0
    state.extra = value[Plane.EXTRA.value] != 0
    state.qualified = rotated(value[Plane.QUALIFIED.value], COLOURS - first)
    state.may_act = rotated(value[Plane.MAY_ACT.value], COLOURS - first)
    cube = value[Plane.CUBE.value]
    if cube:
        state.cube = SPENT if cube == 1 else (observer + cube - 2) % tables.players
        state.occupant[tables.centre] = EMPTY
    own = state.may_act & ~tables.owned[state.player] == 0
    fits = value[Plane.PLAYERS.value] == tables.players
    return own and fits and state.warp <= waiting <= DICE


@compiled
def read_pose(planes: Array, tables: Tables, cell: int) -> int:
    """In the observer's view; POSES if the faces make none."""
    face = planes[Plane.DIE_TOP.value, cell]
    for pose in range(4 * face - 4, 4 * face if 1 <= face <= FACES else 0):
        if pose >= 0 and tables.north[pose] == planes[Plane.DIE_NORTH.value, cell]:
            return pose
    return POSES


@compiled
def read_dice(planes: Array, tables: Tables, state: State, observer: int) -> bool:
    """Read the dice, and the choices made so far."""
    placed = 0  # a byte for each colour: how many of its dice have been read
    total = 0
    chosen = False
    for cell in range(tables.cells):
        square = tables.square_meant[observer, cell]
        mark = planes[Plane.CHOSEN.value, cell]
        seen = planes[Plane.DIE_COLOUR.value, cell]
        if seen:
            colour = (seen - 1 + tables.first_colour[observer]) & 3
            number = placed >> 8 * colour & 255
            pose = read_pose(planes, tables, cell)
            if number == DICE or pose == POSES or colour >= tables.colours:
                return False
            put(state, DICE * colour + number, square, tables.pose_meant[observer, pose])
            placed = placed + (1 << 8 * colour)
            total = total + 1
            if mark & CHOSEN_DIE:
                state.die = DICE * colour + number
                chosen = True
        if mark & CHOSEN_TARGET:
            state.target = square
    if state.phase <= Phase.SETUP:
        colour = lowest(state.may_act) & 3
        state.die = DICE * colour + (placed >> 8 * colour & 255)
        return state.may_act != 0 and state.die // DICE == colour
    aimed = state.target != NOWHERE or not has_chosen_target(state)
    paired = state.occupant[state.target] < COLOURS * DICE or not is_turning(state)
    complete = total == DICE * tables.colours or state.phase == Phase.OVER
    return complete and aimed and paired and chosen == has_chosen_die(state)


@compiled
def read_planes(planes: Array, tables: Tables, state: State) -> int:
    """Fill `state` from an observation, int8 (planes, size * size), and return the observer's seat.

    It returns -1 for planes that show no position; `state` must not be used then. With 2 or 4
    players the observer always comes out as seat 0. The round, which they do not show, is 0.

    Examples:
        ```python
        if read_planes(planes[row], tables, state) >= 0:
            find_arrivals(state, tables, scratch, die)
        ```
    """
    observer = find_observer(planes, tables)
    start_game(state, tables)
    if read_turn(planes, tables, state, observer) and read_dice(planes, tables, state, observer):
        return observer
    return NOBODY
