"""Plays many games to their ends, side by side."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from otonakodomo_env import Agent, BatchEnv, Rules, States, act_many
from otonakodomo_env._util.checks import brief
from otonakodomo_env._util.methods import is_batched
from otonakodomo_env.engine import Array


class Played(NamedTuple):
    """What `play_games` returns.

    Attributes:
        final: each game's last position.
        steps: int64 (games, players): how many each seat took.
        seconds: float64 (games, players): each call's time, shared among its games.

    Examples:
        >>> play_games([make("greedy")], [[0, 0]] * 3, Rules(), seed=0).steps.shape
        (3, 2)
    """

    final: States
    steps: Array
    seconds: Array


def play_games(
    agents: Sequence[Agent],
    seating: Any,
    rules: Rules,
    seed: int,
    numbers: Any = None,
    watch: Callable[[States, Array, Array], None] | None = None,
) -> Played:
    """Play games between any agents. An illegal id forfeits, and an agent's error is raised.

    An agent that has only `act` may remember things between its steps, so where there is one the
    games are played one after another. An attribute `batched` on an agent overrides that guess.

    Args:
        agents: all who play.
        seating: integers (games, players): game `g` has `agents[seating[g, seat]]` in each seat.
        rules: the games'.
        seed: with a game's number, it decides the dice, as in `BatchEnv`.
        numbers: integers (games,); by default 0, 1, 2 and so on.
        watch: called before each step with the positions of the games still running, those games'
            indices, and the ids that they are about to play.

    Examples:
        >>> from otonakodomo_agents import make
        >>> play_games([make("greedy"), make("random")], [[0, 1], [1, 0]], Rules(), 0).final.winner
        array([0, 1])
    """
    rules = Rules.of(rules)
    seating = _checked_seating(seating, len(agents), rules.players)
    batch = BatchEnv(
        len(seating), rules, illegal="forfeit", warn=False, observations=False, threads=1
    )
    first_seats = batch.reset(seed, game_numbers=numbers).player
    steps, seconds = np.zeros(seating.shape, np.int64), np.zeros(seating.shape)
    present = {index: agents[index] for index in np.unique(seating).tolist()}
    together = all(map(is_batched, present.values()))
    for games in np.arange(len(seating)).reshape((1, -1) if together else (-1, 1)):
        seats = first_seats[games]
        while len(games):
            states, acting = batch.states(games), seating[games, seats]
            actions, taken = np.empty(len(games), np.int64), np.empty(len(games))
            for index, agent in present.items():
                if len(rows := np.flatnonzero(acting == index)):
                    start = time.perf_counter()
                    actions[rows] = act_many(
                        agent, states if len(rows) == len(games) else states[rows]
                    )
                    taken[rows] = (time.perf_counter() - start) / len(rows)
            steps[games, seats] += 1
            seconds[games, seats] += taken
            if watch:
                watch(states, games, actions)
            step = batch.step(actions, games)
            running = ~(step.terminated | step.truncated)
            games, seats = games[running], step.player[running]
    return Played(batch.final_states(), steps, seconds)


def _checked_seating(given: Any, agents: int, players: int) -> Array:
    seating = np.asarray(given)
    fits = seating.size and seating.shape[1:] == (players,) and seating.dtype.kind in "iu"
    if not fits or not 0 <= seating.min() <= seating.max() < agents:
        raise ValueError(
            f"seating must be integers (games, {players}) below {agents}, not {brief(given)}"
        )
    return seating


def rotating_seats(games: int, players: int) -> tuple[Array, Array]:
    """Agent 0's seat in each game, and the seating with agent 1 in the others."""
    seats = np.arange(games) % players
    return seats, (np.arange(players) != seats[:, None]).astype(int)


def win_and_draw_rates(
    agent: Any, rival: Any, rules: Rules, games: int, seed: int
) -> tuple[float, float]:
    """Of one agent against copies of a rival, in each seat in turn."""
    seats, seating = rotating_seats(games, rules.players)
    numbers = np.arange(games) // rules.players
    winners = play_games([agent, rival], seating, rules, seed, numbers).final.winner
    return float(np.mean(winners == seats)), float(np.mean(winners < 0))
