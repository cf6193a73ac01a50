"""Self-play PPO over the batched engine, with a pool of opponents and an optional warm start."""

import copy
import time
from typing import Any

import numpy as np
import torch
from torch import Tensor

from otonakodomo_env import BatchEnv, States

from ...common.torch_state import choose_device, seeded, using_threads
from ...scripted import BlockerAgent
from ...td.agent import TDAgent
from ...training.learner import Row
from ...training.pool import Pool, arrays_of, tensors_of
from ...training.settings import Settings
from ...training.weights import Weights
from .agent import inputs_of
from .algorithm import SelfPlayPPO
from .rollout import Rollout, Transition

BLOCKER_SHARE = 0.15  # of the pool's games
GPU_GAMES = 4096  # fewer are quicker on a CPU


def _sample(log_probs: Tensor) -> Tensor:
    return (log_probs - (-torch.rand_like(log_probs).clamp(min=1e-20).log()).log()).argmax(1)


class DistilledLearner:
    """The last games of the batch are the pool's: in each, the learner has one fixed seat."""

    def __init__(self, settings: Settings, threads: int) -> None:
        self._settings, self._rules, self.done = settings, settings.rules, 0
        self._device = choose_device(settings.device, settings.num_envs >= GPU_GAMES)
        self._threads = threads
        with using_threads(1), seeded(settings.seed, device=self._device):
            self._ppo = SelfPlayPPO(settings, self._device)
            self._network = self._ppo.policy.network
            self._pool, self._past = Pool(self._network), copy.deepcopy(self._network)
        self._blocker = BlockerAgent(settings.seed)
        if settings.imitate:
            self._teacher = TDAgent(weights=None if settings.teacher == "td" else settings.teacher)
            self._teacher.win_chances(States.start(1, self._rules))  # refuses rules that do not fit

        # torch's threads spin while they wait, so the games do better without a pool of their own.
        games = settings.num_envs
        self._batch = BatchEnv(games, self._rules, observations=False, threads=1)
        self._first_past = games - int(settings.pool * games)
        self._first_blocker = games - int(settings.pool * BLOCKER_SHARE * games)
        self._slots = torch.arange(games, device=self._device)
        self._start_games()

    def _start_games(self) -> None:
        numbers = self.done * self._batch.num_envs + np.arange(self._batch.num_envs)
        self._step = self._batch.reset(self._settings.seed, game_numbers=numbers)
        self._seconds = {"environment": 0.0, "all": 0.0}

    def advance(self, progress: float, most: int) -> None:
        key = self._settings.seed, self.done
        with using_threads(self._threads), seeded(*key, device=self._device):
            self._advance(progress, np.random.default_rng(key))

    def _advance(self, progress: float, rng: np.random.Generator) -> None:
        settings, start = self._settings, time.perf_counter()
        if progress < settings.imitate:
            for _ in range(settings.rollout):
                self._imitate(progress)
        else:
            self._pool.draw(progress, rng, into=self._past)
            shaping = settings.shaping * max(0.0, 1 - 2 * progress)
            transitions = [self._play(shaping) for _ in range(settings.rollout)]
            rollout = Rollout(transitions, settings.gamma, settings.trace)
            if len(rollout) > 1:
                self._ppo.update(rollout, progress)
        self.done += settings.rollout * settings.num_envs
        self._seconds["all"] += time.perf_counter() - start

    def _tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self._device)

    def _look(self) -> tuple[Tensor, Tensor]:
        legal = self._tensor(self._step.action_mask).view(torch.bool)
        return self._tensor(inputs_of(self._batch.states())), legal

    def _apply(self, actions: Tensor) -> None:
        start = time.perf_counter()
        self._step = self._batch.step(actions.cpu().numpy())
        self._seconds["environment"] += time.perf_counter() - start

    def _imitate(self, progress: float) -> None:
        """The teacher labels the learner's positions, and plays half of the games itself."""
        inputs, legal = self._look()
        states = self._batch.states()
        actions, chances = self._teacher.act_many(states), self._teacher.win_chances(states)
        own = self._tensor(chances).gather(1, self._tensor(self._step.player)[:, None])[:, 0]
        players, taught = self._rules.players, self._tensor(actions)
        values = (players * own - 1) / (players - 1)
        log_probs = self._ppo.imitate(inputs, legal, taught, values, progress)
        self._apply(torch.where(self._slots % 2 == 0, taught, _sample(log_probs)))

    @torch.no_grad()
    def _play(self, shaping: float) -> Transition:
        (inputs, legal), player = self._look(), self._tensor(self._step.player)
        log_probs, values = self._network(inputs, legal)
        actions = _sample(log_probs)
        learning = (self._slots < self._first_past) | (player == self._slots % self._rules.players)
        past = (~learning[: self._first_blocker]).nonzero()[:, 0]
        if len(past):
            actions[past] = _sample(self._past(inputs[past], legal[past])[0])
        blocked = self._first_blocker + (~learning[self._first_blocker :]).nonzero()[:, 0]
        actions[blocked] = self._tensor(self._blocker.act_batch(self._batch, blocked.cpu().numpy()))
        potential = torch.zeros_like(values)
        if shaping:
            start = time.perf_counter()
            potential = self._tensor(self._batch.potentials()).gather(1, player[:, None])[:, 0]
            self._seconds["environment"] += time.perf_counter() - start
        self._apply(actions)
        step, log_prob = self._step, log_probs.gather(1, actions[:, None])[:, 0]
        results = map(self._tensor, (step.rewards, step.terminated, step.truncated))
        chosen = actions, log_prob, values, shaping * potential
        return Transition(inputs, legal, player, learning, *chosen, *results)

    def metrics(self) -> Row:
        logged, seconds = self._ppo.logger.name_to_value, self._seconds
        row = {key.removeprefix("train/"): float(value) for key, value in sorted(logged.items())}
        row["environment_share"] = seconds["environment"] / seconds["all"]
        logged.clear()
        self._seconds = dict.fromkeys(seconds, 0.0)
        return row

    def model(self) -> Weights:
        tensors, width = arrays_of(self._network.state_dict()), self._settings.width
        return Weights("distilled", self._rules, width, tensors, {"steps": self.done})

    def checkpoint(self) -> Weights:
        return self._pool.checkpoint(self.model(), self._ppo.policy.optimizer)

    def restore(self, checkpoint: Weights) -> None:
        """The games that were in progress are not kept: new ones start."""
        shapes = {name: tuple(t.shape) for name, t in self._network.state_dict().items()}
        checkpoint.check_fit(self._rules, shapes)
        with using_threads(1):
            self._network.load_state_dict(tensors_of({n: checkpoint.tensors[n] for n in shapes}))
            self._pool.restore(checkpoint, self._ppo.policy.optimizer)
        self.done = checkpoint.notes["steps"]
        self._start_games()
