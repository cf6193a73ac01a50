"""The agent that plays a policy which `PPOLearner` trained on the flat encoding."""

import os
from typing import TYPE_CHECKING

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env._util.extras import require
from otonakodomo_env.engine import Array

from ..adapters.policy import PolicyAgent
from ..common.imports import NetworkSource
from ..common.inference import ModulePolicy, Policy
from ..common.observed import rules_shown
from ..training.weights import Weights, given_weights, shipped_weights
from .flat_network import LEAK, FlatNetwork, Potentials
from .networks import check_named, loaded

if TYPE_CHECKING:
    from torch import nn


class FlatPolicy:
    """A policy of NumPy arrays. It makes its network for the rules that the observations show."""

    def __init__(self, weights: Weights | None, network: NetworkSource) -> None:
        self._weights = weights
        self._network = network
        self._loaded: dict[Rules, Policy] = {}
        self.rules = weights.rules if weights else Rules()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_loaded": {}}  # so that playing does not change its pickle

    def __call__(self, observation: Array, action_mask: Array) -> tuple[Array, Array]:
        vectors = np.asarray(observation, np.float32)
        rules = self.rules
        shape, _ = rules.shapes("flat")
        if vectors.shape[1:] != shape:
            raise ValueError(
                f'this policy takes encoding="flat", of shape (n, {shape[0]}), not {vectors.shape}'
            )
        if len(vectors):
            rules = rules_shown(vectors[0], rules, "flat")
        return self.under(rules)(vectors, action_mask)

    def module(self, rules: Rules | None = None) -> "nn.Module":
        """The same policy as a new torch module, by default for the rules that it learned."""
        require("torch", "train")
        from .flat_modules import WithPotentials

        rules = self.rules if rules is None else Rules.of(rules)
        weights = self._weights_for(rules)
        network = loaded(self._network, weights, rules)
        return WithPotentials(network, Potentials(rules, weights.notes["shaping"])).eval()

    def under(self, rules: Rules) -> Policy:
        if rules not in self._loaded:
            if self._network is None:
                self._loaded[rules] = _InNumPy(self._weights_for(rules), rules)
            else:
                self._loaded[rules] = ModulePolicy(self.module(rules))
        return self._loaded[rules]

    def _weights_for(self, rules: Rules) -> Weights:
        return self._weights or shipped_weights("ppo-flat", rules.players)


class _NumPy:
    """The operations of `FlatNetwork`, in NumPy."""

    amax = np.amax
    concat = np.concat
    logaddexp = np.logaddexp

    @staticmethod
    def softmax(x: Array, axis: int) -> Array:
        return np.exp(x - np.logaddexp.reduce(x, axis, keepdims=True))

    @staticmethod
    def linear(x: Array, weight: Array, bias: Array) -> Array:
        return (x.reshape(-1, x.shape[-1]) @ weight.T + bias).reshape(*x.shape[:-1], len(bias))

    @staticmethod
    def relu(x: Array) -> Array:
        return np.maximum(x, LEAK * x)

    @staticmethod
    def lookup(table: Array, rows: Array) -> Array:
        return table.take(rows.round().astype(np.int64), 0)

    @staticmethod
    def split(columns: Array, widths: list[int]) -> list[Array]:
        return np.split(columns, np.cumsum(widths[:-1]), 1)


class _InNumPy:
    """The built-in network as a policy that needs no torch."""

    def __init__(self, weights: Weights, rules: Rules) -> None:
        self._network = FlatNetwork(rules, weights.width)
        self._tensors = weights.tensors | {"scales": rules.flat_scales}
        self._potentials = Potentials(rules, weights.notes["shaping"])
        weights.check_fit(rules, self._network.shapes)

    def __call__(self, observation: Array, action_mask: Array) -> tuple[Array, Array]:
        logits, values = self._network(_NumPy, self._tensors, observation)
        return logits, values + self._potentials(observation)


class FlatAgent(PolicyAgent):
    """Plays a policy that learned from the flat encoding, and is only tensor operations.

    It takes the arguments of `PPOAgent`, and needs torch only for a `network` of your own.

    Attributes:
        policy: a function from flat observations and masks to logits and values, all NumPy arrays.
            `policy.module()` is the same as a torch module.
    """

    policy: FlatPolicy

    def __init__(
        self,
        seed: int | None = None,
        weights: str | os.PathLike[str] | Weights | None = None,
        deterministic: bool = True,
        network: NetworkSource = None,
        simulations: int = 0,
    ) -> None:
        found = given_weights("ppo-flat", weights)
        check_named(network, found)
        super().__init__(FlatPolicy(found, network), seed, deterministic, simulations, "flat")
        if found:
            self.policy.under(found.rules)  # so that a wrong network is refused now

    def _policy_for(self, rules: Rules) -> Policy:
        return self.policy.under(rules)
