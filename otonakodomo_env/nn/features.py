"""Describes positions, and the options in them, as numbers of rows in tables of weights.

A colour's dice are described from its own corner, and a square shares rows with its mirror image,
so that what is learned of one colour or one flank serves all. A table starts with the rows that
belong to no square. A block for each square, or pair of mirror images, follows.
"""

import functools
from itertools import accumulate
from typing import Any

import numpy as np

from ..engine import (
    COLOURS,
    DICE,
    FACES,
    MAX_OPTIONS,
    NO_DIE,
    NOWHERE,
    ON_CENTRE,
    POSES,
    SQUARE,
    Array,
    Kind,
    Option,
    Phase,
    State,
    Tables,
    areas_held,
    colours_seen,
    compiled,
    cube_seen,
    facings,
    has,
    is_turning,
    kernel,
    list_options,
    lowest,
    meets_entry,
    next_player,
    next_step,
    seat_seen,
    top,
)

wide: Any = np.int64  # to compiled code, `int` of a byte is still unsigned


def _starts(*sizes: int) -> tuple[int, ...]:
    """The first row of each group, and then the number of rows."""
    return tuple(accumulate(sizes, initial=0))


# A colour's stage is 3 * fronts + sides held, until it is one of these.
QUALIFIED, CENTRE_OPEN = 12, 13
STAGES = 14
TURNING = len(Kind)  # a kind of its own here: the facing of a die that was just swapped
KINDS = TURNING + 1
STANCES = 3 * FACES  # of a die: its colour's stage, coarsely, and its top
VALUES = 16  # of a plane, at most

# The board's table. Its block has a row for each colour.
TURN_ROWS = FACES + 9
BOARD_FIXED = TURN_ROWS * VALUES
BOARD_SLOTS = TURN_ROWS + COLOURS * DICE

# The colours' table.
PROGRESS, TOPS, COLOUR_FIXED = _starts(STAGES * 2 * 3, 2**FACES * 2)
FLANK, STANDING, MATCHED, COLOUR_BLOCK = _starts(2, STANCES, STANCES)
COLOUR_SLOTS = 3 * DICE + 2

# The options' table.
TOP_CHANGE, KIND, WORD, PURPLE, OPTION_FIXED = _starts(
    KINDS * FACES * FACES * 4, len(Phase) * KINDS, 2 * SQUARE, FACES * 3
)
FROM_STANCE, FROM_STAGE, TO_STANCE, TO_STAGE, WANTED, OPTION_BLOCK = _starts(
    STANCES, STAGES, STANCES, STAGES * 2, STANCES * 4
)
FACE_SLOTS = 1 + (COLOURS - 1) * DICE
OPTION_SLOTS = 6

#: An option with one top, or with one pose where its id chooses that.
ENTRY = np.dtype(
    [
        ("position", np.uint32),
        ("context", np.uint32),  # numbers the (position, acting colour)
        ("face", np.uint32),  # numbers the (position, acting colour, purple die taken)
        ("action", np.uint32),  # the id that starts it
        ("rows", np.uint16, OPTION_SLOTS),
    ],
    align=True,
)
MAX_ENTRIES = MAX_OPTIONS * FACES  # of one position


