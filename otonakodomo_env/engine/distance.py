"""The distance still to go: what `greedy` shortens, and the potential of reward shaping.

It counts tumbles on an empty board, plus TRIP for each die that still has to move at all, since
even a short move takes an action and the right purple die.
"""

from .bits import has
from .jit import compiled
from .rules import NO_DIE, holds
from .state import COLOURS, DICE, EMPTY, NOWHERE, ON_CENTRE, Array, Phase, Scratch, State, Tables

TRIP = 3
FAR = 1000
FRONT, LEFT, RIGHT, RUN = range(4)  # rows of `Scratch.costs`: what a die needs for each job


@compiled
def trip(tables: Tables, square: int, goal: int) -> int:
    return tables.distance[square, goal] + TRIP * (square != goal)


@compiled
def standing(state: State, tables: Tables, die: int) -> int:
    """A die's square, or the start square that awaits it."""
    square = state.square[die]
    return tables.starts[die // DICE, die % DICE] if square == NOWHERE else square


@compiled
def colour_distance(state: State, tables: Tables, scratch: Scratch, colour: int) -> int:
    """By the shorter entry route, with the run to the centre and the cube if it is in the way."""
    costs, corner = scratch.costs, tables.fronts[colour, 0]
    to_corner = to_centre = FAR
    for index in range(DICE):
        square = standing(state, tables, DICE * colour + index)
        costs[FRONT, index] = trip(tables, square, corner)
        to_corner = min(to_corner, costs[FRONT, index])
        for other in range(1, 4):
            front = tables.fronts[colour, other]
            taken = (front != square) & (state.occupant[front] != EMPTY)
            costs[FRONT, index] = min(
                costs[FRONT, index], trip(tables, square, front) + FAR * taken
            )
        costs[LEFT, index] = trip(tables, square, tables.sides[colour, 0])
        costs[RIGHT, index] = trip(tables, square, tables.sides[colour, 1])
        costs[RUN, index] = trip(tables, square, tables.centre)
        to_centre = min(to_centre, costs[RUN, index])

    qualified = has(state.qualified, colour)
    total = to_centre if qualified and not tables.held else shorter_route(scratch)
    rival_qualified = state.qualified & ~tables.owned[tables.owner[colour]] != 0
    comes_with_entry = rival_qualified and not qualified
    if state.cube == ON_CENTRE and not comes_with_entry:
        total += 0 if holds(state, corner, colour, NO_DIE) else (to_corner + 1) // 2
    return total


@compiled
def shorter_route(scratch: Scratch) -> int:
    """The cheapest way to give the dice their jobs: a runner, and either entry formation."""
    costs = scratch.costs
    all_to_fronts = 0
    for index in range(DICE):
        all_to_fronts += costs[FRONT, index]
    best = FAR
    for runner in range(DICE):
        base = all_to_fronts - costs[FRONT, runner] + costs[RUN, runner]
        for second in range(DICE):
            if second != runner:
                three_fronts = base - costs[FRONT, second]
                best = min(best, three_fronts)
                for third in range(DICE):
                    if third != runner and third != second:
                        sides = costs[LEFT, second] + costs[RIGHT, third]
                        best = min(best, three_fronts - costs[FRONT, third] + sides)
    return best


@compiled
def player_distance(state: State, tables: Tables, scratch: Scratch, player: int) -> float:
    """The mean over the player's colours, each of which gets one action a round."""
    total = 0
    for colour in range(COLOURS):
        if has(tables.owned[player], colour):
            total += colour_distance(state, tables, scratch, colour)
    return total / tables.actions


@compiled
def write_potentials(state: State, tables: Tables, scratch: Scratch, out: Array) -> None:
    """Each player's lead in distance over the others' mean; 0 once the game is decided.

    The unit is about the distance at the start of a game.
    """
    unit, total = 6.0 * tables.width, 0.0
    for player in range(tables.players):
        decided = state.phase == Phase.OVER
        out[player] = 0.0 if decided else player_distance(state, tables, scratch, player)
        total += out[player]
    for player in range(tables.players):
        out[player] = ((total - out[player]) / (tables.players - 1) - out[player]) / unit
