"""The rules as action ids: which are legal, and what each does."""

import numpy as np

from . import rules
from .bitboards import Squares, pop
from .bits import WORDS, allow, facings, lowest, top
from .jit import compiled
from .moves import find_arrivals
from .reach import action_targets, cube_move_targets, occupied
from .state import (
    CUBE_MOVE,
    DICE,
    FACES,
    ROLL_EXTRA,
    ROLL_USUAL,
    SET_WORDS,
    SQUARE,
    SWAP,
    TAKE,
    Array,
    Phase,
    Scratch,
    State,
    Tables,
)


@compiled
def pool_poses(state: State) -> int:
    """The set of poses whose top is in the pool."""
    poses = 0
    for face in range(1, FACES + 1):
        poses |= facings(face) if state.pool[face - 1] else 0
    return poses


@compiled
def pool_takes(state: State) -> int:
    """The set of ids that take one of the purple dice left."""
    ids = 0
    for index in range(FACES):
        ids |= 1 << (TAKE + index) if state.pool[index] else 0
    return ids


@compiled
def is_turning(state: State) -> bool:
    """Whether the step chooses a facing after a swap.

    Examples:
        ```python
        if is_turning(state): ...
        ```
    """
    return state.phase == Phase.SWAP_POSE or state.phase == Phase.SWAP_PARTNER_POSE


@compiled
def die_being_turned(state: State) -> int:
    """The die whose facing a swap or the cube move asks for."""
    return state.occupant[state.target] if state.phase == Phase.SWAP_PARTNER_POSE else state.die


@compiled
def allow_square(state: State, tables: Tables, square: int) -> None:
    allow(state, SQUARE + tables.square_seen[state.player, square])


@compiled
def allow_squares(state: State, tables: Tables, squares: Squares) -> None:
    for word in range(SET_WORDS):
        bits = squares[word]
        while bits:
            square, bits = pop(tables, word, bits)
            allow_square(state, tables, square)


@compiled
def list_legal(state: State, tables: Tables, scratch: Scratch) -> None:
    """Bring `state.legal` up to date."""
    for word in range(WORDS):
        state.legal[word] = 0
    phase = state.phase
    words = 0  # the legal ids below SQUARE; a set of whole top faces is the same in every view
    dice = 0  # the dice whose squares are legal
    if phase == Phase.ACT:
        words = pool_takes(state) | (1 << SWAP if rules.swappers(state, tables) else 0)
        dice = rules.dice_of(state.may_act)
    elif phase == Phase.DIE:
        words = pool_poses(state)  # [R16]
        targets = action_targets(state, tables, occupied(state, tables), state.die)
        allow_squares(state, tables, targets)
    elif phase == Phase.LAND:
        find_arrivals(state, tables, scratch, state.die)
        poses = scratch.arrivals[state.target]
        while poses:
            words |= 1 << tables.pose_seen[state.player, lowest(poses)]
            poses &= poses - 1
    elif phase == Phase.SETUP:
        words = pool_poses(state)
    elif phase == Phase.LEAD:
        words = 1 << ROLL_USUAL | 1 << ROLL_EXTRA | 1 << CUBE_MOVE
    elif phase == Phase.DISCARD:
        words = pool_takes(state)
    elif phase == Phase.SWAP_DIE:
        dice = rules.swappers(state, tables)
    elif phase == Phase.SWAP_PARTNER:
        dice = (0b11111 << state.die // DICE * DICE) & ~(1 << state.die)
    elif phase == Phase.CUBE_DIE:
        dice = rules.dice_of(tables.owned[state.player])
    elif phase == Phase.CUBE_TARGET:
        allow_squares(state, tables, cube_move_targets(state, tables, occupied(state, tables)))
    elif is_turning(state) or phase == Phase.CUBE_POSE:
        words = facings(top(state.pose[die_being_turned(state)]))
    state.legal[0] |= np.uint64(words)
    while dice:
        allow_square(state, tables, state.square[lowest(dice)])
        dice &= dice - 1


@compiled
def choose_pose(state: State, tables: Tables, pose: int) -> bool:
    phase = state.phase
    if phase == Phase.DIE:
        rules.set_die(state, tables, state.die, pose)
    elif phase == Phase.LAND:
        rules.move_die(state, tables, state.die, state.target, pose)
    elif phase == Phase.SETUP:
        rules.place(state, tables, pose)
    elif phase == Phase.CUBE_POSE:
        rules.cube_move(state, tables, state.die, state.target, pose)
    else:
        state.pose[die_being_turned(state)] = pose
        state.phase = Phase.SWAP_PARTNER_POSE if phase == Phase.SWAP_POSE else Phase.ACT
    return phase == Phase.DIE or phase == Phase.LAND


@compiled
def choose_square(state: State, tables: Tables, scratch: Scratch, square: int) -> bool:
    phase = state.phase
    if phase == Phase.DIE and square == tables.centre:  # the pose no longer matters: take any
        find_arrivals(state, tables, scratch, state.die)
        pose = lowest(scratch.arrivals[square])
        rules.move_die(state, tables, state.die, square, pose)
        return True
    if phase == Phase.ACT or phase == Phase.SWAP_DIE or phase == Phase.CUBE_DIE:
        state.die = state.occupant[square]
    else:
        state.target = square
    if phase == Phase.SWAP_PARTNER:
        rules.exchange(state, state.die, state.occupant[square])
    state.phase = phase + 1  # the phases of a move, a swap and the cube move are consecutive
    return False


@compiled
def apply(state: State, tables: Tables, scratch: Scratch, action: int) -> bool:
    """Play a legal id, and say whether it completed an action. `state.legal` is left stale."""
    if action >= SQUARE:
        square = tables.square_meant[state.player, action - SQUARE]
        return choose_square(state, tables, scratch, square)
    if action < TAKE:
        return choose_pose(state, tables, tables.pose_meant[state.player, action])
    if action < SWAP and state.phase == Phase.ACT:
        rules.pass_action(state, tables, action - TAKE + 1)
        return True
    if action < SWAP:
        rules.discard(state, tables, action - TAKE + 1)
    elif action == SWAP:
        state.phase = Phase.SWAP_DIE
    elif action == CUBE_MOVE:
        state.phase = Phase.CUBE_DIE
    else:
        rules.lead(state, action == ROLL_EXTRA)
    return False


@compiled
def list_steps(state: State, tables: Tables, scratch: Scratch, ids: Array) -> int:
    """Write the legal action ids in rising order, and return how many. `state` is written to.

    There are none where dice are due or the game is over, and `Rules.num_actions` at most.

    Examples:
        ```python
        is_forced = list_steps(trial[0], tables, scratch, ids) == 1
        ```
    """
    list_legal(state, tables, scratch)
    listed = 0
    for word in range(WORDS):
        bits = state.legal[word]
        while bits:
            ids[listed] = 64 * word + lowest(bits)
            bits &= bits - np.uint64(1)
            listed += 1
    return listed


@compiled
def play_step(state: State, tables: Tables, scratch: Scratch, action: int) -> bool:
    """Play a legal action id in place, and say whether it completed an action.

    Examples:
        ```python
        play_step(trial[0], tables, scratch, ids[0])
        ```
    """
    return apply(state, tables, scratch, action)
