"""Self-play PPO, for any network with a policy's signature."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch

from ..common.torch_state import choose_device, inputs_for, seeded, using_threads
from ..training.learner import Row
from ..training.pool import Pool, arrays_of
from ..training.settings import Settings
from ..training.weights import Weights
from .networks import build, load_into
from .rollout import Actor, Samples
from .rolls import undo_roll

VALUE_WEIGHT = 1.0  # over the advantages' deviation, by which the policy's loss is divided too
SHAPING_SCHEDULE = (0.2, 0.6), (1.0, 0.25)  # shares of the run, and of the first weight
LAST_ENTROPY = 0.2  # of the first weight
RARE_IDS = slice(30, 34)  # the swap, and the three choices of the cube's holder
RARE_BONUS = 0.003  # on their log-probabilities, so that they go on being tried; it fades out
GPU_BATCH = 8192  # with less, `PolicyNetwork` is not worth sending to a GPU
METRICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")


def _log_softmax(logits: torch.Tensor, row: torch.Tensor, rows: int) -> torch.Tensor:
    """Of a flat list of logits, among those of the same `row`."""
    logits = logits.clamp(min=-1e9)  # a network may rule out a legal id
    highest = logits.new_full((rows,), -1e9).scatter_reduce(0, row, logits.detach(), "amax")
    shifted = logits - highest.index_select(0, row)
    totals = logits.new_zeros(rows).scatter_add(0, row, shifted.exp())
    return shifted - totals.index_select(0, row).log()


class PPOLearner:
    """With several threads, the next rollout is played while the last one is learned from."""

    def __init__(self, settings: Settings, threads: int, network: Any = None) -> None:
        self._settings, self._rules, self.done = settings, settings.rules, 0
        self._shaping = settings.shaping
        gpu_pays = network is not None or settings.batch_size >= GPU_BATCH
        self._device = device = choose_device(settings.device, gpu_pays)
        acting = max(1, threads // 3)
        self._threads = acting, max(1, threads - acting)
        self._overlap, self._workers = threads > 1, ThreadPoolExecutor(min(threads, 2))
        with using_threads(1), seeded(settings.seed, device=device):
            self._network = build(network, self._rules, settings.width, settings.encoding)
            self._network.to(device).train()
            self._actor = Actor(settings, self._network)
            self._pool = Pool(self._network)
        self._start()
        if not (learned := [p for p in self._network.parameters() if p.requires_grad]):
            raise ValueError("the network has no parameters to train")
        self._optimizer = torch.optim.Adam(learned, betas=(0.9, 0.99), fused=True)

    def _start(self) -> None:
        self._actor.start(self.done)
        self._samples: Samples | None = None  # played, and not yet learned from
        self._sums, self._updates = np.zeros(len(METRICS)), 0
        self._games_ended, self._reported = 0, self.done

    def advance(self, progress: float, most: int) -> None:
        settings, actor, (acting, learning) = self._settings, self._actor, self._threads
        rng = np.random.default_rng([settings.seed, self.done, 1])
        self._shaping = settings.shaping * float(np.interp(progress, *SHAPING_SCHEDULE))
        with using_threads(1), seeded(settings.seed, self.done, device=self._device):
            actor.network.load_state_dict(self._network.state_dict())
            self._pool.draw(progress, rng, into=actor.past)
            samples = self._samples or self._run(acting, actor.collect, self._shaping).result()
            playing = self._run(acting, actor.collect, self._shaping) if self._overlap else None
            self._run(learning, self._learn, samples, progress, rng).result()
            self._samples = playing.result() if playing else None
        self.done += len(samples.actions)
        self._games_ended += samples.games_ended

    def _run(self, threads: int, work: Callable[..., Any], *arguments: Any) -> Any:
        """Start `work` on a thread of the learner's own, whose settings need no restoring."""

        def task() -> Any:
            torch.get_num_threads()  # a thread's first use of torch would undo the next line
            torch.set_num_threads(threads)
            torch.set_flush_denormal(True)  # Adam's averages of unused rows decay into them
            return work(*arguments)

        return self._workers.submit(task)

    def _learn(self, samples: Samples, progress: float, rng: np.random.Generator) -> None:
        if len(samples.choices) < 2:
            return
        self._optimizer.param_groups[0]["lr"] = self._settings.learning_rate * (1 - 0.99 * progress)
        deviation = float(samples.advantages[samples.choices].std()) + 1e-4
        rows = np.concatenate([samples.choices, samples.rolls])
        batches = max(1, len(rows) // self._settings.batch_size)
        for _ in range(self._settings.epochs):
            for batch in np.array_split(rng.permutation(len(rows)), batches):
                chose = batch < len(samples.choices)
                loss = self._loss(samples, rows[batch], chose, deviation, progress)
                self._optimizer.zero_grad()
                loss.backward()
                self._optimizer.step()

    def _loss(
        self, samples: Samples, rows: Any, chose: Any, deviation: float, progress: float
    ) -> torch.Tensor:
        """Where the learner did not choose, a row stands for the position before its roll."""
        seen, masks, actions, *columns = (column.take(rows, 0) for column in samples[:6])
        undo_roll(seen, masks, np.flatnonzero(~chose))
        legal = np.flatnonzero(masks.view(bool))  # a tenth of all ids, so the rest are left out
        row, ids = np.divmod(legal, masks.shape[1])
        weights = (chose / max(1, chose.sum())).astype(np.float32)
        taken = np.flatnonzero(ids == actions[row])
        rare = weights[row] * (ids >= RARE_IDS.start) * (ids < RARE_IDS.stop)
        old_log_probs, advantages, returns = columns[0][chose], columns[1][chose], columns[2]
        send = self._send

        logits, values = self._network(*inputs_for(self._network, seen, masks))
        log_probs = _log_softmax(
            logits.flatten().index_select(0, send(legal)).float(), send(row), len(rows)
        )
        log_ratio = log_probs.index_select(0, send(taken)) - send(old_log_probs)
        ratio, gain, clip = log_ratio.exp(), send(advantages / deviation), self._settings.clip
        share = send(weights[chose])
        policy_loss = -torch.min(ratio * gain, ratio.clamp(1 - clip, 1 + clip) * gain) @ share
        value_loss = (values.float() - send(returns)).square().mean()
        entropy = -(log_probs.exp() * log_probs) @ send(weights[row])
        with torch.no_grad():
            drift = (ratio - 1 - log_ratio) @ share, ((ratio - 1).abs() > clip).float() @ share
            figures = torch.stack([policy_loss, value_loss, entropy, *drift]).cpu().numpy()
        if not np.isfinite(figures).all():
            raise ValueError(
                f"the {METRICS[np.isfinite(figures).argmin()]} is no longer finite, after "
                f"{self.done:,} steps: the network gave NaN or inf. Try a lower learning_rate"
            )
        self._sums, self._updates = self._sums + figures, self._updates + 1
        bonus = self._settings.entropy * (1 - (1 - LAST_ENTROPY) * progress) * entropy
        bonus = bonus + RARE_BONUS * (1 - progress) * (log_probs @ send(rare))
        return policy_loss + VALUE_WEIGHT / deviation * value_loss - bonus

    def _send(self, array: Any) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)

    def metrics(self) -> Row:
        row = dict(zip(METRICS, (self._sums / max(1, self._updates)).tolist(), strict=True))
        row["steps_a_game"] = (self.done - self._reported) / max(1, self._games_ended)
        self._sums, self._updates = np.zeros(len(METRICS)), 0
        self._games_ended, self._reported = 0, self.done
        return row

    def model(self) -> Weights:
        settings = self._settings
        notes = {"steps": self.done, "network": settings.network, "shaping": self._shaping}
        tensors = arrays_of(self._network.state_dict())
        return Weights(settings.algo, self._rules, settings.width, tensors, notes)

    def checkpoint(self) -> Weights:
        return self._pool.checkpoint(self.model(), self._optimizer)

    def restore(self, checkpoint: Weights) -> None:
        """The games that were in progress are not kept: new ones start."""
        with using_threads(1):
            load_into(self._network, checkpoint, self._rules)
            self._pool.restore(checkpoint, self._optimizer)
        self.done, self._shaping = checkpoint.notes["steps"], checkpoint.notes["shaping"]
        self._start()
