"""Runs self-play TD(λ) on several threads, which share the network without a lock."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from otonakodomo_env import States

from ..common.lookahead import local
from ..scripted import posts_for
from ..training.learner import Row
from ..training.settings import Settings
from ..training.weights import Weights
from .network import aligned, new_network, new_scorer
from .selfplay import EPISODE, Hyperparameters, train_games

GAMES_A_CALL = 250  # for each thread


class TDLearner:
    def __init__(self, settings: Settings, threads: int) -> None:
        if settings.device not in ("auto", "cpu"):
            raise ValueError(f"td trains on the CPU, so device cannot be {settings.device}")
        self._settings, self._rules, self.done = settings, settings.rules, 0
        self._network = new_network(
            self._rules, settings.width, np.random.default_rng(settings.seed)
        )
        self._workers = [(new_scorer(), np.zeros(1, EPISODE)) for _ in range(threads)]
        self._reported = 0

    def advance(self, progress: float, most: int) -> None:
        settings, threads = self._settings, len(self._workers)
        now = Hyperparameters(
            learning_rate=settings.learning_rate * (1 - 0.98 * progress),
            trace=settings.trace,
            discount=settings.gamma,
            guided=max(0.0, 1 - (self.done + 1) / (settings.guided_games + 1)),
            explore=settings.explore,
            pool=settings.pool,
        )
        numbers = self.done + np.arange(min(most, GAMES_A_CALL * threads))
        tables, posts = self._rules.tables, posts_for(self._rules, "centre")

        opening = States.start(1, self._rules).records

        def work(thread: int) -> None:
            scorers, episodes = self._workers[thread]
            mine = numbers[thread::threads].copy()
            memory = self._network, self._network, scorers, episodes
            train_games(*memory, tables, local.workspace, opening, posts, now, settings.seed, mine)

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, range(threads)))
        self.done += len(numbers)

    def metrics(self) -> Row:
        totals = dict.fromkeys(("error", "positions", "rounds"), 0.0)
        for _, episodes in self._workers:
            for name in totals:
                totals[name] += float(episodes[name][0])
                episodes[name] = 0
        games, self._reported = self.done - self._reported, self.done
        return {
            "squared_error": totals["error"] / max(1, totals["positions"]),
            "mean_rounds": totals["rounds"] / max(1, games),
        }

    def model(self) -> Weights:
        tensors = dict(zip(("rows", "heads"), self._network, strict=True))
        return Weights("td", self._rules, self._settings.width, tensors, {"games": self.done})

    checkpoint = model

    def restore(self, checkpoint: Weights) -> None:
        checkpoint.check_fit(self._rules, {k: v.shape for k, v in self.model().tensors.items()})
        self._network = aligned(checkpoint.tensors["rows"]), aligned(checkpoint.tensors["heads"])
        self.done = self._reported = checkpoint.notes["games"]
