"""Trains `expert`: games on several threads, then Adam on a replay buffer of their λ-returns.

The network does not change while games are played, so the number of threads does not change a run.
"""

import numpy as np

from otonakodomo_env import States
from otonakodomo_env.engine import Array, in_threads

from ..common.lookahead import local
from ..scripted import posts_for
from ..training.learner import Row, mean
from ..training.settings import Settings
from ..training.weights import Weights
from .choice import MEMORY, SearcherArrays
from .descent import BACKWARD, BLOCK, adam, add_gradients
from .network import NETWORK
from .reach import geometry_of
from .selfplay import EPISODE, LESSONS, POSITIONS, SAMPLE, Hyperparameters, play_episodes
from .weights import as_weights, from_weights, new_network, zeros

GAMES_AT_ONCE = 64
BUFFER = 2**16  # samples
WARM_UP = 20  # batches of games over which the learning rate rises, as Adam starts from nothing
DECAY = 0.99  # the share of the learning rate that is gone by the end of a run


class ExpertLearner:
    """The `Learner` of `expert`."""

    def __init__(self, settings: Settings, threads: int) -> None:
        if settings.device not in ("auto", "cpu"):
            raise ValueError(f"expert trains on the CPU, so device cannot be {settings.device}")
        self._settings = settings
        self._rules = settings.rules
        self._threads = threads
        self._network = new_network(np.random.default_rng(settings.seed))
        self._gradient = zeros(NETWORK)
        self._means = zeros(NETWORK)  # Adam's, of the gradient
        self._squares = zeros(NETWORK)  # and of its square
        self._work = zeros(BACKWARD)
        self._episodes = np.zeros(GAMES_AT_ONCE, EPISODE)
        self._buffer = np.zeros(BUFFER, SAMPLE)
        self._written = 0  # samples, in all
        self._batches = 0  # of games
        self.done = 0  # games
        self._reported = 0  # those of them that are in earlier metrics
        self._rounds = 0  # of the others

    def advance(self, progress: float, most: int) -> None:
        episodes = self._episodes[:most]
        self._play(episodes)
        samples = episodes["samples"][np.arange(POSITIONS) < episodes["length"][:, None]]
        lessons = episodes["lessons"][np.arange(LESSONS) < episodes["taught"][:, None]]
        self._buffer[(self._written + np.arange(len(samples))) % BUFFER] = samples
        self._written += len(samples)
        self._batches += 1

        rate = self._settings.learning_rate * (1 - DECAY * progress)
        rate *= min(1, self._batches / WARM_UP)
        self._learn(self._settings.epochs * len(samples), lessons, rate)
        self.done += len(episodes)
        self._rounds += int(episodes["game"]["rounds"].sum())

    def _play(self, episodes: Array) -> None:
        settings = self._settings
        rules = self._rules
        now = Hyperparameters(
            td_lambda=settings.trace,
            discount=settings.gamma,
            guided=max(0.0, 1 - (self.done + 1) / (settings.guided_games + 1)),
            explore=settings.explore,
            pool=settings.pool,
        )
        opening = States.start(1, rules).records
        posts = posts_for(rules, "centre")

        def work(first: int, last: int) -> None:
            arrays = SearcherArrays(self._network, zeros(MEMORY), rules.tables, geometry_of(rules))
            own = episodes[first:last]
            number = self.done + first
            play_episodes(arrays, own, local.workspace, opening, posts, now, settings.seed, number)

        in_threads(work, len(episodes), self._threads, least=1)

    def _learn(self, count: int, lessons: Array, rate: float) -> None:
        """From `count` samples that are drawn from the buffer, and from each lesson once."""
        rng = np.random.default_rng([self._settings.seed, self.done])
        drawn = rng.integers(min(self._written, BUFFER), size=count)
        steps = max(1, round(count / self._settings.batch_size))
        in_blocks = [
            record.view(np.float32).reshape(-1, BLOCK)
            for record in (self._network, self._gradient, self._means, self._squares)
        ]
        for step in range(steps):
            add_gradients(
                self._network,
                self._gradient,
                self._work,
                self._rules.tables,
                self._buffer.take(drawn[step::steps]),
                lessons[step::steps].copy(),
            )
            adam(rate, *in_blocks)

    def metrics(self) -> Row:
        sums = self._work[0]
        row = {
            "squared_error": mean(float(sums["value_error"]), float(sums["samples"])),
            "ranker_loss": mean(float(sums["ranker_loss"]), float(sums["lessons"])),
            "mean_rounds": mean(self._rounds, self.done - self._reported),
        }
        self._work = zeros(BACKWARD)
        self._reported = self.done
        self._rounds = 0
        return row

    def model(self) -> Weights:
        return as_weights(self._network, self._rules, self.done)

    checkpoint = model  # the buffer and Adam's averages fill again within seconds

    def restore(self, checkpoint: Weights) -> None:
        self._network = from_weights(checkpoint, self._rules)
        self.done = self._reported = checkpoint.notes["games"]
