"""Plays many games to their ends, side by side."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from otonakodomo_env import Agent, BatchEnv, Rules, States, act_many
from otonakodomo_env._util.checks import brief, is_sequence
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
    seating: ArrayLike,
    rules: Rules,
    seed: int,
    numbers: ArrayLike | None = None,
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
    if not is_sequence(agents) or not all(map(_can_act, agents)):
        raise ValueError(f"expected a list of agents, such as [make('td')], not {brief(agents)}")
    if watch is not None and not callable(watch):
        raise ValueError(f"watch must be a function, not {brief(watch)}")
    seated = _checked_seating(seating, len(agents), rules.players)
    batch = BatchEnv(
        len(seated), rules, illegal="forfeit", warn=False, observations=False, threads=1
    )
    first_seats = batch.reset(seed, game_numbers=numbers).player
    steps = np.zeros(seated.shape, np.int64)
    seconds = np.zeros(seated.shape)

    present = {index: agents[index] for index in np.unique(seated).tolist()}
    all_games = np.arange(len(seated))
    if all(is_batched(agent) for agent in present.values()):
        groups = all_games[None, :]
    else:
        groups = all_games[:, None]
    for games in groups:
        seats = first_seats[games]
        while len(games):
            states = batch.states(games)
            actions, taken = _ask(present, seated[games, seats], states)
            steps[games, seats] += 1
            seconds[games, seats] += taken
            if watch:
                watch(states, games, actions)
            step = batch.step(actions, games)
            running = ~(step.terminated | step.truncated)
            games = games[running]
            seats = step.player[running]
    return Played(batch.final_states(), steps, seconds)


def _can_act(agent: object) -> bool:
    return any(hasattr(agent, method) for method in ("act", "act_many", "act_batch"))


def _ask(agents: dict[int, Agent], acting: Array, states: States) -> tuple[Array, Array]:
    """Each position's id from its agent in `acting`, and its share of the seconds of that call."""
    actions = np.empty(len(states), np.int64)
    seconds = np.empty(len(states))
    for index, agent in agents.items():
        rows = np.flatnonzero(acting == index)
        if not len(rows):
            continue
        start = time.perf_counter()
        actions[rows] = act_many(agent, states if len(rows) == len(states) else states[rows])
        seconds[rows] = (time.perf_counter() - start) / len(rows)
    return actions, seconds


def _checked_seating(given: ArrayLike, agents: int, players: int) -> Array:
    try:
        seating = np.asarray(given)
    except ValueError:  # the rows differ in length
        seating = np.empty(0)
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
    agent: Agent, rival: Agent, rules: Rules, games: int, seed: int
) -> tuple[float, float]:
    """Of one agent against copies of a rival, in each seat in turn."""
    seats, seating = rotating_seats(games, rules.players)
    numbers = np.arange(games) // rules.players
    winners = play_games([agent, rival], seating, rules, seed, numbers).final.winner
    return float(np.mean(winners == seats)), float(np.mean(winners < 0))
