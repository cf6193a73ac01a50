"""Chooses without search: the ranker lists the likely options, and the value network picks one.

A *candidate* is an option with one of its tops.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from otonakodomo_env.engine import (
    COLOURS,
    FACES,
    MAX_OPTIONS,
    OPTION,
    SCRATCH,
    STATE,
    Array,
    Ending,
    Kind,
    Option,
    State,
    Tables,
    compiled,
    list_options,
    lowest,
    player_distance,
    top,
)

from ..common.lookahead import (
    Record,
    first_facing,
    shares_the_win,
    signed,
    try_option,
    turns_after,
    uniform,
)
from ..common.vectors import load, store
from .features import FEATURES, NO_VICTIM, describe
from .network import (
    ACTIVATIONS,
    HIDDEN,
    SUMMARY,
    Network,
    add_ranker_rows,
    forward,
    project,
    rank_score,
    summarise,
)
from .ranking import (
    OPTION_SLOTS,
    PURPLE_SLOT,
    RANKER_SLOTS,
    Wanted,
    acting_place,
    describe_option,
    describe_top,
    faces_wanted,
    is_dieless,
    purple_row,
)
from .reach import Geometry

MAX_CANDIDATES = 64
SWAP_COST = np.float32(0.9999)  # a factor on a chance, by which an idle swap loses the tie

# The two levels of the memory.
NOW = 0
AFTER_SWAP = 1

CANDIDATE = np.dtype(
    [
        ("option", OPTION),
        ("pose", np.int32),
        ("rank", np.float32),  # the ranker's score
        ("chances", np.float32, COLOURS),  # by seat, after it
        ("rows", np.uint16, RANKER_SLOTS),
        ("place", np.uint8),  # see `acting_place`
        ("followed", np.bool_),  # a swap, valued by the best action after it
    ],
    align=True,
)
Candidate: TypeAlias = Record

#: The memory of one thread. A field of length 2 is by level, but for `projected`.
MEMORY = np.dtype(
    [
        ("activations", ACTIVATIONS),
        ("projected", np.float32, (2, HIDDEN)),  # the summaries, for each of the player's colours
        ("summaries", np.float32, (2, COLOURS * SUMMARY)),  # of the position that was ranked
        ("features", FEATURES),
        ("candidates", CANDIDATE, (2, MAX_CANDIDATES)),  # in order of rank
        ("listed", np.int64, 2),  # how many candidates there are
        ("ranked", CANDIDATE),  # the one being ranked
        ("options", OPTION, MAX_OPTIONS),
        ("trial", STATE, (2, 1)),
        ("scratch", SCRATCH),
        ("evaluations", np.int64),  # how many positions the value network has seen
        ("lead_weight", np.float64),  # the weight of leads in distance beside chances; see `plan`
        ("least_lead_weight", np.float64),
    ],
    align=True,
)
Memory: TypeAlias = Record


class Searcher(NamedTuple):
    """All that a choice needs but the position."""

    network: Network
    memory: Memory
    tables: Tables
    geometry: Geometry


class SearcherArrays(NamedTuple):
    """The same as arrays of one element, as Python hands them to a kernel.

    Each kernel takes the elements itself, since a function that returned them would return copies.
    """

    network: Array
    memory: Array
    tables: Array
    geometry: Array


class Pruning(NamedTuple):
    """Which options become candidates."""

    most: int
    margin: float  # how far below the best score
    noise: float = 0.0  # at most this is added to each score, so that training meets new options


# Evaluating a position


@compiled
def blend_in_leads(state: State, tables: Tables, weight: float, chances: Array) -> None:
    """A lead of the whole distance, about six tumbles a file, is worth half a win."""
    players = signed(tables.players)
    distances = 0.0
    for seat in range(players):
        distances += player_distance(state, tables, seat)
    for seat in range(players):
        lead = (distances - players * player_distance(state, tables, seat)) / (players - 1)
        share = min(max(1 / players + lead / (12 * tables.width), 0.0), 1.0)
        chances[seat] += weight * (share - chances[seat])


@compiled
def write_result(state: State, tables: Tables, chances: Array) -> None:
    """Share one win among the seats, in a game that is over."""
    sharing = 0
    for seat in range(tables.players):
        sharing += shares_the_win(state, tables, seat)
    for seat in range(tables.players):
        chances[seat] = shares_the_win(state, tables, seat) / sharing


@compiled
def evaluate(searcher: Searcher, state: State, victim: int, chances: Array) -> None:
    """Each seat's chance to win, in a position after the set-up and between options."""
    network, memory, tables, geometry = searcher
    if state.ending != Ending.NONE:
        write_result(state, tables, chances)
        return
    memory.evaluations += 1
    describe(memory.features, state, tables, geometry, victim)
    forward(network, memory.features.rows, tables, memory.activations)
    for seat in range(tables.players):
        chances[seat] = memory.activations.chances[turns_after(tables, state.player, seat)]
    if memory.lead_weight:
        blend_in_leads(state, tables, memory.lead_weight, chances)


# Listing the candidates


@compiled
def admit(memory: Memory, level: int, option: Option, pose: int, rank: float, most: int) -> None:
    """Put a candidate in its place by rank. If there are `most` already, the last one goes."""
    ranked = memory.ranked  # which has its rows already
    ranked.option = option
    ranked.pose = pose
    ranked.rank = rank
    candidates = memory.candidates[level]
    index = min(memory.listed[level], most - 1)
    memory.listed[level] = index + 1
    while index and candidates[index - 1].rank < rank:
        candidates[index] = candidates[index - 1]
        index -= 1
    candidates[index] = ranked


