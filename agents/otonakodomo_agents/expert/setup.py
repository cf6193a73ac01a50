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

from ..common.lookahead import first_facing
from .choice import Searcher, evaluate
from .features import NO_VICTIM

FILLINGS = 4  # of the colours that have yet to roll


@compiled
def is_setting_up(state: State) -> bool:
    return state.phase == Phase.SETUP or state.phase == Phase.SETUP_ROLL


@compiled
def place_in_order(searcher: Searcher, state: State, order: int) -> int:
    """Place the dice that are rolled, in the `order`-th of their orders, and return the first pose.

    The digits of `order` choose among the different tops left. If it has too many, -1 is returned.
    """
    options, first = searcher.memory.options, -1
    while state.phase == Phase.SETUP:
        list_options(state, searcher.tables, searcher.memory.scratch, options)
        poses, left = options[0].poses + 0, DICE - state.die % DICE
        for _ in range(order % left):
            poses = first_facing(poses)[1] if poses else 0
        if not poses:
            return -1
        first, order = lowest(poses) if first < 0 else first, order // left
        play_option(state, searcher.tables, options[0], lowest(poses))
    return first


@compiled
def fill(searcher: Searcher, state: State, filling: int) -> None:
    """Finish the set-up, in one of some fixed ways."""
    while is_setting_up(state):
        roll_dice(state, searcher.tables, mix(0, filling))
        place_in_order(searcher, state, 0)


@compiled
def evaluate_filled(searcher: Searcher, state: State, chances: Array) -> None:
    """The mean chances over a few ways to finish the set-up."""
    trial, one = searcher.memory.trial[1], searcher.memory.ranked.chances
    for seat in range(searcher.tables.players + 0):
        chances[seat] = 0
    for filling in range(FILLINGS):
        trial[0] = state
        fill(searcher, trial[0], filling)
        evaluate(searcher, trial[0], NO_VICTIM, one)
        for seat in range(searcher.tables.players + 0):
            chances[seat] += one[seat] / FILLINGS


@compiled
def best_placement(searcher: Searcher, state: State) -> int:
    """The top for the next start square, as its first pose, from all orders of the dice left."""
    trial, chances = searcher.memory.trial[0], searcher.memory.candidates[0, 0].chances
    orders, best, best_pose = 1, -np.inf, 0
    for left in range(DICE - state.die % DICE):
        orders *= left + 1
    for order in range(orders):
        trial[0] = state
        pose = place_in_order(searcher, trial[0], order)
        if pose >= 0:
            evaluate_filled(searcher, trial[0], chances)
            if not chances[state.player] <= best:
                best, best_pose = chances[state.player], pose
    return best_pose
