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
EVENTS = 4
NO_EVENT, QUALIFIES, TAKES_CUBE, WINS = range(EVENTS)
SAVED_MOST = 16
SAVED_LEAST = -7
FIRST_OF_EACH_TOP = 0x111111  # in a set of poses, which has four bits for each top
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
    """Note the distance that each option saves, and what else it brings about."""
    for grade in range(GRADES):
        workspace.graded[grade] = 0
    after = workspace.spare[0]
    colour = -1
    before = 0  # that colour's distance
    for index in range(total):
        option = workspace.options[index]
        saved = 0
        event = NO_EVENT
        if option.kind == Kind.MOVE or option.kind == Kind.CUBE_MOVE:
            if option.die // DICE != colour:
                colour = option.die // DICE
                before = colour_distance(state, tables, colour)
            try_option(state, tables, option, lowest(option.poses), workspace.spare)
            saved = before - colour_distance(after, tables, colour)
            if after.ending == Ending.CENTRE:
                saved = SAVED_MOST
                event = WINS
            elif after.cube >= 0 and after.cube != state.cube:
                event = TAKES_CUBE
            elif after.qualified != state.qualified:
                event = QUALIFIES
        grade = min(max(saved, SAVED_LEAST), SAVED_MOST) - SAVED_LEAST
        workspace.grades[index] = grade
        workspace.events[index] = event
        poses = option.poses
        tops = (poses | poses >> 1 | poses >> 2 | poses >> 3) & FIRST_OF_EACH_TOP
        workspace.graded[grade] += count(tops)  # an option has a sketch for each top


@compiled
def write_sketch(
    state: State, tables: Tables, option: Option, pose: int, grade: int, event: int, out: Array
) -> None:
    """The id that starts an option, and the numbers of its six terms."""
    kind = option.kind
    die = option.die
    cells = tables.cells
    swapping = kind == Kind.SWAP and not is_turning(state)
    own = 0  # which of the player's colours acts
    stage = 0
    origin = target = 0  # places: a square as the player sees it, for each own colour
    taken = 0  # the purple die's face
    before = after = 0  # the die's top
    repeated = 0  # another die of its colour shows that top
    if takes_only(option):
        taken = option.target
    elif kind != Kind.ROLL:
        colour = die // DICE
        seen = tables.square_seen[state.player]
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
            if state.warp:
                for face in range(FACES):
                    if state.pool[face]:
                        taken = face + 1
        elif kind == Kind.SET:
            taken = after
        for other in range(DICE * colour, DICE * (colour + 1)):
            if other != die and top(state.pose[other]) == after:
                repeated = 1
    places = 2 * cells
    out[0] = next_step(state, tables, option, pose)

    # The terms whose scores depend on the position
    out[1] = target
    out[2] = places + origin
    out[3] = 2 * places + (own * (FACES + 1) + taken) * (FACES + 1) + after

    # The fixed terms: where the die arrives, what it leaves, and what comes of it
    out[4] = ((target * STAGES + stage) * FACES + max(after - 1, 0)) * 3 + repeated
    out[5] = ((origin * STAGES + stage) * FACES + max(before - 1, 0)) * 3 + 2
    if is_turning(state):
        sort = TURNING
    elif takes_only(option):
        sort = Kind.PASS.value
    else:
        sort = kind
    outcome = ((sort * EVENTS + event) * STAGES + stage) * GRADES + grade
    out[6] = places * STAGES * FACES * 3 + outcome


@compiled
def write_input(
    state: State, tables: Tables, workspace: Workspace, chosen_rows: int, out: Array
) -> None:
    """One position's input. `chosen_rows` is the first row after td's."""
    write_features(state, tables, state.player, out)
    out[SLOTS] = NOTHING
    aiming = (
        state.phase == Phase.SWAP_PARTNER or Phase.CUBE_TARGET <= state.phase <= Phase.CUBE_POSE
    )
    if aiming or Phase.DIE <= state.phase <= Phase.LAND or is_turning(state):
        out[SLOTS] = chosen_rows + tables.square_seen[state.player, state.square[state.die]]

    # Find the worst grade that is kept, and the room that is left for its sketches.
    total = list_options(state, tables, workspace.scratch, workspace.options)
    grade_options(state, tables, workspace, total)
    worst = GRADES - 1
    room = SKETCHES
    while worst and workspace.graded[worst] < room:
        room -= workspace.graded[worst]
        worst -= 1

    written = 0
    for index in range(total):
        option = workspace.options[index]
        grade = workspace.grades[index]
        poses = option.poses
        while poses and (grade > worst or (grade == worst and room)):
            pose, poses = first_facing(poses)
            sketch = out[ROWS + 1 + TERMS * written :]
            write_sketch(state, tables, option, pose, grade, workspace.events[index], sketch)
            written += 1
            if grade == worst:
                room -= 1
    out[ROWS] = written


@kernel
def write_inputs(
    states: Array, tables: Array, workspaces: Array, chosen_rows: int, out: Array
) -> None:
    for row in range(len(states)):
        write_input(states[row], tables[0], workspaces[0], chosen_rows, out[row])
