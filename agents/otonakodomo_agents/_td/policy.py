"""Scores every option by the position that it leads to."""

import math

import numpy as np

from otonakodomo_env._engine.bits import has, lowest, top
from otonakodomo_env._engine.jit import compiled
from otonakodomo_env._engine.options import Kind, list_options
from otonakodomo_env._engine.state import DICE, Ending, State, Tables

from .._lookahead import first_facing, try_option
from .features import NOTHING, piece_row, write_features
from .network import Mind, Network, odds_against, sum_wanted

ALL_DICE = -1
NO_DIE = -1


@compiled
def score_actions(
    network: Network, mind: Mind, state: State, tables: Tables, level: int, dice: int
) -> int:
    """List the options at a level of `mind`, and score those of a set of dice, swaps aside.

    Moves of one die to neutral squares leave all the same but that die, so the rest of the
    position is summed once for them.
    """
    options, spare, viewer = mind.options[level], mind.spare[level], state.player
    total = list_options(state, tables, mind.scratch, options)
    lifted = NO_DIE
    for index in range(total):
        option, poses = options[index], np.int64(options[index].poses)
        kind, die = option.kind, np.int64(option.die)
        best, best_pose = np.float32(math.inf), lowest(poses)
        if kind == Kind.SWAP or kind == Kind.TURN or not (has(dice, die) or kind == Kind.TAKE):
            poses = 0
        moving = kind == Kind.MOVE or kind == Kind.CUBE_MOVE
        while poses:
            pose, poses = first_facing(poses)
            plain = moving and tables.neutral[option.target] != 0
            if not (plain and lifted == die):
                try_option(state, tables, option, pose, spare)
                write_features(spare[0], tables, viewer, mind.wanted)
                if moving:
                    mind.wanted[2 * die] = mind.wanted[2 * die + 1] = NOTHING
                sum_wanted(network, mind)
                lifted = die if plain else NO_DIE
            if spare[0].ending != Ending.NONE:
                odds = np.float32(0 if spare[0].ending == Ending.CENTRE else tables.players - 1)
            else:
                row = piece_row(tables, viewer, die // DICE, option.target) if moving else NOTHING
                odds = np.float32(odds_against(network, mind, row, row + top(pose) * moving))
            if odds < best:
                best, best_pose = odds, pose
        mind.odds[level, index], mind.poses[level, index] = best, best_pose
    return total


@compiled
def best_of(mind: Mind, level: int, total: int) -> int:
    best = 0
    for index in range(1, total):
        if mind.odds[level, index] < mind.odds[level, best]:
            best = index
    return best


@compiled
def score_options(network: Network, mind: Mind, state: State, tables: Tables) -> int:
    """Fill level 0 of `mind`, and return how many options there are.

    A swap, and each facing after it, is worth the best action that can follow with one of its two
    dice, or with the die that would be played without it.
    """
    level, after = np.int64(0), np.int64(1)
    total = score_actions(network, mind, state, tables, level, np.int64(ALL_DICE))
    favourite = 1 << mind.options[0, best_of(mind, level, total)].die
    for index in range(total):
        option = mind.options[0, index]
        if option.kind == Kind.SWAP or option.kind == Kind.TURN:
            dice = 1 << option.die
            if option.kind == Kind.SWAP:
                dice |= favourite | 1 << state.occupant[option.target]
            poses = np.int64(option.poses)
            while poses:
                pose = lowest(poses)
                poses &= poses - 1
                try_option(state, tables, option, pose, mind.spare[0])
                following = score_actions(network, mind, mind.spare[0, 0], tables, after, dice)
                odds = mind.odds[1, best_of(mind, after, following)] * np.float32(1.0001)
                if odds < mind.odds[0, index]:  # the factor keeps idle swaps out
                    mind.odds[0, index], mind.poses[0, index] = odds, pose
    return total


@compiled
def td_option(network: Network, mind: Mind, state: State, tables: Tables) -> tuple[int, int]:
    """Which of the options, as left in `mind.options[0]`, to play, and in which pose."""
    best = best_of(mind, np.int64(0), score_options(network, mind, state, tables))
    return best, np.int64(mind.poses[0, best])  # type: ignore[return-value]
