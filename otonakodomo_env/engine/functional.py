"""The step as a pure function of arrays that someone else holds, as JAX does.

A position travels as a row of int64: its STATE record, and then a checksum. Only a row whose
checksum is right is ever given to the rules.
"""

import numpy as np

from . import chance, flat_ids, rules, steps
from .bits import is_legal
from .jit import compiled, kernel
from .observation import write_mask, write_planes
from .state import STATE, Array, Ending, Phase

WORDS = STATE.itemsize // 8
SEALED = np.dtype([("state", STATE), ("checksum", np.int64)])
_FACTORS = np.random.SeedSequence(0).generate_state(WORDS, np.uint64) | np.uint64(1)


@compiled
def checksum(words: Array, salt: int) -> int:
    total = np.uint64(salt)
    for index in range(WORDS):
        word = np.uint64(words[index])
        total += (word ^ word >> np.uint64(32)) * _FACTORS[index]
    return chance.mix(np.int64(total), 0)  # type: ignore[arg-type]


@kernel
def seal(rows: Array, salt: int) -> None:
    for row in range(len(rows)):
        rows[row, WORDS] = checksum(rows[row], salt)


@kernel
def first_altered(rows: Array, salt: int) -> int:
    """The first row that is not as `seal` left it, or the number of rows."""
    for row in range(len(rows)):
        if rows[row, WORDS] != checksum(rows[row], salt):
            return row
    return len(rows)


@kernel
def advance(
    before: Array,
    salt: int,
    tables: Array,
    scratch: Array,
    inputs: tuple[Array, ...],
    flat: bool,
    after: tuple[Array, Array],
    results: tuple[Array, ...],
    first: int,
    last: int,
) -> bool:
    """Play an id where a game is playing, and roll. An illegal id forfeits.

    `after` is one buffer, as rows of int64 and as SEALED. With `flat` ids, the observations and the
    masks are left to the caller. Returns False at once if a row has been altered.
    """
    (actions, keys, playing), (rows, sealed), table = inputs, after, tables[0]
    player, planes, rewards, terminated, truncated, masks = results
    for row in range(first, last):
        for index in range(WORDS):
            rows[row, index] = before[row, index]
        if checksum(rows[row], salt) != before[row, WORDS]:
            return False
        state = sealed[row].state
        plays = playing[row] and state.ending == Ending.NONE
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
        player[row], terminated[row] = state.player, state.phase == Phase.OVER
        truncated[row] = state.ending == Ending.ROUND_LIMIT
        if not flat:
            write_mask(state, masks[row])
            write_planes(state, table, state.player, planes[row])
        rows[row, WORDS] = checksum(rows[row], salt)
    return True
