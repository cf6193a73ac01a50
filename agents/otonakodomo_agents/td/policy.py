"""Scores every option by the position that it leads to.

A score is the odds against the mover, so the lowest is the best. Summing all the rows of each
afterstate would be plainer, but most of a position's afterstates differ only in one die. So what
they share is summed once, and that die's two rows are added for each of them.
"""

import math

import numpy as np

from otonakodomo_env.engine import (
    DICE,
    NO_DIE,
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

from ..common.lookahead import first_facing, signed, takes_only, try_option, without_lowest
from .features import NOTHING, piece_row, write_features
from .network import Network, Scorer, odds_against, sum_wanted

# The two levels of a scorer.
NOW = 0
AFTER_SWAP = 1

ALL_DICE = -1  # as a set
NO_COLOUR = -1
LOST = 1e30  # the odds against a player who has lost; an option not yet scored has infinite odds
SWAP_COST = np.float32(1.0001)  # a factor on the odds, by which an idle swap loses the tie


@compiled
def try_features(
    scorer: Scorer, state: State, tables: Tables, level: int, index: int, pose: int
) -> None:
    """Put the position after an option in `scorer.trial`, and its rows in `scorer.wanted`."""
    try_option(state, tables, scorer.options[level, index], pose, scorer.trial[level])
    write_features(scorer.trial[level, 0], tables, state.player, scorer.wanted)


@compiled
def score_pose(
    network: Network, scorer: Scorer, level: int, index: int, pose: int, row: int, other_row: int
) -> None:
    """Score the sum with two more rows, and keep the pose if it is the option's best."""
    after = scorer.trial[level, 0]
    if after.ending == Ending.NONE:
        odds = float(odds_against(network, scorer, row, other_row))
    elif after.ending == Ending.CENTRE or after.ending == Ending.NEAREST:
        odds = 0.0 if after.player == scorer.mover else LOST
    else:  # a draw, which is shared with every rival
        odds = float(len(network.heads))
    if odds < scorer.odds[level, index]:
        scorer.odds[level, index] = odds
        scorer.poses[level, index] = pose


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
    """Score the sets of some dice.

    Setting any die of a colour to one face leaves all the same but that die's top. So only the
    first is played, and for the others the row of the top is exchanged by hand.
    """
    options = scorer.options[level]
    poses = 0  # they are the same for every die
    for index in range(total):
        if options[index].kind == Kind.SET:
            poses |= options[index].poses
    while poses:
        pose, poses = first_facing(poses)
        colour = NO_COLOUR
        for index in range(total):
            die = options[index].die
            if options[index].kind != Kind.SET or not has(dice, die):
                continue
            if die // DICE != colour:
                colour = die // DICE
                try_features(scorer, state, tables, level, index, pose)
            square_row = scorer.wanted[2 * die]
            scorer.wanted[2 * die + 1] = square_row + top(pose)
            sum_wanted(network, scorer)
            score_pose(network, scorer, level, index, pose, NOTHING, NOTHING)
            scorer.wanted[2 * die + 1] = square_row + top(state.pose[die])


@compiled(inline=True)
def score_move(
    network: Network,
    scorer: Scorer,
    state: State,
    tables: Tables,
    level: int,
    index: int,
    lifted: int,
) -> int:
    """Score a move in each of its tops. The sum holds the afterstate without the die that moves.

    That sum serves all the moves of a die to neutral squares, since they change nothing else.
    `lifted` is the die whose sum it holds already, and the same is returned for the next move.
    """
    option = scorer.options[level, index]
    die = signed(option.die)
    # In the last round under "nearest", any square can change who wins.
    decides = tables.nearest and state.rounds + 1 == tables.max_rounds
    is_plain = tables.neutral[option.target] != 0 and not decides
    if lifted != die or not is_plain:
        try_features(scorer, state, tables, level, index, lowest(option.poses))
        scorer.wanted[2 * die] = scorer.wanted[2 * die + 1] = NOTHING
        sum_wanted(network, scorer)
    row = piece_row(tables, state.player, die // DICE, option.target)
    poses = option.poses
    while poses:
        pose, poses = first_facing(poses)
        score_pose(network, scorer, level, index, pose, row, row + top(pose))
    return die if is_plain else NO_DIE


@compiled(inline=True)
def score_in_full(
    network: Network, scorer: Scorer, state: State, tables: Tables, level: int, index: int
) -> None:
    """Score an option in each of its tops, by all the rows of each afterstate."""
    poses = scorer.options[level, index].poses
    while poses:
        pose, poses = first_facing(poses)
        try_features(scorer, state, tables, level, index, pose)
        sum_wanted(network, scorer)
        score_pose(network, scorer, level, index, pose, NOTHING, NOTHING)


@compiled
def score_actions(
    network: Network, scorer: Scorer, state: State, tables: Tables, level: int, dice: int
) -> int:
    """List the options at a level, score those of a set of dice but for swaps, and count them."""
    total = list_options(state, tables, scorer.scratch, scorer.options[level])
    lifted = NO_DIE
    for index in range(total):
        option = scorer.options[level, index]
        scorer.odds[level, index] = math.inf
        scorer.poses[level, index] = lowest(option.poses)
        if option.kind == Kind.SET or option.kind == Kind.SWAP:
            continue
        if not has(dice, option.die) and not takes_only(option):
            continue
        if option.kind == Kind.MOVE or option.kind == Kind.CUBE_MOVE:
            lifted = score_move(network, scorer, state, tables, level, index, lifted)
        else:
            score_in_full(network, scorer, state, tables, level, index)
            lifted = NO_DIE
    score_sets(network, scorer, state, tables, level, dice, total)
    return total


@compiled
def best_of(scorer: Scorer, level: int, total: int) -> int:
    """Of the first `total` options at a level, the index of the one with the lowest odds."""
    best = 0
    for index in range(1, total):
        if scorer.odds[level, index] < scorer.odds[level, best]:
            best = index
    return best


@compiled
def score_swap(
    network: Network, scorer: Scorer, state: State, tables: Tables, index: int, dice: int
) -> None:
    """Score a swap, or each facing after one, by the best action of some dice that can follow."""
    option = scorer.options[NOW, index]
    poses = signed(option.poses)
    while poses:
        pose = lowest(poses)
        poses = without_lowest(poses)
        try_option(state, tables, option, pose, scorer.trial[NOW])
        total = score_actions(network, scorer, scorer.trial[NOW, 0], tables, AFTER_SWAP, dice)
        odds = scorer.odds[AFTER_SWAP, best_of(scorer, AFTER_SWAP, total)] * SWAP_COST
        if odds < scorer.odds[NOW, index]:
            scorer.odds[NOW, index] = odds
            scorer.poses[NOW, index] = pose


@compiled
def score_options(network: Network, scorer: Scorer, state: State, tables: Tables) -> int:
    """List and score all options at the level NOW of `scorer`, and return how many there are.

    After a swap it tries only the two dice of the swap, and the one that it would play without it.
    """
    scorer.mover = state.player
    total = score_actions(network, scorer, state, tables, NOW, ALL_DICE)
    favourite_die = scorer.options[NOW, best_of(scorer, NOW, total)].die
    for index in range(total):
        option = scorer.options[NOW, index]
        if option.kind == Kind.SWAP:
            dice = 1 << option.die
            if not is_turning(state):
                dice |= (1 << favourite_die) | (1 << state.occupant[option.target])
            score_swap(network, scorer, state, tables, index, dice)
    return total


@compiled
def td_option(network: Network, scorer: Scorer, state: State, tables: Tables) -> tuple[int, int]:
    """Which of the options, as left in `scorer.options[NOW]`, to play, and in which pose."""
    best = best_of(scorer, NOW, score_options(network, scorer, state, tables))
    return best, scorer.poses[NOW, best]


@compiled
def play_round(network: Network, scorer: Scorer, state: State, tables: Tables, viewer: int) -> int:
    """Play until dice are due. Returns who chose last, which is `viewer` if nobody had to."""
    while state.ending == Ending.NONE and not dice_to_roll(state, tables):
        viewer = state.player
        index, pose = td_option(network, scorer, state, tables)
        play_option(state, tables, scorer.options[NOW, index], pose)
    return viewer
