"""The agent that plays a policy trained by `PPOLearner`."""

import functools
import os

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env._util.extras import require
from otonakodomo_env.engine import Array

from ..adapters.policy import PolicyAgent
from ..base import BuiltInAgent
from ..common.imports import NetworkSource
from ..common.inference import ModulePolicy, Policy
from ..common.observed import rules_shown
from ..training.weights import Weights, given_weights, load_weights, shipped_weights
from .networks import check_named, loaded


class TrainedPolicy:
    """A policy of NumPy arrays. It makes its network for the rules that the planes show."""

    def __init__(self, weights: Weights | None, network: NetworkSource) -> None:
        self._weights = weights
        self._network = network
        self._loaded: dict[Rules, ModulePolicy] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_loaded": {}}  # so that playing does not change its pickle

    @property
    def rules(self) -> Rules:
        return self._weights.rules if self._weights else Rules()

    def __call__(self, observation: Array, action_mask: Array) -> tuple[Array, Array]:
        planes = np.asarray(observation)
        rules = self.rules
        if planes.shape[1:] != rules.observation_shape:
            raise ValueError(
                f"this policy takes planes of shape (n, {str(rules.observation_shape)[1:]}, "
                f"not {planes.shape}"
            )
        if len(planes):
            rules = rules_shown(planes[0], rules, "planes")
        return self.whole(rules, planes, action_mask)

    def whole(self, rules: Rules, planes: Array, action_mask: Array) -> tuple[Array, Array]:
        """The network's outputs, with values that are expected rewards."""
        from otonakodomo_env.nn import decode

        logits, values = self.under(rules)(planes, action_mask)
        # Trained on shaped rewards, the network learned only what the potentials leave out.
        shaping = self._weights_for(rules).notes.get("shaping", 0)
        return logits, values + shaping * decode(planes, rules).potentials().numpy()

    def under(self, rules: Rules) -> ModulePolicy:
        """The bare network, whose values lack the potentials."""
        if rules not in self._loaded:
            module = loaded(self._network, self._weights_for(rules), rules)
            self._loaded[rules] = ModulePolicy(module)
        return self._loaded[rules]

    def _weights_for(self, rules: Rules) -> Weights:
        return self._weights or shipped_weights("ppo", rules.players)


class PPOAgent(PolicyAgent):
    """Plays a policy that learned from the planes by self-play PPO, and calls the move generator.

    Args:
        seed: decides the samples, and the rolls that a search looks at.
        weights: a file or a run's folder; by default the shipped policy for the players at hand.
        deterministic: play the most likely legal id, or the best that the search finds. If
            false, each call samples anew.
        network: the one that the run was given, if any.
        simulations: of `gumbel_search`, for each step; 0 plays the logits as they are.

    Attributes:
        policy: a function from planes and masks to logits and values, all NumPy arrays.
    """

    policy: TrainedPolicy

    def __init__(
        self,
        seed: int | None = None,
        weights: str | os.PathLike[str] | Weights | None = None,
        deterministic: bool = True,
        network: NetworkSource = None,
        simulations: int = 0,
    ) -> None:
        require("torch", "train")
        found = given_weights("ppo", weights)
        check_named(network, found)
        super().__init__(TrainedPolicy(found, network), seed, deterministic, simulations)
        if found and network is not None:
            self.policy.under(found.rules)  # so that a wrong one is refused now

    def _policy_for(self, rules: Rules) -> Policy:
        if self._simulations:
            return functools.partial(self.policy.whole, rules)
        return self.policy.under(rules)


def make_ppo(
    seed: int | None = None,
    weights: str | os.PathLike[str] | Weights | None = None,
    deterministic: bool = True,
    network: NetworkSource = None,
    simulations: int = 0,
) -> BuiltInAgent:
    """The agent `ppo`. It also plays the weights of `distilled`, which was release 0.1's `ppo`."""
    found = weights if weights is None or isinstance(weights, Weights) else load_weights(weights)
    if found and found.algo == "distilled" and network is None:
        if simulations:
            raise ValueError(f"{found.source} holds distilled's weights, which cannot search")
        require("torch", "train")
        from ..migrations.distilled.agent import DistilledAgent

        return DistilledAgent(seed, found, deterministic)
    return PPOAgent(seed, found, deterministic, network, simulations)
