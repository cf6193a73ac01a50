"""The ranker's inputs: an option with one of its tops, as row numbers.

They come from the position before the option, so ranking costs a few dozen nanoseconds for each,
where the value network takes about a microsecond.
"""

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

from ..common.lookahead import takes_only
from .features import (
    GOALS,
    STAGES,
    Features,
    Layout,
    best_goal,
    faces_to,
    only,
    row,
    stage_of,
    turn_place,
)
from .reach import AWAY, CENTRE, FRONT, PLACES, Geometry, prospects

KINDS = len(Kind)

_layout = Layout()
# For an option.
ORIGIN = _layout.block(NOWHERE, 3)  # square; whether the die stays, moves or is swapped
GIVEN_UP = _layout.block(PLACES, GOALS, 2, 3, 2)  # its place and goal; aimed; as above; qualified
TARGET = _layout.block(NOWHERE, STAGES, 2)  # then whether a rival threatens to win
CHANGE = _layout.block(AWAY + 1, AWAY + 1, 5, 3, 2, 2)  # places from, to; fronts, sides, cube, kind
OUTLOOK = _layout.block(PLACES, 4, 4, STAGES)  # how many tops reach a front, and the centre
# For each of its tops.
LANDING = _layout.block(NOWHERE, FACES)
NEXT_MOVE = _layout.block(PLACES, GOALS, 2, 2, STAGES)  # then aimed; shown by another die
TAKEN = _layout.block(KINDS, 3, 2, 2, 3, 2)  # see `purple_row`
RANKER_ROWS = _layout.rows

OPTION_SLOTS, RANKER_SLOTS = 5, 8


@compiled
def faces_wanted(features: Features, state: State, tables: Tables) -> tuple[int, int]:
    """The faces with which rivals would win, and those with which they would gain something."""
    winning = useful = 0
    for colour in range(tables.colours + 0):
        if not has(tables.owned[state.player], colour):
            winning, useful = winning | features.winning[colour], useful | features.useful[colour]
    return winning, useful


@compiled(inline=True)
def is_dieless(option: Option) -> bool:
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
    colour, target = option.die // DICE, option.target
    origin, stage, swap = (
        state.square[option.die],
        stage_of(state, colour),
        option.kind == Kind.SWAP,
    )
    way = (option.kind != Kind.SET) + swap
    face = top(state.pose[state.occupant[target] if swap else option.die])  # a swap's new top
    before = prospects(features.reach, geometry, colour, origin)
    after = prospects(features.reach, geometry, colour, target)
    left, place = geometry.place[colour, origin], geometry.place[colour, target]
    aimed, fronts = has(before, 8 * (face - 1) + CENTRE), features.fronts[colour]
    to_front, to_centre = count(faces_to(FRONT, after)), count(faces_to(CENTRE, after))
    rows[0] = row(ORIGIN, geometry.own[colour, origin], way)
    rows[1] = row(GIVEN_UP, left, best_goal(before, face), aimed, way, stage >> 1)
    rows[2] = row(TARGET, geometry.own[colour, target], stage, threat)
    sides, moves = features.sides[colour], way == 1
    rows[3] = row(CHANGE, min(left, AWAY), min(place, AWAY), fronts, sides, stage & 1, moves)
    rows[4] = row(OUTLOOK, place, min(to_front, 3), min(to_centre, 3), stage)
    return after


@compiled(inline=True)
def describe_top(
    features: Features,
    state: State,
    geometry: Geometry,
    option: Option,
    found: int,
    face: int,
    rows: Array,
) -> None:
    """Fill the next two rows, for the top that is left on the option's target."""
    colour, target = option.die // DICE, option.target
    place, aimed = geometry.place[colour, target], has(found, 8 * (face - 1) + CENTRE)
    shown = (features.tops[colour] & only(face) != 0) & (face != top(state.pose[option.die]))
    rows[OPTION_SLOTS] = row(LANDING, geometry.own[colour, target], face - 1)
    rows[OPTION_SLOTS + 1] = row(
        NEXT_MOVE, place, best_goal(found, face), aimed, shown, stage_of(state, colour)
    )


@compiled(inline=True)
def purple_row(
    features: Features, state: State, option: Option, face: int, wanted: tuple[int, int]
) -> int:
    """The purple die taken: how many are like it, and what it is to rivals and a second colour."""
    if option.kind == Kind.ROLL:
        return row(TAKEN, option.kind, option.target)
    partner, mine = option.die // DICE ^ 1, only(face)
    spared = (features.tops[partner] & mine != 0) + (features.useful[partner] & mine != 0)
    wins, helps, first = wanted[0] & mine != 0, wanted[1] & mine != 0, state.actions_left == 2
    spared *= first and option.kind != Kind.PASS
    return row(TAKEN, option.kind, min(state.pool[face - 1], 2), wins, helps, spared, first)
