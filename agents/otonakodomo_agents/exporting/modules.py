"""Gives networks the inputs and the outputs that an exported file has."""

from stable_baselines3.common.policies import BaseModel
from torch import Tensor, nn

from ..adapters.sb3 import scores_of
from ..adapters.sb3_inputs import SB3Policy
from ..common.inference import logits_in


class Outputs(nn.Module):
    """A policy's logits and, if `outputs` is 2, its values."""

    def __init__(self, network: nn.Module, outputs: int) -> None:
        super().__init__()
        self.network = network
        self.outputs = outputs

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, ...]:
        returned = self.network(observation, action_mask)
        if self.outputs == 1:
            return (logits_in(returned),)
        return tuple(returned)


class Scores(nn.Module):
    """A Stable-Baselines3 policy's logits. Its critic, of one seat alone, is left out."""

    outputs = 1

    def __init__(self, policy: SB3Policy) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor]:
        policy = self.policy
        if not hasattr(policy, "action_net"):
            return (scores_of(policy, observation, action_mask > 0),)
        # Its distribution checks the numbers in Python, so the layers are called without it.
        features = BaseModel.extract_features(policy, observation, policy.pi_features_extractor)
        return (policy.action_net(policy.mlp_extractor.forward_actor(features)),)
