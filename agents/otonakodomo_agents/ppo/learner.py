"""Self-play PPO (Schulman et al., 2017), for any network with a policy's signature.

Each iteration plays `rollout` steps of `num_envs` games, and then takes one step of Adam for each
minibatch of those samples. The reward is the game's result alone. It differs from the textbook so:

- One network plays every seat, and its critic gives a value for each player. So every step of a
  game is a sample, and it works for three and four players too.
- Discounting is by action, the luck of the dice is left out of the advantages, and shaping is a
  head start for the critic: see `gae`.
- Advantages are scaled by their standard deviation over the whole rollout, but not centred. The
  value loss is not clipped, and a second bonus keeps rare choices alive: see `loss`.
- Gradients are not clipped, and the entropy bonus and the shaping fade with the learning rate.
- Some rollouts are against a past policy, so that the learner does not forget how to beat it.
- With several threads, the next rollout is played while the last is learned from. Its samples are
  then one update old, which the clipped ratio allows for.
"""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import torch

from ..common.imports import NetworkSource
from ..common.torch_state import choose_device, seeded, using_threads
from ..training.learner import Row, mean
from ..training.settings import Settings
from ..training.weights import Weights
from . import networks, tensors
from .loss import Coefficients, Minibatch, minibatch_of, ppo_loss
from .pool import Pool
from .rollout import Actor, Rollout

ADAM_BETAS = (0.9, 0.99)
RARE_BONUS = 0.003  # its initial weight; it fades to nothing
LEARNING_RATE_FALL = 0.99  # the share of it that is gone by the end of the run
LAST_ENTROPY = 0.2  # of the initial weight
SHAPING_FADES = (0.2, 0.6)  # between these shares of the run
LAST_SHAPING = 0.25  # of the initial weight
GPU_BATCH = 8192  # with less, the built-in networks are not worth sending to a GPU
METRICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction", "steps_a_game")

Result = TypeVar("Result")


