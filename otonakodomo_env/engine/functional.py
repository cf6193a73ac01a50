"""The step as a pure function of arrays that someone else holds, as JAX does.

A position travels as a row of int64: its STATE record, and then a checksum. Only a row whose
checksum is right is ever given to the rules.
"""

import numpy as np

from . import chance, flat_ids, rules, steps
from .bits import is_legal
from .jit import compiled, kernel
from .observation import write_mask, write_planes
from .state import STATE, Array, Ending

WORDS = STATE.itemsize // 8
_FACTORS = np.random.SeedSequence(0).generate_state(WORDS, np.uint64) | np.uint64(1)


@compiled
def checksum(words: Array, salt: int) -> int:
    total = np.uint64(salt)
    for index in range(WORDS):
        word = np.uint64(words[index])
        total += (word ^ word >> np.uint64(32)) * _FACTORS[index]
    return chance.mix(np.int64(total), 0)  # type: ignore[arg-type]


@kernel
def seal(words: Array, salt: int, rows: Array) -> None:
    """`words` are the records, int64 (n, WORDS)."""
    for row in range(len(rows)):
        for index in range(WORDS):
            rows[row, index] = words[row, index]
        rows[row, WORDS] = checksum(words[row], salt)


@kernel
def unseal(rows: Array, salt: int, words: Array) -> int:
    """Returns the first row that is not as `seal` left it, or the number of rows."""
    for row in range(len(rows)):
        for index in range(WORDS):
            words[row, index] = rows[row, index]
        if rows[row, WORDS] != checksum(words[row], salt):
            return row
    return len(rows)


@kernel
def advance(
    states: Array,
    tables: Array,
    scratch: Array,
    actions: Array,
    keys: Array,
    playing: Array,
    flat: bool,
    planes: Array,
    masks: Array,
    rewards: Array,
    first: int,
    last: int,
) -> None:
    """In place: play an id where a game is `playing`, and roll. An illegal id forfeits.

    With `flat` ids, the planes and the masks are left to the caller.
    """
    table = tables[0]
    for row in range(first, last):
        state, plays = states[row], playing[row] and states[row].ending == Ending.NONE
        if plays:
            action = flat_ids.from_flat(state, table, actions[row]) if flat else actions[row]
            if is_legal(state, action):
                steps.apply(state, table, scratch[0], action)
            else:
                rules.stop_game(state, Ending.FORFEIT)
            chance.roll_dice(state, table, keys[row])
            steps.list_legal(state, table, scratch[0])
        for seat in range(table.players):
            rewards[row, seat] = rules.reward(state, table, seat) * plays
        if not flat:
            write_mask(state, masks[row])
            write_planes(state, table, state.player, planes[row])
