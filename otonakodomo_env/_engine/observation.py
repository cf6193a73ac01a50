"""Writes observation planes and action masks.

The writers take `lane` and `lanes`: a CPU thread does all of one game (lane 0 of 1), while on a
GPU neighbouring threads write neighbouring bytes.
"""

from enum import IntEnum

import numpy as np

from .bits import WORDS, lowest, top
from .jit import compiled
from .state import COLOURS, DICE, FACES, NOWHERE, ON_CENTRE, SPENT, Array, Phase, State, Tables


class Plane(IntEnum):
    """The channels of an observation. docs/environment.md gives each one's values."""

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
CHOSEN_DIE, CHOSEN_TARGET = 1, 2  # bits of Plane.CHOSEN


@compiled
def seat_seen(tables: Tables, observer: int, player: int) -> int:
    """How many turns after `observer` a player comes."""
    return player + (tables.players if player < observer else 0) - observer


@compiled
def colours_seen(tables: Tables, observer: int, colours: int) -> int:
    """A set of colours, renumbered from the observer's first."""
    return ((colours | colours << COLOURS) >> tables.first_colour[observer]) & 0b1111


@compiled
def cube_seen(state: State, tables: Tables, observer: int) -> int:
    if state.cube == ON_CENTRE:
        return 0
    return 1 if state.cube == SPENT else 2 + seat_seen(tables, observer, state.cube)


@compiled
def has_chosen_target(state: State) -> bool:
    phase = state.phase
    turning = phase == Phase.SWAP_POSE or phase == Phase.SWAP_PARTNER_POSE
    return turning or phase == Phase.LAND or phase == Phase.CUBE_POSE


@compiled
def has_chosen_die(state: State) -> bool:
    phase = state.phase
    aiming = phase == Phase.DIE or phase == Phase.SWAP_PARTNER or phase == Phase.CUBE_TARGET
    return aiming or has_chosen_target(state)


@compiled
def write_background(
    state: State, tables: Tables, observer: int, planes: Array, lane: int, lanes: int
) -> None:
    """Write every byte of `planes`, int8 (PLANES, cells), as if the board had no dice."""
    cells = planes.shape[1]
    facts = (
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
    for cell in range(lane, cells, lanes):
        planes[Plane.GROUND.value, cell] = tables.ground[observer, cell]
    for cell in range(lane, cells, lanes):
        planes[Plane.GROUND_COLOUR.value, cell] = tables.ground_colour[observer, cell]
    for plane in range(Plane.DIE_COLOUR.value, PLANES):
        value = np.int8(0)
        if plane >= Plane.PHASE:
            value = facts[plane - Plane.PHASE.value]
        elif plane >= Plane.POOL_1:
            value = np.int8(state.pool[plane - Plane.POOL_1.value])
        for cell in range(lane, cells, lanes):
            planes[plane, cell] = value


@compiled
def write_dice(state: State, tables: Tables, observer: int, planes: Array) -> None:
    """Add the dice and the choices made so far to the background."""
    seen = tables.square_seen[observer]
    for colour in range(tables.colours):
        for die in range(DICE * colour, DICE * (colour + 1)):
            if state.square[die] != NOWHERE:
                cell, pose = seen[state.square[die]], tables.pose_seen[observer, state.pose[die]]
                planes[Plane.DIE_COLOUR.value, cell] = 1 + ((colour - tables.first_colour[observer]) & 3)
                planes[Plane.DIE_TOP.value, cell] = top(pose)
                planes[Plane.DIE_NORTH.value, cell] = tables.north[pose]
    if state.phase == Phase.SETUP:
        start = tables.starts[state.die // DICE, state.die % DICE]
        planes[Plane.CHOSEN.value, seen[start]] = CHOSEN_TARGET
    if has_chosen_die(state):
        planes[Plane.CHOSEN.value, seen[state.square[state.die]]] = CHOSEN_DIE
    if has_chosen_target(state):
        planes[Plane.CHOSEN.value, seen[state.target]] |= CHOSEN_TARGET


@compiled
def write_planes(state: State, tables: Tables, observer: int, planes: Array) -> None:
    write_background(state, tables, observer, planes, 0, 1)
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
