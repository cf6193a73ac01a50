"""Self-play PPO over the batched engine, with a pool of opponents and an optional warm start."""

import copy
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor

from otonakodomo_env import BatchEnv
from otonakodomo_env._util.checks import brief

from ..scripted.blocker import BlockerAgent
from ..td.agent import TDAgent
from ..training.run import Row
from ..training.settings import Settings
from ..weights import Weights
from .agent import inputs_of
from .algorithm import SelfPlayPPO
from .inputs import DESK
from .rollout import Moment, Rollout

SNAPSHOTS = 4  # past policies in the pool, one from each of the last intervals
BLOCKER_SHARE = 0.15  # of the pool's games


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (number or "0").isdigit()):
        raise ValueError(f"device must be auto, cpu, cuda or cuda:N, not {brief(name)}")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise ValueError(f"device is {name}, but torch finds no such GPU; use cpu or auto")
    return torch.device(name)


def _games_device(device: torch.device, asked: str) -> str:
    """`auto` leaves the games on the CPU where the `cuda` extra is missing."""
    return "cpu" if asked == "auto" and not find_spec("numba_cuda") else str(device)


def _sample(log_probs: Tensor) -> Tensor:
    return (log_probs - (-torch.rand_like(log_probs).clamp(min=1e-20).log()).log()).argmax(1)


class PPOLearner:
    """The last games of the batch are the pool's: in each, the learner has one fixed seat."""

    def __init__(self, settings: Settings, threads: int) -> None:
        self._settings, self._rules, self.done = settings, settings.rules, 0
        self._device = choose_device(settings.device)
        torch.set_num_threads(threads)
        torch.manual_seed(settings.seed)
        self._ppo = SelfPlayPPO(settings, self._device)
        self._network = self._ppo.policy.network
        self._snapshots, self._past = [self._tensors()], copy.deepcopy(self._network)
        self._blocker = BlockerAgent(settings.seed)
        if settings.imitate:
            self._teacher = TDAgent(weights=None if settings.teacher == "td" else settings.teacher)
            self._teacher._network(self._rules)

        games, where = settings.num_envs, _games_device(self._device, settings.device)
        # torch's threads spin while they wait, so the games do better without a pool of their own.
        self._batch = BatchEnv(games, self._rules, observations=False, threads=1, device=where)
        self._on_gpu = where != "cpu"
        if self._on_gpu:
            from .cuda import InputsOnGpu

            self._inputs: Callable[[], Any] = InputsOnGpu(self._batch)
        else:
            desks = np.zeros(1, DESK)
            self._inputs = lambda: inputs_of(self._batch.states().records, self._rules, desks)
        self._first_past = games - int(settings.pool * games)
        self._first_blocker = games - int(settings.pool * BLOCKER_SHARE * games)
        self._slots = torch.arange(games, device=self._device)
        self._start_games()

    def _start_games(self) -> None:
        numbers = self.done * self._batch.num_envs + np.arange(self._batch.num_envs)
        self._step = self._batch.reset(self._settings.seed, game_numbers=numbers)
        self._seconds = {"environment": 0.0, "all": 0.0}

    def advance(self, progress: float, most: int) -> None:
        settings, start = self._settings, time.perf_counter()
        if progress < settings.imitate:
            for _ in range(settings.rollout):
                self._imitate(progress)
        else:
            chosen = self._snapshots[int(torch.randint(len(self._snapshots), ()))]
            self._past.load_state_dict(chosen)
            shaping = settings.shaping * max(0.0, 1 - 2 * progress)
            moments = [self._play(shaping) for _ in range(settings.rollout)]
            rollout = Rollout(moments, settings.gamma, settings.trace)
            if len(rollout) > 1:
                self._ppo.update(rollout, progress)
        self.done += settings.rollout * settings.num_envs
        self._seconds["all"] += time.perf_counter() - start

    def _tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self._device)

    def _look(self) -> tuple[Tensor, Tensor]:
        legal = self._tensor(self._step.action_mask).view(torch.bool)
        return self._tensor(self._inputs()), legal

    def _apply(self, actions: Tensor) -> None:
        start = time.perf_counter()
        self._step = self._batch.step(actions if self._on_gpu else actions.cpu().numpy())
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
    def _play(self, shaping: float) -> Moment:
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
        return Moment(inputs, legal, player, learning, *chosen, *results)

    def metrics(self) -> Row:
        logged, seconds = self._ppo.logger.name_to_value, self._seconds
        row = {key.removeprefix("train/"): float(value) for key, value in sorted(logged.items())}
        row["environment_share"] = seconds["environment"] / seconds["all"]
        logged.clear()
        self._seconds = dict.fromkeys(seconds, 0.0)
        self._snapshots = [*self._snapshots, self._tensors()][-SNAPSHOTS:]
        return row

    def _tensors(self) -> dict[str, Tensor]:
        return {name: tensor.cpu().clone() for name, tensor in self._network.state_dict().items()}

    def model(self) -> Weights:
        tensors = {name: tensor.numpy() for name, tensor in self._tensors().items()}
        return Weights("ppo", self._rules, self._settings.width, tensors, {"steps": self.done})

    def checkpoint(self) -> Weights:
        model, adam = self.model(), self._ppo.policy.optimizer.state_dict()["state"]
        for group, members in (("adam", adam.items()), ("past", enumerate(self._snapshots))):
            for number, tensors in members:
                for name, tensor in tensors.items():
                    model.tensors[f"{group}/{number}/{name}"] = tensor.cpu().numpy()
        return model

    def restore(self, checkpoint: Weights) -> None:
        """The games that were in progress are not kept: new ones start."""
        own = self._tensors()
        checkpoint.check_fit(self._rules, {name: tuple(t.shape) for name, t in own.items()})
        groups: dict[str, dict[int, dict[str, Tensor]]] = {"adam": {}, "past": {}}
        for key, array in checkpoint.tensors.items():
            if key in own:
                own[key] = torch.from_numpy(array)
            else:
                group, number, name = key.split("/")
                groups[group].setdefault(int(number), {})[name] = torch.from_numpy(array)
        self._network.load_state_dict(own)
        optimizer = self._ppo.policy.optimizer
        optimizer.load_state_dict(optimizer.state_dict() | {"state": groups["adam"]})
        self._snapshots = [tensors for _, tensors in sorted(groups["past"].items())]
        self.done = checkpoint.notes["steps"]
        torch.manual_seed((self._settings.seed + self.done) % 2**63)
        self._start_games()
