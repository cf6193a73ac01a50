"""Describes positions, and the options in them, as numbers of rows in tables of weights.

A colour's dice are described from its own corner, and a square shares rows with its mirror image,
so that what is learned of one colour or one flank serves all. A table starts with the rows that
belong to no square. A block for each square, or pair of mirror images, follows.
"""

import functools
from collections.abc import Callable
from itertools import accumulate
from typing import Any, TypeAlias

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
    colours_yet_to_act,
    compiled,
    cube_seen,
    facings,
    has,
    is_turning,
    kernel,
    list_options,
    lowest,
    meets_entry,
    next_step,
    seat_seen,
    top,
)

# To compiled code, `int` of a byte is still unsigned.
wide: Callable[[Any], int] = np.int64  # type: ignore[assignment]

UNUSED = -1  # a slot that has no row. A list's rows come first


def _starts(*sizes: int) -> tuple[int, ...]:
    """The first row of each group, and then the number of rows."""
    return tuple(accumulate(sizes, initial=0))


# A colour's stage is 3 * fronts + sides held, until it is one of these.
QUALIFIED = 12
CENTRE_OPEN = 13
STAGES = 14
TURNING = len(Kind)  # a kind of its own here: the facing of a die that was just swapped
KINDS = TURNING + 1
STANCES = 3 * FACES  # of a die: its colour's stage, coarsely, and its top
VALUES = 16  # of a plane, at most

# The board's table. It starts with VALUES rows for each plane that is the same on every square. A
# square's block has a row for each colour.
TURN_ROWS = FACES + 9
BOARD_FIXED = TURN_ROWS * VALUES
BOARD_SLOTS = TURN_ROWS + COLOURS * DICE

# The colours' table.
PROGRESS, TOPS, COLOUR_FIXED = _starts(
    STAGES * 2 * 3,  # its stage; whether it has yet to act; the cube
    2**FACES * 2,  # the set of its travelling tops; whether the centre is open
)
FLANK, STANDING, MATCHED, COLOUR_BLOCK = _starts(
    2,  # which of the mirror images a die is on
    STANCES,
    STANCES,  # of a die that a purple die can still move
)
COLOUR_SLOTS = 3 * DICE + 2

