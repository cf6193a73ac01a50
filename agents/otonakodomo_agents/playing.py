"""Plays a list of games to their ends."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from otonakodomo_env import BatchEnv, Rules
from otonakodomo_env.engine.state import Array, Ending
from otonakodomo_env.envs.agents import act_in_batch

#: Called before each step with the batch, the games still running and their actions.
Watcher = Callable[[BatchEnv, Array, Array], None]


class Played(NamedTuple):
    final: Array  # STATE (games,)
    steps: Array  # int64 (games, players), by seat
    seconds: Array  # float64 (games, players): each call's time, shared among its games

    @property
    def winners(self) -> Array:
        """The seat that reached the centre, or -1."""
        return np.where(self.final["ending"] == Ending.CENTRE, self.final["player"].astype(int), -1)


def play_games(
    agents: Sequence[Any],
    seating: Array,
    rules: Rules,
    seed: int,
    numbers: Array,
    watch: Watcher | None = None,
) -> Played:
    """Game `g` has `agents[seating[g, seat]]` in each seat, and the dice of `numbers[g]`.

    An illegal action forfeits. An agent with no `act_batch` may remember things between its steps,
    so where there is one the games are played one after another.
    """
    batch = BatchEnv(len(seating), rules, illegal="forfeit", observations=False, threads=1)
    first_seats = batch.reset(seed, game_numbers=numbers).player
    steps, seconds = np.zeros(seating.shape, np.int64), np.zeros(seating.shape)
    present = {index: agents[index] for index in np.unique(seating).tolist()}
    together = all(getattr(a, "batched", hasattr(a, "act_batch")) for a in present.values())
    for games in np.arange(len(seating)).reshape((1, -1) if together else (-1, 1)):
        seats = first_seats[games]
        while len(games):
            acting, actions = seating[games, seats], np.empty(len(games), np.int64)
            taken = np.empty(len(games))
            for index, agent in present.items():
                if len(rows := np.flatnonzero(acting == index)):
                    start = time.perf_counter()
                    actions[rows] = act_in_batch(agent, batch, games[rows])
                    taken[rows] = (time.perf_counter() - start) / len(rows)
            steps[games, seats] += 1
            seconds[games, seats] += taken
            if watch:
                watch(batch, games, actions)
            step, _ = batch._step(actions, games, None, strict=False)
            running = ~(step.terminated | step.truncated)
            games, seats = games[running], step.player[running]
    return Played(batch._records(None, finished=True), steps, seconds)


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
    winners = play_games([agent, rival], seating, rules, seed, numbers).winners
    return float(np.mean(winners == seats)), float(np.mean(winners < 0))
