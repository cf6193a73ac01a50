"""The games that PPO plays side by side, on one board or going through a range of them."""

import dataclasses
import math
from typing import Any

import numpy as np

from otonakodomo_env import BatchEnv, boards
from otonakodomo_env.engine import Array

from ..training.settings import Settings

BOARDS_AT_ONCE = 16


class Arena:
    """Each board has a batch of its own, which waits while others are played.

    Attributes:
        step: the last one of the batches now in play, joined.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings, self._boards = settings, boards(settings.board)
        self._at_once = math.gcd(settings.num_envs, BOARDS_AT_ONCE)
        while self._at_once > len(self._boards):
            self._at_once //= 2
        self.start(0)
        self.next_boards()

    def start(self, steps_done: int) -> None:
        """Start new games, on dice that the run has not seen."""
        self._steps_done, self._waiting = steps_done, dict[int, tuple[BatchEnv, Any]]()
        self._turn = steps_done // (self._settings.num_envs * self._settings.rollout)

    def next_boards(self) -> None:
        first, self._turn = self._turn * self._at_once, self._turn + 1
        numbers = (np.arange(first, first + self._at_once) % len(self._boards)).tolist()
        for number in set(numbers) - self._waiting.keys():
            self._waiting[number] = self._new_batch(number)
        self._playing = [self._waiting[number] for number in numbers]
        self._join()

    def play(self, actions: Array) -> None:
        for (batch, step), own in zip(self._playing, np.split(actions, self._at_once), strict=True):
            batch.step(own, out=step)
        self._join()

    def potentials(self) -> Array:
        return np.concatenate([batch.potentials() for batch, _ in self._playing])

    def _new_batch(self, number: int) -> tuple[BatchEnv, Any]:
        settings, games = self._settings, self._settings.num_envs // self._at_once
        rules = dataclasses.replace(settings.rules, board=self._boards[number])
        batch = BatchEnv(games, rules, encoding=settings.encoding, threads=1)
        first = self._steps_done * settings.num_envs + number * 2**40
        return batch, batch.reset(settings.seed, game_numbers=first + np.arange(games))

    def _join(self) -> None:
        first, *others = steps = [step for _, step in self._playing]
        self.step = type(first)(*map(np.concatenate, zip(*steps, strict=True))) if others else first