@functools.cache
def places_on(size: int) -> Array:
    """By colour and square: twice the number of its pair of mirror images, plus its flank."""
    squares = np.arange(size**2).reshape(size, size)
    rank, file = np.divmod([np.rot90(squares, turns).ravel() for turns in range(COLOURS)], size)
    far, near = np.maximum(rank, file), np.minimum(rank, file)
    return 2 * (far * (far + 1) // 2 + near) + (rank > file)


def table_sizes(size: int) -> tuple[int, int, int]:
    """How many rows the tables of the board, the colours and the options have."""
    pairs = size * (size + 1) // 2
    board = BOARD_FIXED + size * size * COLOURS
    return board, COLOUR_FIXED + pairs * COLOUR_BLOCK, OPTION_FIXED + pairs * OPTION_BLOCK


@compiled
def stage_of(state: State, tables: Tables, colour: int, without: int) -> int:
    if has(state.qualified, colour):
        if state.cube == ON_CENTRE:
            return QUALIFIED
        if not tables.held or meets_entry(state, tables, colour, without):
            return CENTRE_OPEN
    fronts, sides = areas_held(state, tables, colour, without)
    return 3 * min(fronts, 3) + sides


@compiled
def stance_of(stage: int, face: int) -> int:
    """The coarse stages are: under two fronts held, two or more, and the centre open."""
    return FACES * ((stage >= 3 * 2) + (stage == CENTRE_OPEN)) + face - 1


@compiled
def travelling_tops(state: State, tables: Tables, colour: int, without: int) -> int:
    """The set of the tops, less one, of a colour's dice that are not on its fronts."""
    tops = 0
    for die in range(DICE * colour, DICE * (colour + 1)):
        settled = (die == without) | (state.square[die] == NOWHERE)
        for index in range(4):
            settled |= state.square[die] == tables.fronts[colour, index]
        tops |= (not settled) << (top(state.pose[die]) - 1)
    return tops


@compiled
def colours_to_act(state: State, tables: Tables) -> int:
    """Those that have yet to take one of the purple dice now left."""
    if not Phase.ACT <= state.phase <= Phase.SWAP_PARTNER_POSE and state.phase != Phase.DISCARD:
        return 0
    colours = wide(tables.owned[state.player] if state.actions_left == 2 else state.may_act)
    player = next_player(tables, state.player)
    while player != state.dealer:
        colours |= tables.owned[player]
        player = next_player(tables, player)
    return colours


@compiled
def write_board(state: State, tables: Tables, observer: int, rows: Array) -> None:
    """A row for the value of each plane that is the same on every square, and for each die."""
    for face in range(FACES):
        rows[face] = face * VALUES + state.pool[face]
    turn = (
        wide(state.phase),
        wide(seat_seen(tables, observer, state.player)),
        wide(seat_seen(tables, observer, state.dealer)),
        wide(cube_seen(state, tables, observer)),
        wide(colours_seen(tables, observer, state.qualified)),
        wide(colours_seen(tables, observer, state.may_act)),
        wide(state.actions_left),
        wide(state.swapped),
        wide(2 * state.warp + state.extra),
    )
    for slot, value in enumerate(turn, FACES):
        rows[slot] = slot * VALUES + value
    slot = TURN_ROWS
    for die in range(COLOURS * DICE):
        if state.square[die] != NOWHERE:
            colour = (die // DICE - tables.first_colour[observer]) & 3
            square = tables.square_seen[observer, state.square[die]]
            rows[slot] = BOARD_FIXED + square * COLOURS + colour
            slot += 1


@compiled
def write_colour(
    state: State, tables: Tables, places: Array, colour: int, to_act: bool, rows: Array
) -> None:
    """Its progress; and each die's square, top, and whether a purple die can still move it."""
    stage = stage_of(state, tables, colour, NO_DIE)
    cube = (state.cube != ON_CENTRE) * (1 + (state.cube != tables.owner[colour]))
    rows[0] = PROGRESS + (stage * 2 + to_act) * 3 + cube
    rows[1] = TOPS + travelling_tops(state, tables, colour, NO_DIE) * 2 + (stage == CENTRE_OPEN)
    slot = 2
    for die in range(DICE * colour, DICE * (colour + 1)):
        if state.square[die] != NOWHERE:
            place, face = places[colour, state.square[die]], top(state.pose[die])
            block, stance = COLOUR_FIXED + (place >> 1) * COLOUR_BLOCK, stance_of(stage, face)
            matched = to_act & (state.pool[face - 1] != 0)
            rows[slot], rows[slot + 1] = block + FLANK + (place & 1), block + STANDING + stance
            rows[slot + 2] = block + MATCHED + stance if matched else -1
            slot += 2 + matched


@kernel
def write_rows(
    records: Array, observers: Array, all_tables: Array, places: Array, board: Array, colours: Array
) -> None:
    """`board` is (n, BOARD_SLOTS) and `colours` (n, in play, COLOUR_SLOTS). Both start as -1."""
    tables = all_tables[0]
    for row in range(len(records)):
        state, observer = records[row], observers[row]
        write_board(state, tables, observer, board[row])
        to_act, first = colours_to_act(state, tables), tables.first_colour[observer]
        for colour in range(tables.colours):
            rows = colours[row, (colour - wide(first)) % wide(tables.colours)]
            write_colour(state, tables, places, colour, has(to_act, colour), rows)


@compiled
def write_faces(state: State, tables: Tables, places: Array, faces: Array) -> None:
    """For each acting colour and purple die: how many there are, and who wants a scarce one."""
    to_act, first = colours_to_act(state, tables), tables.first_colour[state.player]
    for own in range(tables.actions):
        if not has(to_act & state.may_act, first + own):
            continue
        used = 0x111111  # how many slots, in four bits for each face
        for face in range(FACES):
            left = min(state.pool[face], 3)
            faces[own, face, 0] = PURPLE + 3 * face + left - 1 if left else -1
        for colour in range(tables.colours):
            if colour == first + own or not has(to_act, colour):
                continue
            stage = stage_of(state, tables, colour, NO_DIE)
            friend = tables.owner[colour] == state.player
            for die in range(DICE * colour, DICE * (colour + 1)):
                face = top(state.pose[die]) - 1
                if 1 <= state.pool[face] <= 2:
                    row = OPTION_FIXED + (places[colour, state.square[die]] >> 1) * OPTION_BLOCK
                    row += WANTED + (2 * friend + state.pool[face] - 1) * STANCES
                    faces[own, face, used >> 4 * face & 15] = row + stance_of(stage, face + 1)
                    used += 1 << 4 * face


@compiled
def write_plain_entry(state: State, tables: Tables, option: Option, entry: State) -> None:
    """For a pass, a discard or a roll, which concern no die."""
    own = state.may_act != 0 and not has(state.may_act, tables.first_colour[state.player])
    entry.context = wide(entry.position) * tables.actions + own
    entry.face = entry.context * FACES + (0 if option.kind == Kind.ROLL else option.target - 1)
    entry.action = next_step(state, tables, option, 0)
    for slot in range(OPTION_SLOTS):
        entry.rows[slot] = KIND  # which no option has: set-up's roll
    entry.rows[0], entry.rows[1] = KIND + state.phase * KINDS + option.kind, WORD + entry.action


@compiled
def write_entries(
    state: State, tables: Tables, places: Array, options: Array, position: int, entries: Array
) -> int:
    """Describe one position's options, and return how many entries that took."""
    written, context = 0, position * tables.actions
    die, stage, tops = NO_DIE, 0, 0
    for index in range(len(options)):
        option = options[index]
        kind, colour = wide(option.kind), option.die // DICE
        if kind == Kind.ROLL or kind == Kind.PASS or kind == Kind.DISCARD:
            entries[written].position = position
            write_plain_entry(state, tables, option, entries[written])
            written += 1
            continue
        kind = TURNING if is_turning(state) else kind
        if option.die != die:  # the colour as it would be without this die
            die = wide(option.die)
            stage = stage_of(state, tables, colour, die)
            tops = travelling_tops(state, tables, colour, die)
        own, before = int(colour != tables.first_colour[state.player]), top(state.pose[die])
        origin = tables.starts[colour, die % DICE] if kind == Kind.PLACE else state.square[die]
        moving = kind == Kind.MOVE or kind == Kind.CUBE_MOVE or kind == Kind.SWAP
        start = OPTION_FIXED + (places[colour, origin] >> 1) * OPTION_BLOCK
        end = (
            OPTION_FIXED + (places[colour, option.target if moving else origin] >> 1) * OPTION_BLOCK
        )
        poses = wide(option.poses)
        while poses:
            pose = lowest(poses)
            action, after = next_step(state, tables, option, pose), top(pose)
            poses &= poses - 1 if action < POSES else ~facings(after)
            shared = 2 * has(tops, after - 1) + has(tops, before - 1)
            if kind == Kind.SWAP:  # what matters is whether either top is among the purple dice
                after = top(state.pose[state.occupant[option.target]])
                shared = 2 * (state.pool[after - 1] != 0) + (state.pool[before - 1] != 0)
            taken = after if kind == Kind.SET or kind == Kind.SWAP or state.warp else before
            entry = entries[written]
            entry.position, entry.action = position, action
            entry.context, entry.face = context + own, (context + own) * FACES + taken - 1
            rows, change = entry.rows, (kind * FACES + before - 1) * FACES + after - 1
            rows[0] = start + FROM_STANCE + stance_of(stage, before)
            rows[1] = start + FROM_STAGE + stage
            rows[2] = end + TO_STANCE + stance_of(stage, after)
            rows[3] = end + TO_STAGE + 2 * stage + (state.cube == ON_CENTRE)
            rows[4] = TOP_CHANGE + 4 * change + shared
            posing = action < POSES
            rows[5] = WORD + own * SQUARE + action if posing else KIND + state.phase * KINDS + kind
            written += 1
    return written


@kernel
def write_options(
    records: Array,
    observers: Array,
    all_tables: Array,
    places: Array,
    scratch: Array,
    options: Array,
    faces: Array,
    entries: Array,
    first: int,
) -> tuple[int, int]:
    """Describe positions from `first` on, while there is room. Returns the next, and the entries.

    `faces` is (n, a player's colours, FACES, FACE_SLOTS), and starts as -1.
    """
    tables, written = all_tables[0], 0
    for row in range(first, len(records)):
        if written + MAX_ENTRIES > len(entries):
            return row, written
        state = records[row]
        idle = state.phase == Phase.SETUP_ROLL or state.phase == Phase.ROLL
        if observers[row] == state.player and not idle and state.phase != Phase.OVER:
            write_faces(state, tables, places, faces[row])
            listed = options[: list_options(state, tables, scratch[0], options)]
            written += write_entries(state, tables, places, listed, row, entries[written:])
    return len(records), written
