"""The studies. Each is a list of jobs that can run side by side."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

import otonakodomo_agents
from otonakodomo_env import Game, Rules, States
from otonakodomo_env._util.checks import check_choice
from otonakodomo_env.engine import Array

from ..exploits import RESPONSE, exploit
from ..statistics import Rate, rate
from ..tournaments.tournament import match, tournament
from .findings import ELO, ROUNDS, Finding, Size
from .observed import CUBE_MOVE, ROLL_EXTRA, SWAP, self_play

Jobs = list[Callable[[], list[Finding]]]
PLAYERS = (2, 3, 4)
AGENTS = ("search", "td", "distilled", "mcts", "greedy", "blocker", "random")
SLOW = ("search", "mcts")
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
    mean, margin = float(values.mean()), 1.96 * float(values.std(ddof=1) / np.sqrt(len(values)))
    return Rate(mean, mean - margin, mean + margin)


def leaderboard(size: Size) -> Jobs:
    if size.agent:
        raise ValueError(f"this study's field is fixed: use otonakodomo evaluate {size.agent}")

    def rated(players: int) -> list[Finding]:
        games = size({2: 120, 3: 48, 4: 36}[players])
        results = tournament(AGENTS, players=players, games=games, seed=size.seed)
        elos = {s.agent: Rate(s.elo, s.low, s.high) for s in results.ratings}
        return [Finding("Elo", agent, f"{players} players", elos[agent], ELO) for agent in AGENTS]

    def exploited(agent: str, players: int) -> list[Finding]:
        learnt, games = (120, 200) if agent in (*SLOW, "blocker") else (3600, 2000)
        results = exploit(
            agent, players=players, train_games=size(learnt), games=size(games), seed=size.seed
        )
        wins = results[RESPONSE].win_rate
        return [Finding("A best response's wins against", agent, f"{players} players", wins)]

    exploits = [partial(exploited, agent, players) for agent in AGENTS for players in PLAYERS]
    return [*(partial(rated, players) for players in PLAYERS), *exploits]


def seats(size: Size) -> Jobs:
    strong = size.agent or "td"

    def measured(players: int) -> list[Finding]:
        rules, column, games = Rules(players), f"{players} players", size(10_000)
        played = {name: self_play(name, rules, games, size.seed) for name in (strong, "greedy")}
        found = [
            Finding(
                f"Wins by seat, all {name}", f"player {seat}", column, _share(seen.winner == seat)
            )
            for name, seen in played.items()
            for seat in range(players)
        ]
        first = played["greedy"].winner
        again = self_play("greedy", rules, games, size.seed, agent_seed=1).winner
        for row, other in (("greedy, other tie-breaks", again), (strong, played[strong].winner)):
            by_chance = sum(np.mean(first == s) * np.mean(other == s) for s in range(players))
            beyond = ((first == other) - by_chance) / max(1e-9, 1 - by_chance)
            found.append(Finding("Same winner on the same dice", row, column, _mean(beyond)))
        upsets = match(
            {"weak": "greedy", "strong": strong}, rules=rules, games=size(4000), seed=size.seed
        )
        return [
            *found,
            Finding("Upsets", f"greedy among {strong}", column, upsets["weak"].win_rate),
        ]

    return [partial(measured, players) for players in PLAYERS]


class _Without:
    """An agent, but where it would play a barred id, it starts the best option that is left."""

    def __init__(self, spec: str, *barred: int) -> None:
        self._barred, self._agent = barred, otonakodomo_agents.make(spec, 0)

    def act(self, game: Game) -> int:
        return int(self.act_many(States.of([game]))[0])

    def act_many(self, states: States) -> Array:
        actions = self._agent.act_many(states)
        for row in np.flatnonzero(np.isin(actions, self._barred)):
            options, player = states[row].options(), states.player[row]
            allowed = ~np.isin(options.steps[:, 0], self._barred)
            chances = self._agent.win_chances(options.after[allowed], player)[:, player]
            actions[row] = options.steps[allowed][chances.argmax(), 0]
        return actions


def wins(size: Size) -> Jobs:
    strong = size.agent or "td"
    if not hasattr(otonakodomo_agents.make(strong), "win_chances"):
        raise ValueError(f"this study needs an agent with win_chances, which {strong} has not")
    bars = {
        "the swap": (SWAP,),
        "the extra die": (ROLL_EXTRA,),
        "the cube move": (CUBE_MOVE,),
        "both of the cube's effects": (ROLL_EXTRA, CUBE_MOVE),
    }

    def measured(players: int) -> list[Finding]:
        rules, column = Rules(players), f"{players} players"
        seen = self_play(strong, rules, size(6000), size.seed)
        shares = {
            "won by two fronts and two sides": seen.by_sides[seen.winner >= 0],
            "won by the cube's taker": (seen.cube_taker == seen.winner)[seen.winner >= 0],
            "with a swap": seen.swapped,
            "with an extra die": seen.rolled_extra,
            "with the cube move": seen.cube_moved,
        }
        found = [
            Finding(f"Games among {strong}", row, column, _share(x)) for row, x in shares.items()
        ]
        for row, ids in bars.items():
            agents = {"barred": _Without(strong, *ids), "free": strong}
            results = match(agents, rules=rules, games=size(6000), seed=size.seed, time_limit=None)
            table = f"Wins among {strong}, without"
            found.append(Finding(table, row, column, results["barred"].win_rate))
        return found

    return [partial(measured, players) for players in PLAYERS]


def blocking(size: Size) -> Jobs:
    def measured(agent: str, target: str) -> list[Finding]:
        options: dict[str, Any] = {"games": size(100 if agent in SLOW else 600), "seed": size.seed}
        return [
            Finding(
                f"Draws, against blockers of the {target}",
                agent,
                f"{players} players",
                match([agent, f"blocker:target={target}"], players=players, **options).draw_rate,
            )
            for players in PLAYERS
        ]

    agents = [size.agent] if size.agent else AGENTS[:5]
    return [partial(measured, agent, target) for target in ("centre", "front") for agent in agents]


def rulings(size: Size) -> Jobs:
    strong = size.agent or "td"
    algo, parameters = otonakodomo_agents.split_spec(strong)
    check_choice("the agent that this study trains", algo, ("td", "expert"))

    def measured(row: str, rules: Rules) -> list[Finding]:
        settings = otonakodomo_agents.Settings(
            algo=algo,
            games=size(40_000),
            seed=size.seed + 1,
            threads=1,
            intervals=1,
            **asdict(rules),
        )
        with tempfile.TemporaryDirectory() as folder:
            model = str(otonakodomo_agents.train(settings, folder, progress=False))
            model += "".join(f",{name}={value}" for name, value in parameters.items())
            results = match(
                {algo: model, "greedy": "greedy"}, rules=rules, games=size(2000), seed=size.seed
            )
            found = [Finding("Wins against greedy", row, strong, results[algo].win_rate)]
            for column, spec in ((strong, model), ("greedy", "greedy")):
                seen = self_play(spec, rules, size(3000), size.seed)
                by_sides = _share(seen.by_sides[seen.winner >= 0])
                found += [
                    Finding("Rounds in self-play", row, column, _mean(seen.rounds), ROUNDS),
                    Finding("Wins of the first dealer", row, column, _share(seen.winner == 0)),
                    Finding("Won by two fronts and two sides", row, column, by_sides),
                ]
        return found

    return [partial(measured, row, rules) for row, rules in VARIANTS.items()]
