"""The agent that plays a policy trained by `PPOLearner`."""

import dataclasses
import functools
from typing import Any

import numpy as np

from otonakodomo_env import Plane, Rules
from otonakodomo_env._util.entry_points import registered_factory
from otonakodomo_env._util.extras import require
from otonakodomo_env.engine import Array

from ..adapters.policy import PolicyAgent
from ..base import BuiltInAgent
from ..common.inference import ModulePolicy, Policy
from ..training.weights import Weights, given_weights, load_weights, shipped_weights
from .networks import check_named, loaded


class TrainedPolicy:
    """A policy of NumPy arrays. It makes its network for the rules that the planes show."""

    def __init__(self, weights: Weights | None, network: Any) -> None:
        self._weights, self._network = weights, network
        self._loaded: dict[Rules, ModulePolicy] = {}

    @property
    def rules(self) -> Rules:
        return self._weights.rules if self._weights else Rules()

    def __call__(self, observation: Array, action_mask: Array) -> tuple[Array, Array]:
        planes, rules = np.asarray(observation), self.rules
        if planes.shape[1:] != rules.observation_shape:
            raise ValueError(
                f"this policy takes planes of shape (n, {str(rules.observation_shape)[1:]}, "
                f"not {planes.shape}"
            )
        if len(planes):
            players, held = planes[0, [Plane.PLAYERS, Plane.HELD], 0, 0]
            entry: Any = "held" if held else "latched"
            rules = dataclasses.replace(rules, players=int(players), entry=entry)
        return self.whole(rules, planes, action_mask)

    def whole(self, rules: Rules, planes: Array, action_mask: Array) -> tuple[Array, Array]:
        """The network's outputs, with values that are expected rewards."""
        from otonakodomo_env.nn import decode

        logits, values = self.under(rules)(planes, action_mask)
        weights = self._weights or shipped_weights("ppo", rules.players)
        shaping = weights.notes.get("shaping", 0)  # the network learned what to add to it
        return logits, values + shaping * decode(planes, rules).potentials().numpy()

    def under(self, rules: Rules) -> ModulePolicy:
        """The bare network, whose values lack the potentials."""
        if rules not in self._loaded:
            weights = self._weights or shipped_weights("ppo", rules.players)
            self._loaded[rules] = ModulePolicy(loaded(self._network, weights, rules))
        return self._loaded[rules]


class PPOAgent(PolicyAgent):
    """Plays a policy that learned from the planes by self-play PPO, and calls the move generator.

    Args:
        seed: decides the samples, and the rolls that a search looks at.
        weights: a file or a run's folder; by default the shipped policy for the players at hand.
        deterministic: play the most likely legal id, and not a sample; or search with no noise.
        network: the one that the run was given, if any.
        simulations: of `gumbel_search`, for each step; 0 plays the logits as they are.

    Attributes:
        policy: a function from planes and masks to logits and values, all NumPy arrays.
    """

    policy: TrainedPolicy

    def __init__(
        self,
        seed: int | None = None,
        weights: Any = None,
        deterministic: bool = True,
        network: Any = None,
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
    weights: Any = None,
    deterministic: bool = True,
    network: Any = None,
    simulations: int = 0,
) -> BuiltInAgent:
    """The agent `ppo`. Given `distilled`'s weights, it is that agent."""
    found = weights if weights is None or isinstance(weights, Weights) else load_weights(weights)
    if found and found.algo == "distilled" and network is None:
        if simulations:
            raise ValueError(f"{found.source} holds distilled's weights, which cannot search")
        return registered_factory("distilled")(seed, found, deterministic)
    return PPOAgent(seed, found, deterministic, network, simulations)
