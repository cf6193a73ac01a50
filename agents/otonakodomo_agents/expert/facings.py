"""Chooses facings. The network does not see them, but it can evaluate the moves that they allow."""

import numpy as np

from otonakodomo_env.engine import (
    DICE,
    FACES,
    Array,
    Ending,
    Option,
    Phase,
    State,
    Tables,
    compiled,
    count,
    facings,
    lowest,
    top,
)

from ..common.lookahead import signed, try_option, without_lowest
from .choice import NOW, Candidate, Pruning, Searcher, choose
from .features import NO_VICTIM

AFTER_TURNING = Pruning(most=16, margin=6.0)


@compiled
def best_chance(searcher: Searcher, state: State) -> float:
    """The mover's, after its best option."""
    best = choose(searcher, state, NO_VICTIM, AFTER_TURNING, 0)
    return searcher.memory.candidates[NOW, best].chances[state.player]


@compiled
def facing_after_swap(searcher: Searcher, state: State, option: Option, trial: Array) -> int:
    """The pose that allows the best action, which follows at once."""
    best = -np.inf
    best_pose = 0
    poses = signed(option.poses)
    while poses:
        pose = lowest(poses)
        poses = without_lowest(poses)
        try_option(state, searcher.tables, option, pose, trial)
        chance = best_chance(searcher, trial[0])
        if not chance <= best:  # true of NaN, so that some pose is always chosen
            best = chance
            best_pose = pose
    return best_pose


@compiled
def imagine_its_move(state: State, tables: Tables, die: int, pose: int) -> None:
    """Make it the last action of a round, in which a die is chosen and a purple die matches it."""
    colour = die // DICE
    state.phase = Phase.DIE
    state.player = tables.owner[colour]
    state.dealer = (state.player + 1) % tables.players
    state.may_act = 1 << colour
    state.actions_left = 1
    state.warp = state.extra = state.swapped = False
    state.die = die
    state.pose[die] = pose
    for index in range(FACES):
        state.pool[index] = index == top(pose) - 1


@compiled
def face_for_later(searcher: Searcher, candidate: Candidate, after: State, trial: Array) -> None:
    """Turn a candidate's die, there and in `after`, to allow it the best next move.

    That move is imagined on the board as it stands in `after`.
    """
    die = candidate.option.die
    poses = candidate.option.poses & facings(top(candidate.pose))
    if count(poses) == 1 or after.ending != Ending.NONE:  # an option that turns no die has one
        return
    best = -np.inf
    while poses:
        pose = lowest(poses)
        poses = without_lowest(poses)
        trial[0] = after
        imagine_its_move(trial[0], searcher.tables, die, pose)
        chance = best_chance(searcher, trial[0])
        if not chance <= best:
            best = chance
            candidate.pose = pose
            after.pose[die] = pose
