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
    compiled,
    has,
    top,
)

from ..common.lookahead import turns_after, waiting_colours

# The first row of each group. Row NOTHING stays zero.
NOTHING, BIAS, POOL = 0, 1, 2
TURN = POOL + 2 * FACES * (DICE + 1)  # set-up or not, face, count
CUBE = TURN + len(Phase) * COLOURS * 4  # phase, who acts, extra die, warp
WAITING = CUBE + 6 * COLOURS  # the cube's place, the dealer
PROGRESS = WAITING + 2**COLOURS  # the colours still to act in this round
PIECES = PROGRESS + COLOURS * 4 * 15  # colour, qualified, cube gone, fronts and sides held
ROWS_A_SQUARE = 1 + 2 * FACES  # for each colour: any die; then by top, and whether it can move

#: Two slots for each die, then the rest.
SLOTS = 2 * COLOURS * DICE + 1 + FACES + 3 + COLOURS


def row_count(size: int) -> int:
    return PIECES + COLOURS * size * size * ROWS_A_SQUARE


@compiled
def piece_row(tables: Tables, viewer: int, colour: int, square: int) -> int:
    """The row of a die on a square. Those for each of its tops follow."""
    seen = (colour - tables.first_colour[viewer]) & 3
    return PIECES + (seen * tables.cells + tables.square_seen[viewer, square]) * ROWS_A_SQUARE


@compiled
def write_features(state: State, tables: Tables, viewer: int, rows: Array) -> None:
    """Fill `rows`, uint16 (SLOTS,)."""
    waiting, gone = waiting_colours(state, tables), state.cube != ON_CENTRE
    slot = 2 * COLOURS * DICE
    for colour in range(COLOURS):
        seen, held = (colour - tables.first_colour[viewer]) & 3, 0
        for die in range(DICE * colour, DICE * (colour + 1)):
            square, face = state.square[die], top(state.pose[die])
            row = piece_row(tables, viewer, colour, square)
            live = has(waiting, colour) & (state.pool[face - 1] != 0)
            rows[2 * die] = row * (square != NOWHERE)
            rows[2 * die + 1] = (row + face + FACES * live) * (square != NOWHERE)
            cell = tables.square_seen[viewer, square]
            own = (tables.ground_colour[viewer, cell] == seen + 1) & (square != NOWHERE)
            ground = tables.ground[viewer, cell]
            held += own * (ground > Ground.START) * (1 if ground == Ground.SIDE else 3)
        rows[slot + colour] = PROGRESS + ((seen * 2 + has(state.qualified, colour)) * 2 + gone) * 15
        rows[slot + colour] += held
    slot += COLOURS
    for face in range(FACES):
        kind = face + FACES * (state.phase == Phase.SETUP)
        rows[slot + face] = POOL + kind * (DICE + 1) + state.pool[face]
    slot += FACES
    turn = state.phase * COLOURS + turns_after(tables, viewer, state.player)
    rows[slot] = TURN + 4 * turn + 2 * state.extra + state.warp
    dealer = turns_after(tables, viewer, state.dealer)
    cube = 2 + turns_after(tables, viewer, state.cube) if state.cube >= 0 else state.cube == SPENT
    rows[slot + 1] = CUBE + COLOURS * cube + dealer
    first = tables.first_colour[viewer]  # the waiting colours are numbered from it
    rows[slot + 2] = WAITING + ((waiting | waiting << COLOURS) >> first & 2**COLOURS - 1)
    rows[slot + 3] = BIAS
