"""The entry points for a batch of games, and what they do to one slot of it.

Row `r` of every input and output belongs to the game in slot `slots[r]`. `games` holds the
positions, the last finished ones, the SLOT records, the tables and the start positions.
"""

from enum import IntEnum

import numpy as np

from . import chance, crew, rules, steps
from .bits import is_legal, legal_count, nth_legal
from .jit import compiled, kernel
from .observation import write_mask, write_observation, write_planes
from .potentials import write_potentials
from .state import Array, Ending, Phase, Scratch, State, Tables


class Illegal(IntEnum):
    """What an illegal action does."""

    RAISE = 0
    FORFEIT = 1
    RANDOM = 2


#: What a slot holds beside its position.
SLOT = np.dtype(
    [
        ("number", np.int64),  # of the game being played, which with the seed decides its dice
        ("steps", np.int64),  # since the reset
        ("finished", np.bool_),  # the slot's last step ended a game
    ],
    align=True,
)


@compiled
def random_action(state: State, bits: int) -> int:
    return nth_legal(state, chance.below(bits, legal_count(state)))


@compiled
def resume(state: State, tables: Tables, scratch: Scratch, seed: int, number: int) -> None:
    """Roll if dice are due, and list the legal ids."""
    if rules.dice_to_roll(state, tables):
        chance.roll_dice(state, tables, chance.game_key(seed, number))
    steps.list_legal(state, tables, scratch)


@compiled
def start_slot(games: tuple[Array, ...], scratch: Scratch, seed: int, slot: int) -> None:
    """Start the game whose number the slot holds."""
    states, _, counters, tables, starts = games
    states[slot] = starts[counters[slot].number % len(starts)]
    resume(states[slot], tables[0], scratch, seed, counters[slot].number)


@compiled(inline=True)
def step_slot(
    games: tuple[Array, ...],
    scratch: Scratch,
    seed: int,
    illegal: int,
    slot: int,
    action: int,
    row: int,
    results: tuple[Array, ...],
) -> None:
    """Play one id, write the row's results, and restart the game if that ended it."""
    states, finished, counters, all_tables, starts = games
    player, rewards, terminated, truncated, action_ended = results
    state, counter, tables = states[slot], counters[slot], all_tables[0]
    counter.steps += 1
    if illegal == Illegal.RANDOM and not is_legal(state, action):
        key = chance.mix(chance.mix(seed, chance.REPLACEMENT_STREAM), slot)
        action = random_action(state, chance.mix(key, counter.steps))
    if is_legal(state, action):
        action_ended[row] = steps.apply(state, tables, scratch, action)
    else:
        action_ended[row] = False
        rules.stop_game(state, Ending.FORFEIT)
    for seat in range(tables.players):
        rewards[row, seat] = rules.reward(state, tables, seat)
    terminated[row] = state.phase == Phase.OVER
    truncated[row] = state.ending == Ending.ROUND_LIMIT
    counter.finished = state.ending != Ending.NONE
    if counter.finished:
        finished[slot] = state
        steps.list_legal(finished[slot], tables, scratch)
        counter.number += len(states)
        states[slot] = starts[counter.number % len(starts)]
    resume(state, tables, scratch, seed, counter.number)
    player[row] = state.player


@kernel
def restart(games: tuple[Array, ...], scratch: Array, seed: int) -> None:
    for slot in range(len(games[0])):
        start_slot(games, scratch[0], seed, slot)


@kernel
def observe(
    states: Array, tables: Array, slots: Array, observers: Array, planes: Array, masks: Array
) -> None:
    for row in range(len(slots)):
        write_observation(states[slots[row]], tables[0], observers[row], planes[row], masks[row])


@kernel
def potentials(states: Array, tables: Array, slots: Array, progress: bool, out: Array) -> None:
    for row in range(len(slots)):
        write_potentials(states[slots[row]], tables[0], progress, out[row])


@kernel
def first_illegal(states: Array, slots: Array, actions: Array) -> int:
    """The first row whose action is illegal, or the number of rows."""
    for row in range(len(slots)):
        if not is_legal(states[slots[row]], actions[row]):
            return row
    return len(slots)


@kernel
def step_rows(
    games: tuple[Array, ...],
    scratch: Array,
    seed: int,
    illegal: int,
    slots: Array,
    actions: Array,
    planes: Array,
    masks: Array,
    results: tuple[Array, ...],
    counters: Array,
    begun: Array,
    thread: int,
) -> bool:
    """One thread's part of a step; see `crew`. `planes` may have no channels, and is not written.

    `begun` counts the steps. Thread 0, the caller, returns whether all rows are done.
    """
    states, tables, done = games[0], games[3][0], 0
    step = crew.count(begun, 0 if thread else 1)
    first, last = crew.claim(counters, len(slots), thread)
    while first < last:
        for row in range(first, last):
            step_slot(games, scratch[0], seed, illegal, slots[row], actions[row], row, results)
            state = states[slots[row]]
            write_mask(state, masks[row])
            if planes.shape[1]:
                write_planes(state, tables, state.player, planes[row])
        done += last - first
        first, last = crew.claim(counters, len(slots), thread)
    crew.count(counters, done)
    return crew.reaches(begun, step + 1) if thread else crew.reaches(counters, len(slots))


@compiled
def draw_action(state: State, seed: int, draw: int, slot: int) -> int:
    """The uniformly random legal id of a slot, on the `draw`-th request."""
    key = chance.mix(chance.mix(seed, chance.ACTION_STREAM), draw)
    return random_action(state, chance.mix(key, slot))


@kernel
def draw_actions(states: Array, seed: int, draw: int, out: Array, first: int, last: int) -> None:
    for slot in range(first, last):
        out[slot] = draw_action(states[slot], seed, draw, slot)
