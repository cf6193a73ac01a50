"""The entry points for a batch of games, and what they do to one slot of it.

Row `r` of every input and output belongs to the game in slot `slots[r]`. `games` holds the
positions, the last finished ones, the SLOT records, the tables and the start positions.
"""

from enum import IntEnum

import numpy as np

from . import chance, crew, flat_ids, rules, steps
from .bits import is_legal, legal_count, nth_legal
from .facts import continues_action, find_facts
from .flat import write_vector
from .jit import compiled, kernel
from .observation import write_mask, write_observation, write_planes
from .potentials import may_change_progress, progress_of, write_potentials
from .state import Array, Ending, Facts, Phase, Scratch, State, Tables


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
    """Play one id, write the row's results, and restart the game if that ended it.

    The last of `results` is the distance that each seat saved. It may have no columns.
    """
    states, finished, counters, all_tables, starts = games
    player, rewards, terminated, truncated, action_ended, saved = results
    state = states[slot]
    counter = counters[slot]
    tables = all_tables[0]
    counter.steps += 1
    if illegal == Illegal.RANDOM and not is_legal(state, action):
        key = chance.mix(chance.mix(seed, chance.REPLACEMENT_STREAM), slot)
        action = random_action(state, chance.mix(key, counter.steps))
    measuring = saved.shape[1] > 0 and may_change_progress(state, tables, action)
    for seat in range(saved.shape[1]):
        saved[row, seat] = -progress_of(state, tables, seat) if measuring else 0.0
    if is_legal(state, action):
        action_ended[row] = steps.apply(state, tables, scratch, action)
    else:
        action_ended[row] = False
        rules.stop_game(state, Ending.FORFEIT)
    for seat in range(tables.players):
        rewards[row, seat] = rules.reward(state, tables, seat)
        if measuring:
            saved[row, seat] += progress_of(state, tables, seat)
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


@compiled(inline=True)
def write_next_vector(
    state: State, tables: Tables, facts: Facts, restarted: bool, vector: Array
) -> None:
    """The flat observation after a step. `facts` are those that were found before it."""
    if restarted or not (facts.known and continues_action(state)):
        find_facts(state, tables, state.player, facts)
    write_vector(state, tables, facts, state.player, vector)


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
def translate(
    states: Array, tables: Array, slots: Array, ids: Array, to_flat: bool, out: Array
) -> None:
    for row in range(len(slots)):
        out[row] = flat_ids.translate(states[slots[row]], tables[0], ids[row], to_flat)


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
    facts: Array,
    scratch: Array,
    seed: int,
    illegal: int,
    slots: Array,
    actions: Array,
    observations: Array,
    masks: Array,
    results: tuple[Array, ...],
    counters: Array,
    begun: Array,
    thread: int,
) -> bool:
    """One thread's part of a step; see `crew`.

    `observations` are flat vectors or planes, and are not written if their second axis is empty.
    `begun` counts the steps. Thread 0, the caller, returns whether all rows are done.
    """
    states, _, slot_counters, all_tables, _ = games
    tables = all_tables[0]
    done = 0
    step = crew.count(begun, 0 if thread else 1)
    first, last = crew.claim(counters, len(slots), thread)
    while first < last:
        for row in range(first, last):
            slot = slots[row]
            step_slot(games, scratch[0], seed, illegal, slot, actions[row], row, results)
            state = states[slot]
            if observations.ndim == 2:  # known when this compiles, which leaves the other way out
                flat_ids.write_flat_mask(state, tables, state.player, masks[row])
                if observations.shape[1]:
                    restarted = slot_counters[slot].finished
                    write_next_vector(state, tables, facts[slot], restarted, observations[row])
            else:
                write_mask(state, masks[row])
                if observations.shape[1]:
                    write_planes(state, tables, state.player, observations[row])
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
