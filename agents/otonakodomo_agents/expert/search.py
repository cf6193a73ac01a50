"""Searches the rest of this round, and samples the next.

The options that the value network likes best are played to the end of the round, with each player
choosing for itself. The best few then meet the same rolls, so that luck cancels, and play that
round out too. After each batch of rolls the worse half is dropped.
"""

from typing import Any, TypeAlias

import numpy as np

from otonakodomo_env.engine import (
    COLOURS,
    DICE,
    FACES,
    STATE,
    Ending,
    Kind,
    Phase,
    State,
    compiled,
    play_option,
    play_roll,
)

from ..common.lookahead import try_option, uniform
from .choice import (
    AFTER_SWAP,
    CANDIDATE,
    MAX_CANDIDATES,
    Pruning,
    Searcher,
    choose,
    evaluate,
    follow_swap,
)
from .facings import face_for_later
from .features import NO_VICTIM

AT_ROOT = Pruning(MAX_CANDIDATES, 12.0)
THIS_ROUND = Pruning(16, 5.0)
NEXT_ROUND = Pruning(6, 3.0)
FOLLOWED, SAMPLED = 16, 8  # the most options that are played to the round's end, and beyond it
MARGIN = 0.08  # an option whose chance is this far below the best is dropped at once
PRIOR = 4  # the value at the end of this round counts as this many samples

# Each die of a sample's roll steps round its faces by its own irrational share of a turn. The
# rolls then cover the faces more evenly than random ones.
STEPS = np.sqrt(np.array([2, 3, 7, 11, 13])) % 1

LINE = np.dtype(
    [
        ("candidate", CANDIDATE),
        ("end", STATE, 1),  # where it stands when dice are next due
        ("total", np.float64),  # of the mover's chances
    ],
    align=True,
)
SHORTLIST = np.dtype(
    [
        ("lines", LINE, FOLLOWED),
        ("order", np.int64, FOLLOWED),  # of the lines, the best first
        ("chosen", CANDIDATE),
        ("start", STATE, 1),  # of the option at hand
        ("game", STATE, 1),
        ("faces", np.int64, DICE),
        ("chances", np.float32, COLOURS),
    ],
    align=True,
)
Shortlist: TypeAlias = Any


@compiled
def play_round(searcher: Searcher, shortlist: Shortlist, state: State, pruning: Pruning) -> None:
    """Play until dice are due, and leave the chances there in `shortlist.chances`."""
    if state.ending != Ending.NONE or state.phase == Phase.ROLL:
        evaluate(searcher, state, NO_VICTIM, shortlist.chances)
    while state.ending == Ending.NONE and state.phase != Phase.ROLL:
        best = searcher.memory.candidates[0, choose(searcher, state, NO_VICTIM, pruning, 0)]
        play_option(state, searcher.tables, best.option, best.pose)
        for seat in range(COLOURS):
            shortlist.chances[seat] = best.chances[seat]


@compiled
def sample(searcher: Searcher, shortlist: Shortlist, line: Any, key: int, number: int) -> None:
    """Play a line through the next round, with the roll of a sample's number."""
    shortlist.game[0] = line.end[0]
    for die in range(DICE):
        shortlist.faces[die] = 1 + int(FACES * ((uniform(key, die) + number * STEPS[die]) % 1))
    play_roll(shortlist.game[0], searcher.tables, shortlist.faces)
    play_round(searcher, shortlist, shortlist.game[0], NEXT_ROUND)


@compiled
def keep_best(shortlist: Shortlist, alive: int, most: int, margin: float) -> int:
    """Sort the first `alive` of the order, and return how many of them stay."""
    lines, order = shortlist.lines, shortlist.order
    for last in range(1, alive):
        while last and lines[order[last]].total > lines[order[last - 1]].total:
            order[last], order[last - 1], last = order[last - 1], order[last], last - 1
    alive = min(alive, most)
    while lines[order[alive - 1]].total < lines[order[0]].total - margin:
        alive -= 1
    return alive


@compiled
def list_lines(searcher: Searcher, shortlist: Shortlist, state: State) -> int:
    """Start the shortlist with the options that look best without search."""
    memory, mover, found = searcher.memory, state.player, 0
    choose(searcher, state, NO_VICTIM, AT_ROOT, 0)
    for index in range(memory.listed[0]):
        candidate = memory.candidates[0, index]
        if candidate.option.kind == Kind.SWAP and not candidate.followed:
            follow_swap(searcher, state, NO_VICTIM, index, THIS_ROUND)
        if candidate.followed and candidate.chances[mover] == AFTER_SWAP:
            candidate.chances[mover] = 1  # it wins, so no estimate may outdo it
        if found < FOLLOWED:
            shortlist.order[found], found = found, found + 1
        elif candidate.chances[mover] <= shortlist.lines[shortlist.order[found - 1]].total:
            continue
        line = shortlist.lines[shortlist.order[found - 1]]
        line.candidate, line.total = candidate, candidate.chances[mover]
        keep_best(shortlist, found, FOLLOWED, 1.0)
    return keep_best(shortlist, found, FOLLOWED, 1.5 * MARGIN)


@compiled
def search(searcher: Searcher, shortlist: Shortlist, state: State, budget: int, key: int) -> None:
    """Find `shortlist.chosen`, after about `budget` positions have been evaluated."""
    memory, lines, order, mover = searcher.memory, shortlist.lines, shortlist.order, state.player
    until, alive = memory.evaluations + budget, list_lines(searcher, shortlist, state)
    alive, number = alive if budget else 1, 0
    for index in range(alive):
        line = lines[order[index]]
        try_option(state, searcher.tables, line.candidate.option, line.candidate.pose, line.end)
        if alive > 1:
            play_round(searcher, shortlist, line.end[0], THIS_ROUND)
            line.total = PRIOR * shortlist.chances[mover]
        for earlier in range(index):  # the same actions in another order, or after an idle swap
            if lines[order[earlier]].total == line.total:
                line.total = -1
    alive = keep_best(shortlist, alive, SAMPLED, PRIOR * MARGIN)
    for index in range(alive):
        line = lines[order[index]]
        face_for_later(searcher, line.candidate, line.end[0], shortlist.game)
    batch = (until - memory.evaluations) // 3  # for each halving
    while alive > 1:
        until = memory.evaluations + batch
        while memory.evaluations < until:
            for index in range(alive):
                sample(searcher, shortlist, lines[order[index]], key, number)
                lines[order[index]].total += shortlist.chances[mover]
            number, memory.evaluations = (
                number + 1,
                memory.evaluations + 1,
            )  # as a finished game adds none
        alive = keep_best(shortlist, alive, (alive + 1) // 2, (PRIOR + number) * MARGIN / 2)
    shortlist.chosen = lines[order[0]].candidate
