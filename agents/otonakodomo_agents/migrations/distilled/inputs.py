"""What the policy sees: the position, and a sketch of each position that its choices lead to.

A sketch belongs to the id that starts its option. It is a list of terms, which the network scores
and adds up: three whose scores depend on the whole position, and three with fixed scores.
"""

import numpy as np

from otonakodomo_env.engine import (
    DICE,
    FACES,
    MAX_OPTIONS,
    OPTION,
    SCRATCH,
    STATE,
    Array,
    Ending,
    Kind,
    Option,
    Phase,
    State,
    Tables,
    centre_is_open,
    colour_distance,
    compiled,
    count,
    has,
    is_turning,
    kernel,
    list_options,
    lowest,
    next_step,
    top,
)

from ...common.lookahead import first_facing, takes_only, try_option
from ...td.features import NOTHING, SLOTS, row_count, write_features

SKETCHES = 64  # those that save the most distance are kept
TERMS = 7  # the id, then the six terms
ROWS = SLOTS + 1  # td's features, and the chosen die
#: An input is int16 (LENGTH,): the rows, how many sketches there are, and the sketches.
LENGTH = ROWS + 1 + SKETCHES * TERMS

STAGES = 3  # of a colour: not qualified, qualified, with the centre open
EVENTS = 4  # nothing, qualifies, takes the cube, wins
SAVED_MOST, SAVED_LEAST = 16, -7
TURNING = 6  # the weights know a swap's facings as a kind of this number, and a discard as a pass
GRADES = SAVED_MOST - SAVED_LEAST + 1

WORKSPACE = np.dtype(
    [
        ("scratch", SCRATCH),
        ("options", OPTION, MAX_OPTIONS),
        ("grades", np.int8, MAX_OPTIONS),  # the distance saved, from SAVED_LEAST
        ("events", np.int8, MAX_OPTIONS),
        ("graded", np.int16, GRADES),  # how many sketches have each grade
        ("spare", STATE, 1),
    ],
    align=True,
)
Workspace = State


def table_sizes(size: int) -> tuple[int, int, int]:
    """How many rows, position-dependent terms and fixed terms there are."""
    places = 2 * size * size
    fixed = places * STAGES * FACES * 3 + len(Kind) * EVENTS * STAGES * GRADES
    return row_count(size) + size * size, 2 * places + 2 * (FACES + 1) ** 2, fixed


@compiled
def grade_options(state: State, tables: Tables, workspace: Workspace, total: int) -> None:
    for grade in range(GRADES):
        workspace.graded[grade] = 0
    colour, before, after = -1, 0, workspace.spare[0]
    for index in range(total):
        option, saved, event = workspace.options[index], 0, 0
        if option.kind == Kind.MOVE or option.kind == Kind.CUBE_MOVE:
            if option.die // DICE != colour:
                colour = option.die // DICE
                before = colour_distance(state, tables, colour)
            try_option(state, tables, option, lowest(option.poses), workspace.spare)
            saved = before - colour_distance(after, tables, colour)
            event = 1 if after.qualified != state.qualified else 0
            event = 2 if after.cube >= 0 and after.cube != state.cube else event
            if after.ending == Ending.CENTRE:
                saved, event = SAVED_MOST, 3
        grade = min(max(saved, SAVED_LEAST), SAVED_MOST) - SAVED_LEAST
        workspace.grades[index], workspace.events[index] = grade, event
        poses = option.poses
        workspace.graded[grade] += count((poses | poses >> 1 | poses >> 2 | poses >> 3) & 0x111111)


@compiled
def write_sketch(
    state: State, tables: Tables, option: Option, pose: int, grade: int, event: int, out: Array
) -> None:
    kind, die, cells = option.kind, option.die, tables.cells
    swapping = kind == Kind.SWAP and not is_turning(state)
    own = stage = origin = target = taken = before = after = repeated = 0
    if takes_only(option):
        taken = option.target
    elif kind != Kind.ROLL:
        colour, seen = die // DICE, tables.square_seen[state.player]
        own = colour - tables.first_colour[state.player]
        stage = has(state.qualified, colour) + centre_is_open(state, tables, die)
        square = tables.starts[colour, die % DICE] if kind == Kind.PLACE else state.square[die]
        moving = kind == Kind.MOVE or kind == Kind.CUBE_MOVE or swapping
        origin = own * cells + seen[square]
        target = own * cells + seen[option.target] if moving else origin
        before = top(state.pose[die])
        after = top(state.pose[state.occupant[option.target]] if swapping else pose)
        if kind == Kind.MOVE:
            taken = before
            for face in range(FACES * state.warp):
                taken = face + 1 if state.pool[face] else taken
        elif kind == Kind.SET:
            taken = after
        for other in range(DICE * colour, DICE * (colour + 1)):
            repeated |= (other != die) & (top(state.pose[other]) == after)
    places = 2 * cells
    out[0] = next_step(state, tables, option, pose)
    out[1], out[2] = target, places + origin
    out[3] = 2 * places + (own * (FACES + 1) + taken) * (FACES + 1) + after
    out[4] = ((target * STAGES + stage) * FACES + max(after - 1, 0)) * 3 + repeated
    out[5] = ((origin * STAGES + stage) * FACES + max(before - 1, 0)) * 3 + 2
    sort = TURNING if is_turning(state) else Kind.PASS.value if takes_only(option) else kind
    outcome = ((sort * EVENTS + event) * STAGES + stage) * GRADES + grade
    out[6] = places * STAGES * FACES * 3 + outcome


@compiled
def write_input(
    state: State, tables: Tables, workspace: Workspace, chosen_rows: int, out: Array
) -> None:
    """`chosen_rows` is the first row after td's."""
    write_features(state, tables, state.player, out)
    out[SLOTS] = NOTHING
    aiming = (
        state.phase == Phase.SWAP_PARTNER or Phase.CUBE_TARGET <= state.phase <= Phase.CUBE_POSE
    )
    if aiming or Phase.DIE <= state.phase <= Phase.LAND or is_turning(state):
        out[SLOTS] = chosen_rows + tables.square_seen[state.player, state.square[state.die]]
    total = list_options(state, tables, workspace.scratch, workspace.options)
    grade_options(state, tables, workspace, total)
    worst, room = GRADES - 1, SKETCHES  # `room` is for the sketches of grade `worst`
    while worst and workspace.graded[worst] < room:
        room -= workspace.graded[worst]
        worst -= 1
    written = 0
    for index in range(total):
        option, grade = workspace.options[index], workspace.grades[index]
        poses = option.poses
        while poses and (grade > worst or (grade == worst and room)):
            pose, poses = first_facing(poses)
            sketch = out[ROWS + 1 + TERMS * written :]
            write_sketch(state, tables, option, pose, grade, workspace.events[index], sketch)
            written += 1
            room -= grade == worst
    out[ROWS] = written


@kernel
def write_inputs(
    states: Array, tables: Array, workspaces: Array, chosen_rows: int, out: Array
) -> None:
    for row in range(len(states)):
        write_input(states[row], tables[0], workspaces[0], chosen_rows, out[row])
