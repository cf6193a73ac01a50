"""Learns a best response: TD(λ) in one seat, against any frozen agent in the others."""

from typing import Any

import numpy as np
from tqdm import tqdm

from otonakodomo_env import BatchEnv, Rules
from otonakodomo_env.engine import steps
from otonakodomo_env.engine.bits import is_legal
from otonakodomo_env.engine.jit import kernel
from otonakodomo_env.engine.rules import start_game
from otonakodomo_env.engine.slots import resume
from otonakodomo_env.engine.state import Array, Ending, Phase

from ..playing import play_games, rotating_seats
from ..training.settings import Settings
from ..weights import Weights, shipped_weights
from .agent import TDAgent
from .network import Network, new_minds
from .selfplay import EPISODE, Lesson, learn

GAMES_AT_ONCE = 120
LEARNING_RATE = 0.002


@kernel
def _learn_from(
    network: Network,
    minds: Array,
    episodes: Array,
    tables: Array,
    lesson: Lesson,
    seed: int,
    number: int,
    seat: int,
    actions: Array,
) -> None:
    """Replay a game, and learn from the positions after one seat's choices."""
    episode, table, scratch, length = episodes[0], tables[0], minds[0].scratch, 0
    state = episode.game
    start_game(state, table)
    for action in actions:
        resume(state, table, scratch, seed, number)
        if not is_legal(state, action):
            return
        mover, before = state.player, state.phase
        ended = steps.apply(state, table, scratch, action)
        chosen = ended or before == Phase.SETUP or before == Phase.DISCARD
        chosen = chosen or before == Phase.CUBE_POSE or state.phase == Phase.ROLL
        if (chosen and mover == seat) or state.ending != Ending.NONE:
            episode.states[length], episode.viewers[length] = state, seat
            length += 1
            if length == len(episode.viewers):
                break
    learn(network, minds[0], episode, table, lesson, length)


def best_response(rival: Any, rules: Rules, games: int, seed: int, progress: bool) -> Weights:
    """Start from the shipped `td`, and adapt it to `rival` over `games` games."""
    start, usual = shipped_weights("td", rules.players), Settings(algo="td")
    learner, minds, episodes = TDAgent(), new_minds(), np.zeros(1, EPISODE)
    network = learner._network(rules)
    history: list[Array] = []

    def note(batch: BatchEnv, running: Array, actions: Array) -> None:
        history.append(np.full(len(batch), -1))
        history[-1][running] = actions

    with tqdm(total=games, unit=" games", desc="best response", disable=not progress) as bar:
        for done in range(0, games, GAMES_AT_ONCE):
            seats, seating = rotating_seats(min(GAMES_AT_ONCE, games - done), rules.players)
            numbers = done + np.arange(len(seats))
            history.clear()
            play_games([learner, rival], seating, rules, seed, numbers, note)
            lesson = Lesson(
                LEARNING_RATE * (1 - done / games), usual.trace, usual.gamma, 0.0, 0.0, 0.0
            )
            for number, seat, actions in zip(numbers, seats, np.transpose(history), strict=True):
                memory = network, minds, episodes, rules.tables
                _learn_from(*memory, lesson, seed, int(number), seat, actions[actions >= 0])
            bar.update(len(seats))
    tensors = dict(zip(("rows", "heads"), network, strict=True))
    return Weights("td", rules, start.width, tensors, {"games": games})
