"""The ids of the flat encoding, and their translation from and to those of the planes.

A die is named by its place in its colour, the furthest forward first. Squares and poses are in the
frame of the die's own colour, in which every colour heads for the top right corner.
"""

import numpy as np

from .bits import WORDS, is_legal, lowest, wide
from .jit import compiled
from .state import DICE, NOWHERE, SQUARE, TAKE, Array, Phase, State, Tables

OWN_DICE = 2 * DICE  # of a player with two colours
FIRST_DIE = SQUARE  # the ids below it are the poses and the words, as in the planes' ids
FIRST_TARGET = FIRST_DIE + OWN_DICE
NO_ID = -1


@compiled
def lag(state: State, tables: Tables, colour: int, index: int) -> int:
    """Orders a colour's dice: by distance to its corner, then by square. Unplaced ones are last."""
    square = state.square[DICE * colour + index]
    if square == NOWHERE:
        return (1 << 16) + index
    behind = wide(tables.distance[square, tables.fronts[colour, 0]])
    return (behind << 8) + wide(tables.square_in_frame[colour, square])


@compiled(inline=True)
def place_of(state: State, tables: Tables, die: int) -> int:
    """How many dice of its colour are ahead of a die."""
    colour, ahead = die // DICE, 0
    own = lag(state, tables, colour, die - DICE * colour)
    for index in range(DICE):
        ahead += lag(state, tables, colour, index) < own
    return ahead


@compiled
def names_dice(state: State) -> bool:
    """Whether the step's squares stand for the dice on them, and are not targets."""
    return state.phase != Phase.DIE and state.phase != Phase.CUBE_TARGET


@compiled
def must_win(state: State, tables: Tables) -> bool:
    """Whether the chosen die can end on the centre, which is then the only flat id."""
    return state.phase == Phase.DIE and is_legal(state, SQUARE + tables.centre)


@compiled
def to_flat(state: State, tables: Tables, action: int) -> int:
    """The flat id of a legal id of the planes. One that declines a win gives the winning id.

    Examples:
        ```python
        logit = logits[row, to_flat(state, tables, ids[0])]
        ```
    """
    if must_win(state, tables):
        return FIRST_TARGET + tables.centre
    if TAKE <= action < SQUARE:
        return action
    if action < TAKE:
        return tables.pose_in_frame[state.die // DICE, tables.pose_meant[state.player, action]]
    square = tables.square_meant[state.player, action - SQUARE]
    if not names_dice(state):
        return FIRST_TARGET + tables.square_in_frame[state.die // DICE, square]
    die = state.occupant[square]
    own_colour = die // DICE - tables.first_colour[state.player]
    return FIRST_DIE + DICE * own_colour + place_of(state, tables, die)


@compiled
def from_flat(state: State, tables: Tables, flat_id: int) -> int:
    """The planes' id of a legal flat id, and -1 for any other integer.

    Examples:
        ```python
        play_step(trial[0], tables, scratch, from_flat(trial[0], tables, flat_id))
        ```
    """
    if must_win(state, tables):
        return SQUARE + tables.centre if flat_id == FIRST_TARGET + tables.centre else NO_ID
    for word in range(WORDS):
        bits = state.legal[word]
        while bits:
            action = 64 * word + lowest(bits)
            if to_flat(state, tables, action) == flat_id:
                return action
            bits &= bits - np.uint64(1)
    return NO_ID


@compiled
def write_flat_mask(state: State, tables: Tables, observer: int, mask: Array) -> None:
    """A player who waits gets an empty mask."""
    for flat_id in range(len(mask)):
        mask[flat_id] = 0
    if observer != state.player:
        return
    for word in range(WORDS):
        bits = state.legal[word]
        while bits:
            mask[to_flat(state, tables, 64 * word + lowest(bits))] = 1
            bits &= bits - np.uint64(1)


@compiled
def translate(state: State, tables: Tables, action: int, is_of_planes: bool) -> int:
    """Any integer as an id of the other encoding, or NO_ID if it is not legal in its own."""
    if not is_of_planes:
        return from_flat(state, tables, action)
    return to_flat(state, tables, action) if is_legal(state, action) else NO_ID
