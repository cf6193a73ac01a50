"""What a die can reach, and what that is worth in distance: the facts in a flat observation.

Each function changes `trial` to ask "what if", and leaves it as it was.
"""

from .distance import Team, colour_distance, joined, team_distance
from .jit import compiled
from .moves import arrive, find_moves
from .rules import may_cube_move_to, note_entry, put
from .state import DICE, Phase, Scratch, State, Tables

UNIT = 4  # of distance. It makes savings the largest inputs, which are learned from first


@compiled(inline=True)
def saving(trial: State, tables: Tables, die: int, square: int, before: int, others: Team) -> float:
    """By how much a colour's distance falls from `before` if a die goes to a square.

    `others` is the `team_of` the rest, which a move to a neutral square leaves as it is.
    """
    if tables.neutral[square]:
        team = joined(others, trial, tables, die // DICE, square, die)
        return (before - team_distance(team, trial, tables, die // DICE)) / UNIT
    return (before - distance_after(trial, tables, die, square)) / UNIT


@compiled
def distance_after(trial: State, tables: Tables, die: int, square: int) -> int:
    if square == tables.centre:
        return 0
    origin, qualified, cube = trial.square[die], trial.qualified, trial.cube
    on_centre = trial.occupant[tables.centre]
    put(trial, die, square, trial.pose[die])
    note_entry(trial, tables, die // DICE)
    after = colour_distance(trial, tables, die // DICE)
    put(trial, die, origin, trial.pose[die])
    trial.qualified, trial.cube, trial.occupant[tables.centre] = qualified, cube, on_centre
    return after


@compiled
def could_win(
    trial: State, tables: Tables, scratch: Scratch, die: int, square: int, face: int
) -> bool:
    """Whether a runner on `square`, showing `face`, could end on the centre with such a die."""
    origin, pose, left, warp = trial.square[die], trial.pose[die], trial.pool[face - 1], trial.warp
    put(trial, die, square, 4 * (face - 1))
    trial.pool[face - 1], trial.warp = 1, False
    find_moves(trial, tables, scratch, die, False)
    put(trial, die, origin, pose)
    trial.pool[face - 1], trial.warp = left, warp
    return scratch.arrivals[tables.centre] != 0


@compiled
def is_cube_move_open(state: State) -> bool:
    """Whether the player to act may make the cube move, or is about to choose its die or square."""
    phase = state.phase
    return phase == Phase.LEAD or phase == Phase.CUBE_DIE or phase == Phase.CUBE_TARGET


@compiled
def find_targets(trial: State, tables: Tables, scratch: Scratch, die: int) -> None:
    """The squares that a die can move to, and where the cube move is open, that move's squares."""
    find_moves(trial, tables, scratch, die, False)  # with no purple dice, it only clears the last
    if is_cube_move_open(trial):
        for square in range(tables.cells):
            if may_cube_move_to(trial, tables, square):
                arrive(scratch, square, 1)
