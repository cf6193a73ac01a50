"""With which top faces a die could get to its goals, for all squares and colours at once.

This is an input of the network, and no move is ever taken from it. The engine follows one die
forwards, with its poses. Here each goal is followed backwards, without poses, as one bit of a word
for each square, which takes about as long for all dice and tops as the engine takes for one. The
price is that a die is never lifted from its own square, so a few of the answers are wrong.
"""

import dataclasses
import functools
from typing import Any, TypeAlias

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env.engine import (
    COLOURS,
    DICE,
    FACES,
    NOWHERE,
    ON_CENTRE,
    Array,
    Ground,
    State,
    Tables,
    compiled,
    has,
)

# A colour's goals, as the bits of its byte. The first six are in order of merit.
CORNER, FRONT, SIDE, WITHIN_2, WITHIN_4, WITHIN_6, CENTRE, BESIDE_CENTRE = range(8)
EVERY_COLOUR = 0x01010101
EVERY_TOP = 0x010101010101

# A cell is a square of the board with a margin, so that a step is always the same offset.
STRIDE = 14
MARGIN = 32
CELLS = 256

# A place says how near a square is to a colour's fronts: these, then 1 to 13 tumbles away.
ON_CORNER, ON_FRONT, ON_SIDE, AWAY = range(4)
PLACES = 16

GEOMETRY = np.dtype(
    [
        ("floor", np.uint32, CELLS),  # all bits where there is a square
        ("goals", np.uint32, CELLS),
        ("span", np.uint8),  # the cells to sweep, after the margin
        ("cell", np.uint8, NOWHERE + 1),
        ("own", np.uint8, (COLOURS, NOWHERE)),  # by colour and square: that square as red's
        ("place", np.uint8, (COLOURS, NOWHERE)),
    ],
    align=True,
)
REACH = np.dtype(
    [
        ("vacant", np.uint32, CELLS),
        ("hurdles", np.uint32, CELLS),  # what can be jumped
        ("entered", np.uint32, (2, 4, CELLS)),  # by heading: the goals that the steps left reach
        ("goals", np.uint32, (FACES, CELLS)),  # by top - 1
    ],
    align=True,
)
Geometry: TypeAlias = Any
Reach: TypeAlias = Any


@functools.lru_cache(maxsize=64)
def geometry_of(rules: Rules) -> Array:
    """A GEOMETRY array of one element."""
    table, size, result = rules.tables[0], rules.size, np.zeros(1, GEOMETRY)
    geometry, squares = result[0], np.arange(size * size)
    cells = MARGIN + squares // size * STRIDE + squares % size
    geometry["cell"][squares], geometry["floor"][cells] = cells, 2**32 - 1
    geometry["span"] = -(-size * STRIDE // 32) * 32
    geometry["own"] = dataclasses.replace(rules, players=4).tables[0]["square_seen"][:, :NOWHERE]
    to_centre = table["distance"][table["centre"], squares]
    for colour in range(table["colours"]):
        to_front = table["distance"][table["fronts"][colour]][:, squares].min(0)
        ground = np.where(to_front == 0, table["ground"][0, squares], Ground.PLAIN)
        side, free = np.isin(squares, table["sides"][colour]), to_centre > 0
        free &= table["foreign"][table["owner"][colour], squares] == 0
        goals = [ground == Ground.CORNER, to_front == 0, side]
        goals += [free & (to_front <= tumbles) for tumbles in (2, 4, 6)]
        for bit, goal in enumerate([*goals, to_centre == 0, free & (to_centre == 1)]):
            geometry["goals"][cells[goal]] |= 1 << 8 * colour + bit
        away = np.minimum(AWAY - 1 + to_front.astype(int), PLACES - 1)
        geometry["place"][colour, squares] = np.select(goals[:3], range(AWAY), away)
    return result


@compiled
def mark_obstacles(reach: Reach, state: State, tables: Tables, geometry: Geometry) -> None:
    """The centre counts as open on the way to itself, so that its approaches are always seen."""
    for index in range(geometry.span + 0):
        reach.vacant[MARGIN + index] = geometry.floor[MARGIN + index]
        reach.hurdles[MARGIN + index] = 0
    for die in range(DICE * tables.colours):
        cell = geometry.cell[state.square[die]]
        reach.vacant[cell], reach.hurdles[cell] = 0, 2**32 - 1
    centre, opened, cube = geometry.cell[tables.centre], EVERY_COLOUR << CENTRE, state.cube
    for colour in range(COLOURS):
        opened |= (has(state.qualified, colour) & (cube != ON_CENTRE)) * 255 << 8 * colour
    reach.vacant[centre], reach.hurdles[centre] = opened, ~opened * (cube == ON_CENTRE)


@compiled
def jump_back(reach: Reach, span: int, source: Array, result: Array) -> bool:
    """Add the cells from which one jump leads to those of `source`, and say if there were any."""
    hurdles, grown = reach.hurdles, np.uint32(0)
    for index in range(span):
        cell = MARGIN + index
        found = hurdles[cell + 1] & source[cell + 2] | hurdles[cell - 1] & source[cell - 2]
        found |= hurdles[cell + STRIDE] & source[cell + 2 * STRIDE]
        found |= hurdles[cell - STRIDE] & source[cell - 2 * STRIDE]
        result[cell] = source[cell] | found & reach.vacant[cell]
        grown = np.uint32(grown | result[cell] ^ source[cell])
    return grown != 0


@compiled(inline=True)
def tumble_back(reach: Reach, span: int, steps: int) -> None:
    """Find the goals for one more step than `steps`. No step may undo the one before."""
    old, new = reach.entered[steps & 1], reach.entered[~steps & 1]
    for index in range(span):
        cell = MARGIN + index
        north, east = old[0, cell + STRIDE], old[1, cell + 1]
        south, west = old[2, cell - STRIDE], old[3, cell - 1]
        along, across, vacant = north | south, east | west, reach.vacant[cell]
        reach.goals[steps, cell] = along | across
        new[0, cell], new[1, cell] = (north | across) & vacant, (east | along) & vacant
        new[2, cell], new[3, cell] = (south | across) & vacant, (west | along) & vacant


@compiled
def find_reach(reach: Reach, state: State, tables: Tables, geometry: Geometry) -> None:
    """Fill `reach.goals`. A REACH starts as zeros, and serves one board."""
    mark_obstacles(reach, state, tables, geometry)
    span, ends = geometry.span + 0, reach.entered[0]
    for index in range(span):
        ends[0, MARGIN + index] = geometry.goals[MARGIN + index] & reach.vacant[MARGIN + index]
    while jump_back(reach, span, ends[0], ends[1]) and jump_back(reach, span, ends[1], ends[0]):
        pass
    for index in range(span):
        ends[2, MARGIN + index] = ends[3, MARGIN + index] = ends[0, MARGIN + index]
    for steps in range(0, FACES, 2):  # in pairs, so that the compiler knows old from new
        tumble_back(reach, span, steps)
        tumble_back(reach, span, steps + 1)


@compiled(inline=True)
def prospects(reach: Reach, geometry: Geometry, colour: int, square: int) -> int:
    """The goals that a colour's die could reach from a square, with a byte for each top."""
    found = 0
    for index in range(FACES):
        found |= (reach.goals[index, geometry.cell[square]] >> 8 * colour & 255) << 8 * index
    return found
