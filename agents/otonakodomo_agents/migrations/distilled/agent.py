"""The agent that plays weights of `distilled`."""

import numpy as np
import torch

from otonakodomo_env import Rules, States
from otonakodomo_env._util.checks import check_bool
from otonakodomo_env.engine import Array

from ...base import BuiltInAgent
from ...common.torch_state import playing, seeded
from ...td.features import row_count
from ...training.weights import Weights
from .inputs import LENGTH, WORKSPACE, write_inputs
from .network import Network


class DistilledAgent(BuiltInAgent):
    """Plays the policy's most likely id or, unless `deterministic`, a sampled one."""

    def __init__(self, seed: int | None, weights: Weights, deterministic: bool = True) -> None:
        super().__init__(seed)
        self._weights = weights
        self._rng: np.random.Generator | None = None
        if not check_bool("deterministic", deterministic):
            self._rng = np.random.default_rng(self._seed)
        self._networks: dict[Rules, Network] = {}

    def _choose(self, states: States) -> Array:
        inputs = torch.from_numpy(_inputs_of(states))
        legal = torch.from_numpy(states.action_mask().view(bool))
        with playing(1):
            if states.rules not in self._networks:
                self._networks[states.rules] = _load_network(self._weights, states.rules)
            log_probs, _ = self._networks[states.rules](inputs, legal)
        scores = log_probs.numpy()
        if self._rng:  # the highest score under Gumbel noise is a sample from the policy
            scores = scores + self._rng.gumbel(size=scores.shape)
        return scores.argmax(1)


def _inputs_of(states: States) -> Array:
    rules = states.rules
    inputs = np.zeros((len(states), LENGTH), np.int16)
    workspace = np.zeros(1, WORKSPACE)
    write_inputs(states.records, rules.tables, workspace, row_count(rules.size), inputs)
    return inputs


def _load_network(weights: Weights, rules: Rules) -> Network:
    with seeded(0):  # making a layer draws numbers, which must not come from the user's generator
        network = Network(rules, weights.width)
    shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    weights.check_fit(rules, shapes)
    network.load_state_dict({name: torch.from_numpy(weights.tensors[name]) for name in shapes})
    return network
