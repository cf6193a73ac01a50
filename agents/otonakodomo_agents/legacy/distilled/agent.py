"""The agent that plays a policy trained by `DistilledLearner`."""

import os
from typing import Any

import numpy as np

from otonakodomo_env import Rules, States
from otonakodomo_env._util.checks import check_bool
from otonakodomo_env._util.extras import require
from otonakodomo_env.engine import Array

from ...base import BuiltInAgent
from ...common.torch_state import playing, seeded
from ...td.features import row_count
from ...training.weights import Weights, given_weights, shipped_weights
from .inputs import LENGTH, WORKSPACE, write_inputs


def inputs_of(states: States) -> Array:
    inputs, rules = np.zeros((len(states), LENGTH), np.int16), states.rules
    write_inputs(
        states.records, rules.tables, np.zeros(1, WORKSPACE), row_count(rules.size), inputs
    )
    return inputs


def load_network(weights: Weights, rules: Rules) -> Any:
    import torch

    from .network import Network

    with seeded(0):
        network = Network(rules, weights.width)
    shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    weights.check_fit(rules, shapes)
    network.load_state_dict({name: torch.from_numpy(weights.tensors[name]) for name in shapes})
    return network


class DistilledAgent(BuiltInAgent):
    """Plays the policy's most likely id or, unless `deterministic`, a sampled one.

    Args:
        weights: a file or a run's folder; by default the shipped policy for the players at hand.
    """

    def __init__(
        self,
        seed: int | None = None,
        weights: str | os.PathLike[str] | Weights | None = None,
        deterministic: bool = True,
    ) -> None:
        super().__init__(seed)
        require("torch", "train")
        self._weights = given_weights("distilled", weights)
        sampling = not check_bool("deterministic", deterministic)
        self._rng = np.random.default_rng(self._seed) if sampling else None
        self._networks: dict[Rules, Any] = {}

    def _choose(self, states: States) -> Array:
        import torch

        rules = states.rules
        inputs = torch.from_numpy(inputs_of(states))
        legal = torch.from_numpy(states.action_mask().view(bool))
        with playing(1):
            if rules not in self._networks:
                weights = self._weights or shipped_weights("distilled", rules.players)
                self._networks[rules] = load_network(weights, rules)
            logits = self._networks[rules](inputs, legal)[0]
        noise = self._rng.gumbel(size=logits.shape) if self._rng else 0
        return (logits.numpy() + noise).argmax(1)


PPOAgent = DistilledAgent  # its name in the pickles of release 0.1
