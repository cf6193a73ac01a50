"""How a model fares against the two scripted baselines: the metrics that all algorithms share."""

import dataclasses

import numpy as np

from otonakodomo_env import Agent, Progress, Rules, boards
from otonakodomo_env._util.entry_points import registered_factory
from otonakodomo_env.engine import Array

from ..common.imports import NetworkSource
from ..common.lookahead import AGENT_STREAM
from ..playing import play_games, rotating_seats
from .learner import Row
from .settings import Settings
from .weights import Weights

RIVALS = ("random", "greedy")
MOST_BOARDS = 10  # of a range; each one's games are a batch of their own, and small ones are slow


def scores(model: Weights, settings: Settings, network: NetworkSource) -> Row:
    """Over `eval_games` games against each rival, on dice that the training never sees."""
    agent = _agent_of(model, network)
    seed = settings.seed ^ (AGENT_STREAM << 60)
    games = {rival: _play(agent, rival, settings, seed) for rival in RIVALS}
    row = {}
    for rival in RIVALS:
        row[f"wins_against_{rival}"] = float(games[rival]["won"].mean())
        row[f"draws_against_{rival}"] = float(games[rival]["drawn"].mean())
    for name in Progress._fields:
        row[name] = float(games["greedy"][name].mean())
    return row


def _agent_of(model: Weights, network: NetworkSource) -> Agent:
    factory = registered_factory(model.algo)
    if model.algo == "expert":
        return factory(weights=model, budget=0)  # a search would take longer than the training
    if network is None:
        return factory(weights=model)
    return factory(weights=model, network=network)


def _play(agent: Agent, rival: str, settings: Settings, seed: int) -> dict[str, Array]:
    """What became of the agent in each game. It takes each seat in turn on the same dice."""
    agents = [agent, registered_factory(rival)(seed)]
    seats, seating = rotating_seats(settings.eval_games, settings.players)
    deals = np.arange(settings.eval_games) // settings.players
    variants = _rules_to_play(settings)
    results = {name: np.zeros(len(deals)) for name in ("won", "drawn", *Progress._fields)}
    for index, rules in enumerate(variants):
        games = np.flatnonzero(deals % len(variants) == index)
        if len(games) == 0:
            break
        final = play_games(agents, seating[games], rules, seed, deals[games]).final
        results["won"][games] = final.winner == seats[games]
        results["drawn"][games] = final.winner < 0
        for name, by_seat in Progress.of(final)._asdict().items():
            results[name][games] = by_seat[np.arange(len(games)), seats[games]]
    return results


def _rules_to_play(settings: Settings) -> list[Rules]:
    """The run's rules or, for a range of boards, those of boards from all over the range."""
    names = boards(settings.board)
    count = min(len(names), MOST_BOARDS)
    chosen = [names[index * len(names) // count] for index in range(count)]
    return [dataclasses.replace(settings.rules, board=board) for board in chosen]
