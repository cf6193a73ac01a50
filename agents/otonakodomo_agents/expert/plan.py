"""Decides a whole option, and then gives its steps one by one.

An agent is asked for each step of an action apart, and a search for each would take three times as
long. So a decision is kept as a *plan*, under a hash of the position in which the option began.
"""

from otonakodomo_env.engine import (
    FACES,
    Array,
    Option,
    Phase,
    State,
    compiled,
    has,
    is_turning,
    list_options,
    mix,
    next_step,
)

from ..common.lookahead import action_key, signed, try_option
from .choice import Searcher
from .facings import face_for_later, facing_after_swap
from .search import Shortlist, search
from .setup import best_placement, fill

PLANS = 2**15  # how many are remembered, each in one int64, which threads can share without a lock
PLAN_BITS = 24  # 16 for an option's `label`, and 8 for its pose; the rest of the word is of its key

# In a game that drags on, the network is either sure of the result or out of its depth, and it may
# dawdle. So a lead in distance counts for more and more. It is also what wins under "nearest".
PATIENCE = 1.5  # rounds for each file of the board
LEAD_WEIGHT = 0.04  # added in each further round
MOST_LEAD_WEIGHT = 0.8


@compiled
def decide(searcher: Searcher, shortlist: Shortlist, state: State, budget: int, seed: int) -> None:
    """Leave an option in `shortlist.chosen`, with its facing."""
    memory = searcher.memory
    tables = searcher.tables
    overdue = state.rounds - PATIENCE * tables.width
    memory.lead_weight = max(min(LEAD_WEIGHT * overdue, MOST_LEAD_WEIGHT), memory.least_lead_weight)
    if state.phase != Phase.SETUP and not is_turning(state):
        search(searcher, shortlist, state, budget, action_key(state, seed))
        return

    # There is one option, and only its pose is to be chosen.
    list_options(state, tables, memory.scratch, memory.options)
    chosen = shortlist.chosen
    chosen.option = memory.options[0]
    if is_turning(state):
        chosen.pose = facing_after_swap(searcher, state, chosen.option, shortlist.game)
    else:
        chosen.pose = best_placement(searcher, state)
        after = shortlist.lines[0].end
        try_option(state, tables, chosen.option, chosen.pose, after)
        fill(searcher, after[0], 0)
        face_for_later(searcher, chosen, after[0], shortlist.game)


@compiled
def rewind(state: State) -> None:
    """Go back to where the option began, if its steps so far have changed nothing on the board."""
    if Phase.DIE <= state.phase <= Phase.SWAP_PARTNER:
        state.phase = Phase.ACT
    elif Phase.CUBE_DIE <= state.phase <= Phase.CUBE_POSE:
        state.phase = Phase.LEAD


@compiled
def plan_key(state: State) -> int:
    """Of all that a decision at the start of an option rests on, the dice's numbering included."""
    numbers = (
        signed(state.phase),
        signed(state.cube),
        signed(state.qualified),
        signed(state.dealer),
        signed(state.player),
        signed(state.may_act),
        signed(state.actions_left),
        signed(state.swapped),
        signed(state.warp),
        signed(state.extra),
    )
    key = signed(state.rounds)
    for number in numbers:
        key = mix(key, number)
    if is_turning(state):  # elsewhere these are left over from an earlier step
        key = mix(mix(key, state.die), state.target)
    for die in range(len(state.square)):
        key = mix(key, state.square[die] | (state.pose[die] << 8))
    for face in range(FACES):
        key = mix(key, state.pool[face])
    return key


@compiled
def label(option: Option) -> int:
    """16 bits that tell an option from the others of its position."""
    return (option.kind << 13) | (option.die << 8) | option.target


@compiled
def plan_for(
    searcher: Searcher, shortlist: Shortlist, plans: Array, state: State, budget: int, seed: int
) -> tuple[int, int]:
    """The label and the pose of the option that it would have begun, on the way to `state`."""
    shortlist.start[0] = state
    start = shortlist.start[0]
    rewind(start)
    key = plan_key(start)
    signature = key >> PLAN_BITS
    plan = plans[key % PLANS]
    if plan >> PLAN_BITS != signature:
        decide(searcher, shortlist, start, budget, seed)
        chosen = shortlist.chosen
        plan = (signature << PLAN_BITS) | (label(chosen.option) << 8) | chosen.pose
        plans[key % PLANS] = plan
    return (plan >> 8) & 0xFFFF, plan & 0xFF


@compiled
def next_planned_step(
    searcher: Searcher, shortlist: Shortlist, plans: Array, state: State, budget: int, seed: int
) -> int:
    """`plans` only saves time: a forgotten plan is made again from the same start."""
    memory = searcher.memory
    tables = searcher.tables
    planned, pose = plan_for(searcher, shortlist, plans, state, budget, seed)
    for index in range(list_options(state, tables, memory.scratch, memory.options)):
        option = memory.options[index]
        if label(option) == planned and has(option.poses, pose):
            return next_step(state, tables, option, pose)
    decide(searcher, shortlist, state, budget, seed)  # someone else began another option
    return next_step(state, tables, shortlist.chosen.option, shortlist.chosen.pose)
