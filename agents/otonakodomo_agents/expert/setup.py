"""The set-up. The network knows only full boards, so it is shown how this one might be filled."""

import numpy as np

from otonakodomo_env.engine import (
    DICE,
    Array,
    Phase,
    State,
    compiled,
    list_options,
    lowest,
    mix,
    play_option,
    roll_dice,
)

from ..common.lookahead import first_facing, signed
from .choice import AFTER_SWAP, NOW, Searcher, evaluate
from .features import NO_VICTIM

FILLINGS = 4  # of the colours that have yet to roll
NO_POSE = -1


@compiled
def is_setting_up(state: State) -> bool:
    return state.phase == Phase.SETUP or state.phase == Phase.SETUP_ROLL


@compiled
def dice_to_place(state: State) -> int:
    """Of the colour that is being set up."""
    return DICE - state.die % DICE


@compiled
def place_in_order(searcher: Searcher, state: State, order: int) -> int:
    """Place the dice that are rolled, in the `order`-th of their orders, and return the first pose.

    The digits of `order` choose among the different tops left. Where tops repeat, some numbers are
    of no order, and give NO_POSE.
    """
    options = searcher.memory.options
    first_pose = NO_POSE
    while state.phase == Phase.SETUP:
        list_options(state, searcher.tables, searcher.memory.scratch, options)
        order, tops_to_skip = divmod(order, dice_to_place(state))
        poses = signed(options[0].poses)
        for _ in range(tops_to_skip):
            _, poses = first_facing(poses)
            if not poses:
                return NO_POSE
        if first_pose == NO_POSE:
            first_pose = lowest(poses)
        play_option(state, searcher.tables, options[0], lowest(poses))
    return first_pose


@compiled
def fill(searcher: Searcher, state: State, filling: int) -> None:
    """Finish the set-up, in one of some fixed ways."""
    while is_setting_up(state):
        roll_dice(state, searcher.tables, mix(0, filling))
        place_in_order(searcher, state, 0)


@compiled
def evaluate_filled(searcher: Searcher, state: State, chances: Array) -> None:
    """The mean chances over a few ways to finish the set-up."""
    trial = searcher.memory.trial[AFTER_SWAP]  # the set-up has no swaps, and ranks nothing,
    of_one = searcher.memory.ranked.chances  # so this memory is free
    for seat in range(searcher.tables.players):
        chances[seat] = 0
    for filling in range(FILLINGS):
        trial[0] = state
        fill(searcher, trial[0], filling)
        evaluate(searcher, trial[0], NO_VICTIM, of_one)
        for seat in range(searcher.tables.players):
            chances[seat] += of_one[seat] / FILLINGS


@compiled
def best_placement(searcher: Searcher, state: State) -> int:
    """The top for the next start square, as its first pose, from all orders of the dice left."""
    trial = searcher.memory.trial[NOW]
    chances = searcher.memory.candidates[NOW, 0].chances
    orders = 1
    for dice in range(1, dice_to_place(state) + 1):
        orders *= dice
    best = -np.inf
    best_pose = 0
    for order in range(orders):
        trial[0] = state
        pose = place_in_order(searcher, trial[0], order)
        if pose == NO_POSE:
            continue
        evaluate_filled(searcher, trial[0], chances)
        if not chances[state.player] <= best:  # true of NaN, so that some pose is always chosen
            best = chances[state.player]
            best_pose = pose
    return best_pose
