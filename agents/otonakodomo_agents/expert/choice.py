"""Chooses without search: the ranker lists the likely options, and the value network picks one."""

from typing import Any, NamedTuple, TypeAlias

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
    winner,
)

from ..common.lookahead import first_facing, try_option, turns_after, uniform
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
    RANKER_SLOTS,
    acting_place,
    describe_option,
    describe_top,
    faces_wanted,
    is_dieless,
    purple_row,
)
from .reach import Geometry

MAX_CANDIDATES = 64
AFTER_SWAP = np.float32(0.9999)  # the factor on a chance by which an idle swap loses the tie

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

#: The memory of one thread. Index 1 of a pair is for the action after a swap.
MEMORY = np.dtype(
    [
        ("activations", ACTIVATIONS),
        ("projected", np.float32, (2, HIDDEN)),
        ("summaries", np.float32, (2, COLOURS * SUMMARY)),  # of the position that was ranked
        ("features", FEATURES),
        ("candidates", CANDIDATE, (2, MAX_CANDIDATES)),  # in order of rank
        ("listed", np.int64, 2),
        ("ranked", CANDIDATE),
        ("options", OPTION, MAX_OPTIONS),
        ("trial", STATE, (2, 1)),
        ("scratch", SCRATCH),
        ("evaluations", np.int64),  # how many positions the value network has seen
        ("lead_weight", np.float64),  # the weight of leads in distance beside chances; see `plan`
        ("least_lead_weight", np.float64),
    ],
    align=True,
)
Memory: TypeAlias = Any


class Searcher(NamedTuple):
    """All that a choice needs but the position."""

    network: Network
    memory: Memory
    tables: Tables
    geometry: Geometry


#: The same as arrays of one element, as Python hands them to a kernel. Each kernel takes the
#: elements itself, since a function that returned them would return copies.
SearcherArrays: TypeAlias = tuple[Array, Array, Array, Array]


class Pruning(NamedTuple):
    """Which options become candidates."""

    most: int
    margin: float  # how far below the best score
    noise: float = 0.0  # at most this is added to each score, so that training meets new options


@compiled
def blend_in_leads(state: State, tables: Tables, weight: float, chances: Array) -> None:
    """A lead of the whole distance, about six tumbles a file, is worth half a win."""
    players, distances = tables.players + 0, 0.0
    for seat in range(players):
        distances += player_distance(state, tables, seat)
    for seat in range(players):
        lead = (distances - players * player_distance(state, tables, seat)) / (players - 1)
        share = min(max(1 / players + lead / (12 * tables.width), 0.0), 1.0)
        chances[seat] += weight * (share - chances[seat])


@compiled
def evaluate(searcher: Searcher, state: State, victim: int, chances: Array) -> None:
    """Each seat's chance to win, in a position after the set-up and between options."""
    network, memory, tables, geometry = searcher
    if state.ending == Ending.NONE:
        memory.evaluations += 1
        describe(memory.features, state, tables, geometry, victim)
        forward(network, memory.features.rows, tables, memory.activations)
        for seat in range(tables.players + 0):
            chances[seat] = memory.activations.chances[turns_after(tables, state.player, seat)]
        if memory.lead_weight:
            blend_in_leads(state, tables, memory.lead_weight, chances)
        return
    won, forfeit = winner(state, tables), state.ending == Ending.FORFEIT
    for seat in range(tables.players + 0):
        shared = (not forfeit or seat != state.player) / (tables.players - forfeit)
        chances[seat] = shared if won < 0 else seat == won


