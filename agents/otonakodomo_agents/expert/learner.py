"""Trains `expert`: games on several threads, then Adam on a replay buffer of their λ-returns."""

import numpy as np

from otonakodomo_env import States
from otonakodomo_env.engine import Array, in_threads

from ..common.lookahead import local
from ..scripted import posts_for
from ..training.learner import Row
from ..training.settings import Settings
from ..training.weights import Weights
from .choice import MEMORY
from .descent import BACKWARD, BLOCK, adam, add_gradients
from .network import NETWORK
from .reach import geometry_of
from .selfplay import EPISODE, LESSONS, POSITIONS, SAMPLE, Hyperparameters, play_episodes
from .weights import as_weights, from_weights, new_network, zeros

GAMES_AT_ONCE = 64
BUFFER = 2**16  # samples
WARM_UP = 20  # batches of games over which the learning rate rises, as Adam starts from nothing


class ExpertLearner:
    def __init__(self, settings: Settings, threads: int) -> None:
        if settings.device not in ("auto", "cpu"):
            raise ValueError(f"expert trains on the CPU, so device cannot be {settings.device}")
        self._settings, self._rules, self._threads = settings, settings.rules, threads
        self._network = new_network(np.random.default_rng(settings.seed))
        self._optimiser = [zeros(NETWORK) for _ in ("gradient", "mean", "square")]
        self._work, self._episodes = zeros(BACKWARD), np.zeros(GAMES_AT_ONCE, EPISODE)
        self._buffer, self._written = np.zeros(BUFFER, SAMPLE), 0
        self.done = self._reported = self._rounds = self._batches = 0

    def advance(self, progress: float, most: int) -> None:
        settings, episodes = self._settings, self._episodes[:most]
        self._play(episodes)
        fresh = episodes["samples"][np.arange(POSITIONS) < episodes["length"][:, None]]
        lessons = episodes["lessons"][np.arange(LESSONS) < episodes["taught"][:, None]]
        self._buffer[(self._written + np.arange(len(fresh))) % BUFFER] = fresh
        self._written, self._batches = self._written + len(fresh), self._batches + 1

        rng = np.random.default_rng([settings.seed, self.done])
        drawn = rng.integers(min(self._written, BUFFER), size=settings.epochs * len(fresh))
        steps = max(1, round(len(drawn) / settings.batch_size))
        rate = settings.learning_rate * (1 - 0.99 * progress) * min(1, self._batches / WARM_UP)
        blocks = [a.view(np.float32).reshape(-1, BLOCK) for a in (self._network, *self._optimiser)]
        arrays = self._network, self._optimiser[0], self._work, self._rules.tables
        for step in range(steps):
            samples = self._buffer.take(drawn[step::steps])
            add_gradients(*arrays, samples, lessons[step::steps].copy())
            adam(rate, *blocks)
        self.done += len(episodes)
        self._rounds += int(episodes["game"]["rounds"].sum())

    def _play(self, episodes: Array) -> None:
        settings, rules = self._settings, self._rules
        guided = max(0.0, 1 - (self.done + 1) / (settings.guided_games + 1))
        now = Hyperparameters(
            settings.trace, settings.gamma, guided, settings.explore, settings.pool
        )
        opening, posts = States.start(1, rules).records, posts_for(rules, "centre")

        def work(first: int, last: int) -> None:
            arrays = self._network, zeros(MEMORY), rules.tables, geometry_of(rules)
            mine, number = episodes[first:last], self.done + first
            play_episodes(arrays, mine, local.workspace, opening, posts, now, settings.seed, number)

        in_threads(work, len(episodes), self._threads, least=1)

    def metrics(self) -> Row:
        work, games = self._work[0], max(1, self.done - self._reported)
        row = {
            "squared_error": work["value_error"] / max(1, work["samples"]),
            "ranker_loss": work["ranker_loss"] / max(1, work["lessons"]),
            "mean_rounds": self._rounds / games,
        }
        self._work[...], self._reported, self._rounds = zeros(BACKWARD), self.done, 0
        return {name: float(value) for name, value in row.items()}

    def model(self) -> Weights:
        return as_weights(self._network, self._rules, self.done)

    checkpoint = model  # the buffer and Adam's averages fill again within seconds

    def restore(self, checkpoint: Weights) -> None:
        self._network = from_weights(checkpoint, self._rules)
        self.done = self._reported = checkpoint.notes["games"]
