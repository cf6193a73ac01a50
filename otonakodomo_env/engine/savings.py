"""By how much a colour's distance still to go would fall, if one of its dice went elsewhere.

On a square that is none of its goals, a die adds one trip to the cost of its four fellows: to a
front, to a side or to the centre, or none if it is left idle. So a square's eight trips are kept
as the bytes of one integer, as are the fellows' eight costs, and one addition tries every plan.
The best of many squares is then found from the least of each trip over all of them.
"""

from typing import Any, TypeAlias

from llvmlite import ir
from numba import int64
from numba.extending import intrinsic

from .bitboards import Squares, both, load, minus, pop
from .bits import has
from .distance import colour_distance, fetch_cost, free_fronts, only_has_to_run, team_of
from .jit import compiled
from .rules import note_entry, put
from .state import DICE, SET_WORDS, Goal, State, Tables

EACH_BYTE = 0x0101010101010101
LONGEST = 41  # no trip is longer, on any board, even with the cube fetched
RULED_OUT = 200  # more than any plan costs, and yet no trip that is added to it overflows a byte

#: What the fellows of a die cost, by the die's `Goal`; and what fetching the cube costs them.
Fellows: TypeAlias = tuple[int, int]


@intrinsic
def bytewise_min(context: Any, a: Any, b: Any) -> Any:
    """The lesser of each pair of bytes, in one instruction, which Numba would not find itself."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = (builder.bitcast(x, ir.VectorType(ir.IntType(8), 8)) for x in arguments)
        lesser = builder.select(builder.icmp_unsigned("<", left, right), left, right)
        return builder.bitcast(lesser, ir.IntType(64))

    return int64(int64, int64), generate


least: Any = bytewise_min


@compiled(inline=True)
def least_byte(word: int) -> int:
    for shift in (32, 16, 8):
        word = least(word, word >> shift)
    return word & 255


@compiled(inline=True)
def in_byte(cost: int, goal: int) -> int:
    return cost << 8 * goal


@compiled(inline=True)
def fellows_of(state: State, tables: Tables, die: int) -> Fellows:
    colour = die // DICE
    free = free_fronts(state, tables, colour, die)
    holders, with_runner, to_corner, to_centre = team_of(state, tables, colour, die, free)
    fetching = fetch_cost(state, tables, colour, to_corner)
    if only_has_to_run(state, tables, colour):
        no_other_goal = RULED_OUT * (EACH_BYTE >> 16)  # in the six bytes before Goal.CENTRE
        return no_other_goal | in_byte(to_centre, Goal.NONE.value), fetching
    fronts, with_left, with_right, complete = with_runner
    _, _, _, complete_but_for_a_runner = holders
    costs = in_byte(complete, Goal.CORNER.value)
    for index in range(3):
        costs |= in_byte(complete if has(free, index) else RULED_OUT, Goal.FRONT + index)
    costs |= in_byte(with_right, Goal.LEFT_SIDE.value)
    costs |= in_byte(with_left, Goal.RIGHT_SIDE.value)
    costs |= in_byte(complete_but_for_a_runner, Goal.CENTRE.value)
    costs |= in_byte(fronts, Goal.NONE.value)
    return costs, fetching


@compiled(inline=True)
def distance_with(fellows: Fellows, trips: int, fetching_trips: int) -> int:
    """The colour's distance, where either its fellows or the die itself fetch the cube."""
    costs, fetching = fellows
    return least_byte(costs + least(trips + fetching * EACH_BYTE, fetching_trips))


@compiled
def distance_on_goal(trial: State, tables: Tables, die: int, square: int) -> int:
    """A die on a goal may qualify its colour or earn the cube, so the move is tried, and undone."""
    if square == tables.centre:
        return 0
    origin = trial.square[die]
    before = trial.qualified, trial.cube, trial.occupant[tables.centre]
    put(trial, die, square, trial.pose[die])
    note_entry(trial, tables, die // DICE)
    distance = colour_distance(trial, tables, die // DICE)
    put(trial, die, origin, trial.pose[die])
    trial.qualified, trial.cube, trial.occupant[tables.centre] = before
    return distance


@compiled(inline=True)
def distance_on(trial: State, tables: Tables, die: int, fellows: Fellows, square: int) -> int:
    """The colour's distance with the die on a square."""
    colour = die // DICE
    if tables.is_goal[colour, square]:
        return distance_on_goal(trial, tables, die, square)
    trips = tables.packed_trips[colour, square]
    return distance_with(fellows, trips[0], trips[1])


@compiled(inline=True)
def least_distance(trial: State, tables: Tables, die: int, targets: Squares, now: int) -> int:
    """The least of `now`, and of the colour's distance with the die on any of some squares."""
    colour = die // DICE
    goals = both(targets, load(tables.goal_squares[colour]))
    others = minus(targets, goals)
    trips = fetching_trips = LONGEST * EACH_BYTE
    for word in range(SET_WORDS):
        bits = others[word]
        while bits:
            square, bits = pop(tables, word, bits)
            trips = least(trips, tables.packed_trips[colour, square, 0])
            fetching_trips = least(fetching_trips, tables.packed_trips[colour, square, 1])
    distance = min(now, distance_with(fellows_of(trial, tables, die), trips, fetching_trips))
    for word in range(SET_WORDS):
        bits = goals[word]
        while bits:
            square, bits = pop(tables, word, bits)
            distance = min(distance, distance_on_goal(trial, tables, die, square))
    return distance
