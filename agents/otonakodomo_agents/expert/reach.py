"""With which top faces a die could get to its goals, for all squares and colours at once.

This is an input of the network, and no move is ever taken from it. The engine follows one die
forwards, with its poses. Here each goal is followed backwards, without poses, as one bit of a word
for each square, which takes about as long for all dice and tops as the engine takes for one. The
price is that a die is never lifted from its own square, so a few of the answers are wrong.
"""

import dataclasses
import functools
import math
from typing import TypeAlias

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env.engine import (
    COLOURS,
    DICE,
    FACES,
    NOWHERE,
    ON_CENTRE,
    Array,
    State,
    Tables,
    compiled,
    has,
)

from ..common.lookahead import Record, signed

# A cell's word has a byte for each colour, whose bits are these goals. The first six are in order
# of merit. WITHIN_2 is any square within two tumbles of the colour's fronts, and so on.
CORNER, FRONT, SIDE, WITHIN_2, WITHIN_4, WITHIN_6, CENTRE, BESIDE_CENTRE = range(8)
EVERY_COLOUR = 0x01010101  # the lowest bit of each colour's byte
EVERY_TOP = 0x010101010101  # that of each top's byte, in what `prospects` gives
ALL_BITS = 2**32 - 1

# A cell is a square of the board with a margin, so that a step is always the same offset.
STRIDE = 14  # from a cell to the one north of it
MARGIN = 32
CELLS = 256
NORTH, EAST, SOUTH, WEST = range(4)

# A place says how near a square is to a colour's fronts: these, then 1 to 13 tumbles away.
ON_CORNER, ON_FRONT, ON_SIDE, AWAY = range(4)
PLACES = 16

#: What follows from the board alone.
GEOMETRY = np.dtype(
    [
        ("floor", np.uint32, CELLS),  # all bits where there is a square
        ("goals", np.uint32, CELLS),  # those that each cell is
        ("span", np.uint8),  # the cells to sweep, after the margin
        ("cell", np.uint8, NOWHERE + 1),  # by square
        ("own", np.uint8, (COLOURS, NOWHERE)),  # by colour and square: that square as red's
        ("place", np.uint8, (COLOURS, NOWHERE)),
    ],
    align=True,
)
#: What follows from a position.
REACH = np.dtype(
    [
        ("vacant", np.uint32, CELLS),  # the goals on the way to which a cell may be entered
        ("hurdles", np.uint32, CELLS),  # what can be jumped
        ("entered", np.uint32, (2, 4, CELLS)),  # by heading: the goals that the steps left reach
        ("goals", np.uint32, (FACES, CELLS)),  # by top - 1: those that a move from a cell reaches
    ],
    align=True,
)
Geometry: TypeAlias = Record
Reach: TypeAlias = Record


@functools.lru_cache(maxsize=64)
def geometry_of(rules: Rules) -> Array:
    """A GEOMETRY array of one element."""
    size = rules.size
    squares = np.arange(size * size)
    cells = MARGIN + squares // size * STRIDE + squares % size
    result = np.zeros(1, GEOMETRY)
    geometry = result[0]
    geometry["cell"][squares] = cells
    geometry["floor"][cells] = ALL_BITS
    geometry["span"] = 32 * math.ceil(size * STRIDE / 32)  # a whole number of vectors
    # With four players, each colour has a view of its own.
    geometry["own"] = dataclasses.replace(rules, players=4).tables[0]["square_seen"][:, :NOWHERE]

    table = rules.tables[0]
    to_centre = table["distance"][table["centre"], squares]
    for colour in range(table["colours"]):
        to_front = table["distance"][table["fronts"][colour]][:, squares].min(0).astype(int)
        may_stop = (to_centre > 0) & (table["foreign"][table["owner"][colour], squares] == 0)
        goals = {
            CORNER: squares == table["fronts"][colour, 0],
            FRONT: to_front == 0,
            SIDE: np.isin(squares, table["sides"][colour]),
            WITHIN_2: may_stop & (to_front <= 2),
            WITHIN_4: may_stop & (to_front <= 4),
            WITHIN_6: may_stop & (to_front <= 6),
            CENTRE: to_centre == 0,
            BESIDE_CENTRE: may_stop & (to_centre == 1),
        }
        for goal, where in goals.items():
            geometry["goals"][cells[where]] |= 1 << (8 * colour + goal)
        geometry["place"][colour, squares] = np.select(
            [goals[CORNER], goals[FRONT], goals[SIDE]],
            [ON_CORNER, ON_FRONT, ON_SIDE],
            np.minimum(AWAY - 1 + to_front, PLACES - 1),
        )
    return result


