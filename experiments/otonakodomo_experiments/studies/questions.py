"""The studies of the game itself: its seats, what wins, blocking, and our rulings."""

import dataclasses
import tempfile
from functools import partial

import numpy as np

from otonakodomo_agents import Settings, make, split_spec, train
from otonakodomo_env import Game, Rules, States
from otonakodomo_env._util.checks import check_name
from otonakodomo_env.engine import Array

from ..runner.entrants import Agents
from ..statistics import Rate, rate
from ..tournaments.tournament import match
from .findings import PLAYERS, ROUNDS, Finding, Jobs, Scope
from .leaderboard import SLOW
from .observed import CUBE_MOVE, ROLL_EXTRA, SWAP, self_play

#: What one player goes without: the part of the game that it belongs to, and its ids.
BARS = {
    "the swap": ("swap", (SWAP,)),
    "the extra die": ("cube", (ROLL_EXTRA,)),
    "the cube move": ("cube", (CUBE_MOVE,)),
    "both of the cube's effects": ("cube", (ROLL_EXTRA, CUBE_MOVE)),
}
BLOCKED = ("search", "td", "ppo-flat", "mcts", "greedy")
VARIANTS = {
    "as shipped": Rules(),
    "held entry": Rules(entry="held"),
    "11×11": Rules(board="11x11"),
    "sides on d8 and h4": Rules(
        board=".......FF/...X...FF/........./........./....#..../.......X./SSS....../"
        "..S....../..S......"
    ),
    "sides on f9 and i6": Rules(
        board=".....X.FF/.......FF/........./........X/....#..../........./SSS....../"
        "..S....../..S......"
    ),
}


def _share(happened: Array) -> Rate:
    return rate(happened.astype(int))


def _mean(values: Array) -> Rate:
    mean = float(values.mean())
    margin = 1.96 * float(values.std(ddof=1) / np.sqrt(len(values)))
    return Rate(mean, mean - margin, mean + margin)


def seats(scope: Scope) -> Jobs:
    """What a seat is worth, and how much of a result the dice decide."""
    return [partial(_seats, scope, players) for players in PLAYERS]


def _seats(scope: Scope, players: int) -> list[Finding]:
    strong = scope.strong
    rules = scope.rules(players)
    column = f"{players} players"
    games = scope.games(10_000)
    winners = {n: self_play(n, rules, games, scope.seed).winner for n in (strong, "greedy")}
    found = [
        Finding(f"Wins by seat, all {name}", f"player {seat}", column, _share(winner == seat))
        for name, winner in winners.items()
        for seat in range(players)
    ]

    first = winners["greedy"]
    again = self_play("greedy", rules, games, scope.seed, agent_seed=1).winner
    for row, other in (("greedy, other tie-breaks", again), (strong, winners[strong])):
        # Cohen's kappa: agreement beyond what the seats' advantages alone would give.
        by_chance = sum(np.mean(first == seat) * np.mean(other == seat) for seat in range(players))
        beyond = ((first == other) - by_chance) / max(1e-9, 1 - by_chance)
        found.append(Finding("Same winner on the same dice", row, column, _mean(beyond)))

    agents = {"weak": "greedy", "strong": strong}
    upsets = match(agents, rules=rules, games=scope.games(4000), seed=scope.seed)
    found.append(Finding("Upsets", f"greedy among {strong}", column, upsets["weak"].win_rate))
    return found


class _Barred:
    """An agent, but where it would play a barred id, it starts the best option that is left."""

    def __init__(self, spec: str, barred: tuple[int, ...]) -> None:
        self._agent = make(spec, 0)
        self._barred = barred

    def act(self, game: Game) -> int:
        return int(self.act_many(States.of([game]))[0])

    def act_many(self, states: States) -> Array:
        actions = self._agent.act_many(states)
        for row in np.flatnonzero(np.isin(actions, self._barred)):
            options = states[row].options()
            player = states.player[row]
            allowed = ~np.isin(options.steps[:, 0], self._barred)
            chances = self._agent.win_chances(options.after[allowed], player)[:, player]
            actions[row] = options.steps[allowed][chances.argmax(), 0]
        return actions


