"""Decides a whole option, and then gives its steps one by one."""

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

from ..common.lookahead import action_key, try_option
from .choice import Searcher
from .facings import face_for_later, facing_after_swap
from .search import Shortlist, search
from .setup import best_placement, fill

PLANS = 2**15  # how many are remembered, each in one int64, which threads can share without a lock
PLAN_BITS = 24  # the rest of the word tells whose plan it is

# In a game that drags on, the network is either sure of the result or out of its depth, and it may
# dawdle. So a lead in distance counts for more and more. It is also what wins under "nearest".
PATIENCE = 1.5  # rounds for each file of the board
LEAD_WEIGHT, MOST_LEAD_WEIGHT = 0.04, 0.8  # added in each further round, and in all


@compiled
def decide(searcher: Searcher, shortlist: Shortlist, state: State, budget: int, seed: int) -> None:
    """Leave an option in `shortlist.chosen`, with its facing."""
    memory, tables, chosen = searcher.memory, searcher.tables, shortlist.chosen
    overdue = state.rounds - PATIENCE * tables.width
    memory.lead_weight = max(min(LEAD_WEIGHT * overdue, MOST_LEAD_WEIGHT), memory.least_lead_weight)
    if state.phase != Phase.SETUP and not is_turning(state):
        search(searcher, shortlist, state, budget, action_key(state, seed))
        return
    list_options(state, tables, memory.scratch, memory.options)
    chosen.option, after = memory.options[0], shortlist.lines[0].end
    if is_turning(state):
        chosen.pose = facing_after_swap(searcher, state, chosen.option, shortlist.game)
    else:
        chosen.pose = best_placement(searcher, state)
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
    key = mix(state.rounds, state.phase + (state.target + 1 << 8) * is_turning(state))
    key = mix(key, state.die * is_turning(state))
    key = mix(key, state.cube + 2 | state.qualified << 8 | state.dealer << 16 | state.player << 24)
    key = mix(key, state.may_act | state.actions_left << 8 | state.swapped << 16)
    key = mix(key, state.warp | state.extra << 1)
    for die in range(len(state.square)):
        key = mix(key, state.square[die] | state.pose[die] << 8)
    for face in range(FACES):
        key = mix(key, state.pool[face])
    return key


@compiled
def label(option: Option) -> int:
    return option.kind << 13 | option.die << 8 | option.target


@compiled
def next_planned_step(
    searcher: Searcher, shortlist: Shortlist, plans: Array, state: State, budget: int, seed: int
) -> int:
    """`plans` only saves time: a forgotten plan is made again from the same start."""
    start, chosen = shortlist.start, shortlist.chosen
    start[0] = state
    rewind(start[0])
    key = plan_key(start[0])
    plan = plans[key % PLANS]
    if plan >> PLAN_BITS != key >> PLAN_BITS:
        decide(searcher, shortlist, start[0], budget, seed)
        plan = key >> PLAN_BITS << PLAN_BITS | label(chosen.option) << 8 | chosen.pose
        plans[key % PLANS] = plan
    options, pose = searcher.memory.options, plan & 255
    for index in range(list_options(state, searcher.tables, searcher.memory.scratch, options)):
        if label(options[index]) == plan >> 8 & 0xFFFF and has(options[index].poses, pose):
            return next_step(state, searcher.tables, options[index], pose)
    decide(searcher, shortlist, state, budget, seed)  # someone else began another option
    return next_step(state, searcher.tables, chosen.option, chosen.pose)
