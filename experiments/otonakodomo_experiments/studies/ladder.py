"""How the ladder of `evaluate` got its ratings, and how well they predict other games."""

import itertools
import math
from functools import partial

import numpy as np

from ..evaluation.protocol import RUNGS, Protocol, protocol_for
from ..evaluation.rating import Score, Z
from ..statistics import Rate
from ..tournaments.tournament import match
from .findings import ELO, Finding, Size
from .questions import PLAYERS, Jobs


def _lead(protocol: Protocol, agent: str, rival: str, games: int, seed: int) -> tuple[float, float]:
    """In Elo, and its variance, with the rival in every other seat."""
    results = match(
        [agent, rival],
        rules=protocol.rules,
        games=games,
        seed=seed,
        duplicate=False,
        luck_adjusted="search" in (agent, rival),
    )
    own, players = results[agent], protocol.rules.players
    score = (own.adjusted_win_rate or own.win_rate).rate + own.draws / own.games / players
    return Score(own.games, min(1, score), own.games * (own.luck_gain or 1)).lead(players)


def _finding(table: str, rung: str, protocol: Protocol, elo: float, variance: float) -> Finding:
    estimate = Rate(elo, elo - Z * math.sqrt(variance), elo + Z * math.sqrt(variance))
    return Finding(table, rung, f"{protocol.rules.players} players", estimate, ELO)


def _ratings(protocol: Protocol, size: Size) -> list[Finding]:
    """Each rung plays alone among copies of the next, and the next among copies of it."""
    gaps = []
    for lower, upper in itertools.pairwise(RUNGS):
        games = size(480 if upper == "search" else 3600)
        behind = _lead(protocol, lower, upper, games, size.seed)
        ahead = _lead(protocol, upper, lower, games, size.seed + 1)
        gaps.append([(ahead[0] - behind[0]) / 2, (ahead[1] + behind[1]) / 4])
    sums = np.cumsum([[0, 0], *gaps], 0)
    return [
        _finding("Elo", rung, protocol, elo, abs(variance))
        for rung, (elo, variance) in zip(
            RUNGS, (sums - sums[RUNGS.index("greedy")]).tolist(), strict=True
        )
    ][::-1]


def _misses(protocol: Protocol, size: Size) -> list[Finding]:
    table, found = "Elo by the rung two below, less the fixed rating", []
    for index in reversed(range(2, RUNGS.index("search"))):
        lead, variance = _lead(protocol, RUNGS[index], RUNGS[index - 2], size(1200), size.seed + 2)
        miss = protocol.ratings[index - 2] + lead - protocol.ratings[index]
        found.append(_finding(table, RUNGS[index], protocol, miss, variance))
    return found


def ladder(size: Size) -> Jobs:
    if size.agent:
        raise ValueError(f"this study's rungs are fixed: use otonakodomo evaluate {size.agent}")
    return [partial(job, protocol_for(n), size) for job in (_ratings, _misses) for n in PLAYERS]
