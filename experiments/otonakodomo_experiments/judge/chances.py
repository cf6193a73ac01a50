"""Each seat's chance to win in a position: the one judgement of audits, reviews and hints.

`expert` plays the round out for every seat, and its network evaluates the position in which dice
are next due. The chance before a decision is thus the very number that stands after the judge's own
choice. So a decision's cost is simply how far the chance falls across it, and the judge's choice
costs nothing. No maximum is taken over noisy values, which would charge even that choice.
"""

import functools
from collections.abc import Callable

import numpy as np

import otonakodomo_agents
from otonakodomo_agents.internal import ExpertAgent
from otonakodomo_env import States
from otonakodomo_env.engine import Array

from .kinds import SIDES, dice_beside_centre, whole_options

LAST_ROUNDS = 5  # in which the limit, which the network does not see, may decide the game
DECIMALS = 4  # of a chance
DOUBT = (
    "The judge cannot tell the chances while dice stand on all four sides of the centre, or "
    f"in the last {LAST_ROUNDS} rounds before the limit."
)


@functools.cache
def expert(budget: int) -> ExpertAgent:
    """With a budget of 1 it plays its likeliest options to the round's end, and samples no roll."""
    return otonakodomo_agents.make("expert", 0, budget=budget)


def chances_of(states: States) -> Array:
    """Each seat's chance, float64 (n, players), or NaN where the judge cannot tell."""
    known = can_tell(states)
    chances = np.full((len(states), states.rules.players), np.nan)
    if known.any():
        ends = played_to_the_dice(states[known], expert(budget=1))
        chances[known] = expert(budget=1).win_chances(ends, viewer=0)
    return chances.round(DECIMALS)


def can_tell(states: States) -> Array:
    """False where the network is known to be out of its depth; bool (n,)."""
    walled = dice_beside_centre(states) == SIDES
    late = states.rounds >= states.rules.max_rounds - LAST_ROUNDS
    return states.is_over | ~(walled | late)


def best_options(states: States) -> Array:
    """The judge's choice in each position, as `Options.steps`."""
    return whole_options(lambda positions, _: expert(budget=1).act_many(positions), states)


def played_to_the_dice(states: States, agent: ExpertAgent) -> States:
    """Where each position stands when dice are next due, with `agent` in every seat."""
    rows = np.arange(len(states))
    ends, rows_of_ends = [], []
    while True:
        stopped = states.is_over | (states.dice_to_roll > 0)
        ends.append(states[stopped])
        rows_of_ends.append(rows[stopped])
        if stopped.all():
            return States.concatenate(ends)[np.concatenate(rows_of_ends).argsort()]
        states = states[~stopped]
        rows = rows[~stopped]
        states = states.apply(agent.act_many(states))


def chances_after_random_play(states: States) -> Array:
    """The mover's chance after one option of random steps; float64 (n,).

    The positions themselves decide the steps, so that the result is the same in any batch.
    """
    rows = np.arange(len(states))
    movers = states.player
    steps = whole_options(lambda positions, _: _random_ids(positions), states)
    chances = np.empty(len(states))
    for ids in steps.T:
        ended = ids[rows] < 0
        chances[rows[ended]] = _movers_chances(states[ended], movers[rows[ended]])
        rows = rows[~ended]
        states = states[~ended].apply(ids[rows])
    chances[rows] = _movers_chances(states, movers[rows])
    return chances


def _random_ids(states: States) -> Array:
    legal_so_far = states.action_mask().cumsum(axis=1)
    drawn = (states.keys() >> 8).astype(np.int64) % legal_so_far[:, -1]
    return np.argmax(legal_so_far > drawn[:, None], axis=1)


def _movers_chances(states: States, movers: Array) -> Array:
    return expert(budget=0).round_chances(states)[np.arange(len(states)), movers]


def chances_a_round_later(states: States) -> Array:
    """A deeper and far slower look, for the few options of a hint; float64 (n, players).

    It plays this round out, and then the next for every roll. So it sees what a facing is worth.
    """
    quick = expert(budget=0)
    return _mean_over_rolls(quick.round_chances, played_to_the_dice(states, quick))


def _mean_over_rolls(estimate: Callable[[States], Array], states: States) -> Array:
    chances = np.zeros((len(states), states.rules.players))
    due = states.dice_to_roll > 0
    chances[~due] = estimate(states[~due])
    parent, probability, rolled = states.possible_rolls()
    np.add.at(chances, parent, probability[:, None] * estimate(rolled))
    return chances
