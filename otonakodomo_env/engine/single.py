"""The entry points for one game. `states`, `tables` and `scratch` are one-element arrays.

They keep the GIL: that is quicker, and no thread ever sees a step half made.
"""

import threading

import numpy as np

from . import chance, flat, flat_ids, observation, potentials, rules, steps
from .bits import is_legal
from .jit import compiled, kernel
from .options import MAX_OPTIONS, OPTION
from .state import SCRATCH, STATE, Array, Ending, State, Tables

# What the entry points that change a game return, when it is not the number of the player to act.
ILLEGAL = -1
MUST_ROLL = -2
ENDED = -3
NO_ACTION = -1


class _Local(threading.local):
    def __init__(self) -> None:
        self.scratch = np.zeros(1, SCRATCH)
        self.options = np.zeros(MAX_OPTIONS, OPTION)
        self.order = np.zeros(MAX_OPTIONS, np.int64)
        self.trial = np.zeros(1, STATE)


#: The calling thread's scratch space.
local = _Local()


@compiled
def status(state: State, tables: Tables) -> int:
    if state.ending != Ending.NONE:
        return ENDED
    return MUST_ROLL if rules.dice_to_roll(state, tables) else state.player


@kernel(nogil=False)
def start(states: Array, tables: Array) -> None:
    rules.start_game(states[0], tables[0])


@kernel(nogil=False)
def apply(states: Array, tables: Array, scratch: Array, action: int) -> int:
    """Play an id, unless it is NO_ACTION, and list those that are legal next."""
    state = states[0]
    if action != NO_ACTION:
        if not is_legal(state, action):
            return ILLEGAL
        steps.apply(state, tables[0], scratch[0], action)
    steps.list_legal(state, tables[0], scratch[0])
    return status(state, tables[0])


def refresh(states: Array, tables: Array) -> int:
    return apply(states, tables, local.scratch, NO_ACTION)


@kernel(nogil=False)
def start_round(states: Array, tables: Array) -> None:
    rules.start_round(states[0], tables[0])


@kernel(nogil=False)
def winner(states: Array, tables: Array) -> int:
    return rules.winner(states[0], tables[0])


@kernel(nogil=False)
def dice_to_roll(states: Array, tables: Array) -> int:
    return rules.dice_to_roll(states[0], tables[0])


@kernel(nogil=False)
def accept_roll(states: Array, tables: Array) -> None:
    rules.clear_trail(states[0])
    rules.accept_roll(states[0], tables[0])


@kernel(nogil=False)
def roll_seeded(states: Array, tables: Array, seed: int, number: int) -> None:
    chance.roll_dice(states[0], tables[0], chance.game_key(seed, number))


@kernel(nogil=False)
def forfeit(states: Array) -> None:
    rules.clear_trail(states[0])
    rules.stop_game(states[0], Ending.FORFEIT)


@kernel(nogil=False)
def observe(states: Array, tables: Array, observer: int, planes: Array, mask: Array) -> None:
    by_cell = planes.reshape((len(planes), planes.shape[1] * planes.shape[2]))
    observation.write_observation(states[0], tables[0], observer, by_cell, mask)


@kernel(nogil=False)
def observe_flat(
    states: Array, tables: Array, scratch: Array, observer: int, vector: Array, mask: Array
) -> None:
    flat.write_flat(states[0], tables[0], scratch[0], observer, vector, mask)


@kernel(nogil=False)
def translate(states: Array, tables: Array, action: int, to_flat: bool) -> int:
    return flat_ids.translate(states[0], tables[0], action, to_flat)


@kernel(nogil=False)
def write_mask(states: Array, mask: Array) -> None:
    observation.write_mask(states[0], mask)


@kernel(nogil=False)
def reward(states: Array, tables: Array, player: int) -> float:
    return rules.reward(states[0], tables[0], player)


@kernel(nogil=False)
def write_potentials(states: Array, tables: Array, progress: bool, out: Array) -> None:
    potentials.write_potentials(states[0], tables[0], progress, out)


@kernel(nogil=False)
def meets_entry(states: Array, tables: Array, colour: int) -> bool:
    return rules.meets_entry(states[0], tables[0], colour, rules.NO_DIE)


@kernel(nogil=False)
def write_statuses(states: Array, tables: Array, out: Array) -> None:
    """For any number of positions."""
    for row in range(len(states)):
        out[row] = status(states[row], tables[0])
