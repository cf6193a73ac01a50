"""The agent `search`: short rollouts on `td`'s value network.

It follows Tesauro and Galperin ("On-line policy improvement using Monte-Carlo search", 1996): each
of the network's best few options is played on, with every player choosing for itself by the
network, and the one with the best mean result is played. Here a rollout goes only to the end of
the next round, where the network evaluates it. All candidates meet the same sampled rolls, so that
luck cancels. After each third of the budget the worse half is dropped, which is sequential halving
(Karnin, Koren and Somekh, "Almost optimal exploration in multi-armed bandits", 2013).
"""

import math
import os
from typing import TypeAlias

import numpy as np

from otonakodomo_env import States
from otonakodomo_env._util.checks import check_int
from otonakodomo_env.engine import (
    COLOURS,
    OPTION,
    STATE,
    Array,
    Phase,
    State,
    Tables,
    compiled,
    kernel,
    mix,
    next_step,
    roll_dice,
)

from ..common.lookahead import Record, action_key, try_option
from ..td import (
    NOW,
    Network,
    Scorer,
    TDAgent,
    best_of,
    clear_sum,
    new_scorer,
    play_round,
    score_options,
    write_chances,
)

CANDIDATES = 8
MARGIN = 0.06  # an option whose chance is this far below the best is no candidate
PRIOR = 2  # the network's own opinion counts as this many samples
HALVINGS = 3  # that take the CANDIDATES down to one
LEAST_COST = 100  # of a roll, in the budget's positions: games that are over score none
DROPPED = -1

SHORTLIST = np.dtype(
    [
        ("options", OPTION, CANDIDATES),
        ("poses", np.int64, CANDIDATES),
        ("totals", np.float64, CANDIDATES),  # of the mover's chances, or DROPPED
        ("starts", STATE, (CANDIDATES, 1)),  # where each stands when dice are next rolled
        ("viewers", np.int64, CANDIDATES),  # who made the last choice before that
        ("game", STATE, 1),
        ("chances", np.float32, COLOURS),
    ],
    align=True,
)
Shortlist: TypeAlias = Record


@compiled
def list_candidates(
    network: Network, scorer: Scorer, shortlist: Shortlist, state: State, tables: Tables
) -> int:
    """Start the shortlist with the network's best options, and return how many there are."""
    total = score_options(network, scorer, state, tables)
    found = 0
    floor = 0.0
    while found < min(total, CANDIDATES):
        index = best_of(scorer, NOW, total)
        odds = scorer.odds[NOW, index]
        chance = 1 / (1 + odds)
        if chance < floor or odds == math.inf:
            break
        shortlist.options[found] = scorer.options[NOW, index]
        shortlist.poses[found] = scorer.poses[NOW, index]
        shortlist.totals[found] = PRIOR * chance
        found += 1
        if chance == 1 or state.phase == Phase.SETUP:  # there is nothing to search for
            break
        floor = max(floor, chance - MARGIN)
        scorer.odds[NOW, index] = math.inf  # so that the next best is found next
    return found


@compiled
def finish_round(
    network: Network, scorer: Scorer, shortlist: Shortlist, state: State, tables: Tables, index: int
) -> None:
    """Play a candidate until dice are due. The chance there takes the place of half its prior."""
    start = shortlist.starts[index]
    try_option(state, tables, shortlist.options[index], shortlist.poses[index], start)
    viewer = play_round(network, scorer, start[0], tables, state.player)
    shortlist.viewers[index] = viewer
    write_chances(network, scorer, start[0], tables, viewer, shortlist.chances)
    chance = shortlist.chances[state.player]
    shortlist.totals[index] = 0.5 * shortlist.totals[index] + 0.5 * PRIOR * chance


@compiled
def sample(
    network: Network, scorer: Scorer, shortlist: Shortlist, tables: Tables, index: int, key: int
) -> None:
    """Play a candidate through one more round, and leave the result in `shortlist.chances`."""
    shortlist.game[0] = shortlist.starts[index, 0]
    game = shortlist.game[0]
    roll_dice(game, tables, key)
    viewer = play_round(network, scorer, game, tables, shortlist.viewers[index])
    write_chances(network, scorer, game, tables, viewer, shortlist.chances)


@compiled
def drop_worst(shortlist: Shortlist, found: int) -> None:
    totals = shortlist.totals
    worst = -1
    for index in range(found):
        if totals[index] != DROPPED and (worst < 0 or totals[index] <= totals[worst]):
            worst = index
    totals[worst] = DROPPED


@compiled
def search(
    network: Network,
    scorer: Scorer,
    shortlist: Shortlist,
    state: State,
    tables: Tables,
    budget: int,
    seed: int,
) -> int:
    """Which of the shortlist to play."""
    clear_sum(network, scorer)
    found = list_candidates(network, scorer, shortlist, state, tables)
    if found == 1:
        return 0
    for index in range(found):
        finish_round(network, scorer, shortlist, state, tables, index)

    totals = shortlist.totals
    key = action_key(state, seed)
    alive = found
    while alive > 1:
        until = scorer.scored + budget // HALVINGS
        while scorer.scored < until:
            key = mix(key, 0)  # the next roll, for all of them
            before = scorer.scored
            for index in range(found):
                if totals[index] != DROPPED:
                    sample(network, scorer, shortlist, tables, index, key)
                    totals[index] += shortlist.chances[state.player]
            scorer.scored = max(scorer.scored, before + LEAST_COST)
        for _ in range(alive // 2):
            drop_worst(shortlist, found)
            alive -= 1
    survivor = 0
    while totals[survivor] == DROPPED:
        survivor += 1
    return survivor


@kernel
def _choose(
    network: Network,
    scorers: Array,
    shortlists: Array,
    records: Array,
    tables: Array,
    budget: int,
    seed: int,
    actions: Array,
) -> None:
    shortlist = shortlists[0]
    for row in range(len(records)):
        state = records[row]
        best = search(network, scorers[0], shortlist, state, tables[0], budget, seed)
        actions[row] = next_step(state, tables[0], shortlist.options[best], shortlist.poses[best])


class SearchAgent(TDAgent):
    """Looks ahead through this round and the next, on `td`'s values.

    Args:
        seed: decides the rolls that it samples.
        budget: about how many positions the network may score for one step.
        weights: as for `td`.
    """

    def __init__(
        self,
        seed: int | None = None,
        budget: int = 15_000,
        weights: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(seed, weights)
        self._budget = check_int("budget", budget, 1, 10**12)

    def _choose(self, states: States) -> Array:
        actions = np.empty(len(states), np.int64)
        _choose(
            self._network(states.rules),
            new_scorer(),
            np.zeros(1, SHORTLIST),
            states.records,
            states.rules.tables,
            self._budget,
            self._seed,
            actions,
        )
        return actions
