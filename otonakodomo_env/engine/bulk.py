"""The entry points for `States`. Those that take `first` and `last` work on that range of rows."""

from . import afterstates, distance, flat, flat_ids, potentials, rules, steps
from .bits import is_legal
from .chance import mix
from .jit import compiled, kernel
from .observation import has_chosen_die, has_chosen_target, write_mask, write_observation
from .state import COLOURS, DICE, FACES, NOWHERE, Array, State


@kernel
def apply(
    states: Array, tables: Array, scratch: Array, actions: Array, out: Array, first: int, last: int
) -> int:
    """Returns the first row whose action is illegal, or the number of rows."""
    for row in range(first, last):
        if not is_legal(states[row], actions[row]):
            return row
        out[row] = states[row]
        steps.apply(out[row], tables[0], scratch[0], actions[row])
        steps.list_legal(out[row], tables[0], scratch[0])
    return len(states)


@kernel
def roll(states: Array, tables: Array, scratch: Array, faces: Array) -> None:
    """In place. Each position takes as many faces from its row as it has dice due."""
    for row in range(len(states)):
        state = states[row]
        dice = rules.dice_to_roll(state, tables[0])
        if dice:
            for number in range(dice):
                state.pool[faces[row, number] - 1] += 1
            rules.clear_trail(state)
            rules.accept_roll(state, tables[0])
            steps.list_legal(state, tables[0], scratch[0])


@kernel
def count_options(
    states: Array, tables: Array, scratch: Array, options: Array, out: Array, first: int, last: int
) -> None:
    for row in range(first, last):
        out[row] = afterstates.count_afterstates(states[row], tables[0], scratch[0], options)


@kernel
def write_options(
    states: Array,
    tables: Array,
    scratch: Array,
    options: Array,
    order: Array,
    offsets: Array,
    ids: Array,
    kinds: Array,
    after: Array,
    first: int,
    last: int,
) -> None:
    for row in range(first, last):
        afterstates.write_afterstates(
            states[row], tables[0], scratch[0], options, order, offsets[row], ids, kinds, after
        )


@kernel
def observe(
    states: Array,
    tables: Array,
    observers: Array,
    planes: Array,
    masks: Array,
    first: int,
    last: int,
) -> None:
    for row in range(first, last):
        write_observation(states[row], tables[0], observers[row], planes[row], masks[row])


@kernel
def observe_flat(
    states: Array,
    tables: Array,
    scratch: Array,
    trial: Array,
    observers: Array,
    vectors: Array,
    masks: Array,
    first: int,
    last: int,
) -> None:
    for row in range(first, last):
        trial[0] = states[row]
        flat.write_flat(trial[0], tables[0], scratch[0], observers[row], vectors[row], masks[row])


@kernel(nogil=False)
def translate(states: Array, tables: Array, ids: Array, to_flat: bool, out: Array) -> None:
    for row in range(len(states)):
        out[row] = flat_ids.translate(states[row], tables[0], ids[row], to_flat)


@kernel
def write_masks(states: Array, masks: Array) -> None:
    for row in range(len(states)):
        write_mask(states[row], masks[row])


@kernel
def write_dice_due(states: Array, tables: Array, out: Array) -> None:
    for row in range(len(states)):
        out[row] = rules.dice_to_roll(states[row], tables[0])


@kernel
def write_results(states: Array, tables: Array, winners: Array, rewards: Array) -> None:
    for row in range(len(states)):
        winners[row] = rules.winner(states[row], tables[0])
        for seat in range(rewards.shape[1]):
            rewards[row, seat] = rules.reward(states[row], tables[0], seat)


@kernel
def write_distances(states: Array, tables: Array, out: Array) -> None:
    for row in range(len(states)):
        for seat in range(out.shape[1]):
            out[row, seat] = distance.player_distance(states[row], tables[0], seat)


@kernel
def write_potentials(states: Array, tables: Array, out: Array) -> None:
    for row in range(len(states)):
        potentials.write_leads(states[row], tables[0], out[row])


@compiled
def position_hash(state: State) -> int:
    """Of what a position's text holds, and so the same however the dice are numbered."""
    key = 0
    for die in range(COLOURS * DICE):
        if state.square[die] != NOWHERE:
            key ^= mix(die // DICE << 16 | state.square[die] << 8 | state.pose[die], 0)
    for face in range(FACES):
        key = mix(key, state.pool[face])
    key = mix(key, state.square[state.die] if has_chosen_die(state) else NOWHERE)
    key = mix(key, state.target if has_chosen_target(state) else NOWHERE)
    key = mix(key, state.phase << 24 | state.ending << 16 | state.player << 8 | state.dealer)
    key = mix(key, state.qualified << 16 | state.may_act << 8 | state.actions_left)
    key = mix(key, state.swapped << 2 | state.warp << 1 | state.extra)
    return mix(mix(key, state.cube), state.rounds)


@kernel
def write_keys(states: Array, out: Array) -> None:
    for row in range(len(states)):
        out[row] = position_hash(states[row])


@kernel
def write_checksums(rows: Array, key: int, out: Array) -> None:
    """`rows` is int64 (positions, words)."""
    for row in range(len(rows)):
        out[row] = key
        for word in rows[row]:
            out[row] = mix(out[row], word)


@kernel
def complete(states: Array, tables: Array, scratch: Array) -> None:
    """Work out the fields that follow from the others."""
    for row in range(len(states)):
        rules.list_occupants(states[row], tables[0])
        steps.list_legal(states[row], tables[0], scratch[0])
