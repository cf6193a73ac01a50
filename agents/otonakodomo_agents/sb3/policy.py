"""A policy for MaskablePPO, made of any network with a policy's signature."""

from collections.abc import Callable
from typing import Any, cast

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor

from otonakodomo_env import Rules
from otonakodomo_env.engine import Array
from otonakodomo_env.nn import decode

from ..common.imports import NetworkSource
from ..common.inference import check_shapes
from ..ppo.networks import build
from ..training.settings import Settings

ILLEGAL = -1e8  # the logit of an illegal id, as in sb3-contrib
LEAST_LOG_PROB = -40  # for the entropy: exp is slow on what would underflow


class NetworkPolicy(MaskableActorCriticPolicy):
    """For `MaskablePPO`: by default the network of `ppo`, which scores each legal id on its own.

    In the flat encoding it is the network of `ppo-flat`, and any other gets the flat vectors.
    Give it, in `policy_kwargs`, any of these.

    Args:
        rules: those of the environment, if they are not the default.
        network: as for `train`: a class or function that makes a torch module from the rules, or
            its "module:attribute". The module takes the planes, int8 (n, planes, size, size), and
            the masks, int8 (n, ids), and returns logits, (n, ids), and values, (n, players). The
            first of those, the observer's, is the critic.
        optimizer_class: as in Stable-Baselines3.
        optimizer_kwargs: likewise.

    Examples:
        >>> from sb3_contrib import MaskablePPO
        >>> from otonakodomo_env.sb3 import SB3VecEnv
        >>> env = SB3VecEnv(8, players=3)
        >>> model = MaskablePPO(NetworkPolicy, env, n_steps=8, policy_kwargs={"rules": env.rules})
    """

    _flat = False  # for the opponent in an environment that release 0.2 stored

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        rules: Rules | None = None,
        network: NetworkSource = None,
        optimizer_class: Callable[..., torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
        **others: object,
    ) -> None:
        if others:
            raise ValueError(
                "NetworkPolicy is for MaskablePPO, and takes rules, network, optimizer_class and "
                f"optimizer_kwargs, not {', '.join(others)}"
            )
        if optimizer_kwargs is None and optimizer_class is torch.optim.Adam:
            optimizer_kwargs = {"betas": (0.9, 0.99), "fused": True}
        BasePolicy.__init__(  # the network takes the place of all that the parent would build
            self,
            observation_space,
            action_space,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )
        self.rules = Rules.of(rules)
        self._given_network = network
        self._flat = observation_space.shape == self.rules.shapes("flat")[0]
        if not self._flat and observation_space.shape != self.rules.observation_shape:
            raise self._misfit(f"the observations have shape {observation_space.shape}")
        usual: Any = Settings(encoding="flat" if self._flat else "planes")
        self.network = build(network, self.rules, usual.width, usual.encoding)
        self.optimizer = optimizer_class(
            self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs
        )

    def _misfit(self, cause: object) -> ValueError:
        return ValueError(
            f"NetworkPolicy expects the planes of {self.rules.to_text()}, but {cause}. For other "
            'rules give it policy_kwargs={"rules": env.rules}. Take off any wrapper that changes '
            "the planes, and give VecNormalize norm_obs=False"
        )

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {
            "observation_space": self.observation_space,
            "action_space": self.action_space,
            "lr_schedule": self._dummy_schedule,
            "rules": self.rules,
            "network": self._given_network,
            "optimizer_class": self.optimizer_class,
            "optimizer_kwargs": self.optimizer_kwargs,
        }

    def _masks(self, observations: Tensor, given: Array | Tensor | None) -> Tensor:
        """int8 (n, ids). Where none are given, the planes tell, and a flat vector allows all."""
        masks = given
        if not self._flat:
            try:  # where masks are given, one row is enough to notice a wrapper
                positions = decode(observations if given is None else observations[:1], self.rules)
            except ValueError as error:
                raise self._misfit(error) from None
            masks = positions.action_mask() if given is None else given
        elif given is None:
            masks = torch.ones(len(observations), self.rules.shapes("flat")[1])
        masks = torch.as_tensor(masks).to(observations.device, torch.int8)
        return masks.reshape(len(observations), -1)

    def _logits_and_values(
        self, observations: Tensor, action_masks: Array | Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The logits, very low for illegal ids, and the observer's values, (n, 1)."""
        masks = self._masks(observations, action_masks)
        outputs = self.network(observations if self._flat else observations.to(torch.int8), masks)
        logits, values = check_shapes(outputs, masks, self.rules)
        logits = logits.masked_fill(masks == 0, ILLEGAL)
        if not (logits.detach().amax(1).sum() + values.detach().sum()).isfinite():
            raise ValueError("the network gave NaN or inf: try a lower learning_rate")
        return logits, values[:, :1]

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Array | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Ids, (n,), values, (n, 1), and the ids' log-probabilities, (n,)."""
        logits, values = self._logits_and_values(obs, action_masks)
        if deterministic:
            actions = logits.argmax(1, keepdim=True)
        else:  # as `torch.multinomial`, with one random number for a row and not one for each id
            totals = logits.softmax(1).cumsum(1)
            drawn = (1 - torch.rand_like(values)) * totals[:, -1:]
            actions = torch.searchsorted(totals, drawn)
        return actions[:, 0], values, logits.log_softmax(1).gather(1, actions)[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Values, (n, 1), the ids' log-probabilities, (n,), and the entropies, (n,)."""
        logits, values = self._logits_and_values(obs, action_masks)
        log_probs = logits.log_softmax(1)
        floored = log_probs.clamp(min=LEAST_LOG_PROB)
        entropy = -(floored.exp() * floored).sum(1)
        return values, log_probs.gather(1, actions.long().view(-1, 1))[:, 0], entropy

    def get_distribution(
        self, obs: PyTorchObs, action_masks: Array | None = None
    ) -> MaskableCategoricalDistribution:
        """Over the legal ids. Without masks, they are worked out from the planes."""
        logits, _ = self._logits_and_values(cast(Tensor, obs), action_masks)
        return MaskableCategoricalDistribution(logits.shape[1]).proba_distribution(logits)

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        """The observer's values, (n, 1)."""
        _, values = self._logits_and_values(cast(Tensor, obs), None)
        return values
