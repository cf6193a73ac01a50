"""The frozen protocols of `evaluate`: the rules, the dice, and the ladder with its ratings.

Published ratings rest on every number here. A change to any needs a new version in the name.
"""

from typing import NamedTuple

from otonakodomo_env import Rules
from otonakodomo_env._util.checks import check_int

#: Each rung's rating with 2, 3 and 4 players, as `otonakodomo study ladder` once measured them.
LADDER = {
    "random": (-2276, -2027, -2154),
    "greedy:epsilon=0.98": (-2041, -1876, -1973),
    "greedy:epsilon=0.95": (-1783, -1705, -1778),
    "greedy:epsilon=0.92": (-1589, -1564, -1609),
    "greedy:epsilon=0.88": (-1382, -1397, -1419),
    "greedy:epsilon=0.8": (-1082, -1125, -1121),
    "greedy:epsilon=0.7": (-836, -881, -877),
    "greedy:epsilon=0.5": (-501, -536, -551),
    "greedy:epsilon=0.3": (-273, -297, -302),
    "greedy": (0, 0, 0),
    "td": (380, 170, 181),
    "search": (545, 251, 260),
}
RUNGS = tuple(LADDER)
CHUNK_GAMES = 48


class Protocol(NamedTuple):
    name: str
    rules: Rules
    seed: int
    ratings: tuple[int, ...]  # of `RUNGS`


def protocol_for(players: int) -> Protocol:
    players = check_int("players", players, 2, 4)
    rules = Rules(players, entry="latched", board="9x9", max_rounds=100, limit="nearest")
    ratings = tuple(row[players - 2] for row in LADDER.values())
    return Protocol(f"ladder-{players}p-v1", rules, 7_130_001, ratings)