@compiled
def admit(memory: Memory, level: int, option: Option, pose: int, rank: float, most: int) -> None:
    """Put an option in its place among the candidates. Its rows are in `memory.ranked`."""
    candidates, ranked = memory.candidates[level], memory.ranked
    index = min(memory.listed[level], most - 1)
    memory.listed[level] = index + 1
    while index and candidates[index - 1].rank < rank:
        candidates[index] = candidates[index - 1]
        index -= 1
    ranked.option, ranked.pose, ranked.rank = option, pose, rank
    candidates[index] = ranked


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
    features, rows = memory.features, memory.ranked.rows
    memory.evaluations += 1
    describe(features, state, tables, geometry, victim)
    summarise(network, features.rows, tables, memory.activations)
    for unit in range(COLOURS * SUMMARY):
        memory.summaries[level, unit] = memory.activations.summaries[unit]
    for place in range(tables.actions + 0):
        store(memory.projected[place], project(network.ranker_mix[place], memory.summaries[level]))
    wanted, floor = faces_wanted(features, state, tables), -np.inf
    candidates, memory.listed[level] = memory.candidates[level], 0
    for index in range(total):
        option, found = memory.options[index], 0
        dieless, poses = is_dieless(option), option.poses
        if dieless:
            for slot in range(RANKER_SLOTS):
                rows[slot] = 0
        elif option.target == tables.centre:  # only a spoiler gets here
            continue
        else:
            found = describe_option(features, state, geometry, option, wanted[0] != 0, rows)
        memory.ranked.place = acting_place(state, tables, option)
        start = load(memory.projected[memory.ranked.place], HIDDEN)
        start = add_ranker_rows(network, start, rows, 0, OPTION_SLOTS)
        while poses:
            pose, poses = first_facing(poses)
            taken = option.target + 0 if dieless else top(state.pose[option.die])
            if not dieless:
                face = taken if option.kind == Kind.SWAP else top(pose)
                taken = face if option.kind == Kind.SET or state.warp else taken
                describe_top(features, state, geometry, option, found, face, rows)
            rows[RANKER_SLOTS - 1] = purple_row(features, state, option, taken, wanted)
            summed = add_ranker_rows(network, start, rows, OPTION_SLOTS, RANKER_SLOTS)
            rank = rank_score(network, summed)
            if pruning.noise:
                rank += pruning.noise * uniform(key, FACES * index + top(pose))
            if not rank <= floor:  # so even a network that has diverged lists something
                admit(memory, level, option, pose, rank, pruning.most)
                floor = candidates[0].rank - pruning.margin
                if memory.listed[level] == pruning.most:
                    floor = max(floor, candidates[pruning.most - 1].rank)
    while candidates[memory.listed[level] - 1].rank < floor:
        memory.listed[level] -= 1


@compiled
def evaluate_candidates(
    searcher: Searcher, state: State, victim: int, level: int, pruning: Pruning, key: int
) -> None:
    """List and evaluate the candidates at a level of the memory. A win is the only one."""
    memory, tables = searcher.memory, searcher.tables
    total = list_options(state, tables, memory.scratch, memory.options)
    memory.listed[level] = 0
    for index in range(total if victim == NO_VICTIM else 0):
        option = memory.options[index]
        if option.target == tables.centre:
            admit(memory, level, option, lowest(option.poses), 0.0, 1)
            break
    if not memory.listed[level]:
        rank_options(searcher, state, victim, level, total, pruning, key)
    for index in range(memory.listed[level]):
        candidate = memory.candidates[level, index]
        try_option(state, tables, candidate.option, candidate.pose, memory.trial[level])
        evaluate(searcher, memory.trial[level, 0], victim, candidate.chances)


@compiled
def best_candidate(memory: Memory, level: int, seat: int) -> int:
    candidates, best = memory.candidates[level], 0
    for index in range(1, memory.listed[level]):
        if candidates[index].chances[seat] > candidates[best].chances[seat]:
            best = index
    return best


@compiled
def follow_swap(
    searcher: Searcher, state: State, victim: int, index: int, pruning: Pruning
) -> None:
    """Value a candidate by the best action after it."""
    memory, swap, after = searcher.memory, searcher.memory.candidates[0, index], 1
    try_option(state, searcher.tables, swap.option, swap.pose, memory.trial[0])
    evaluate_candidates(searcher, memory.trial[0, 0], victim, after, pruning, index)
    best = memory.candidates[after, best_candidate(memory, after, state.player)]
    for seat in range(COLOURS):
        swap.chances[seat] = best.chances[seat] * AFTER_SWAP
    swap.followed = True


@compiled
def choose(searcher: Searcher, state: State, victim: int, pruning: Pruning, key: int) -> int:
    """The index of the best of `memory.candidates[0]`. Give a spoiler its `victim`."""
    evaluate_candidates(searcher, state, victim, 0, pruning, key)
    while True:
        index = best_candidate(searcher.memory, 0, state.player)
        best = searcher.memory.candidates[0, index]
        if best.option.kind != Kind.SWAP or best.followed:
            return index
        follow_swap(searcher, state, victim, index, pruning)