# The options' table.
TOP_CHANGE, KIND, WORD, PURPLE, OPTION_FIXED = _starts(
    KINDS * FACES * FACES * 4,  # the kind; the top before and after; whether others show each
    len(Phase) * KINDS,
    2 * SQUARE,  # which of the player's colours; an id that is no square
    FACES * 3,  # the purple die taken; how many are like it
)
FROM_STANCE, FROM_STAGE, TO_STANCE, TO_STAGE, WANTED, OPTION_BLOCK = _starts(
    STANCES,  # these two are of the square that the die leaves,
    STAGES,
    STANCES,  # and these of the one that it ends on
    STAGES * 2,  # then whether the cube is on the centre
    STANCES * 4,  # of another die that wants the purple die: whose it is; how many are left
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
Entry: TypeAlias = Any  # one element of an array of those
MAX_ENTRIES = MAX_OPTIONS * FACES  # of one position


@functools.cache
def places_on(size: int) -> Array:
    """By colour and square: twice the number of its pair of mirror images, plus its flank."""
    squares = np.arange(size**2).reshape(size, size)
    from_own_corner = [np.rot90(squares, turns).ravel() for turns in range(COLOURS)]
    rank, file = np.divmod(from_own_corner, size)
    far = np.maximum(rank, file)
    near = np.minimum(rank, file)
    pair = far * (far + 1) // 2 + near
    return 2 * pair + (rank > file)


def table_sizes(size: int) -> tuple[int, int, int]:
    """How many rows the tables of the board, the colours and the options have."""
    pairs = size * (size + 1) // 2
    board = BOARD_FIXED + size * size * COLOURS
    return board, COLOUR_FIXED + pairs * COLOUR_BLOCK, OPTION_FIXED + pairs * OPTION_BLOCK


@compiled
def stage_of(state: State, tables: Tables, colour: int, without: int) -> int:
    """A colour's, as it would be `without` a die, which may be NO_DIE."""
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
    coarse_stage = (stage >= 3 * 2) + (stage == CENTRE_OPEN)
    return FACES * coarse_stage + face - 1


@compiled
def travelling_tops(state: State, tables: Tables, colour: int, without: int) -> int:
    """The set of the tops, less one, of a colour's dice that are not on its fronts."""
    tops = 0
    for die in range(DICE * colour, DICE * (colour + 1)):
        # There is no `if` here, as a processor could not predict a branch on these.
        settled = (die == without) | (state.square[die] == NOWHERE)
        for index in range(4):
            settled |= state.square[die] == tables.fronts[colour, index]
        tops |= (not settled) << (top(state.pose[die]) - 1)
    return tops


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
            colour = (die // DICE - tables.first_colour[observer]) % COLOURS
            square = tables.square_seen[observer, state.square[die]]
            rows[slot] = BOARD_FIXED + square * COLOURS + colour
            slot += 1


@compiled
def write_colour(
    state: State, tables: Tables, places: Array, colour: int, to_act: bool, rows: Array
) -> None:
    """Its progress; and each die's square, top, and whether a purple die can still move it."""
    stage = stage_of(state, tables, colour, NO_DIE)
    cube = 0
    if state.cube != ON_CENTRE:
        cube = 1 if state.cube == tables.owner[colour] else 2
    rows[0] = PROGRESS + (stage * 2 + to_act) * 3 + cube
    rows[1] = TOPS + travelling_tops(state, tables, colour, NO_DIE) * 2 + (stage == CENTRE_OPEN)
    slot = 2
    for die in range(DICE * colour, DICE * (colour + 1)):
        if state.square[die] == NOWHERE:
            continue
        pair, flank = divmod(places[colour, state.square[die]], 2)
        block = COLOUR_FIXED + pair * COLOUR_BLOCK
        face = top(state.pose[die])
        stance = stance_of(stage, face)
        matched = to_act & (state.pool[face - 1] != 0)
        rows[slot] = block + FLANK + flank
        rows[slot + 1] = block + STANDING + stance
        rows[slot + 2] = block + MATCHED + stance if matched else UNUSED
        slot += 3 if matched else 2


@kernel
def write_rows(
    records: Array, observers: Array, all_tables: Array, places: Array, board: Array, colours: Array
) -> None:
    """`board` is (n, BOARD_SLOTS) and `colours` (n, in play, COLOUR_SLOTS). Both start UNUSED."""
    tables = all_tables[0]
    for row in range(len(records)):
        state = records[row]
        observer = observers[row]
        write_board(state, tables, observer, board[row])
        to_act = colours_yet_to_act(state, tables)
        first = wide(tables.first_colour[observer])
        for colour in range(tables.colours):
            rows = colours[row, (colour - first) % wide(tables.colours)]
            write_colour(state, tables, places, colour, has(to_act, colour), rows)


@compiled(inline=True)
def option_block(places: Array, colour: int, square: int) -> int:
    """The first of a square's rows in the options' table."""
    return OPTION_FIXED + (places[colour, square] // 2) * OPTION_BLOCK


@compiled
def write_faces(state: State, tables: Tables, places: Array, faces: Array) -> None:
    """For each acting colour and purple die: how many there are, and who wants a scarce one."""
    to_act = colours_yet_to_act(state, tables)
    for own in range(tables.actions):
        acting = tables.first_colour[state.player] + own
        if not has(to_act & state.may_act, acting):
            continue
        for face in range(FACES):
            left = min(state.pool[face], 3)
            faces[own, face, 0] = PURPLE + 3 * face + left - 1 if left else UNUSED
        used = 0x111111  # how many slots each face has filled, in four bits: there is no array here
        for colour in range(tables.colours):
            if colour == acting or not has(to_act, colour):
                continue
            stage = stage_of(state, tables, colour, NO_DIE)
            is_friend = tables.owner[colour] == state.player
            for die in range(DICE * colour, DICE * (colour + 1)):
                face = top(state.pose[die]) - 1
                if 1 <= state.pool[face] <= 2:
                    group = WANTED + (2 * is_friend + state.pool[face] - 1) * STANCES
                    block = option_block(places, colour, state.square[die])
                    slot = (used >> (4 * face)) & 15
                    faces[own, face, slot] = block + group + stance_of(stage, face + 1)
                    used += 1 << (4 * face)


@compiled
def write_plain_entry(
    state: State, tables: Tables, option: Option, position: int, entry: Entry
) -> None:
    """For a pass, a discard or a roll, which concern no die."""
    only_second = state.may_act != 0 and not has(state.may_act, tables.first_colour[state.player])
    entry.position = position
    entry.context = position * tables.actions + only_second
    entry.face = entry.context * FACES + (0 if option.kind == Kind.ROLL else option.target - 1)
    entry.action = next_step(state, tables, option, 0)
    entry.rows[0] = KIND + state.phase * KINDS + option.kind
    entry.rows[1] = WORD + entry.action
    for slot in range(2, OPTION_SLOTS):
        entry.rows[slot] = KIND  # which no option has: set-up's roll


@compiled(inline=True)
def write_die_entries(
    state: State,
    tables: Tables,
    places: Array,
    option: Option,
    stage: int,
    other_tops: int,
    position: int,
    entries: Array,
) -> int:
    """Describe an option that uses a die, and return how many entries that took.

    `stage` and `other_tops` are those of the die's colour, as it would be without the die.
    """
    kind = TURNING if is_turning(state) else wide(option.kind)
    colour, number = divmod(wide(option.die), DICE)
    own = int(colour != tables.first_colour[state.player])
    context = position * tables.actions + own
    origin = tables.starts[colour, number] if kind == Kind.PLACE else state.square[option.die]
    has_target = kind == Kind.MOVE or kind == Kind.CUBE_MOVE or kind == Kind.SWAP
    from_block = option_block(places, colour, origin)
    to_block = option_block(places, colour, option.target if has_target else origin)
    before = top(state.pose[option.die])

    written = 0
    poses = wide(option.poses)
    while poses:
        pose = lowest(poses)
        action = next_step(state, tables, option, pose)
        if action < POSES:  # the id is the pose itself, so each facing needs an entry
            poses &= ~(1 << pose)
            last_row = WORD + own * SQUARE + action
        else:
            poses &= ~facings(top(pose))
            last_row = KIND + state.phase * KINDS + kind
        if kind == Kind.SWAP:  # what matters is whether either top is among the purple dice
            after = top(state.pose[state.occupant[option.target]])
            shown = 2 * (state.pool[after - 1] != 0) + (state.pool[before - 1] != 0)
        else:
            after = top(pose)
            shown = 2 * has(other_tops, after - 1) + has(other_tops, before - 1)
        taken = after if kind == Kind.SET or kind == Kind.SWAP or state.warp else before
        change = (kind * FACES + before - 1) * FACES + after - 1

        entry = entries[written]
        entry.position = position
        entry.action = action
        entry.context = context
        entry.face = context * FACES + taken - 1
        entry.rows[0] = from_block + FROM_STANCE + stance_of(stage, before)
        entry.rows[1] = from_block + FROM_STAGE + stage
        entry.rows[2] = to_block + TO_STANCE + stance_of(stage, after)
        entry.rows[3] = to_block + TO_STAGE + 2 * stage + (state.cube == ON_CENTRE)
        entry.rows[4] = TOP_CHANGE + 4 * change + shown
        entry.rows[5] = last_row
        written += 1
    return written


@compiled
def write_entries(
    state: State, tables: Tables, places: Array, options: Array, position: int, entries: Array
) -> int:
    """Describe one position's options, and return how many entries that took."""
    written = 0
    die = NO_DIE  # options are listed die by die, so what follows from the die is kept
    stage = other_tops = 0
    for index in range(len(options)):
        option = options[index]
        if option.kind == Kind.ROLL or option.kind == Kind.PASS or option.kind == Kind.DISCARD:
            write_plain_entry(state, tables, option, position, entries[written])
            written += 1
            continue
        if option.die != die:
            die = wide(option.die)
            stage = stage_of(state, tables, die // DICE, die)
            other_tops = travelling_tops(state, tables, die // DICE, die)
        written += write_die_entries(
            state, tables, places, option, stage, other_tops, position, entries[written:]
        )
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

    `faces` is (n, a player's colours, FACES, FACE_SLOTS), and starts UNUSED.
    """
    tables = all_tables[0]
    written = 0
    for row in range(first, len(records)):
        if written + MAX_ENTRIES > len(entries):
            return row, written
        state = records[row]
        rolling = state.phase == Phase.SETUP_ROLL or state.phase == Phase.ROLL
        if observers[row] == state.player and not rolling and state.phase != Phase.OVER:
            write_faces(state, tables, places, faces[row])
            listed = options[: list_options(state, tables, scratch[0], options)]
            written += write_entries(state, tables, places, listed, row, entries[written:])
    return len(records), written
