"""How a suite's positions are chosen."""

import itertools
from collections.abc import Iterator

import numpy as np

import otonakodomo_agents
from otonakodomo_env import Agent, Rules, States, act_many
from otonakodomo_env.engine import Array

from ..judge.chances import expert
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
    found: dict[str, list[States]] = {kind: [] for kind in KINDS}
    games = _games(agents, rules, seed)
    while wanted := [kind for kind in KINDS if len(found[kind]) < each]:
        states, kinds = next(games)
        for kind in wanted:
            highest = 1 if len(found[kind]) % 4 == 3 else ALL_BUT_WON
            for row in np.flatnonzero(kinds == kind):
                position = states[row]
                if _matters(position, highest) and position not in found[kind]:
                    found[kind].append(position)
                    break
    positions = [found[kind][number] for number in range(each) for kind in KINDS]
    return States.concatenate(positions), np.tile(KINDS, each)


def _games(agents: list[Agent], rules: Rules, seed: int) -> Iterator[tuple[States, Array]]:
    """For game after game: some of its decisions in a random order, and their kinds."""
    rng = np.random.default_rng(seed)
    strongest = agents[-1]
    seen: list[tuple[States, Array]] = []

    def watch(states: States, games: Array, _: Array) -> None:
        kept = awaits_option(states) & (states.rounds < LAST_ROUND)
        kept &= rng.random(len(states)) < KEPT
        seen.append((states[kept], games[kept]))

    for first in itertools.count(0, GAMES):
        seen.clear()
        seating = rng.choice(len(agents), (GAMES, rules.players), p=list(SOURCES.values()))
        otonakodomo_agents.play_games(agents, seating, rules, seed, first + np.arange(GAMES), watch)
        states = States.concatenate([positions for positions, _ in seen])
        games = np.concatenate([numbers for _, numbers in seen])
        best = whole_options(lambda positions, _: act_many(strongest, positions), states)
        kinds = kinds_of(states, best)
        for game in range(GAMES):
            rows = rng.permutation(np.flatnonzero(games == game))
            yield states[rows], kinds[rows]


def _matters(position: States, highest: float) -> bool:
    """Whether the best option is well above the usual one, and its chance at most `highest`."""
    if position.phase[0] == "setup":
        return len(set(position.game(0).pool)) > 1
    seat = int(position.player[0])
    options = position.options()
    glance = expert(budget=0).win_chances(options.after, seat)[:, seat]
    if not np.median(glance) + STAKES / 2 <= glance.max() <= highest:
        return False  # and the slower look is spared
    chances = option_values(position, rollouts=0)
    usual = max(np.median(chances), chances[options.kind == "pass"].max(initial=0))
    return bool(usual + STAKES <= chances.max() <= highest)
