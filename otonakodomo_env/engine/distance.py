"""The distance still to go: for `greedy`, for reward shaping and for `limit="nearest"`.

It counts tumbles on an empty board, plus TRIP for each die that still has to move at all, since
even a short move takes an action and the right purple die.
"""

from typing import Any

import numpy as np

from .bits import has
from .jit import compiled
from .state import COLOURS, DICE, EMPTY, NOBODY, NOWHERE, ON_CENTRE, State, Tables

TRIP = 3
FAR = 1000


@compiled
def trip(tables: Tables, square: int, goal: int) -> int:
    return tables.distance[square, goal] + TRIP * (square != goal)


@compiled
def standing(state: State, tables: Tables, die: int) -> int:
    """A die's square, or the start square that awaits it."""
    square = state.square[die]
    return tables.starts[die // DICE, die % DICE] if square == NOWHERE else square


@compiled
def colour_distance(state: State, tables: Tables, colour: int) -> int:
    """A colour's distance still to go, by the shorter entry route.

    It includes the run to the centre, and the fetching of the cube if that is in the way.

    Examples:
        ```python
        before = colour_distance(state, tables, die // DICE)
        ```
    """
    corner, to_corner, to_centre = tables.fronts[colour, 0], FAR, FAR
    front = left = right = run = 0  # what each job costs, with a byte for each die
    for index in range(DICE):
        square = standing(state, tables, DICE * colour + index)
        to_front = trip(tables, square, corner)
        to_corner = min(to_corner, to_front)
        to_centre = min(to_centre, trip(tables, square, tables.centre))
        for other in range(1, 4):
            goal = tables.fronts[colour, other]
            taken = (goal != square) & (state.occupant[goal] != EMPTY)
            to_front = min(to_front, trip(tables, square, goal) + FAR * taken)
        front |= to_front << 8 * index
        left |= trip(tables, square, tables.sides[colour, 0]) << 8 * index
        right |= trip(tables, square, tables.sides[colour, 1]) << 8 * index
        run |= trip(tables, square, tables.centre) << 8 * index

    qualified = has(state.qualified, colour)
    total = to_centre if qualified and not tables.held else shorter_route(front, left, right, run)
    rival_qualified = state.qualified & ~tables.owned[tables.owner[colour]] != 0
    comes_with_entry = rival_qualified and not qualified
    if state.cube == ON_CENTRE and not comes_with_entry:
        total += 0 if state.occupant[corner] // DICE == colour else (to_corner + 1) // 2
    return total


@compiled
def cost(costs: int, index: int) -> int:
    return (costs >> 8 * index) & 255


@compiled
def shorter_route(front: int, left: int, right: int, run: int) -> int:
    """The cheapest way to give the dice their jobs: a runner, and either entry formation."""
    all_to_fronts = 0
    for index in range(DICE):
        all_to_fronts += cost(front, index)
    best = FAR
    for runner in range(DICE):
        base = all_to_fronts - cost(front, runner) + cost(run, runner)
        for second in range(DICE):
            if second != runner:
                three_fronts = base - cost(front, second)
                best = min(best, three_fronts)
                for third in range(DICE):
                    if third != runner and third != second:
                        sides = cost(left, second) + cost(right, third)
                        best = min(best, three_fronts - cost(front, third) + sides)
    return best


@compiled
def player_distance(state: State, tables: Tables, player: int) -> float:
    """The mean distance of a player's colours, each of which gets one action a round.

    Examples:
        ```python
        lead = player_distance(state, tables, 1) - player_distance(state, tables, 0)
        ```
    """
    total = 0
    for colour in range(COLOURS):
        if has(tables.owned[player], colour):
            total += colour_distance(state, tables, colour)
    return total / tables.actions


@compiled
def nearest_player(state: State, tables: Tables) -> int:
    """Who has the least distance still to go; NOBODY if several share it."""
    nearest: Any = NOBODY
    least = float(FAR)
    for player in range(tables.players):
        distance = player_distance(state, tables, player)
        if distance <= least:
            nearest, least = np.int64(player) if distance < least else NOBODY, distance
    return nearest
