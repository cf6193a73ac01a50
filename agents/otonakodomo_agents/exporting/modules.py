"""Gives networks the inputs and the outputs that an exported file has."""

from typing import Any

from stable_baselines3.common.policies import BaseModel
from torch import Tensor, nn

from ..adapters.sb3 import scores_of


class Outputs(nn.Module):
    """The first of a policy's outputs, or both."""

    def __init__(self, network: nn.Module, outputs: int) -> None:
        super().__init__()
        self.network, self.outputs = network, outputs

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(observation, action_mask))[: self.outputs]


class Scores(nn.Module):
    """A Stable-Baselines3 policy's logits. Its critic, of one seat alone, is left out."""

    outputs = 1

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor]:
        policy = self.policy
        if not hasattr(policy, "action_net"):
            return (scores_of(policy, observation, action_mask > 0),)
        # Its distribution checks the numbers in Python, so the layers are called without it.
        features = BaseModel.extract_features(policy, observation, policy.pi_features_extractor)
        return (policy.action_net(policy.mlp_extractor.forward_actor(features)),)
