"""Scores every option by the position that it leads to."""

import math

import numpy as np

from otonakodomo_env.engine import (
    DICE,
    Ending,
    Kind,
    State,
    Tables,
    compiled,
    dice_to_roll,
    has,
    is_turning,
    list_options,
    lowest,
    play_option,
    top,
)

from ..common.lookahead import first_facing, takes_only, try_option
from .features import NOTHING, piece_row, write_features
from .network import Network, Scorer, odds_against, sum_wanted

ALL_DICE = -1
NO_DIE = -1
LOST = 1e30  # the odds against a player who has lost; an option not yet scored has infinite odds


@compiled
def try_features(
    scorer: Scorer, state: State, tables: Tables, level: int, index: int, pose: int
) -> None:
    """Put the position after an option in `scorer.trial`, and its rows in `scorer.wanted`."""
    try_option(state, tables, scorer.options[level, index], pose, scorer.trial[level])
    write_features(scorer.trial[level, 0], tables, state.player, scorer.wanted)


@compiled
def score_pose(
    network: Network, scorer: Scorer, level: int, index: int, pose: int, first: int, second: int
) -> None:
    """Score the sum with two more rows, and keep the pose if it is the option's best."""
    after = scorer.trial[level, 0]
    if after.ending == Ending.NONE:
        odds = odds_against(network, scorer, first, second)
    elif after.ending == Ending.CENTRE or after.ending == Ending.NEAREST:
        odds = 0.0 if after.player == scorer.mover else LOST
    else:
        odds = float(len(network[1]))
    if odds < scorer.odds[level, index]:
        scorer.odds[level, index], scorer.poses[level, index] = odds, pose


@compiled
def score_sets(
    network: Network,
    scorer: Scorer,
    state: State,
    tables: Tables,
    level: int,
    dice: int,
    total: int,
) -> None:
    """Setting any die of a colour to one face leaves all the same but that die's top."""
    poses = 0  # the same for every die
    for index in range(total):
        poses |= scorer.options[level, index].poses * (
            scorer.options[level, index].kind == Kind.SET
        )
    while poses:
        (pose, poses), colour = first_facing(poses), -1
        for index in range(total):
            die = scorer.options[level, index].die
            if scorer.options[level, index].kind == Kind.SET and has(dice, die):
                if die // DICE != colour:
                    colour = die // DICE
                    try_features(scorer, state, tables, level, index, pose)
                scorer.wanted[2 * die + 1] = scorer.wanted[2 * die] + top(pose)
                sum_wanted(network, scorer)
                score_pose(network, scorer, level, index, pose, NOTHING, NOTHING)
                scorer.wanted[2 * die + 1] = scorer.wanted[2 * die] + top(state.pose[die])


@compiled
def score_actions(
    network: Network, scorer: Scorer, state: State, tables: Tables, level: int, dice: int
) -> int:
    """List the options at a level of `scorer`, and score those of a set of dice, swaps aside.

    Moves of one die to neutral squares leave all the same but that die, so the rest of the
    position is summed once for them.
    """
    total, lifted = list_options(state, tables, scorer.scratch, scorer.options[level]), NO_DIE
    adjudicated = (
        tables.nearest and state.rounds + 1 == tables.max_rounds
    )  # then every square counts
    for index in range(total):
        option = scorer.options[level, index]
        kind, die, poses = option.kind, option.die, option.poses
        scorer.odds[level, index], scorer.poses[level, index] = math.inf, lowest(poses)
        elsewhere = kind == Kind.SET or kind == Kind.SWAP
        if elsewhere or not (has(dice, die) or takes_only(option)):
            continue
        moving = kind == Kind.MOVE or kind == Kind.CUBE_MOVE
        plain = moving and tables.neutral[option.target] != 0 and not adjudicated
        row = piece_row(tables, state.player, die // DICE, option.target) if moving else NOTHING
        lifted = lifted if plain else NO_DIE
        while poses:
            pose, poses = first_facing(poses)
            if lifted != die:
                try_features(scorer, state, tables, level, index, pose)
                if moving:
                    scorer.wanted[2 * die] = scorer.wanted[2 * die + 1] = NOTHING
                sum_wanted(network, scorer)
                lifted = die if moving else NO_DIE
            score_pose(network, scorer, level, index, pose, row, row + top(pose) * moving)
        lifted = lifted if plain else NO_DIE
    score_sets(network, scorer, state, tables, level, dice, total)
    return total


@compiled
def best_of(scorer: Scorer, level: int, total: int) -> int:
    best = 0
    for index in range(1, total):
        if scorer.odds[level, index] < scorer.odds[level, best]:
            best = index
    return best


@compiled
def score_options(network: Network, scorer: Scorer, state: State, tables: Tables) -> int:
    """Fill level 0 of `scorer`, and return how many options there are.

    A swap, and each facing after it, is worth the best action that can follow with one of its two
    dice, or with the die that would be played without it.
    """
    level, after, scorer.mover = 0, 1, state.player
    total = score_actions(network, scorer, state, tables, level, ALL_DICE)
    favourite = 1 << scorer.options[0, best_of(scorer, level, total)].die
    for index in range(total):
        option = scorer.options[0, index]
        if option.kind == Kind.SWAP:
            dice = 1 << option.die
            poses = option.poses
            if not is_turning(state):
                dice |= favourite | 1 << state.occupant[option.target]
            while poses:
                pose = lowest(poses)
                poses &= poses - 1
                try_option(state, tables, option, pose, scorer.trial[0])
                following = score_actions(network, scorer, scorer.trial[0, 0], tables, after, dice)
                odds = scorer.odds[1, best_of(scorer, after, following)] * np.float32(1.0001)
                if odds < scorer.odds[0, index]:  # the factor keeps idle swaps out
                    scorer.odds[0, index], scorer.poses[0, index] = odds, pose
    return total


@compiled
def td_option(network: Network, scorer: Scorer, state: State, tables: Tables) -> tuple[int, int]:
    """Which of the options, as left in `scorer.options[0]`, to play, and in which pose."""
    best = best_of(scorer, 0, score_options(network, scorer, state, tables))
    return best, scorer.poses[0, best]


@compiled
def play_round(network: Network, scorer: Scorer, state: State, tables: Tables, viewer: int) -> int:
    """Play until dice are due, and return who chose last."""
    while state.ending == Ending.NONE and not dice_to_roll(state, tables):
        viewer = state.player
        index, pose = td_option(network, scorer, state, tables)
        play_option(state, tables, scorer.options[0, index], pose)
    return viewer
