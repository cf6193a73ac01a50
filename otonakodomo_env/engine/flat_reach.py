"""What a die can reach, and what that is worth in distance: the facts in a flat observation.

Each function changes `trial` to ask "what if", and leaves it as it was.
"""

from .bits import has
from .distance import colour_distance
from .jit import compiled
from .moves import arrive, find_arrivals
from .rules import may_cube_move_to, note_entry, put
from .state import DICE, Phase, Scratch, State, Tables

UNIT = 4  # of distance. Larger numbers than the rest are learned from sooner


@compiled
def saving(trial: State, tables: Tables, die: int, square: int, before: int) -> float:
    """By how much a colour's distance falls from `before` if a die goes to a square."""
    if square == tables.centre:
        return before / UNIT
    origin, qualified, cube = trial.square[die], trial.qualified, trial.cube
    on_centre = trial.occupant[tables.centre]
    put(trial, die, square, trial.pose[die])
    note_entry(trial, tables, die // DICE)
    after = colour_distance(trial, tables, die // DICE)
    put(trial, die, origin, trial.pose[die])
    trial.qualified, trial.cube, trial.occupant[tables.centre] = qualified, cube, on_centre
    return (before - after) / UNIT


@compiled
def advance(
    trial: State, tables: Tables, scratch: Scratch, die: int, square: int, face: int
) -> float:
    """How much nearer its goal a move could bring a die that showed `face` on `square`.

    The goal is its corner, or the centre once its colour has qualified. `scratch` is left with the
    arrivals of that move.
    """
    origin, pose, left, warp = trial.square[die], trial.pose[die], trial.pool[face - 1], trial.warp
    put(trial, die, square, 4 * (face - 1))
    trial.pool[face - 1], trial.warp = 1, False
    find_arrivals(trial, tables, scratch, die)
    put(trial, die, origin, pose)
    trial.pool[face - 1], trial.warp = left, warp
    colour = die // DICE
    goal = tables.centre if has(trial.qualified, colour) else tables.fronts[colour, 0]
    nearest = tables.distance[goal, square]
    for index in range(scratch.reached_count):
        nearest = min(nearest, tables.distance[goal, scratch.reached[index]])
    return (tables.distance[goal, square] - nearest) / UNIT


@compiled
def is_cube_move_open(state: State) -> bool:
    """Whether the player to act may make the cube move, or is about to choose its die or square."""
    phase = state.phase
    return phase == Phase.LEAD or phase == Phase.CUBE_DIE or phase == Phase.CUBE_TARGET


@compiled
def find_targets(trial: State, tables: Tables, scratch: Scratch, die: int) -> None:
    """As `find_arrivals`, and where the cube move is open, that move's squares."""
    find_arrivals(trial, tables, scratch, die)  # with no purple dice, it only clears the last
    if is_cube_move_open(trial):
        for square in range(tables.cells):
            if may_cube_move_to(trial, tables, square):
                arrive(scratch, square, 1)
