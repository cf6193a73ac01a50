"""Writes observation planes and action masks."""

from enum import IntEnum

import numpy as np

from .bits import WORDS, lowest, top
from .jit import compiled
from .state import (
    COLOURS,
    DICE,
    FACES,
    NOWHERE,
    ON_CENTRE,
    SPENT,
    Array,
    Phase,
    State,
    Tables,
)
from .steps import is_turning


class Plane(IntEnum):
    """The channels of an observation. docs/encodings.md gives each one's values.

    Examples:
        >>> int(Game().observe()["observation"][Plane.PLAYERS, 0, 0])
        2
    """

    GROUND = 0
    GROUND_COLOUR = 1
    DIE_COLOUR = 2
    DIE_TOP = 3
    DIE_NORTH = 4
    CHOSEN = 5
    # Each of the rest holds one number, repeated on every square.
    POOL_1 = 6
    POOL_2 = 7
    POOL_3 = 8
    POOL_4 = 9
    POOL_5 = 10
    POOL_6 = 11
    PHASE = 12
    ACTOR = 13
    DEALER = 14
    CUBE = 15
    QUALIFIED = 16
    MAY_ACT = 17
    ACTIONS_LEFT = 18
    SWAPPED = 19
    WARP = 20
    EXTRA = 21
    PLAYERS = 22
    HELD = 23


PLANES = len(Plane)
#: The largest value of each plane.
PLANE_HIGH = (5, 4, 4, 6, 6, 3, *[5] * FACES, 15, 3, 3, 5, 15, 15, 2, 1, 1, 1, 4, 1)
CHOSEN_DIE = 1  # the bits of Plane.CHOSEN
CHOSEN_TARGET = 2
CHUNK = 32  # bytes, one vector store; the smallest board has 49 squares


@compiled
def seat_seen(tables: Tables, observer: int, player: int) -> int:
    """How many turns after `observer` a player comes.

    Examples:
        ```python
        turns = seat_seen(tables, observer, state.dealer)
        ```
    """
    return player - observer + tables.players * (player < observer)


@compiled
def rotated(colours: int, first: int) -> int:
    """A set of colours, renumbered from `first`."""
    return ((colours | colours << COLOURS) >> first) & 0b1111


@compiled
def colours_seen(tables: Tables, observer: int, colours: int) -> int:
    """A set of colours, renumbered from the observer's first.

    Examples:
        ```python
        qualified = colours_seen(tables, observer, state.qualified)
        ```
    """
    return rotated(colours, tables.first_colour[observer])


@compiled
def cube_seen(state: State, tables: Tables, observer: int) -> int:
    """The value of Plane.CUBE.

    Examples:
        ```python
        cube = cube_seen(state, tables, state.player)
        ```
    """
    if state.cube == ON_CENTRE:
        return 0
    return 1 if state.cube == SPENT else 2 + seat_seen(tables, observer, state.cube)


@compiled
def has_chosen_target(state: State) -> bool:
    phase = state.phase
    return is_turning(state) or phase == Phase.LAND or phase == Phase.CUBE_POSE


@compiled
def has_chosen_die(state: State) -> bool:
    """Whether `state.die` has been chosen for the action in progress."""
    phase = state.phase
    aiming = phase == Phase.DIE or phase == Phase.SWAP_PARTNER or phase == Phase.CUBE_TARGET
    return aiming or has_chosen_target(state)


@compiled
def fills(state: State, tables: Tables, observer: int) -> tuple[np.int8, ...]:
    """What each plane from DIE_COLOUR on is filled with, before the dice are added."""
    blank = np.int8(0)
    pool = state.pool
    return (
        blank,
        blank,
        blank,
        blank,
        np.int8(pool[0]),
        np.int8(pool[1]),
        np.int8(pool[2]),
        np.int8(pool[3]),
        np.int8(pool[4]),
        np.int8(pool[5]),
        np.int8(state.phase),
        np.int8(seat_seen(tables, observer, state.player)),
        np.int8(seat_seen(tables, observer, state.dealer)),
        np.int8(cube_seen(state, tables, observer)),
        np.int8(colours_seen(tables, observer, state.qualified)),
        np.int8(colours_seen(tables, observer, state.may_act)),
        np.int8(state.actions_left),
        np.int8(state.swapped),
        np.int8(state.warp),
        np.int8(state.extra),
        np.int8(tables.players),
        np.int8(tables.held),
    )


@compiled
def fill(row: Array, value: np.int8) -> None:
    """As `row[:] = value` for CHUNK bytes or more, in overlapping stores of a fixed size."""
    last = np.uint64(len(row) - CHUNK)
    start = np.uint64(0)
    while start < last:
        for offset in range(CHUNK):
            row[start + np.uint64(offset)] = value
        start += np.uint64(CHUNK)
    for offset in range(CHUNK):
        row[last + np.uint64(offset)] = value


@compiled
def write_dice(state: State, tables: Tables, observer: int, planes: Array) -> None:
    """Add the dice and the choices made so far to the background."""
    seen = tables.square_seen[observer]
    poses = tables.pose_seen[observer]
    first = tables.first_colour[observer]
    for colour in range(tables.colours):
        for die in range(DICE * colour, DICE * (colour + 1)):
            square = state.square[die]
            pose = state.pose[die]
            if square != NOWHERE:
                cell = seen[square]
                north = tables.north[poses[pose]]
                planes[Plane.DIE_COLOUR.value, cell] = 1 + ((colour - first) & 3)
                planes[Plane.DIE_TOP.value, cell] = top(pose)
                planes[Plane.DIE_NORTH.value, cell] = north
    if state.phase == Phase.SETUP:
        start = tables.starts[state.die // DICE, state.die % DICE]
        planes[Plane.CHOSEN.value, seen[start]] = CHOSEN_TARGET
    if has_chosen_die(state):
        planes[Plane.CHOSEN.value, seen[state.square[state.die]]] = CHOSEN_DIE
    if has_chosen_target(state):
        planes[Plane.CHOSEN.value, seen[state.target]] |= CHOSEN_TARGET


@compiled
def write_planes(state: State, tables: Tables, observer: int, planes: Array) -> None:
    """Write every byte of an observation, int8 (planes, size * size), in a seat's view.

    Examples:
        ```python
        write_planes(state, tables, state.player, planes[row])
        ```
    """
    ground = tables.ground[observer]
    colour = tables.ground_colour[observer]
    for cell in range(planes.shape[1]):
        planes[Plane.GROUND.value, cell] = ground[cell]
    for cell in range(planes.shape[1]):
        planes[Plane.GROUND_COLOUR.value, cell] = colour[cell]
    for plane, value in enumerate(fills(state, tables, observer), Plane.DIE_COLOUR.value):
        fill(planes[plane], value)
    write_dice(state, tables, observer, planes)


@compiled
def write_mask(state: State, mask: Array) -> None:
    for action in range(len(mask)):
        mask[action] = 0
    for word in range(WORDS):
        bits = state.legal[word]
        while bits:
            mask[64 * word + lowest(bits)] = 1
            bits &= bits - np.uint64(1)


@compiled
def write_observation(
    state: State, tables: Tables, observer: int, planes: Array, mask: Array
) -> None:
    """A player who waits gets an empty mask."""
    write_planes(state, tables, observer, planes)
    write_mask(state, mask)
    if observer != state.player:
        for action in range(len(mask)):
            mask[action] = 0
