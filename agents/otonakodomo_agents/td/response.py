"""Learns a best response: TD(λ) in one seat, against any frozen agent in the others."""

import os
from pathlib import Path

import numpy as np
from tqdm import tqdm

from otonakodomo_env import Agent, Rules, States
from otonakodomo_env._util.checks import check_int, check_path
from otonakodomo_env.engine import Array, kernel

from ..playing import play_games, rotating_seats
from ..settings import Settings
from ..weights import Weights, save_weights, shipped_weights
from .agent import TDAgent
from .network import Network, new_scorer
from .selfplay import EPISODE, Hyperparameters, learn

GAMES_AT_ONCE = 120
LEARNING_RATE = 0.002
BETWEEN_OPTIONS = "setup_roll", "setup", "lead", "roll", "act", "discard"


@kernel
def _learn_from(
    network: Network,
    scorers: Array,
    episodes: Array,
    tables: Array,
    settings: Hyperparameters,
    seat: int,
    records: Array,
) -> None:
    """Learn from the positions after one seat's choices in a game."""
    episode = episodes[0]
    length = min(len(records), len(episode.viewers))
    for index in range(length):
        episode.states[index], episode.viewers[index] = records[index], seat
    learn(network, scorers[0], episode, tables[0], settings, length)


def _episodes(
    learner: Agent, rival: Agent, rules: Rules, seed: int, numbers: Array
) -> list[tuple[int, States]]:
    """For each game not forfeited: the learner's seat, its afterstates and the last position."""
    seats, seating = rotating_seats(len(numbers), rules.players)
    kept_games, kept = [], []

    def keep(states: States, games: Array, actions: Array) -> None:
        legal = states.action_mask()[np.arange(len(games)), actions] == 1
        after, mine = states[legal].apply(actions[legal]), (states.player == seats[games])[legal]
        chosen = np.isin(after.phase, BETWEEN_OPTIONS) & ~after.records["swapped"]
        wanted = chosen & mine | after.is_over
        kept_games.append(games[legal][wanted])
        kept.append(after[wanted])

    final = play_games([learner, rival], seating, rules, seed, numbers, keep).final
    games, positions = np.concatenate(kept_games), States.concatenate(kept)
    fair = np.flatnonzero(final.reason != "forfeit")
    return [(int(seats[game]), positions[games == game]) for game in fair]


def best_response(
    rival: Agent,
    rules: Rules,
    out: str | os.PathLike[str],
    *,
    games: int = 20_000,
    seed: int = 0,
    progress: bool = False,
) -> Path:
    """Adapt the shipped `td` to a frozen agent, and save it as a weights file for `make`.

    Args:
        rival: plays all the other seats.
        rules: the game's; the board must be 9×9.
        out: the file to write, in a folder that exists. Its path is returned.
        games: how many to learn from.
        seed: decides their dice.
        progress: show a bar.

    Examples:
        ```python
        response = make(best_response(make("greedy"), Rules(), "response.safetensors"))
        ```
    """
    path, games = check_path("out", out), check_int("games", games, 1)
    start, usual = shipped_weights("td", rules.players), Settings(algo="td")
    learner = TDAgent()
    network = learner._network(rules)
    memory = network, new_scorer(), np.zeros(1, EPISODE), rules.tables
    with tqdm(total=games, unit=" games", desc="best response", disable=not progress) as bar:
        for done in range(0, games, GAMES_AT_ONCE):
            numbers = np.arange(done, min(done + GAMES_AT_ONCE, games))
            settings = Hyperparameters(
                LEARNING_RATE * (1 - done / games), usual.trace, usual.gamma, 0.0, 0.0, 0.0
            )
            for seat, positions in _episodes(learner, rival, rules, seed, numbers):
                _learn_from(*memory, settings, seat, positions.records)
            bar.update(len(numbers))
    tensors = dict(zip(("rows", "heads"), network, strict=True))
    save_weights(path, Weights("td", rules, start.width, tensors, {"games": games}))
    return path
