"""The distance still to go: for `greedy`, for reward shaping and for `limit="nearest"`.

It counts tumbles on an empty board, plus TRIP for each die that still has to move at all, since
even a short move takes an action and the right purple die.
"""

from typing import Any, TypeAlias

import numpy as np

from .bits import has
from .jit import compiled
from .state import COLOURS, DICE, EMPTY, NO_DIE, NOBODY, NOWHERE, ON_CENTRE, State, Tables

TRIP = 3
FAR = 1000

#: The least that some dice cost: with all on fronts; with one on the left side; with one on the
#: right; and complete, which is with both sides held or with one die left idle.
Plans: TypeAlias = tuple[int, int, int, int]
#: Their plans without a runner and with one, and their least trips to the corner and the centre.
Team: TypeAlias = tuple[Plans, Plans, int, int]


@compiled
def trip(tables: Tables, square: int, goal: int) -> int:
    return tables.distance[square, goal] + TRIP * (square != goal)


@compiled
def standing(state: State, tables: Tables, die: int) -> int:
    """A die's square, or the start square that awaits it."""
    square = state.square[die]
    return tables.starts[die // DICE, die % DICE] if square == NOWHERE else square


@compiled
def with_holder(plans: Plans, front: int, left: int, right: int) -> Plans:
    """After one more die, which is not the runner, at these costs."""
    fronts, with_left, with_right, complete = plans
    return (
        fronts + front,
        min(with_left + front, fronts + left),
        min(with_right + front, fronts + right),
        min(complete + front, fronts, with_left + right, with_right + left),
    )


@compiled(inline=True)
def joined(team: Team, state: State, tables: Tables, colour: int, square: int, lifted: int) -> Team:
    """With one more die, on `square`. Die `lifted` is in nobody's way."""
    front = to_corner = trip(tables, square, tables.fronts[colour, 0])
    for index in range(1, 4):
        goal = tables.fronts[colour, index]
        taken = (state.occupant[goal] != EMPTY) & (state.occupant[goal] != lifted)
        front = min(front, trip(tables, square, goal) + FAR * (taken & (goal != square)))
    left = trip(tables, square, tables.sides[colour, 0])
    right = trip(tables, square, tables.sides[colour, 1])
    run = trip(tables, square, tables.centre)
    holders, with_runner, nearest_corner, nearest_centre = team
    holds = with_holder(with_runner, front, left, right)
    holds_or_runs = (
        min(holds[0], holders[0] + run),
        min(holds[1], holders[1] + run),
        min(holds[2], holders[2] + run),
        min(holds[3], holders[3] + run),
    )
    holders = with_holder(holders, front, left, right)
    return holders, holds_or_runs, min(nearest_corner, to_corner), min(nearest_centre, run)


@compiled
def team_of(state: State, tables: Tables, colour: int, lifted: int) -> Team:
    """A colour's dice, but for die `lifted`, which may be NO_DIE."""
    team = (0, FAR, FAR, FAR), (FAR, FAR, FAR, FAR), FAR, FAR
    for die in range(DICE * colour, DICE * (colour + 1)):
        if die != lifted:
            team = joined(team, state, tables, colour, standing(state, tables, die), lifted)
    return team


@compiled(inline=True)
def team_distance(team: Team, state: State, tables: Tables, colour: int) -> int:
    """Of all five dice."""
    _, (_, _, _, complete), to_corner, to_centre = team
    qualified = has(state.qualified, colour)
    total = to_centre if qualified and not tables.held else complete
    rival_qualified = state.qualified & ~tables.owned[tables.owner[colour]] != 0
    comes_with_entry = rival_qualified and not qualified
    if state.cube == ON_CENTRE and not comes_with_entry:
        total += (to_corner + 1) // 2
    return total


@compiled
def colour_distance(state: State, tables: Tables, colour: int) -> int:
    """A colour's distance still to go, by the shorter entry route.

    It includes the run to the centre, and the fetching of the cube if that is in the way.

    Examples:
        ```python
        before = colour_distance(state, tables, die // DICE)
        ```
    """
    return team_distance(team_of(state, tables, colour, NO_DIE), state, tables, colour)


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
