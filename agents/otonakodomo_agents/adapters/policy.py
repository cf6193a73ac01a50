"""The agent that plays a policy, with or without search."""

from typing import cast

import numpy as np

from otonakodomo_env import Rules, States
from otonakodomo_env._util.checks import check_bool, check_choice, check_int
from otonakodomo_env.engine import Array

from ..base import BuiltInAgent
from ..common.inference import ENCODINGS, Encoding, Policy, as_policy, choose, infer
from ..gumbel import MAX_SIMULATIONS, gumbel_search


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

    @property
    def _deterministic(self) -> bool:
        return self._rng is None

    def _policy_for(self, rules: Rules) -> Policy:
        return self.policy

    def _choose(self, states: States) -> Array:
        policy, encoding = self._policy_for(states.rules), self.encoding
        if self._simulations:
            noise = self._rng is not None
            actions = gumbel_search(
                policy, states, self._simulations, encoding=encoding, seed=self._seed, noise=noise
            ).actions
        else:
            seen = states.observe(encoding=encoding)
            logits, values = infer(policy, seen["observation"], seen["action_mask"], states.rules)
            actions = choose(logits, values, seen["action_mask"], self._rng)[0]
        return states.from_flat(actions) if encoding == "flat" else actions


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
            masks, int8 (n, ids). It returns logits, (n, ids), and values, (n, players) in turn
            order from the observer.
        encoding: that of the policy's observations and ids: "planes", int8 (n, planes, size, size),
            or "flat", float32 (n, features). The agent's own ids are always the planes'.
        simulations: of `gumbel_search`, for each step; 0 plays the logits as they are.
        seed: decides the samples, and the rolls that a search looks at.
        deterministic: play the most likely legal id, and not a sample; or search with no noise.

    Examples:
        >>> from otonakodomo_env import BatchEnv
        >>> def uniform(observation, action_mask):
        ...     return np.zeros(action_mask.shape), np.zeros((len(observation), 2))
        >>> batch = BatchEnv(8)
        >>> step = batch.reset()
        >>> step = batch.step(from_policy(uniform, deterministic=False).act_batch(batch))
        >>> step = batch.step(from_policy(uniform, simulations=32, seed=0).act_batch(batch))
    """
    return PolicyAgent(as_policy(policy), seed, deterministic, simulations, encoding)
