"""Spells out a position's options: each pose of each, with its ids and the position after them."""

from .bits import count, facings, lowest, top
from .jit import compiled
from .options import Kind, Option, list_options, next_step
from .state import Array, Phase, Scratch, State, Tables
from .steps import apply, die_being_turned, is_turning, list_legal

MAX_STEPS = 5  # of a swap
NO_STEP = -1


@compiled
def is_between_options(state: State) -> bool:
    return state.phase <= Phase.ACT or state.phase >= Phase.DISCARD


@compiled
def choices(state: State, tables: Tables, option: Option) -> int:
    """The ways to play an option, as a set in the order of their ids.

    They are poses in the player's view or, for a swap, `4 * facing + the partner's facing`.
    """
    if option.kind == Kind.SWAP:
        return 0xF if state.phase == Phase.SWAP_PARTNER_POSE else 0xFFFF
    if option.kind == Kind.MOVE and option.target == tables.centre:  # it wins with no pose
        return 1
    poses = option.poses
    seen = 0
    while poses:
        seen |= 1 << tables.pose_seen[state.player, lowest(poses)]
        poses &= poses - 1
    return seen


@compiled
def count_afterstates(state: State, tables: Tables, scratch: Scratch, options: Array) -> int:
    total = 0
    for index in range(list_options(state, tables, scratch, options)):
        total += count(choices(state, tables, options[index]))
    return total


@compiled
def sort_key(state: State, tables: Tables, option: Option) -> int:
    """Orders options as their lists of ids are ordered. A pose comes before any square."""
    seen = tables.square_seen[state.player]
    key = next_step(state, tables, option, 0)
    if option.kind == Kind.SET:
        return key << 16
    return key << 16 | seen[state.square[option.die]] << 8 | 1 + seen[option.target]


@compiled
def sort(keys: Array, total: int) -> None:
    """Shell's sort, which needs no memory."""
    for gap in (57, 23, 10, 4, 1):
        for index in range(gap, total):
            key = keys[index]
            place = index
            while place >= gap and keys[place - gap] > key:
                keys[place] = keys[place - gap]
                place -= gap
            keys[place] = key


@compiled
def walk(
    state: State, tables: Tables, scratch: Scratch, option: Option, choice: int, steps: Array
) -> None:
    """Play one of an option's `choices` id by id, in place, and write the ids in `steps`."""
    for number in range(MAX_STEPS):
        steps[number] = NO_STEP
    for number in range(MAX_STEPS):
        pose = choice
        if is_turning(state):
            facing = choice >> 2 if state.phase == Phase.SWAP_POSE else choice & 3
            pose = lowest(facings(top(state.pose[die_being_turned(state)]))) + facing
        steps[number] = next_step(state, tables, option, tables.pose_meant[state.player, pose])
        apply(state, tables, scratch, steps[number])
        if is_between_options(state):
            break
    list_legal(state, tables, scratch)


@compiled
def write_afterstates(
    state: State,
    tables: Tables,
    scratch: Scratch,
    options: Array,
    order: Array,
    row: int,
    steps: Array,
    kinds: Array,
    after: Array,
) -> None:
    """Fill `steps`, `kinds` and `after` from `row` on. `order` has room for an int64 an option."""
    total = list_options(state, tables, scratch, options)
    for index in range(total):
        order[index] = sort_key(state, tables, options[index]) << 16 | index
    sort(order, total)
    for index in range(total):
        option = options[order[index] & 0xFFFF]
        rest = choices(state, tables, option)
        while rest:
            after[row] = state
            kinds[row] = option.kind
            walk(after[row], tables, scratch, option, lowest(rest), steps[row])
            rest &= rest - 1
            row += 1
