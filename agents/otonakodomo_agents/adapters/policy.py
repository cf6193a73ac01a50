"""The agent that plays a policy, with or without search."""

from typing import cast

import numpy as np

from otonakodomo_env import Rules, States
from otonakodomo_env._util.checks import check_bool, check_choice, check_int
from otonakodomo_env.engine import Array

from ..base import BuiltInAgent
from ..common.inference import (
    ENCODINGS,
    Encoding,
    Policy,
    as_policy,
    choose,
    infer_logits,
    naming_a_wrong_encoding,
)
from ..gumbel import MAX_SIMULATIONS, gumbel_search, sample_by_search


class PolicyAgent(BuiltInAgent):
    """Plays a policy's most likely legal id, a sampled one, or the one that a search finds.

    Attributes:
        policy: a function of NumPy arrays.
        encoding: that of the policy's observations and ids. The agent's own ids are the planes'.
    """

    encoding: Encoding = "planes"

    def __init__(
        self,
        policy: Policy,
        seed: int | None = None,
        deterministic: bool = True,
        simulations: int = 0,
        encoding: Encoding = "planes",
    ) -> None:
        super().__init__(seed)
        self.policy = policy
        self.encoding = cast(Encoding, check_choice("encoding", encoding, ENCODINGS))
        self._simulations = check_int("simulations", simulations, 0, MAX_SIMULATIONS)
        sampling = not check_bool("deterministic", deterministic)
        self._rng = np.random.default_rng(self._seed) if sampling else None
        if not sampling and not self._simulations:
            self._seed = 0  # it is not used, so agents that play alike should pickle alike

    @property
    def _deterministic(self) -> bool:
        return self._rng is None

    def _policy_for(self, rules: Rules) -> Policy:
        return self.policy

    def _choose(self, states: States) -> Array:
        policy = self._policy_for(states.rules)
        if self._simulations:
            actions = self._search(policy, states)
        else:
            actions = self._follow_logits(policy, states)
        return states.from_flat(actions) if self.encoding == "flat" else actions

    def _follow_logits(self, policy: Policy, states: States) -> Array:
        seen = states.observe(encoding=self.encoding)
        with naming_a_wrong_encoding(policy, states, self.encoding):
            logits = infer_logits(policy, seen["observation"], seen["action_mask"])
        actions, _ = choose(logits, None, seen["action_mask"], self._rng)
        return actions

    def _search(self, policy: Policy, states: States) -> Array:
        if self._rng is not None:
            return sample_by_search(policy, states, self._simulations, self.encoding, self._rng)
        return gumbel_search(
            policy, states, self._simulations, encoding=self.encoding, seed=self._seed
        ).actions


def from_policy(
    policy: Policy,
    *,
    encoding: Encoding = "planes",
    simulations: int = 0,
    seed: int | None = None,
    deterministic: bool = True,
) -> PolicyAgent:
    """A batched agent that plays a policy. It masks the logits itself.

    Args:
        policy: a torch module, or a function of NumPy arrays. It takes the observations and the
            masks, int8 (n, ids). It returns logits, (n, ids), or a tuple that starts with them.
            Only a search reads the second, the values: (n, players) in turn order from the
            observer.
        encoding: that of the policy's observations and ids: "planes", int8 (n, planes, size, size),
            or "flat", float32 (n, features). The agent plays in environments of either.
        simulations: of `gumbel_search`, for each step; 0 plays the logits as they are.
        seed: decides the samples, and the rolls that a search looks at.
        deterministic: play the most likely legal id, or the best that the search finds. If
            false, each call samples anew.

    Examples:
        >>> import otonakodomo_env
        >>> def uniform(observations, masks):
        ...     return np.zeros(masks.shape)
        >>> agent = from_policy(uniform, encoding="flat", deterministic=False)
        >>> env = otonakodomo_env.env(encoding="flat")
        >>> env.reset(seed=0)
        >>> env.step(agent.act(env.unwrapped.game))
    """
    return PolicyAgent(as_policy(policy), seed, deterministic, simulations, encoding)
