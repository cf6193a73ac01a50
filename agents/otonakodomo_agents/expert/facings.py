"""Chooses facings. The network does not see them, but it can evaluate the moves that they allow."""

from typing import Any

import numpy as np

from otonakodomo_env.engine import (
    DICE,
    FACES,
    Array,
    Ending,
    Option,
    Phase,
    State,
    compiled,
    count,
    lowest,
    top,
)

from ..common.lookahead import try_option
from .choice import Pruning, Searcher, choose
from .features import NO_VICTIM

AFTER_TURNING = Pruning(16, 6.0)


@compiled
def best_chance(searcher: Searcher, state: State) -> float:
    best = searcher.memory.candidates[0, choose(searcher, state, NO_VICTIM, AFTER_TURNING, 0)]
    return best.chances[state.player]


@compiled
def facing_after_swap(searcher: Searcher, state: State, option: Option, trial: Array) -> int:
    """The pose that allows the best action, which follows at once."""
    poses, best, best_pose = option.poses + 0, -np.inf, 0
    while poses:
        pose, poses = lowest(poses), poses & poses - 1
        try_option(state, searcher.tables, option, pose, trial)
        chance = best_chance(searcher, trial[0])
        if not chance <= best:
            best, best_pose = chance, pose
    return best_pose


@compiled
def face_for_later(searcher: Searcher, candidate: Any, after: State, trial: Array) -> None:
    """Turn a candidate's die, there and in `after`, to allow it the best next move.

    That move is imagined as the last action of a round, on the board as it stands in `after`.
    """
    tables, option, die = searcher.tables, candidate.option, candidate.option.die
    player, face, best = tables.owner[die // DICE], top(candidate.pose), -np.inf
    poses = option.poses & 0b1111 << 4 * (face - 1)  # one pose, for an option that turns no die
    if count(poses) == 1 or after.ending != Ending.NONE:
        return
    while poses:
        pose, poses = lowest(poses), poses & poses - 1
        trial[0] = after
        then = trial[0]
        then.phase, then.player, then.dealer = Phase.DIE, player, (player + 1) % tables.players
        then.die, then.pose[die], then.may_act, then.actions_left = die, pose, 1 << die // DICE, 1
        then.warp = then.extra = then.swapped = False
        for index in range(FACES):
            then.pool[index] = index == face - 1
        chance = best_chance(searcher, then)
        if not chance <= best:
            best, candidate.pose, after.pose[die] = chance, pose, pose
