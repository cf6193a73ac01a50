"""Which squares a die can reach: by a move, a warp or the cube move.

The legal ids and the flat observation both take their squares from here. All paths are followed
at once, as sets of squares. `moves` adds the poses in which a die can arrive.
"""

from typing import TypeAlias

from .bitboards import (
    FILE,
    RANK,
    Squares,
    back,
    both,
    either,
    forward,
    is_empty,
    load,
    meet,
    minus,
    no_squares,
    only,
)
from .bits import top
from .jit import compiled
from .rules import centre_is_open
from .state import COLOURS, DICE, NOWHERE, ON_CENTRE, State, Tables

#: Where the paths have got to, by the heading of their last step: north, east, south and west.
Paths: TypeAlias = tuple[Squares, Squares, Squares, Squares]


@compiled(inline=True)
def occupied(state: State, tables: Tables) -> Squares:
    """The squares of all dice, and of the cube."""
    pieces = only(tables, tables.centre if state.cube == ON_CENTRE else NOWHERE)
    for die in range(COLOURS * DICE):
        pieces = either(pieces, only(tables, state.square[die]))
    return pieces


@compiled(inline=True)
def lifted(state: State, tables: Tables, pieces: Squares, die: int) -> tuple[Squares, Squares]:
    """The squares that a die may enter, and those that it may jump over, once it has set off."""
    hurdles = minus(pieces, only(tables, state.square[die]))
    closed = only(tables, NOWHERE if centre_is_open(state, tables, die) else tables.centre)
    return minus(load(tables.all_squares), either(hurdles, closed)), hurdles


@compiled(inline=True)
def paths_from(tables: Tables, square: int) -> Paths:
    start = only(tables, square)
    return start, start, start, start


@compiled(inline=True)
def tumble_once(paths: Paths, free: Squares) -> Paths:
    """One more step of every path, in any direction but straight back [R6]."""
    north, east, south, west = paths
    across = either(east, west)
    along = either(north, south)
    return (
        both(free, forward(either(north, across), RANK)),
        both(free, forward(either(east, along), FILE)),
        both(free, back(either(south, across), RANK)),
        both(free, back(either(west, along), FILE)),
    )


@compiled(inline=True)
def ends_of(paths: Paths) -> Squares:
    north, east, south, west = paths
    return either(either(north, east), either(south, west))


@compiled(inline=True)
def jump_once(squares: Squares, hurdles: Squares, step: int) -> Squares:
    """The squares beyond an adjacent hurdle, both ways along the ranks or the files."""
    ahead = both(forward(squares, 2 * step), forward(hurdles, step))
    behind = both(back(squares, 2 * step), back(hurdles, step))
    return either(ahead, behind)


@compiled(inline=True)
def with_jumps(tables: Tables, reached: Squares, free: Squares, hurdles: Squares) -> Squares:
    """Some squares, and all that chains of jumps lead to from them.

    Jumping straight back would only return to a square already reached, so it needs no ban.
    """
    new = reached if tables.jumps else no_squares()
    while not is_empty(new):
        beyond = either(jump_once(new, hurdles, RANK), jump_once(new, hurdles, FILE))
        new = minus(both(beyond, free), reached)
        reached = either(reached, new)
    return reached


@compiled(inline=True)
def move_targets(state: State, tables: Tables, pieces: Squares, die: int) -> Squares:
    """Where a die can end a move, if a purple die shows its top [R5] [R8]."""
    face = top(state.pose[die])
    if not state.pool[face - 1]:
        return no_squares()
    free, hurdles = lifted(state, tables, pieces, die)
    paths = paths_from(tables, state.square[die])
    for _ in range(face):
        paths = tumble_once(paths, free)
    reached = with_jumps(tables, ends_of(paths), free, hurdles)
    return both(reached, load(tables.stopping_squares[tables.owner[die // DICE]]))


@compiled(inline=True)
def action_targets(state: State, tables: Tables, pieces: Squares, die: int) -> Squares:
    """Where a die can move to, or warp to if its player is the one who may [R9]."""
    targets = move_targets(state, tables, pieces, die)
    if state.warp and tables.owner[die // DICE] == state.player:
        targets = either(targets, minus(load(tables.neutral_squares), pieces))
    return targets


@compiled(inline=True)
def cube_move_targets(state: State, tables: Tables, pieces: Squares) -> Squares:
    """Any empty square that is not foreign, nor the centre."""
    barred = either(pieces, only(tables, tables.centre))
    return minus(load(tables.stopping_squares[state.player]), barred)


@compiled
def winning_tops(
    state: State, tables: Tables, pieces: Squares, die: int, square: int, highest: int
) -> int:
    """The tops, up to `highest`, with which a die could go from `square` to the centre.

    Bit `face - 1` stands for a face. A jump can be made in both directions, so one search back
    from the centre serves every face.
    """
    free, hurdles = lifted(state, tables, pieces, die)
    winning = with_jumps(tables, both(only(tables, tables.centre), free), free, hurdles)
    paths = paths_from(tables, square)
    tops = 0
    for index in range(highest):
        paths = tumble_once(paths, free)
        tops |= meet(ends_of(paths), winning) << index
    return tops
