"""sb3-contrib's MaskablePPO, fitted to the sketch network. Its update is left as it is."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.logger import Logger
from torch import Tensor

from ...training.settings import Settings
from .inputs import LENGTH
from .network import Network
from .rollout import Rollout


class SketchPolicy(MaskableActorCriticPolicy):
    def __init__(self, *spaces_and_schedule: Any, settings: Settings) -> None:
        self._settings = settings
        super().__init__(*spaces_and_schedule)

    def _build(self, lr_schedule: Any) -> None:
        self.network = Network(self._settings.rules, self._settings.width)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-7, fused=True)

    def evaluate_actions(  # type: ignore[override]
        self, obs: Tensor, actions: Tensor, action_masks: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values = self.network(obs, action_masks)
        entropy = -(log_probs.clamp(min=-30).exp() * log_probs * action_masks).sum(1)
        return values, log_probs.gather(1, actions[:, None])[:, 0], entropy


class SelfPlayPPO(MaskablePPO):
    """It has no VecEnv, whose one reward for each step cannot serve several seats."""

    policy: SketchPolicy  # type: ignore[assignment]

    def __init__(self, settings: Settings, device: torch.device) -> None:
        super().__init__(
            SketchPolicy,
            None,  # type: ignore[arg-type]
            learning_rate=lambda remaining: settings.learning_rate * (0.02 + 0.98 * remaining),
            n_steps=1,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            clip_range=settings.clip,
            ent_coef=settings.entropy,
            policy_kwargs={"settings": settings},
            device=device,
            _init_setup_model=False,
        )
        self.observation_space = spaces.Box(0, 2**15 - 1, (LENGTH,), np.int16)
        self.action_space, self.n_envs = spaces.Discrete(settings.rules.num_actions), 1
        self._setup_model()
        self.set_logger(Logger(None, []))

    def update(self, rollout: Rollout, progress: float) -> None:
        self.rollout_buffer = rollout  # type: ignore[assignment]
        self._current_progress_remaining = 1 - progress
        self.train()

    def imitate(
        self, inputs: Tensor, legal: Tensor, actions: Tensor, values: Tensor, progress: float
    ) -> Tensor:
        """One gradient step towards a teacher's ids and values. Returns the log-probabilities."""
        self._current_progress_remaining = 1 - progress
        self._update_learning_rate(self.policy.optimizer)
        log_probs, guesses = self.policy.network(inputs, legal)
        loss = torch.nn.functional.nll_loss(log_probs, actions)
        self.logger.record("train/imitation_loss", loss.item())
        self.policy.optimizer.zero_grad()
        (loss + 4 * torch.nn.functional.mse_loss(guesses, values)).backward()
        self.policy.optimizer.step()
        return log_probs.detach()
