"""The agent that plays a PPO policy."""

import os
from typing import Any

import numpy as np

from otonakodomo_env import Rules, States
from otonakodomo_env._util.checks import brief
from otonakodomo_env._util.extras import require
from otonakodomo_env.engine import Array

from ..base import BuiltInAgent
from ..td.features import row_count
from ..weights import Weights, given_weights, shipped_weights
from .inputs import DESK, LENGTH, write_inputs


def inputs_of(states: Array, rules: Rules, desks: Array) -> Array:
    inputs = np.zeros((len(states), LENGTH), np.int16)
    write_inputs(states, rules.tables, desks, row_count(rules.size), inputs)
    return inputs


def load_network(weights: Weights, rules: Rules) -> Any:
    import torch

    from .network import Network

    with torch.random.fork_rng([]):  # a new network draws weights, from the user's generator
        network = Network(rules, weights.width)
    shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    weights.check_fit(rules, shapes)
    network.load_state_dict({name: torch.from_numpy(weights.tensors[name]) for name in shapes})
    return network


class PPOAgent(BuiltInAgent):
    """Plays the policy's most likely id or, unless `deterministic`, a sampled one.

    Args:
        weights: a file or a run's folder; by default the shipped policy for the players at hand.
    """

    def __init__(
        self,
        seed: int | None = None,
        weights: str | os.PathLike[str] | None = None,
        deterministic: bool = True,
    ) -> None:
        super().__init__(seed)
        require("torch", "train")
        if not isinstance(deterministic, bool):
            raise ValueError(f"deterministic must be True or False, not {brief(deterministic)}")
        self._weights = given_weights("ppo", weights)
        self._rng = None if deterministic else np.random.default_rng(self._seed)
        self._networks: dict[Rules, Any] = {}

    def _choose(self, states: States) -> Array:
        import torch

        rules = states.rules
        if rules not in self._networks:
            weights = self._weights or shipped_weights("ppo", rules.players)
            self._networks[rules] = load_network(weights, rules)
        inputs = torch.from_numpy(inputs_of(states.records, rules, np.zeros(1, DESK)))
        legal, threads = torch.from_numpy(states.action_mask().view(bool)), torch.get_num_threads()
        try:
            torch.set_num_threads(1)  # quicker on so little work, and the same in every worker
            with torch.no_grad():
                logits = self._networks[rules](inputs, legal)[0]
        finally:
            torch.set_num_threads(threads)
        noise = self._rng.gumbel(size=logits.shape) if self._rng else 0
        return (logits.numpy() + noise).argmax(1)