def wins(scope: Scope) -> Jobs:
    """How games are won, and what a player loses by never using one of its options."""
    if not hasattr(make(scope.strong), "win_chances"):
        raise ValueError(
            f"this study needs an agent with win_chances, which {scope.strong} has not"
        )
    if {"swap", "cube", "entry"} <= set(scope.without):
        raise ValueError("this study is of swap, cube and entry, so it cannot be without them all")
    return [partial(_wins, scope, players) for players in PLAYERS]


def _wins(scope: Scope, players: int) -> list[Finding]:
    """A row about a part of the game that is left out is left out too."""
    strong = scope.strong
    rules = scope.rules(players)
    column = f"{players} players"
    games = scope.games(6000)
    seen = self_play(strong, rules, games, scope.seed)
    was_won = seen.winner >= 0
    shares = {
        "won by two fronts and two sides": ("entry", seen.by_sides[was_won]),
        "won by the cube's taker": ("cube", (seen.cube_taker == seen.winner)[was_won]),
        "with a swap": ("swap", seen.swapped),
        "with an extra die": ("cube", seen.rolled_extra),
        "with the cube move": ("cube", seen.cube_moved),
    }
    found = [
        Finding(f"Games among {strong}", row, column, _share(happened))
        for row, (part, happened) in shares.items()
        if part not in scope.without
    ]
    for row, (part, ids) in BARS.items():
        if part not in scope.without:
            agents: Agents = {"barred": _Barred(strong, ids), "free": strong}
            results = match(agents, rules=rules, games=games, seed=scope.seed, time_limit=None)
            table = f"Wins among {strong}, without"
            found.append(Finding(table, row, column, results["barred"].win_rate))
    return found


def blocking(scope: Scope) -> Jobs:
    """How often players who only get in the way force a draw."""
    agents = [scope.agent] if scope.agent else BLOCKED
    return [partial(_draws, scope, a, target) for target in ("centre", "front") for a in agents]


def _draws(scope: Scope, agent: str, target: str) -> list[Finding]:
    table = f"Draws, against blockers of the {target}"
    agents = [agent, f"blocker:target={target}"]
    games = scope.games(100 if agent in SLOW else 600)
    found = []
    for players in PLAYERS:
        results = match(agents, rules=scope.rules(players), games=games, seed=scope.seed)
        found.append(Finding(table, agent, f"{players} players", results.draw_rate))
    return found


def rulings(scope: Scope) -> Jobs:
    """How the game changes under other readings of its rules. Each gets an agent of its own."""
    algo, _ = split_spec(scope.strong)
    check_name("the agent that this study trains", algo, ("td", "expert"))
    if "entry" in scope.without:
        raise ValueError("this study compares rulings on entry, so it cannot be without entry")
    return [
        partial(_ruling, scope, row, dataclasses.replace(rules, without=scope.without))
        for row, rules in VARIANTS.items()
    ]


def _ruling(scope: Scope, row: str, rules: Rules) -> list[Finding]:
    algo, parameters = split_spec(scope.strong)
    settings = Settings(
        algo=algo,
        games=scope.games(40_000),
        seed=scope.seed + 1,
        threads=1,
        intervals=1,
        **rules.to_dict(),
    )
    with tempfile.TemporaryDirectory() as folder:
        model = str(train(settings, folder, progress=False))
        model += "".join(f",{name}={value}" for name, value in parameters.items())
        agents = {algo: model, "greedy": "greedy"}
        results = match(agents, rules=rules, games=scope.games(2000), seed=scope.seed)
        found = [Finding("Wins against greedy", row, scope.strong, results[algo].win_rate)]
        for column, spec in ((scope.strong, model), ("greedy", "greedy")):
            seen = self_play(spec, rules, scope.games(3000), scope.seed)
            by_sides = _share(seen.by_sides[seen.winner >= 0])
            found += [
                Finding("Rounds in self-play", row, column, _mean(seen.rounds), ROUNDS),
                Finding("Wins of the first dealer", row, column, _share(seen.winner == 0)),
                Finding("Won by two fronts and two sides", row, column, by_sides),
            ]
    return found
