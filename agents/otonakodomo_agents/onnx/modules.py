"""Gives networks the inputs and the outputs that an exported file has."""

from typing import Any

from torch import Tensor, nn

from ..sb3.agent import scores_of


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
        return (scores_of(self.policy, observation, action_mask > 0),)
