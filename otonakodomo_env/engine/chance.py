"""Random numbers as a pure function of counters, so that no order of calls can change them."""

import numpy as np

from .jit import compiled
from .rules import accept_roll, dice_to_roll
from .state import COLOURS, DICE, FACES, Array, Phase, State, Tables

# Keys that keep apart the uses of one seed.
DICE_STREAM = 0
ACTION_STREAM = 1
REPLACEMENT_STREAM = 2


@compiled
def mix(key: int, counter: int) -> int:
    """Output number `counter` of the SplitMix64 generator seeded with `key`, as an int64.

    Examples:
        ```python
        index = mix(seed, step) % total
        ```
    """
    z = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z ^ (z >> np.uint64(31)))  # type: ignore[return-value]


@compiled
def below(bits: int, bound: int) -> int:
    """A uniform integer in `range(bound)` from the output of `mix`."""
    return (((bits >> 24) & 0xFF_FFFF_FFFF) * bound) >> 40


@compiled
def game_key(seed: int, number: int) -> int:
    """The key of all dice in game `number` of a seed."""
    return mix(mix(seed, DICE_STREAM), number)


@compiled
def roll_dice(state: State, tables: Tables, key: int) -> None:
    """Roll the dice in place, if any are due. They follow from the integer `key` and the round.

    Examples:
        ```python
        roll_dice(trial[0], tables, mix(seed, sample))
        ```
    """
    dice = dice_to_roll(state, tables)
    if dice:
        setup = state.phase == Phase.SETUP_ROLL
        roll = mix(key, state.die // DICE if setup else COLOURS + state.rounds)
        for number in range(dice):
            state.pool[below(mix(roll, number), FACES)] += 1
        accept_roll(state, tables)


@compiled
def play_roll(state: State, tables: Tables, faces: Array) -> None:
    """Give the dice that are due the first of `faces`, each from 1 to 6, in place.

    Examples:
        ```python
        play_roll(trial[0], tables, rolls[index])
        ```
    """
    dice = dice_to_roll(state, tables)
    if dice:
        for number in range(dice):
            state.pool[faces[number] - 1] += 1
        accept_roll(state, tables)