class PPOLearner:
    """A `training.learner.Learner`.

    Attributes:
        done: the steps that it has learned from, of all games and seats.
    """

    def __init__(self, settings: Settings, threads: int, network: NetworkSource = None) -> None:
        self.done = 0
        self._settings = settings
        self._rules = settings.rules
        self._given_network = network
        self._shaping = settings.shaping

        gpu_pays = network is not None or settings.batch_size >= GPU_BATCH
        self._device = choose_device(settings.device, gpu_pays)
        self._acting_threads = max(1, threads // 3)
        self._learning_threads = max(1, threads - self._acting_threads)
        self._plays_ahead = threads > 1
        self._workers = ThreadPoolExecutor(min(threads, 2))

        with using_threads(1), seeded(settings.seed, device=self._device):
            self._network = networks.build(network, self._rules, settings.width, settings.encoding)
            self._network.to(self._device).train()
            self._actor = Actor(settings, self._network)
            self._pool = Pool(self._network)
        parameters = networks.trainable_parameters(self._network)
        self._optimizer = torch.optim.Adam(parameters, betas=ADAM_BETAS, fused=True)

        self._next_rollout: Rollout | None = None  # played ahead, and not yet learned from
        self._totals: dict[str, float] = defaultdict(float)  # of each metric, since last reported
        self._counts: dict[str, int] = defaultdict(int)

    # The algorithm

    def advance(self, progress: float, most: int) -> None:
        """One iteration. `progress` runs from 0 to 1, and sets the schedules."""
        settings = self._settings
        rng = np.random.default_rng([settings.seed, self.done, 1])
        fade = float(np.interp(progress, SHAPING_FADES, (1.0, LAST_SHAPING)))
        self._shaping = settings.shaping * fade

        with using_threads(1), seeded(settings.seed, self.done, device=self._device):
            # The actor gets the present policy, and a past one to play against.
            self._actor.network.load_state_dict(self._network.state_dict())
            self._pool.update(progress)
            tensors.load_arrays(self._actor.past_network, self._pool.draw(rng))

            # Play a rollout, unless it was played during the last update.
            rollout = self._next_rollout or self._start_rollout().result()
            playing = self._start_rollout() if self._plays_ahead else None

            # Learn from it.
            self._start(self._learning_threads, self._update, rollout, progress, rng).result()
            self._next_rollout = playing.result() if playing else None

        self.done += len(rollout.actions)
        for length in rollout.game_lengths:
            self._record("steps_a_game", length, count=1)

    def _update(self, rollout: Rollout, progress: float, rng: np.random.Generator) -> None:
        """`epochs` passes over a rollout, in shuffled minibatches."""
        settings = self._settings
        if len(rollout.choice_rows) < 2:  # too few to have a standard deviation
            return
        learning_rate = settings.learning_rate * (1 - LEARNING_RATE_FALL * progress)
        self._optimizer.param_groups[0]["lr"] = learning_rate
        coefficients = Coefficients(
            clip=settings.clip,
            entropy=settings.entropy * (1 - (1 - LAST_ENTROPY) * progress),
            rare=RARE_BONUS * (1 - progress),
            advantage_std=float(rollout.advantages[rollout.choice_rows].std()) + 1e-4,
        )

        minibatches = max(1, rollout.sample_count // settings.batch_size)
        for _ in range(settings.epochs):
            shuffled = rng.permutation(rollout.sample_count)
            for samples in np.array_split(shuffled, minibatches):
                batch = minibatch_of(rollout, samples)
                loss, metrics = ppo_loss(self._network, batch, coefficients, self._device)
                self._record_update(metrics, batch)
                self._optimizer.zero_grad()
                loss.backward()
                self._optimizer.step()

    # Metrics

    def _record_update(self, metrics: Row, batch: Minibatch) -> None:
        for name, value in metrics.items():
            if not np.isfinite(value):
                raise ValueError(
                    f"the {name} is no longer finite, after {self.done:,} steps: the network gave "
                    "NaN or inf. Try a lower learning_rate"
                )
            samples = batch.returns if name == "value_loss" else batch.advantages
            self._record(name, value, count=len(samples))

    def _record(self, name: str, value: float, count: int) -> None:
        """`value` is the mean of `count` things."""
        self._totals[name] += value * count
        self._counts[name] += count

    def metrics(self) -> Row:
        """The means since the last call."""
        row = {name: mean(self._totals[name], self._counts[name]) for name in METRICS}
        self._totals.clear()
        self._counts.clear()
        return row

    # Checkpoints

    def model(self) -> Weights:
        """The network, and what its agent must know of it."""
        settings = self._settings
        notes: dict[str, Any] = {
            "steps": self.done,
            "network": settings.network,
            "shaping": self._shaping,
        }
        if settings.board != self._rules.board:
            notes["boards"] = settings.board
        if settings.network:
            notes["outputs"] = networks.sample_outputs(
                self._network, self._rules, settings.encoding
            )
        arrays = tensors.arrays_of(self._network.state_dict())
        return Weights(settings.algo, self._rules, settings.width, arrays, notes)

    def checkpoint(self) -> Weights:
        """The model, with Adam's state and the past policies."""
        model = self.model()
        adam = tensors.pack("adam", tensors.state_of(self._optimizer))
        past = tensors.pack("past", dict(enumerate(self._pool.snapshots)))
        whole = model._replace(tensors=model.tensors | adam | past)
        return whole.with_notes(period=self._pool.period)

    def restore(self, checkpoint: Weights) -> None:
        """The games that were in progress are not kept: new ones start."""
        with using_threads(1):
            networks.load_into(self._network, checkpoint, self._rules)
            networks.require_same(self._network, self._given_network, checkpoint)
            tensors.load_state(self._optimizer, tensors.unpack("adam", checkpoint.tensors))
        self._pool.snapshots = list(tensors.unpack("past", checkpoint.tensors).values())
        self._pool.period = checkpoint.notes.get("period", 0)
        self._shaping = checkpoint.notes["shaping"]
        self.done = checkpoint.notes["steps"]
        self._actor.start(self.done)
        self._next_rollout = None

    # Threads

    def _start_rollout(self) -> Future[Rollout]:
        return self._start(self._acting_threads, self._actor.collect, self._shaping)

    def _start(self, threads: int, work: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """Start `work` on a thread of the learner's own, whose settings need no restoring."""

        def task() -> Result:
            torch.get_num_threads()  # a thread's first use of torch would undo the next line
            torch.set_num_threads(threads)
            torch.set_flush_denormal(True)  # Adam's averages of unused rows decay into slow ones
            return work(*arguments)

        return self._workers.submit(task)
