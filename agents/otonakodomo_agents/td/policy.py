"""Scores every option by the position that it leads to."""

import math

import numpy as np

from otonakodomo_env.engine.bits import has, lowest, top, wide
from otonakodomo_env.engine.jit import compiled
from otonakodomo_env.engine.options import Kind, list_options, next_step
from otonakodomo_env.engine.state import DICE, SQUARE, Ending, State, Tables
from otonakodomo_env.engine.steps import pool_poses

from ..lookahead import first_facing, try_option
from .features import NOTHING, piece_row, write_features
from .network import Mind, Network, odds_against, sum_wanted

ALL_DICE = -1
NO_DIE = -1


@compiled
def look_after(mind: Mind, state: State, tables: Tables, level: int, index: int, pose: int) -> None:
    """Put the position after an option in `mind.spare`, and its rows in `mind.wanted`."""
    try_option(state, tables, mind.options[level, index], pose, mind.spare[level])
    write_features(mind.spare[level, 0], tables, state.player, mind.wanted)


@compiled
def note(
    network: Network, mind: Mind, level: int, index: int, pose: int, first: int, second: int
) -> None:
    """Score the sum with two more rows, and keep the pose if it is the option's best."""
    ending = mind.spare[level, 0].ending
    if ending == Ending.NONE:
        odds = odds_against(network, mind, first, second)
    else:
        odds = 0 if ending == Ending.CENTRE else len(network[1])
    if odds < mind.odds[level, index]:
        mind.odds[level, index], mind.poses[level, index] = odds, pose


@compiled
def score_sets(
    network: Network, mind: Mind, state: State, tables: Tables, level: int, dice: int, total: int
) -> None:
    """Setting any die of a colour to one face leaves all the same but that die's top."""
    nothing, poses = wide(NOTHING), pool_poses(state)
    while poses:
        (pose, poses), colour = first_facing(poses), -1
        for index in range(total):
            die = mind.options[level, index].die
            if mind.options[level, index].kind == Kind.SET and has(dice, die):
                if die // DICE != colour:
                    colour = die // DICE
                    look_after(mind, state, tables, level, index, pose)
                mind.wanted[2 * die + 1] = mind.wanted[2 * die] + top(pose)
                sum_wanted(network, mind)
                note(network, mind, level, index, pose, nothing, nothing)
                mind.wanted[2 * die + 1] = mind.wanted[2 * die] + top(state.pose[die])


@compiled
def score_actions(
    network: Network, mind: Mind, state: State, tables: Tables, level: int, dice: int
) -> int:
    """List the options at a level of `mind`, and score those of a set of dice, swaps aside.

    Moves of one die to neutral squares leave all the same but that die, so the rest of the
    position is summed once for them.
    """
    total, lifted = list_options(state, tables, mind.scratch, mind.options[level]), NO_DIE
    for index in range(total):
        option = mind.options[level, index]
        kind, die, poses = option.kind, wide(option.die), wide(option.poses)
        mind.odds[level, index], mind.poses[level, index] = math.inf, lowest(poses)
        elsewhere = kind == Kind.SET or kind == Kind.SWAP or kind == Kind.TURN
        if elsewhere or not (has(dice, die) or kind == Kind.TAKE):
            continue
        moving = kind == Kind.MOVE or kind == Kind.CUBE_MOVE
        plain = moving and tables.neutral[option.target] != 0
        row = piece_row(tables, state.player, die // DICE, option.target) if moving else NOTHING
        lifted = lifted if plain else NO_DIE
        while poses:
            pose, poses = first_facing(poses)
            if lifted != die:
                look_after(mind, state, tables, level, index, pose)
                if moving:
                    mind.wanted[2 * die] = mind.wanted[2 * die + 1] = NOTHING
                sum_wanted(network, mind)
                lifted = die if moving else NO_DIE
            note(network, mind, level, index, pose, row, row + top(pose) * moving)
        lifted = lifted if plain else NO_DIE
    score_sets(network, mind, state, tables, level, dice, total)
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
    level, after = wide(0), wide(1)
    total = score_actions(network, mind, state, tables, level, wide(ALL_DICE))
    favourite = 1 << mind.options[0, best_of(mind, level, total)].die
    for index in range(total):
        option = mind.options[0, index]
        if option.kind == Kind.SWAP or option.kind == Kind.TURN:
            dice = 1 << option.die
            poses = wide(option.poses)
            if option.kind == Kind.SWAP:
                dice |= favourite | 1 << state.occupant[option.target]
            while poses:
                pose = lowest(poses)
                poses &= poses - 1
                try_option(state, tables, option, pose, mind.spare[0])
                following = score_actions(network, mind, mind.spare[0, 0], tables, after, dice)
                odds = mind.odds[1, best_of(mind, after, following)] * np.float32(1.0001)
                if odds < mind.odds[0, index]:  # the factor keeps idle swaps out
                    mind.odds[0, index], mind.poses[0, index] = odds, pose
        if mind.barred:
            first = next_step(state, tables, option, wide(mind.poses[0, index]))
            if first < SQUARE and has(mind.barred, first):
                mind.odds[0, index] = math.inf
    return total


@compiled
def td_option(network: Network, mind: Mind, state: State, tables: Tables) -> tuple[int, int]:
    """Which of the options, as left in `mind.options[0]`, to play, and in which pose."""
    best = best_of(mind, wide(0), score_options(network, mind, state, tables))
    return best, wide(mind.poses[0, best])
