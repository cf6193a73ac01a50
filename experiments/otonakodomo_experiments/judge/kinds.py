"""The kinds of decision, and the asking of an agent for a whole one."""

from collections.abc import Callable

import numpy as np

from otonakodomo_env import States
from otonakodomo_env.engine import COLOURS, DICE, Array

KINDS = ("set-up", "move", "set", "swap", "cube", "centre", "wall")
SIDES = 4  # of the centre
WALL = 3  # dice beside the centre
SET_STEPS = 2  # a pass has fewer
SWAP_STEPS = 5  # no option has more


def awaits_option(states: States) -> Array:
    """Whether a player is about to begin an option; bool (n,)."""
    return np.isin(states.phase, ("setup", "lead", "act", "discard")) & ~states.is_over


def whole_options(act: Callable[[States, Array], Array], states: States) -> Array:
    """The steps that an agent takes until each position's option ends, as `Options.steps`.

    `act` gets positions, and their rows. An illegal id is the last of its row.
    """
    steps = np.full((len(states), SWAP_STEPS), -1)
    rows = np.arange(len(states))  # of the options that are still unfinished
    for step in range(SWAP_STEPS):
        if not len(rows):
            break
        ids = act(states, rows)
        steps[rows, step] = ids
        legal = states.action_mask()[np.arange(len(rows)), ids] == 1
        states = states[legal].apply(ids[legal])
        unfinished = ~awaits_option(states) & states.action_mask().any(axis=1)
        states = states[unfinished]
        rows = rows[legal][unfinished]
    return steps


def dice_beside_centre(states: States) -> Array:
    """int64 (n,)."""
    tables = states.rules.tables[0]
    occupants = states.records["occupant"][:, tables["neighbour"][tables["centre"]]]
    return (occupants < COLOURS * DICE).sum(axis=1)


def kinds_of(states: States, best: Array) -> Array:
    """The first kind that fits each position, given the steps of its `best` option."""
    steps = (best >= 0).sum(axis=1)
    fits = {
        "set-up": states.phase == "setup",
        "cube": np.isin(states.phase, ("lead", "discard")),
        "wall": (dice_beside_centre(states) >= WALL) & states.qualified.any(axis=1),
        "swap": steps == SWAP_STEPS,
        "centre": states.qualified[np.arange(len(states)), states.player],
        "set": steps <= SET_STEPS,
    }
    return np.select(list(fits.values()), list(fits), "move")
