"""Search over the draft and the dice, on the value network.

The network's best few options are each played on for a short way, every player choosing for
itself by the network, and the end is judged by the network too. All candidates meet the same
sampled rolls, so that luck cancels. After each batch of samples the worse half is dropped.
"""

import math
import os

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env._util.checks import check_int
from otonakodomo_env.engine.bits import wide
from otonakodomo_env.engine.chance import mix, roll_if_due
from otonakodomo_env.engine.jit import compiled, kernel
from otonakodomo_env.engine.options import OPTION, next_step, play_option
from otonakodomo_env.engine.state import COLOURS, STATE, Array, Ending, Phase, State, Tables

from ..lookahead import position_key, try_option
from ..td.agent import TDAgent
from ..td.network import Mind, Network, forget, write_chances
from ..td.policy import best_of, score_options, td_option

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
def play_round(network: Network, mind: Mind, state: State, tables: Tables, viewer: int) -> int:
    """Play until dice are due, and return who chose last."""
    while state.ending == Ending.NONE and state.phase != Phase.ROLL:
        viewer = wide(state.player)
        index, pose = td_option(network, mind, state, tables)
        play_option(state, tables, mind.options[0, index], pose)
    return viewer


@compiled
def list_candidates(
    network: Network, mind: Mind, shortlist: Shortlist, state: State, tables: Tables
) -> int:
    total, found, floor = score_options(network, mind, state, tables), 0, 0.0
    while found < min(total, CANDIDATES):
        index = best_of(mind, wide(0), total)
        chance = 1 / (1 + mind.odds[0, index])
        if chance < floor or mind.odds[0, index] == math.inf:
            break
        shortlist.options[found] = mind.options[0, index]
        shortlist.poses[found], shortlist.totals[found] = mind.poses[0, index], PRIOR * chance
        floor = max(floor, chance - MARGIN)
        mind.odds[0, index] = math.inf
        found += 1
        if chance == 1 or state.phase == Phase.SETUP:
            break
    return found


@compiled
def sample(
    network: Network, mind: Mind, shortlist: Shortlist, tables: Tables, index: int, key: int
) -> None:
    """Play a candidate through one more round, and leave the result in `shortlist.chances`."""
    shortlist.game[0] = shortlist.starts[index, 0]
    game = shortlist.game[0]
    roll_if_due(game, tables, key)
    viewer = play_round(network, mind, game, tables, shortlist.viewers[index])
    write_chances(network, mind, game, tables, viewer, shortlist.chances)


@compiled
def search(
    network: Network,
    mind: Mind,
    shortlist: Shortlist,
    state: State,
    tables: Tables,
    budget: int,
    seed: int,
) -> int:
    """Which of the shortlist to play."""
    forget(network, mind)
    found = alive = list_candidates(network, mind, shortlist, state, tables)
    if found == 1:
        return 0
    mover, key, totals = wide(state.player), position_key(state, seed), shortlist.totals
    for index in range(found):
        start = shortlist.starts[index]
        try_option(state, tables, shortlist.options[index], shortlist.poses[index], start)
        shortlist.viewers[index] = play_round(network, mind, start[0], tables, mover)
        write_chances(network, mind, start[0], tables, shortlist.viewers[index], shortlist.chances)
        totals[index] = 0.5 * totals[index] + 0.5 * PRIOR * shortlist.chances[mover]
    while alive > 1:
        until = mind.scored + budget // 3
        while mind.scored < until:
            key, before = mix(key, 0), mind.scored
            for index in range(found):
                if totals[index] >= 0:
                    sample(network, mind, shortlist, tables, index, key)
                    totals[index] += shortlist.chances[mover]
            mind.scored = max(mind.scored, before + 100)  # finished games score nothing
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
    minds: Array,
    shortlists: Array,
    states: Array,
    tables: Array,
    budget: int,
    seed: int,
    actions: Array,
) -> None:
    shortlist = shortlists[0]
    for row in range(len(states)):
        best = search(network, minds[0], shortlist, states[row], tables[0], budget, seed)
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
        self._shortlists = np.zeros(1, SHORTLIST)

    def _choose(self, states: Array, rules: Rules) -> Array:
        actions = np.empty(len(states), np.int64)
        memory = self._network(rules), self._minds, self._shortlists
        _choose(*memory, states, rules.tables, self._budget, self._seed, actions)
        return actions
