"""How the ladder of `evaluate` got its ratings, and how well they predict other games."""

import itertools
import math
from functools import partial
from typing import NamedTuple

from ..evaluation.protocol import RUNGS, Protocol, protocol_for
from ..evaluation.rating import Score, Z
from ..statistics import Rate
from ..tournaments.tournament import match
from .findings import ELO, PLAYERS, Finding, Jobs, Scope


class _Elo(NamedTuple):
    value: float
    variance: float


def ladder(scope: Scope) -> Jobs:
    if scope.agent:
        raise ValueError(f"this study's rungs are fixed: use otonakodomo evaluate {scope.agent}")
    if scope.without:
        raise ValueError(
            "the ladder is defined only for the published game, and not without "
            f"{', '.join(scope.without)}; study leaderboard rates the agents in any game"
        )
    protocols = [protocol_for(players) for players in PLAYERS]
    return [partial(job, protocol, scope) for job in (_ratings, _misses) for protocol in protocols]


def _lead(protocol: Protocol, agent: str, rival: str, games: int, seed: int) -> _Elo:
    """With the rival in every other seat."""
    results = match(
        [agent, rival],
        rules=protocol.rules,
        games=games,
        seed=seed,
        duplicate=False,
        luck_adjusted="search" in (agent, rival),
    )
    own = results[agent]
    players = protocol.rules.players
    score = (own.adjusted_win_rate or own.win_rate).rate + own.draws / own.games / players
    worth = own.games * (own.luck_gain or 1)  # in games with the luck left in
    return _Elo(*Score(own.games, min(1, score), worth).lead(players))


def _finding(table: str, rung: str, protocol: Protocol, elo: _Elo) -> Finding:
    margin = Z * math.sqrt(elo.variance)
    estimate = Rate(elo.value, elo.value - margin, elo.value + margin)
    return Finding(table, rung, f"{protocol.rules.players} players", estimate, ELO)


def _ratings(protocol: Protocol, scope: Scope) -> list[Finding]:
    """Each rung plays alone among copies of the next, and the next among copies of it."""
    heights = {RUNGS[0]: _Elo(0.0, 0.0)}  # above the lowest rung
    for lower, upper in itertools.pairwise(RUNGS):
        games = scope.games(480 if upper == "search" else 3600)
        behind = _lead(protocol, lower, upper, games, scope.seed)
        ahead = _lead(protocol, upper, lower, games, scope.seed + 1)
        heights[upper] = _Elo(
            heights[lower].value + (ahead.value - behind.value) / 2,
            heights[lower].variance + (ahead.variance + behind.variance) / 4,
        )
    zero = heights["greedy"]
    found = []
    for rung in reversed(RUNGS):
        # Only the gaps between a rung and greedy add to its variance.
        elo = _Elo(heights[rung].value - zero.value, abs(heights[rung].variance - zero.variance))
        found.append(_finding("Elo", rung, protocol, elo))
    return found


def _misses(protocol: Protocol, scope: Scope) -> list[Finding]:
    table = "Elo by the rung two below, less the fixed rating"
    found = []
    for index in reversed(range(2, RUNGS.index("search"))):
        lead = _lead(protocol, RUNGS[index], RUNGS[index - 2], scope.games(1200), scope.seed + 2)
        miss = protocol.ratings[index - 2] + lead.value - protocol.ratings[index]
        found.append(_finding(table, RUNGS[index], protocol, _Elo(miss, lead.variance)))
    return found
