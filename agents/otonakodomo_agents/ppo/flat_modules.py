"""`ppo-flat` as torch modules, to train, compile and export."""

import torch
from torch import Tensor, nn

from otonakodomo_env import Rules

from .flat_network import LEAK, FlatNetwork, Potentials

_LAST_LAYERS = ("heads", "die_logits", "face_logits", "strength")


class _Torch:
    """`flat_network.Operations`."""

    amax = staticmethod(torch.amax)
    concat = staticmethod(torch.concat)
    softmax = staticmethod(torch.softmax)
    linear = staticmethod(nn.functional.linear)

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
    def split(columns: Tensor, widths: list[int]) -> tuple[Tensor, ...]:
        return columns.split(widths, 1)


class FlatModule(nn.Module):
    """`FlatNetwork`, with new weights."""

    def __init__(self, rules: Rules, width: int) -> None:
        super().__init__()
        self._network = FlatNetwork(rules, width)
        self.register_buffer("scales", torch.tensor(rules.flat_scales), persistent=False)
        for name, shape in self._network.shapes.items():
            initial = _initial_std(name, shape) * torch.randn(shape)
            self.register_parameter(name, nn.Parameter(initial))

    def forward(
        self, observation: Tensor, action_mask: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Logits, and values that lack the potentials."""
        weights = dict(self.named_parameters()) | {"scales": self.scales}
        return self._network(_Torch, weights, observation)


def _initial_std(name: str, shape: tuple[int, ...]) -> float:
    """The last layers start small, so that the first policy is nearly uniform."""
    if name.endswith("_weight"):
        _, inputs = shape
        gain = 0.1 if name.startswith(_LAST_LAYERS) else 1.0
        return gain / inputs**0.5
    if name == "square_rows":
        return 0.05
    return 0.0


class WithPotentials(nn.Module):
    """A trained network, with values that are expected rewards."""

    def __init__(self, network: nn.Module, potentials: Potentials) -> None:
        super().__init__()
        self.network = network
        self._potentials = potentials

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and values."""
        logits, values = self.network(observation, action_mask)
        return logits, values + self._potentials(observation)
