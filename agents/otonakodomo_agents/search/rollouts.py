"""Search over the draft and the dice, on the value network.

The network's best few options are each played on for a short way, every player choosing for
itself by the network, and the end is evaluated by the network too. All candidates meet the same
sampled rolls, so that luck cancels. After each batch of samples the worse half is dropped.
"""

import math
import os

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

from ..common.lookahead import action_key, try_option
from ..td import (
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

SHORTLIST = np.dtype(
    [
        ("options", OPTION, CANDIDATES),
        ("poses", np.int64, CANDIDATES),
        ("totals", np.float64, CANDIDATES),  # of the mover's chances; -1 once dropped
        ("starts", STATE, (CANDIDATES, 1)),  # where each stands when dice are next rolled
        ("viewers", np.int64, CANDIDATES),  # who made the last choice before that
        ("game", STATE, 1),
        ("chances", np.float32, COLOURS),
    ],
    align=True,
)
Shortlist = State


@compiled
def list_candidates(
    network: Network, scorer: Scorer, shortlist: Shortlist, state: State, tables: Tables
) -> int:
    total, found, floor = score_options(network, scorer, state, tables), 0, 0.0
    while found < min(total, CANDIDATES):
        index = best_of(scorer, 0, total)
        chance = 1 / (1 + scorer.odds[0, index])
        if chance < floor or scorer.odds[0, index] == math.inf:
            break
        shortlist.options[found] = scorer.options[0, index]
        shortlist.poses[found], shortlist.totals[found] = scorer.poses[0, index], PRIOR * chance
        floor = max(floor, chance - MARGIN)
        scorer.odds[0, index] = math.inf
        found += 1
        if chance == 1 or state.phase == Phase.SETUP:
            break
    return found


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
    found = alive = list_candidates(network, scorer, shortlist, state, tables)
    if found == 1:
        return 0
    mover, key, totals = state.player, action_key(state, seed), shortlist.totals
    for index in range(found):
        start = shortlist.starts[index]
        try_option(state, tables, shortlist.options[index], shortlist.poses[index], start)
        shortlist.viewers[index] = play_round(network, scorer, start[0], tables, mover)
        write_chances(
            network, scorer, start[0], tables, shortlist.viewers[index], shortlist.chances
        )
        totals[index] = 0.5 * totals[index] + 0.5 * PRIOR * shortlist.chances[mover]
    while alive > 1:
        until = scorer.scored + budget // 3
        while scorer.scored < until:
            key, before = mix(key, 0), scorer.scored
            for index in range(found):
                if totals[index] >= 0:
                    sample(network, scorer, shortlist, tables, index, key)
                    totals[index] += shortlist.chances[mover]
            scorer.scored = max(scorer.scored, before + 100)  # finished games score nothing
        for _ in range(alive // 2):
            worst = -1
            for index in range(found):
                if totals[index] >= 0 and (worst < 0 or totals[index] <= totals[worst]):
                    worst = index
            totals[worst] = -1
            alive -= 1
    best = 0
    while totals[best] < 0:
        best += 1
    return best


@kernel
def _choose(
    network: Network,
    scorers: Array,
    shortlists: Array,
    states: Array,
    tables: Array,
    budget: int,
    seed: int,
    actions: Array,
) -> None:
    shortlist = shortlists[0]
    for row in range(len(states)):
        best = search(network, scorers[0], shortlist, states[row], tables[0], budget, seed)
        option, pose = shortlist.options[best], shortlist.poses[best]
        actions[row] = next_step(states[row], tables[0], option, pose)


class SearchAgent(TDAgent):
    """Looks ahead through this round and the next, on `td`'s values.

    Args:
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
        memory = self._network(states.rules), new_scorer(), np.zeros(1, SHORTLIST)
        _choose(*memory, states.records, states.rules.tables, self._budget, self._seed, actions)
        return actions
