"""Options: whole actions and other choices, found and played without walking through steps.

An option is a row of an OPTION array, and stands for one choice for each pose in its set. In the
middle of an action, the options are the ways to finish it.
"""

from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np

from . import rules
from .bitboards import meet, only
from .bits import facings, lowest, top
from .jit import compiled
from .moves import find_arrivals
from .reach import cube_move_targets, occupied
from .state import (
    CUBE_MOVE,
    DICE,
    FACES,
    NOWHERE,
    ROLL_USUAL,
    SQUARE,
    SWAP,
    TAKE,
    Array,
    Phase,
    Scratch,
    State,
    Tables,
)
from .steps import die_being_turned, is_turning, pool_poses


class Kind(IntEnum):
    """The kinds of option. `Game.options` and `States.options` give their names in lower case.

    Examples:
        ```python
        if option.kind == Kind.MOVE and option.target == tables.centre: ...
        ```
    """

    PLACE = 0  # a die of the set-up
    ROLL = 1  # `target` is 1 for one more die, and else 0
    PASS = 2  # `target` is the face taken
    SET = 3
    MOVE = 4  # or a warp
    SWAP = 5  # `target` is the partner's square
    DISCARD = 6  # `target` is the face taken
    CUBE_MOVE = 7


OPTION = np.dtype(
    [("poses", np.int32), ("kind", np.int8), ("die", np.uint8), ("target", np.uint8)], align=True
)
Option: TypeAlias = Any
MAX_OPTIONS = 2 * DICE * (NOWHERE + DICE) + FACES
NO_POSE = 1  # the pose set of an option that has none to choose


@compiled
def add(options: Array, n: int, kind: Kind, die: int, target: int, poses: int) -> int:
    option = options[n]
    option.kind = kind
    option.die = die
    option.target = target
    option.poses = poses
    return n + 1


@compiled
def add_actions(state: State, tables: Tables, scratch: Scratch, options: Array, n: int) -> int:
    """Sets, moves and warps."""
    dice = rules.dice_of(state.may_act) if state.phase == Phase.ACT else 1 << state.die
    while dice:
        die = lowest(dice)
        dice &= dice - 1
        if state.phase != Phase.LAND:
            n = add(options, n, Kind.SET, die, state.square[die], pool_poses(state))
        find_arrivals(state, tables, scratch, die)
        for index in range(scratch.reached_count):
            square = scratch.reached[index]
            if state.phase != Phase.LAND or square == state.target:
                n = add(options, n, Kind.MOVE, die, square, scratch.arrivals[square])
    return n


@compiled
def add_swaps(state: State, tables: Tables, options: Array, n: int) -> int:
    dice = 1 << state.die if state.phase == Phase.SWAP_PARTNER else rules.swappers(state, tables)
    while dice:
        die = lowest(dice)
        dice &= dice - 1
        for partner in range(die - die % DICE, die - die % DICE + DICE):
            if partner != die:
                n = add(options, n, Kind.SWAP, die, state.square[partner], NO_POSE)
    return n


@compiled
def add_cube_moves(state: State, tables: Tables, options: Array, n: int) -> int:
    chosen = state.phase == Phase.CUBE_TARGET or state.phase == Phase.CUBE_POSE
    dice = 1 << state.die if chosen else rules.dice_of(tables.owned[state.player])
    targets = cube_move_targets(state, tables, occupied(state, tables))
    if state.phase == Phase.CUBE_POSE:
        targets = only(tables, state.target)
    while dice:
        die = lowest(dice)
        dice &= dice - 1
        for square in range(tables.cells):
            if meet(targets, only(tables, square)):
                n = add(options, n, Kind.CUBE_MOVE, die, square, facings(top(state.pose[die])))
    return n


@compiled
def list_options(state: State, tables: Tables, scratch: Scratch, options: Array) -> int:
    """Fill `options`, an array of MAX_OPTIONS, and return how many there are.

    A swap has one row for each pair of dice. Its facings are options of their own, at the two
    steps that ask for them.

    Examples:
        ```python
        for index in range(list_options(state, tables, scratch, options)):
            option = options[index]
        ```
    """
    phase = state.phase
    n = 0
    if phase == Phase.SETUP:
        return add(options, n, Kind.PLACE, state.die, 0, pool_poses(state))
    if is_turning(state):
        die = die_being_turned(state)
        return add(options, n, Kind.SWAP, die, 0, facings(top(state.pose[die])))
    if phase == Phase.ACT or phase == Phase.DISCARD:
        kind = Kind.PASS if phase == Phase.ACT else Kind.DISCARD
        for face in range(1, FACES + 1):
            if state.pool[face - 1]:
                n = add(options, n, kind, 0, face, NO_POSE)
    if Phase.ACT <= phase <= Phase.LAND:
        n = add_actions(state, tables, scratch, options, n)
    if phase == Phase.ACT or phase == Phase.SWAP_DIE or phase == Phase.SWAP_PARTNER:
        n = add_swaps(state, tables, options, n)
    if phase == Phase.LEAD:
        for extra in range(2):
            n = add(options, n, Kind.ROLL, 0, extra, NO_POSE)
    if phase == Phase.LEAD or Phase.CUBE_DIE <= phase <= Phase.CUBE_POSE:
        n = add_cube_moves(state, tables, options, n)
    return n


@compiled
def play_option(state: State, tables: Tables, option: Option, pose: int) -> None:
    """Play an option to its end, with one of its poses, in place.

    Facings that a swap has still to choose are left as they come with the exchange.

    Examples:
        ```python
        trial[0] = state  # a copy
        play_option(trial[0], tables, option, lowest(option.poses))
        ```
    """
    kind = option.kind
    die = option.die
    target = option.target
    if kind == Kind.MOVE:
        rules.move_die(state, tables, die, target, pose)
    elif kind == Kind.SET:
        rules.set_die(state, tables, die, pose)
    elif kind == Kind.PLACE:
        rules.place(state, tables, pose)
    elif kind == Kind.CUBE_MOVE:
        rules.cube_move(state, tables, die, target, pose)
    elif kind == Kind.ROLL:
        rules.lead(state, target == 1)
    elif kind == Kind.PASS:
        rules.pass_action(state, tables, target)
    elif kind == Kind.DISCARD:
        rules.discard(state, tables, target)
    elif not state.swapped:
        rules.exchange(state, die, state.occupant[target])
        state.phase = Phase.ACT
    else:
        state.pose[die] = pose
        state.phase = Phase.ACT


@compiled
def next_step(state: State, tables: Tables, option: Option, pose: int) -> int:
    """The action id that takes `state` one step along an option, towards one of its poses.

    Examples:
        ```python
        actions[row] = next_step(state, tables, option, pose)
        ```
    """
    phase = state.phase
    kind = option.kind
    seen = tables.square_seen[state.player]
    if kind == Kind.ROLL:
        return ROLL_USUAL + option.target
    if kind == Kind.PASS or kind == Kind.DISCARD:
        return TAKE + option.target - 1
    if phase == Phase.LEAD:
        return CUBE_MOVE
    if phase == Phase.ACT and kind == Kind.SWAP:
        return SWAP
    if phase == Phase.ACT or phase == Phase.SWAP_DIE or phase == Phase.CUBE_DIE:
        return SQUARE + seen[state.square[option.die]]
    moving = phase == Phase.DIE and kind == Kind.MOVE
    if moving or phase == Phase.SWAP_PARTNER or phase == Phase.CUBE_TARGET:
        return SQUARE + seen[option.target]
    return tables.pose_seen[state.player, pose]