@compiled
def mark_obstacles(reach: Reach, state: State, tables: Tables, geometry: Geometry) -> None:
    """Fill `reach.vacant` and `reach.hurdles`."""
    for index in range(signed(geometry.span)):
        reach.vacant[MARGIN + index] = geometry.floor[MARGIN + index]
        reach.hurdles[MARGIN + index] = 0
    for die in range(DICE * tables.colours):
        cell = geometry.cell[state.square[die]]
        reach.vacant[cell] = 0
        reach.hurdles[cell] = ALL_BITS

    # The centre counts as open on the way to itself, so that its approaches are always seen.
    opened = EVERY_COLOUR << CENTRE
    for colour in range(COLOURS):
        if has(state.qualified, colour) and state.cube != ON_CENTRE:
            opened |= 255 << (8 * colour)
    centre = geometry.cell[tables.centre]
    reach.vacant[centre] = opened
    reach.hurdles[centre] = ~opened if state.cube == ON_CENTRE else 0


@compiled
def jump_back(reach: Reach, span: int, source: Array, result: Array) -> bool:
    """Add the cells from which one jump leads to those of `source`, and say if there were any."""
    hurdles = reach.hurdles
    gained = np.uint32(0)
    for index in range(span):
        cell = MARGIN + index
        beyond = (
            (hurdles[cell + 1] & source[cell + 2])
            | (hurdles[cell - 1] & source[cell - 2])
            | (hurdles[cell + STRIDE] & source[cell + 2 * STRIDE])
            | (hurdles[cell - STRIDE] & source[cell - 2 * STRIDE])
        )
        result[cell] = source[cell] | (beyond & reach.vacant[cell])
        gained = np.uint32(gained | (result[cell] ^ source[cell]))
    return gained != 0


@compiled(inline=True)
def tumble_back(reach: Reach, span: int, steps: int) -> None:
    """Find the goals for one more step than `steps`. No step may undo the one before."""
    old = reach.entered[steps % 2]
    new = reach.entered[(steps + 1) % 2]
    for index in range(span):
        cell = MARGIN + index
        north = old[NORTH, cell + STRIDE]
        east = old[EAST, cell + 1]
        south = old[SOUTH, cell - STRIDE]
        west = old[WEST, cell - 1]
        along = north | south
        across = east | west
        vacant = reach.vacant[cell]
        reach.goals[steps, cell] = along | across
        new[NORTH, cell] = (north | across) & vacant
        new[EAST, cell] = (east | along) & vacant
        new[SOUTH, cell] = (south | across) & vacant
        new[WEST, cell] = (west | along) & vacant


@compiled
def find_reach(reach: Reach, state: State, tables: Tables, geometry: Geometry) -> None:
    """Fill `reach.goals`. A REACH starts as zeros, and serves one board."""
    mark_obstacles(reach, state, tables, geometry)
    span = signed(geometry.span)

    # A move ends with its jumps, so those are undone first, with two headings' rows in turn.
    ends = reach.entered[0]
    for index in range(span):
        ends[0, MARGIN + index] = geometry.goals[MARGIN + index] & reach.vacant[MARGIN + index]
    if tables.jumps:
        while jump_back(reach, span, ends[0], ends[1]) and jump_back(reach, span, ends[1], ends[0]):
            pass
    for index in range(span):  # the last tumble may have any heading
        cell = MARGIN + index
        ends[EAST, cell] = ends[SOUTH, cell] = ends[WEST, cell] = ends[NORTH, cell]

    for steps in range(0, FACES, 2):  # in pairs, so that the compiler knows old from new
        tumble_back(reach, span, steps)
        tumble_back(reach, span, steps + 1)


@compiled(inline=True)
def prospects(reach: Reach, geometry: Geometry, colour: int, square: int) -> int:
    """The goals that a colour's die could reach from a square, with a byte for each top."""
    cell = geometry.cell[square]
    by_top = 0
    for index in range(FACES):
        goals = (reach.goals[index, cell] >> (8 * colour)) & 255
        by_top |= goals << (8 * index)
    return by_top
