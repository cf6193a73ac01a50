"""The step as a pure function of arrays that someone else holds, as JAX does.

A position travels as a row of int64: its STATE record, and then a checksum. Only a row whose
checksum is right is ever given to the rules.
"""

import numpy as np

from . import chance, flat_ids, rules, steps
from .bits import is_legal
from .flat import write_flat
from .jit import compiled, kernel
from .observation import write_mask, write_planes
from .potentials import may_change_progress, progress_of
from .state import STATE, Array, Ending, Scratch, State, Tables

WORDS = STATE.itemsize // 8
SEALED = np.dtype([("state", STATE), ("checksum", np.int64)])
_FACTORS = np.random.SeedSequence(0).generate_state(WORDS, np.uint64) | np.uint64(1)


@compiled
def checksum(words: Array, salt: int) -> int:
    """The factors are odd, so a change of any one word changes the sum."""
    total = np.uint64(salt)
    for index in range(WORDS):
        word = np.uint64(words[index])
        total += (word ^ word >> np.uint64(32)) * _FACTORS[index]
    return chance.mix(np.int64(total), 0)  # type: ignore[arg-type]


@kernel
def seal(rows: Array, salt: int) -> None:
    """Give each row its checksum."""
    for row in range(len(rows)):
        rows[row, WORDS] = checksum(rows[row], salt)


@kernel
def first_altered(rows: Array, salt: int) -> int:
    """The first row that is not as `seal` left it, or the number of rows."""
    for row in range(len(rows)):
        if rows[row, WORDS] != checksum(rows[row], salt):
            return row
    return len(rows)


@compiled
def play(
    state: State, tables: Tables, scratch: Scratch, action: int, key: int, saved: Array
) -> None:
    """Play an id of the planes, and roll. An illegal one forfeits.

    `saved` gets the distance that each seat saved, unless it is empty.
    """
    seats = len(saved) if may_change_progress(state, tables, action) else 0
    for seat in range(seats):
        saved[seat] = -progress_of(state, tables, seat)
    if is_legal(state, action):
        steps.apply(state, tables, scratch, action)
    else:
        rules.stop_game(state, Ending.FORFEIT)
    for seat in range(seats):
        saved[seat] += np.float32(progress_of(state, tables, seat))
    chance.roll_dice(state, tables, key)
    steps.list_legal(state, tables, scratch)


@kernel
def advance(
    all_tables: Array,
    all_scratch: Array,
    salt: int,
    inputs: tuple[Array, ...],
    positions: tuple[Array, Array],
    observations: Array,
    results: tuple[Array, ...],
    first: int,
    last: int,
) -> bool:
    """Play an id in each game that is playing. Returns False at once if a row has been altered.

    `positions` is the one buffer that gets the new positions, as rows of int64 and as SEALED.
    `observations` are flat vectors or planes, and the ids are of the same encoding. Which it is,
    is known when this compiles, and the other is left out.
    """
    tables = all_tables[0]
    scratch = all_scratch[0]
    before, actions, keys, playing = inputs
    rows, sealed = positions
    player, rewards, saved, terminated, truncated, masks = results
    for row in range(first, last):
        for index in range(WORDS):
            rows[row, index] = before[row, index]
        if checksum(rows[row], salt) != before[row, WORDS]:
            return False

        state = sealed[row].state
        plays = playing[row] and state.ending == Ending.NONE
        if plays:
            action = actions[row]
            if observations.ndim == 2:
                action = flat_ids.from_flat(state, tables, action)
            play(state, tables, scratch, action, keys[row], saved[row])

        player[row] = state.player
        for seat in range(tables.players):
            rewards[row, seat] = rules.reward(state, tables, seat) if plays else 0.0
        terminated[row] = state.ending != Ending.NONE  # pgx's loops wait for this one flag
        truncated[row] = state.ending == Ending.ROUND_LIMIT
        if observations.ndim == 2:
            write_flat(state, tables, scratch, state.player, observations[row], masks[row])
        else:
            write_mask(state, masks[row])
            write_planes(state, tables, state.player, observations[row])
        rows[row, WORDS] = checksum(rows[row], salt)
    return True
