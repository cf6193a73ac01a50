"""The ranker's inputs: an option with one of its tops, as row numbers.

They come from the position before the option, so ranking costs a few dozen nanoseconds for each,
where the value network takes about a microsecond.
"""

from typing import NamedTuple

from otonakodomo_env.engine import (
    DICE,
    FACES,
    NOWHERE,
    Array,
    Kind,
    Option,
    State,
    Tables,
    compiled,
    count,
    has,
    top,
)

from ..common.lookahead import signed, takes_only
from .features import (
    GOALS,
    STAGES,
    Features,
    Layout,
    best_goal,
    faces_to,
    includes,
    row,
    stage_of,
    turn_place,
)
from .reach import AWAY, CENTRE, FRONT, PLACES, Geometry, prospects

KINDS = len(Kind)
STAYS, MOVES, SWAPS = range(3)  # what an option does with its die

_layout = Layout()
# For an option.
ORIGIN = _layout.block(NOWHERE, 3)  # square; what it does with the die
GIVEN_UP = _layout.block(PLACES, GOALS, 2, 3, 2)  # its place and goal; aimed; as above; qualified
TARGET = _layout.block(NOWHERE, STAGES, 2)  # then whether a rival threatens to win
CHANGE = _layout.block(AWAY + 1, AWAY + 1, 5, 3, 2, 2)  # places from, to; fronts, sides, cube, kind
OUTLOOK = _layout.block(PLACES, 4, 4, STAGES)  # how many tops reach a front, and the centre
# For each of its tops.
LANDING = _layout.block(NOWHERE, FACES)  # square, top
NEXT_MOVE = _layout.block(PLACES, GOALS, 2, 2, STAGES)  # then aimed; shown by another die
TAKEN = _layout.block(KINDS, 3, 2, 2, 3, 2)  # see `purple_row`
RANKER_ROWS = _layout.rows

OPTION_SLOTS = 5  # the first of a candidate's, which all of an option's tops share
LANDING_SLOT, NEXT_MOVE_SLOT, PURPLE_SLOT = range(OPTION_SLOTS, OPTION_SLOTS + 3)
RANKER_SLOTS = PURPLE_SLOT + 1


class Wanted(NamedTuple):
    """The sets of the purple dice that the rivals want."""

    winning: int
    useful: int  # with which they would gain a front, or the cube


@compiled
def faces_wanted(features: Features, state: State, tables: Tables) -> Wanted:
    winning = useful = 0
    for colour in range(signed(tables.colours)):
        if not has(tables.owned[state.player], colour):
            winning |= features.winning[colour]
            useful |= features.useful[colour]
    return Wanted(winning, useful)


@compiled(inline=True)
def is_dieless(option: Option) -> bool:
    """Whether an option uses none of the player's own dice."""
    return takes_only(option) or option.kind == Kind.ROLL


@compiled(inline=True)
def acting_place(state: State, tables: Tables, option: Option) -> int:
    """Which of the player's colours an option is for: 0 or 1."""
    return 0 if is_dieless(option) else turn_place(tables, state.player, option.die // DICE)


@compiled(inline=True)
def describe_option(
    features: Features, state: State, geometry: Geometry, option: Option, threat: bool, rows: Array
) -> int:
    """Fill the first OPTION_SLOTS rows for one that uses a die. Returns its target's prospects."""
    colour = option.die // DICE
    stage = stage_of(state, colour)
    qualified, cube_gone = divmod(stage, 2)
    origin = state.square[option.die]
    target = option.target
    if option.kind == Kind.SWAP:
        way = SWAPS
        face = top(state.pose[state.occupant[target]])  # the top that it is given
    else:
        way = STAYS if option.kind == Kind.SET else MOVES
        face = top(state.pose[option.die])

    before = prospects(features.reach, geometry, colour, origin)
    old_place = geometry.place[colour, origin]
    aimed = includes(faces_to(CENTRE, before), face)
    rows[0] = row(ORIGIN, geometry.own[colour, origin], way)
    rows[1] = row(GIVEN_UP, old_place, best_goal(before, face), aimed, way, qualified)

    after = prospects(features.reach, geometry, colour, target)
    place = geometry.place[colour, target]
    to_front = min(count(faces_to(FRONT, after)), 3)
    to_centre = min(count(faces_to(CENTRE, after)), 3)
    rows[2] = row(TARGET, geometry.own[colour, target], stage, threat)
    rows[3] = row(
        CHANGE,
        min(old_place, AWAY),
        min(place, AWAY),
        features.fronts[colour],
        features.sides[colour],
        cube_gone,
        way == MOVES,
    )
    rows[4] = row(OUTLOOK, place, to_front, to_centre, stage)
    return after


@compiled(inline=True)
def describe_top(
    features: Features,
    state: State,
    geometry: Geometry,
    option: Option,
    reachable: int,
    pose: int,
    rows: Array,
) -> None:
    """Fill the two rows for the top that is left on the option's target, which has `reachable`."""
    colour = option.die // DICE
    old_face = top(state.pose[option.die])
    face = old_face if option.kind == Kind.SWAP else top(pose)
    place = geometry.place[colour, option.target]
    goal = best_goal(reachable, face)
    aimed = includes(faces_to(CENTRE, reachable), face)
    on_another_die = includes(features.tops[colour], face) & (face != old_face)
    stage = stage_of(state, colour)
    rows[LANDING_SLOT] = row(LANDING, geometry.own[colour, option.target], face - 1)
    rows[NEXT_MOVE_SLOT] = row(NEXT_MOVE, place, goal, aimed, on_another_die, stage)


@compiled(inline=True)
def face_taken(state: State, option: Option, pose: int) -> int:
    """The purple die that an option takes. A swap takes none, and counts by its die's top."""
    if takes_only(option):
        return signed(option.target)
    if option.kind == Kind.SET or (state.warp and option.kind != Kind.SWAP):
        return top(pose)
    return top(state.pose[option.die])


@compiled(inline=True)
def purple_row(features: Features, state: State, option: Option, pose: int, wanted: Wanted) -> int:
    """The purple die taken: how many are like it, and what it is to rivals and a second colour."""
    if option.kind == Kind.ROLL:
        return row(TAKEN, option.kind, option.target)
    face = face_taken(state, option, pose)
    is_first_of_two = state.actions_left == 2
    own_need = 0
    if is_first_of_two and option.kind != Kind.PASS:
        partner = (option.die // DICE) ^ 1  # the player's other colour
        own_need = includes(features.tops[partner], face) + includes(features.useful[partner], face)
    alike = min(state.pool[face - 1], 2)
    wins = includes(wanted.winning, face)
    helps = includes(wanted.useful, face)
    return row(TAKEN, option.kind, alike, wins, helps, own_need, is_first_of_two)
