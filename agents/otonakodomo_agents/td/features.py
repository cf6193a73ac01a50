"""A position as a short list of row numbers, whose rows the network sums.

Everything is in one player's view. Facings are left out: they never change where a die can go,
only which top it shows there, and leaving them out quarters the positions to score.
"""

from otonakodomo_env.engine import (
    COLOURS,
    DICE,
    FACES,
    NOWHERE,
    ON_CENTRE,
    SPENT,
    Array,
    Ground,
    Phase,
    State,
    Tables,
    colours_seen,
    compiled,
    has,
    top,
)

from ..common.lookahead import turns_after, waiting_colours

# The first row of each group. Its comment says what tells the rows of that group apart.
NOTHING = 0  # stays zero
BIAS = 1
POOL = 2  # set-up or not, face, count
TURN = POOL + 2 * FACES * (DICE + 1)  # phase, who acts, extra die, warp
CUBE = TURN + len(Phase) * COLOURS * 4  # the cube's place, the dealer
WAITING = CUBE + (2 + COLOURS) * COLOURS  # the colours still to act in this round
PROGRESS = WAITING + 2**COLOURS  # colour, qualified, cube gone, areas held
AREAS_HELD = 15  # the values of 3 * fronts + sides
PIECES = PROGRESS + COLOURS * 4 * AREAS_HELD  # colour, square, and then one of:
ROWS_A_SQUARE = 1 + 2 * FACES  # any die; by top; by top, where a purple die can move it

# A position's list has a slot for each of its rows. Die `d` has the slots 2 * d and 2 * d + 1.
PROGRESS_SLOTS = 2 * COLOURS * DICE  # one for each colour
POOL_SLOTS = PROGRESS_SLOTS + COLOURS  # one for each face
TURN_SLOT = POOL_SLOTS + FACES
CUBE_SLOT = TURN_SLOT + 1
WAITING_SLOT = CUBE_SLOT + 1
BIAS_SLOT = WAITING_SLOT + 1
SLOTS = BIAS_SLOT + 1


def row_count(size: int) -> int:
    return PIECES + COLOURS * size * size * ROWS_A_SQUARE


@compiled(inline=True)
def colour_seen(tables: Tables, viewer: int, colour: int) -> int:
    """A colour's number, counted from the viewer's first."""
    return (colour - tables.first_colour[viewer]) % COLOURS


@compiled
def piece_row(tables: Tables, viewer: int, colour: int, square: int) -> int:
    """The row of a die on a square. Those for each of its tops follow."""
    place = colour_seen(tables, viewer, colour) * tables.cells + tables.square_seen[viewer, square]
    return PIECES + place * ROWS_A_SQUARE


@compiled(inline=True)
def write_colour(
    state: State, tables: Tables, viewer: int, colour: int, is_waiting: bool, rows: Array
) -> None:
    """The rows of a colour's dice, and that of its progress."""
    seen = colour_seen(tables, viewer, colour)
    areas_held = 0
    for die in range(DICE * colour, DICE * (colour + 1)):
        square = state.square[die]
        if square == NOWHERE:
            rows[2 * die] = rows[2 * die + 1] = NOTHING
            continue
        face = top(state.pose[die])
        can_move = is_waiting & (state.pool[face - 1] != 0)
        row = piece_row(tables, viewer, colour, square)
        rows[2 * die] = row
        rows[2 * die + 1] = row + face + FACES * can_move
        cell = tables.square_seen[viewer, square]
        ground = tables.ground[viewer, cell]
        # These are multiplied, as a processor could not predict a branch on them.
        on_own_area = (tables.ground_colour[viewer, cell] == seen + 1) & (ground > Ground.START)
        areas_held += on_own_area * (1 if ground == Ground.SIDE else 3)
    stage = 2 * has(state.qualified, colour) + (state.cube != ON_CENTRE)
    rows[PROGRESS_SLOTS + colour] = PROGRESS + (4 * seen + stage) * AREAS_HELD + areas_held


@compiled(inline=True)
def cube_place(state: State, tables: Tables, viewer: int) -> int:
    if state.cube == ON_CENTRE:
        return 0
    if state.cube == SPENT:
        return 1
    return 2 + turns_after(tables, viewer, state.cube)


@compiled
def write_features(state: State, tables: Tables, viewer: int, rows: Array) -> None:
    """Fill `rows`, uint16 (SLOTS,)."""
    waiting = waiting_colours(state, tables)
    for colour in range(COLOURS):
        write_colour(state, tables, viewer, colour, has(waiting, colour), rows)

    first_kind = FACES if state.phase == Phase.SETUP else 0  # there the pool holds dice to place
    for face in range(FACES):
        rows[POOL_SLOTS + face] = POOL + (first_kind + face) * (DICE + 1) + state.pool[face]

    turn = state.phase * COLOURS + turns_after(tables, viewer, state.player)
    rows[TURN_SLOT] = TURN + 4 * turn + 2 * state.extra + state.warp
    dealer = turns_after(tables, viewer, state.dealer)
    rows[CUBE_SLOT] = CUBE + COLOURS * cube_place(state, tables, viewer) + dealer
    rows[WAITING_SLOT] = WAITING + colours_seen(tables, viewer, waiting)
    rows[BIAS_SLOT] = BIAS
