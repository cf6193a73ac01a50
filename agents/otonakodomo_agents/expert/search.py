"""Searches the rest of this round, and samples the next.

The options that the value network likes best are played to the end of the round, with each player
choosing for itself. The best few then meet the same rolls, so that luck cancels, and play that
round out too. After each batch of rolls the worse half is dropped.

These are the rollouts of Tesauro and Galperin ("On-line policy improvement using Monte-Carlo
search", 1996), cut short after one round, under sequential halving (Karnin, Koren and Somekh,
"Almost optimal exploration in multi-armed bandits", 2013). A *line* is a candidate played on.
"""

from typing import TypeAlias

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

from ..common.lookahead import Record, try_option, uniform
from .choice import (
    CANDIDATE,
    MAX_CANDIDATES,
    NOW,
    SWAP_COST,
    Pruning,
    Searcher,
    choose,
    evaluate,
    follow_swap,
)
from .facings import face_for_later
from .features import NO_VICTIM

AT_ROOT = Pruning(most=MAX_CANDIDATES, margin=12.0)
THIS_ROUND = Pruning(most=16, margin=5.0)
NEXT_ROUND = Pruning(most=6, margin=3.0)
FOLLOWED = 16  # the most lines that are played to the round's end
SAMPLED = 8  # and beyond it
HALVINGS = 3  # that take those down to one
MARGIN = 0.08  # an option whose chance is this far below the best is dropped at once
PRIOR = 4  # the value at the end of this round counts as this many samples
DUPLICATE = -1  # the total of a line that ends where a better one does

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
Line: TypeAlias = Record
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
Shortlist: TypeAlias = Record


@compiled
def play_round(searcher: Searcher, shortlist: Shortlist, state: State, pruning: Pruning) -> None:
    """Play until dice are due, and leave the chances there in `shortlist.chances`."""
    if state.ending != Ending.NONE or state.phase == Phase.ROLL:
        evaluate(searcher, state, NO_VICTIM, shortlist.chances)
    while state.ending == Ending.NONE and state.phase != Phase.ROLL:
        index = choose(searcher, state, NO_VICTIM, pruning, 0)
        best = searcher.memory.candidates[NOW, index]
        play_option(state, searcher.tables, best.option, best.pose)
        for seat in range(COLOURS):
            shortlist.chances[seat] = best.chances[seat]


@compiled
def evenly_spread_face(key: int, number: int, die: int) -> int:
    """What a die shows in the sample of some number."""
    share_of_a_turn = (uniform(key, die) + number * STEPS[die]) % 1
    return 1 + int(FACES * share_of_a_turn)


@compiled
def sample(searcher: Searcher, shortlist: Shortlist, line: Line, key: int, number: int) -> None:
    """Play a line through the next round, with the roll of a sample's number."""
    shortlist.game[0] = line.end[0]
    for die in range(DICE):
        shortlist.faces[die] = evenly_spread_face(key, number, die)
    play_roll(shortlist.game[0], searcher.tables, shortlist.faces)
    play_round(searcher, shortlist, shortlist.game[0], NEXT_ROUND)


@compiled
def sort_lines(shortlist: Shortlist, alive: int) -> None:
    """Sort the first `alive` of the order by their totals, by insertion."""
    lines = shortlist.lines
    order = shortlist.order
    for unsorted in range(1, alive):
        place = unsorted
        while place and lines[order[place]].total > lines[order[place - 1]].total:
            order[place], order[place - 1] = order[place - 1], order[place]
            place -= 1


@compiled
def keep_best(shortlist: Shortlist, alive: int, most: int, margin: float) -> int:
    """Sort the lines, and return how many stay: at `most`, and within `margin` of the best."""
    sort_lines(shortlist, alive)
    floor = shortlist.lines[shortlist.order[0]].total - margin
    alive = min(alive, most)
    while shortlist.lines[shortlist.order[alive - 1]].total < floor:
        alive -= 1
    return alive


@compiled
def list_lines(searcher: Searcher, shortlist: Shortlist, state: State) -> int:
    """Start the shortlist with the candidates that look best without search, and count them."""
    memory = searcher.memory
    mover = state.player
    choose(searcher, state, NO_VICTIM, AT_ROOT, 0)
    found = 0
    for index in range(memory.listed[NOW]):
        candidate = memory.candidates[NOW, index]
        if candidate.option.kind == Kind.SWAP and not candidate.followed:
            follow_swap(searcher, state, NO_VICTIM, index, THIS_ROUND)
        if candidate.followed and candidate.chances[mover] == SWAP_COST:
            candidate.chances[mover] = 1  # it wins, so no estimate may outdo it
        # It takes the last place: a new one, or that of a worse line.
        if found < FOLLOWED:
            shortlist.order[found] = found
            found += 1
        elif candidate.chances[mover] <= shortlist.lines[shortlist.order[found - 1]].total:
            continue
        line = shortlist.lines[shortlist.order[found - 1]]
        line.candidate = candidate
        line.total = candidate.chances[mover]
        sort_lines(shortlist, found)
    return keep_best(shortlist, found, FOLLOWED, 1.5 * MARGIN)


@compiled
def finish_round(searcher: Searcher, shortlist: Shortlist, state: State, alive: int) -> int:
    """Play each line until dice are due, and return how many are worth sampling."""
    lines = shortlist.lines
    order = shortlist.order
    for index in range(alive):
        line = lines[order[index]]
        try_option(state, searcher.tables, line.candidate.option, line.candidate.pose, line.end)
        if alive > 1:
            play_round(searcher, shortlist, line.end[0], THIS_ROUND)
            line.total = PRIOR * shortlist.chances[state.player]
        for earlier in range(index):  # the same actions in another order, or after an idle swap
            if lines[order[earlier]].total == line.total:
                line.total = DUPLICATE
    return keep_best(shortlist, alive, SAMPLED, PRIOR * MARGIN)


@compiled
def search(searcher: Searcher, shortlist: Shortlist, state: State, budget: int, key: int) -> None:
    """Find `shortlist.chosen`, after about `budget` positions have been evaluated."""
    memory = searcher.memory
    lines = shortlist.lines
    order = shortlist.order
    spent_at = memory.evaluations + budget
    alive = list_lines(searcher, shortlist, state)
    alive = finish_round(searcher, shortlist, state, alive if budget else 1)
    for index in range(alive):
        line = lines[order[index]]
        face_for_later(searcher, line.candidate, line.end[0], shortlist.game)

    each_halving = (spent_at - memory.evaluations) // HALVINGS
    samples = 0
    while alive > 1:
        until = memory.evaluations + each_halving
        while memory.evaluations < until:
            for index in range(alive):
                line = lines[order[index]]
                sample(searcher, shortlist, line, key, samples)
                line.total += shortlist.chances[state.player]
            samples += 1
            memory.evaluations += 1  # games that are over add none, and this loop must end
        alive = keep_best(shortlist, alive, (alive + 1) // 2, (PRIOR + samples) * MARGIN / 2)
    shortlist.chosen = lines[order[0]].candidate
