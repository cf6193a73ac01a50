"""`ppo-flat` as torch modules, to train, compile and export."""

from typing import Any

import torch
from torch import Tensor, nn

from otonakodomo_env import Rules

from .flat_network import LEAK, FlatNetwork, Potentials


class _Torch:
    amax, concat, softmax = torch.amax, torch.concat, torch.softmax
    linear = nn.functional.linear

    @staticmethod
    def logaddexp(a: Tensor, b: Tensor) -> Tensor:
        if torch.compiler.is_exporting():  # ONNX would take both exponentials, which may be 0
            return torch.maximum(a, b) + nn.functional.softplus(-(a - b).abs())
        return torch.logaddexp(a, b)

    @staticmethod
    def relu(x: Tensor) -> Tensor:
        return nn.functional.leaky_relu(x, LEAK)

    @staticmethod
    def lookup(table: Tensor, rows: Tensor) -> Tensor:
        found = table.index_select(0, rows.round().long().flatten())
        return found.reshape(*rows.shape, table.shape[1])

    @staticmethod
    def split(columns: Tensor, widths: list[int]) -> Any:
        return columns.split(widths, 1)


class FlatModule(nn.Module):
    def __init__(self, rules: Rules, width: int) -> None:
        super().__init__()
        self._network = FlatNetwork(rules, width)
        self.register_buffer("scales", torch.tensor(rules.flat_scales), persistent=False)
        for name, shape in self._network.shapes.items():
            deviation = 0.05 if name == "square_rows" else 0.0
            if name.endswith("_weight"):
                is_last = name.startswith(("heads", "die_logits", "face_logits", "strength"))
                deviation = (0.1 if is_last else 1.0) / shape[1] ** 0.5
            self.register_parameter(name, nn.Parameter(deviation * torch.randn(shape)))

    def forward(self, observation: Tensor, action_mask: Any = None) -> tuple[Tensor, Tensor]:
        weights = dict(self.named_parameters()) | {"scales": self.scales}
        return self._network(_Torch, weights, observation)


class WithPotentials(nn.Module):
    """A trained network, with values that are expected rewards."""

    def __init__(self, network: nn.Module, potentials: Potentials) -> None:
        super().__init__()
        self.network, self._potentials = network, potentials

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.network(observation, action_mask)
        return logits, values + self._potentials(observation)