@compiled(inline=True)
def rank_to_beat(memory: Memory, level: int, pruning: Pruning) -> float:
    """What one more must score, to be added to the candidates that there are."""
    floor = memory.candidates[level, 0].rank - pruning.margin
    if memory.listed[level] == pruning.most:
        floor = max(floor, memory.candidates[level, pruning.most - 1].rank)
    return floor


@compiled(inline=True)
def prepare_ranker(searcher: Searcher, state: State, victim: int, level: int) -> Wanted:
    """Work out what all the options of a position share."""
    network, memory, tables, geometry = searcher
    memory.evaluations += 1
    describe(memory.features, state, tables, geometry, victim)
    summarise(network, memory.features.rows, tables, memory.activations)
    for unit in range(COLOURS * SUMMARY):
        memory.summaries[level, unit] = memory.activations.summaries[unit]
    for place in range(tables.actions):
        store(memory.projected[place], project(network.ranker_mix[place], memory.summaries[level]))
    return faces_wanted(memory.features, state, tables)


@compiled
def rank_options(
    searcher: Searcher,
    state: State,
    victim: int,
    level: int,
    total: int,
    pruning: Pruning,
    key: int,
) -> None:
    """List the best of `memory.options` as candidates, each with the first facing of its top."""
    network, memory, tables, geometry = searcher
    features = memory.features
    rows = memory.ranked.rows
    wanted = prepare_ranker(searcher, state, victim, level)
    memory.listed[level] = 0
    floor = -np.inf
    for index in range(total):
        option = memory.options[index]
        uses_a_die = not is_dieless(option)
        reachable = 0
        if not uses_a_die:
            for slot in range(RANKER_SLOTS):
                rows[slot] = 0
        elif option.target == tables.centre:  # only a spoiler gets here, and it does not win
            continue
        else:
            threat = wanted.winning != 0
            reachable = describe_option(features, state, geometry, option, threat, rows)
        memory.ranked.place = acting_place(state, tables, option)
        shared = load(memory.projected[memory.ranked.place], HIDDEN)
        shared = add_ranker_rows(network, shared, rows, 0, OPTION_SLOTS)

        poses = option.poses
        while poses:
            pose, poses = first_facing(poses)
            if uses_a_die:
                describe_top(features, state, geometry, option, reachable, pose, rows)
            rows[PURPLE_SLOT] = purple_row(features, state, option, pose, wanted)
            summed = add_ranker_rows(network, shared, rows, OPTION_SLOTS, RANKER_SLOTS)
            rank = rank_score(network, summed)
            if pruning.noise:
                rank += pruning.noise * uniform(key, FACES * index + top(pose))
            if not rank <= floor:  # true of NaN, so a network that has diverged lists something
                admit(memory, level, option, pose, rank, pruning.most)
                floor = rank_to_beat(memory, level, pruning)

    # The floor has risen since the first were admitted.
    while memory.candidates[level, memory.listed[level] - 1].rank < floor:
        memory.listed[level] -= 1


@compiled
def admit_a_win(memory: Memory, tables: Tables, level: int, total: int) -> None:
    """If one of `memory.options` wins, make it the only candidate."""
    for index in range(total):
        option = memory.options[index]
        if option.target == tables.centre:
            admit(memory, level, option, lowest(option.poses), 0.0, 1)
            return


# Choosing among them


@compiled
def evaluate_candidates(
    searcher: Searcher, state: State, victim: int, level: int, pruning: Pruning, key: int
) -> None:
    """List and evaluate the candidates at a level of the memory."""
    memory = searcher.memory
    tables = searcher.tables
    total = list_options(state, tables, memory.scratch, memory.options)
    memory.listed[level] = 0
    if victim == NO_VICTIM:
        admit_a_win(memory, tables, level, total)
    if not memory.listed[level]:
        rank_options(searcher, state, victim, level, total, pruning, key)
    for index in range(memory.listed[level]):
        candidate = memory.candidates[level, index]
        try_option(state, tables, candidate.option, candidate.pose, memory.trial[level])
        evaluate(searcher, memory.trial[level, 0], victim, candidate.chances)


@compiled
def best_candidate(memory: Memory, level: int, seat: int) -> int:
    candidates = memory.candidates[level]
    best = 0
    for index in range(1, memory.listed[level]):
        if candidates[index].chances[seat] > candidates[best].chances[seat]:
            best = index
    return best


@compiled
def follow_swap(
    searcher: Searcher, state: State, victim: int, index: int, pruning: Pruning
) -> None:
    """Value a candidate that is a swap by the best action after it."""
    memory = searcher.memory
    swap = memory.candidates[NOW, index]
    try_option(state, searcher.tables, swap.option, swap.pose, memory.trial[NOW])
    evaluate_candidates(searcher, memory.trial[NOW, 0], victim, AFTER_SWAP, pruning, index)
    best = memory.candidates[AFTER_SWAP, best_candidate(memory, AFTER_SWAP, state.player)]
    for seat in range(COLOURS):
        swap.chances[seat] = best.chances[seat] * SWAP_COST
    swap.followed = True


@compiled
def choose(searcher: Searcher, state: State, victim: int, pruning: Pruning, key: int) -> int:
    """The index of the best of `memory.candidates[NOW]`. Give a spoiler its `victim`.

    Following a swap costs as much as the choice itself, so only one that looks best is followed.
    """
    evaluate_candidates(searcher, state, victim, NOW, pruning, key)
    while True:
        index = best_candidate(searcher.memory, NOW, state.player)
        best = searcher.memory.candidates[NOW, index]
        if best.option.kind != Kind.SWAP or best.followed:
            return index
        follow_swap(searcher, state, victim, index, pruning)
