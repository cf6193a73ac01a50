"""How a suite's positions are chosen."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

import otonakodomo_agents
from otonakodomo_env import Rules, States
from otonakodomo_env.engine import Array

from ..judge.kinds import KINDS, awaits_option, kinds_of, whole_options
from ..judge.values import option_values

#: The agents whose games give the positions, and the share of the seats that each takes.
SOURCES = {
    "random": 0.05,
    "greedy:epsilon=0.5": 0.1,
    "greedy": 0.2,
    "blocker": 0.15,
    "td": 0.2,
    "expert:budget=0": 0.3,
}
GAMES = 200  # played at a time
LAST_ROUND = 30  # games that drag on would otherwise give most positions
KEPT = 0.25  # the share of a game's decisions that are looked at
STAKES = 0.05  # the best option must look this much better than the median one, and than idling
ALL_BUT_WON = 0.95  # only every fourth position of a kind may offer a higher chance


def choose_positions(rules: Rules, each: int, seed: int) -> tuple[States, Array]:
    """`each` positions of every kind, with the kinds in turn; and those kinds.

    No game gives two of a kind. A smaller `each` gives the first of the same positions.
    """
    agents = [otonakodomo_agents.make(spec, seed) for spec in SOURCES]
    expert, found = agents[-1], {kind: list[States]() for kind in KINDS}
    games = _games(agents, rules, seed)
    while wanted := [kind for kind in KINDS if len(found[kind]) < each]:
        states, kinds = next(games)
        for kind in wanted:
            highest = 1 if len(found[kind]) % 4 == 3 else ALL_BUT_WON
            for position in map(states.__getitem__, np.flatnonzero(kinds == kind)):
                if _matters(expert, position, highest) and position not in found[kind]:
                    found[kind].append(position)
                    break
    positions = [found[kind][number] for number in range(each) for kind in KINDS]
    return States.concatenate(positions), np.tile(KINDS, each)


def _games(agents: list[Any], rules: Rules, seed: int) -> Iterator[tuple[States, Array]]:
    """For game after game: some of its decisions in a random order, and their kinds."""
    rng, seen = np.random.default_rng(seed), list[tuple[States, Array]]()

    def watch(states: States, games: Array, _: Array) -> None:
        kept = awaits_option(states) & (states.rounds < LAST_ROUND)
        kept &= rng.random(len(states)) < KEPT
        seen.append((states[kept], games[kept]))

    for first in itertools.count(0, GAMES):
        seen.clear()
        seating = rng.choice(len(agents), (GAMES, rules.players), p=list(SOURCES.values()))
        otonakodomo_agents.play_games(agents, seating, rules, seed, first + np.arange(GAMES), watch)
        parts, numbers = zip(*seen, strict=True)
        states, games = States.concatenate(parts), np.concatenate(numbers)
        kinds = kinds_of(states, whole_options(lambda s, _: agents[-1].act_many(s), states))
        for game in range(GAMES):
            rows = rng.permutation(np.flatnonzero(games == game))
            yield states[rows], kinds[rows]


def _matters(expert: Any, position: States, highest: float) -> bool:
    if position.phase[0] == "setup":
        return len(set(position.game(0).pool)) > 1
    seat, options = int(position.player[0]), position.options()
    glance = expert.win_chances(options.after, seat)[:, seat]
    if not np.median(glance) + STAKES / 2 <= glance.max() <= highest:
        return False
    chances = option_values(position, 0)
    idle = options.kind == "pass"
    usual = max(np.median(chances), chances[idle].max(initial=0))
    return bool(usual + STAKES <= chances.max() <= highest)
