"""The games that PPO plays side by side, on one board or going through a range of them."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from otonakodomo_env import BatchEnv, BatchStep, boards
from otonakodomo_env.engine import Array

from ..training.settings import Settings

BOARDS_AT_ONCE = 16
GAMES_A_BOARD = 2**40  # game numbers; so no two boards have the same dice


class Outcome(NamedTuple):
    """What one step did in every game."""

    rewards: Array  # float32 (games, seats)
    terminated: Array  # bool (games,)
    truncated: Array  # bool (games,)
    action_ended: Array  # bool (games,)
    lengths: Array  # int64 (games,): the game's steps so far, with this one


class _Board(NamedTuple):
    """The games on one board."""

    batch: BatchEnv
    step: BatchStep  # its last, which the next is written over
    lengths: Array


class Arena:
    """A batch has one board. So each board has its own, which waits while others are played.

    Attributes:
        step: the last one of the batches now in play, joined.
    """

    step: BatchStep

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._names = boards(settings.board)
        self._at_once = math.gcd(settings.num_envs, BOARDS_AT_ONCE)  # all get as many games
        while self._at_once > len(self._names):
            self._at_once //= 2
        self.start(steps_done=0)
        self.next_boards()

    def start(self, steps_done: int) -> None:
        """Start new games, on dice that the run has not seen."""
        self._first_game = steps_done * self._settings.num_envs
        self._rollouts = steps_done // (self._settings.num_envs * self._settings.rollout)
        self._begun: dict[int, _Board] = {}

    def next_boards(self) -> None:
        """Go on to the boards of the next rollout."""
        first = self._rollouts * self._at_once
        self._rollouts += 1
        self._playing = []
        for turn in range(first, first + self._at_once):
            number = turn % len(self._names)
            if number not in self._begun:
                self._begun[number] = self._begin(number)
            self._playing.append(self._begun[number])
        self._join()

    def play(self, actions: Array) -> Outcome:
        """One step of every game. A game that ends starts again."""
        lengths = []
        for board, own in zip(self._playing, np.split(actions, self._at_once), strict=True):
            board.batch.step(own, out=board.step)
            board.lengths[:] += 1
            lengths.append(board.lengths.copy())
            board.lengths[board.step.terminated | board.step.truncated] = 0
        self._join()
        return Outcome(
            rewards=self.step.rewards.copy(),
            terminated=self.step.terminated.copy(),
            truncated=self.step.truncated.copy(),
            action_ended=self.step.action_ended.copy(),
            lengths=np.concatenate(lengths),
        )

    def potentials(self) -> Array:
        """Each player's lead in distance, float32 (games, seats)."""
        return np.concatenate([board.batch.potentials() for board in self._playing])

    def _begin(self, number: int) -> _Board:
        settings = self._settings
        games = settings.num_envs // self._at_once
        rules = dataclasses.replace(settings.rules, board=self._names[number])
        batch = BatchEnv(games, rules, encoding=settings.encoding, threads=1)
        game_numbers = self._first_game + number * GAMES_A_BOARD + np.arange(games)
        step = batch.reset(settings.seed, game_numbers=game_numbers)
        return _Board(batch, step, lengths=np.zeros(games, np.int64))

    def _join(self) -> None:
        steps = [board.step for board in self._playing]
        if len(steps) == 1:  # this spares a copy of the observations
            self.step = steps[0]
        else:
            self.step = BatchStep(*map(np.concatenate, zip(*steps, strict=True)))
