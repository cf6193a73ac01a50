"""`ppo-flat` as torch modules, to train, compile and export."""

from typing import Any

import torch
from torch import Tensor, nn

from otonakodomo_env import Rules

from .flat_network import FlatNetwork, Potentials


class FlatModule(nn.Module):
    def __init__(self, rules: Rules, width: int) -> None:
        super().__init__()
        self._network = FlatNetwork(rules, width)
        for name, (inputs, outputs) in self._network.layers.items():
            self.add_module(name, layer := nn.Linear(inputs, outputs))
            is_last = name in ("heads", "die_logit", "face_logits")
            nn.init.normal_(layer.weight, std=(0.1 if is_last else 1.2) / inputs**0.5)
            nn.init.zeros_(layer.bias)

    def forward(self, observation: Tensor, action_mask: Any = None) -> tuple[Tensor, Tensor]:
        return self._network(torch, lambda name, x: getattr(self, name)(x), observation)


class WithPotentials(nn.Module):
    """A trained network, with values that are expected rewards."""

    def __init__(self, network: nn.Module, potentials: Potentials) -> None:
        super().__init__()
        self.network, self._potentials = network, potentials

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.network(observation, action_mask)
        return logits, values + self._potentials(observation)
