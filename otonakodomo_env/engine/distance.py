"""The distance still to go: for `greedy`, for reward shaping and for `limit="nearest"`.

It counts tumbles on an empty board, plus TRIP for each die that still has to move at all, since
even a short move takes an action and the right purple die. Each die is given one goal, and the
cheapest way to share the goals out is found by taking the dice one at a time.
"""

from typing import TypeAlias

from .bits import has, wide
from .jit import compiled
from .state import COLOURS, DICE, EMPTY, NO_DIE, NOBODY, NOWHERE, ON_CENTRE, Goal, State, Tables

TRIP = 3
FAR = 1000

#: The least that some dice cost: with all on fronts; with one on the left side; with one on the
#: right; and complete, which is with both sides held or with one die left idle.
Plans: TypeAlias = tuple[int, int, int, int]
#: Their plans without a runner and with one, and their least trips to the corner and the centre.
Team: TypeAlias = tuple[Plans, Plans, int, int]


@compiled(inline=True)
def standing(state: State, tables: Tables, colour: int, index: int) -> int:
    """A die's square, or the start square that awaits it."""
    square = state.square[DICE * colour + index]
    return tables.starts[colour, index] if square == NOWHERE else square


@compiled(inline=True)
def free_fronts(state: State, tables: Tables, colour: int, lifted: int) -> int:
    """Which of the three fronts beside the corner are empty, or hold die `lifted`, as bits."""
    free = 0
    for index in range(3):
        occupant = state.occupant[tables.fronts[colour, 1 + index]]
        free |= ((occupant == EMPTY) | (occupant == lifted)) << index
    return free


@compiled(inline=True)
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
def joined(team: Team, tables: Tables, colour: int, square: int, free: int) -> Team:
    """With one more die, on `square`."""
    trips = tables.trips[colour, square]
    front = wide(tables.trip_to_front[colour, free, square])
    left = wide(trips[Goal.LEFT_SIDE.value])
    right = wide(trips[Goal.RIGHT_SIDE.value])
    run = wide(trips[Goal.CENTRE.value])
    holders, with_runner, to_corner, to_centre = team
    holds = with_holder(with_runner, front, left, right)
    holds_or_runs = (
        min(holds[0], holders[0] + run),
        min(holds[1], holders[1] + run),
        min(holds[2], holders[2] + run),
        min(holds[3], holders[3] + run),
    )
    holders = with_holder(holders, front, left, right)
    to_corner = min(to_corner, wide(trips[Goal.CORNER.value]))
    return holders, holds_or_runs, to_corner, min(to_centre, run)


@compiled(inline=True)
def team_of(state: State, tables: Tables, colour: int, lifted: int, free: int) -> Team:
    """A colour's dice but for die `lifted`, which may be NO_DIE. `free` is its `free_fronts`."""
    team = (0, FAR, FAR, FAR), (FAR, FAR, FAR, FAR), FAR, FAR
    skipped = DICE if lifted == NO_DIE else lifted - DICE * colour
    for number in range(DICE - 1):  # a fixed count, which the compiler unrolls
        index = number + (number >= skipped)
        team = joined(team, tables, colour, standing(state, tables, colour, index), free)
    if lifted == NO_DIE:
        team = joined(team, tables, colour, standing(state, tables, colour, DICE - 1), free)
    return team


@compiled(inline=True)
def only_has_to_run(state: State, tables: Tables, colour: int) -> bool:
    """Whether a colour needs its fronts and sides no more."""
    return has(state.qualified, colour) & (not tables.held)


@compiled(inline=True)
def fetch_cost(state: State, tables: Tables, colour: int, to_corner: int) -> int:
    """Half the trip to the framed corner, unless the cube has left or will come with entry."""
    rival_qualified = state.qualified & ~tables.owned[tables.owner[colour]] != 0
    comes_with_entry = rival_qualified & (not has(state.qualified, colour))
    in_the_way = (state.cube == ON_CENTRE) & (not comes_with_entry)
    return (to_corner + 1) >> 1 if in_the_way else 0


@compiled
def colour_distance(state: State, tables: Tables, colour: int) -> int:
    """A colour's distance still to go, by the shorter entry route.

    It includes the run to the centre, and the fetching of the cube if that is in the way.

    Examples:
        ```python
        before = colour_distance(state, tables, die // DICE)
        ```
    """
    colour &= COLOURS - 1  # tells the compiler that no index is negative
    free = free_fronts(state, tables, colour, NO_DIE)
    _, (_, _, _, complete), to_corner, to_centre = team_of(state, tables, colour, NO_DIE, free)
    to_go = to_centre if only_has_to_run(state, tables, colour) else complete
    return to_go + fetch_cost(state, tables, colour, to_corner)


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
    nearest = NOBODY
    least = float(FAR)
    for player in range(tables.players):
        distance = player_distance(state, tables, player)
        if distance < least:
            nearest = wide(player)
            least = distance
        elif distance == least:
            nearest = NOBODY
    return nearest
