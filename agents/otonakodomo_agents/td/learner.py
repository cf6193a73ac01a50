"""Runs self-play TD(λ) for `train`, on one thread or several.

Threads share the network without a lock, as in Hogwild! (Niu, Recht, Ré and Wright, 2011). Each
position changes few rows, so they seldom get in each other's way; but only a run on one thread can
be repeated exactly.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..training.learner import Row, mean
from ..training.settings import Settings
from ..training.weights import Weights
from .network import network_of, new_network
from .selfplay import Hyperparameters, Worker

GAMES_A_CALL = 250  # for each thread
DECAY = 0.98  # the share of the learning rate that is gone by the end of a run


class TDLearner:
    """The `Learner` of `td`."""

    def __init__(self, settings: Settings, threads: int) -> None:
        if settings.device not in ("auto", "cpu"):
            raise ValueError(f"td trains on the CPU, so device cannot be {settings.device}")
        self._settings = settings
        self._rules = settings.rules
        rng = np.random.default_rng(settings.seed)
        self._network = new_network(self._rules, settings.width, rng)
        self._workers = [Worker(self._rules) for _ in range(threads)]
        self.done = 0  # games
        self._reported = 0  # those of them that are in earlier metrics

    def advance(self, progress: float, most: int) -> None:
        settings = self._settings
        threads = len(self._workers)
        now = Hyperparameters(
            learning_rate=settings.learning_rate * (1 - DECAY * progress),
            td_lambda=settings.trace,
            discount=settings.gamma,
            guided=max(0.0, 1 - (self.done + 1) / (settings.guided_games + 1)),
            explore=settings.explore,
            pool=settings.pool,
        )
        numbers = self.done + np.arange(min(most, GAMES_A_CALL * threads))

        def work(thread: int) -> None:
            own = numbers[thread::threads].copy()
            self._workers[thread].train(self._network, self._network, now, settings.seed, own)

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, range(threads)))  # which raises any thread's error
        self.done += len(numbers)

    def metrics(self) -> Row:
        def total(name: str) -> float:
            return sum(worker.take_total(name) for worker in self._workers)

        games = self.done - self._reported
        self._reported = self.done
        return {
            "squared_error": mean(total("error"), total("positions")),
            "mean_rounds": mean(total("rounds"), games),
        }

    def model(self) -> Weights:
        tensors = self._network._asdict()
        return Weights("td", self._rules, self._settings.width, tensors, {"games": self.done})

    checkpoint = model  # plain gradient descent keeps nothing else

    def restore(self, checkpoint: Weights) -> None:
        self._network = network_of(checkpoint._replace(width=self._settings.width), self._rules)
        self.done = self._reported = checkpoint.notes["games"]
