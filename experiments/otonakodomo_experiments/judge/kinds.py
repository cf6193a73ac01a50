"""The kinds of decision, and the asking of an agent for a whole one."""

from collections.abc import Callable

import numpy as np

from otonakodomo_env import States
from otonakodomo_env.engine import COLOURS, DICE, Array

KINDS = ("set-up", "move", "set", "swap", "cube", "centre", "wall")
WALL = 3  # dice beside the centre
SET_STEPS, SWAP_STEPS = 2, 5  # a pass has fewer than a set, and no option has more than a swap


def awaits_option(states: States) -> Array:
    """Whether a player is about to begin an option; bool (n,)."""
    return np.isin(states.phase, ("setup", "lead", "act", "discard")) & ~states.is_over


def whole_options(act: Callable[[States, Array], Array], states: States) -> Array:
    """The steps that an agent takes until each position's option ends, as `Options.steps`.

    `act` gets positions, and their rows. An illegal id is the last of its row.
    """
    steps, rows = np.full((len(states), SWAP_STEPS), -1), np.arange(len(states))
    for column in steps.T:
        if len(rows):
            column[rows] = act(states, rows)
            legal = states.action_mask()[np.arange(len(rows)), column[rows]] == 1
            rows = rows[legal]
            states = states[legal].apply(column[rows])
            going = ~awaits_option(states) & states.action_mask().any(1)
            states, rows = states[going], rows[going]
    return steps


def kinds_of(states: States, best: Array) -> Array:
    """The first kind that fits each position, given the steps of its `best` option."""
    table, steps = states.rules.tables[0], (best >= 0).sum(1)
    beside = states.records["occupant"][:, table["neighbour"][table["centre"]]] < COLOURS * DICE
    fits = {
        "set-up": states.phase == "setup",
        "cube": np.isin(states.phase, ("lead", "discard")),
        "wall": (beside.sum(1) >= WALL) & states.qualified.any(1),
        "swap": steps == SWAP_STEPS,
        "centre": states.qualified[np.arange(len(states)), states.player],
        "set": steps <= SET_STEPS,
    }
    return np.select(list(fits.values()), list(fits), "move")
