"""Policies: functions from planes and masks to logits and values, and the agents made of them."""

import itertools
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from otonakodomo_env import Rules, States
from otonakodomo_env._util.checks import brief, check_bool
from otonakodomo_env.engine import Array

from .base import BuiltInAgent
from .torch_state import playing

#: int8 (n, planes, size, size), int8 (n, ids) -> logits (n, ids), values (n, players).
Policy: TypeAlias = Callable[[Any, Any], tuple[Any, Any]]


def check_shapes(outputs: Any, count: int, rules: Rules) -> tuple[Any, Any]:
    """What a policy returned for `count` positions, if it is logits and values."""
    if not isinstance(outputs, tuple | list) or len(outputs) != 2:
        raise ValueError(f"a policy must return (logits, values), not {brief(outputs)}")
    wanted = ("logits", rules.num_actions, "id"), ("values", rules.players, "player")
    for output, (name, width, each) in zip(outputs, wanted, strict=True):
        if (found := tuple(getattr(output, "shape", np.shape(output)))) != (count, width):
            raise ValueError(
                f"a policy's {name} must have shape {(count, width)}, one for each position and "
                f"{each}, not {found}"
            )
    return outputs[0], outputs[1]


def legal_logits(logits: Array, values: Array, action_mask: Array) -> Array:
    """The logits, with -inf for illegal ids, if they and the values are numbers."""
    masked = np.where(action_mask, logits, -np.inf)
    for name, numbers in (("logits of legal ids", masked.max(1)), ("values", values.sum(1))):
        if not np.isfinite(numbers).all():
            row = np.isfinite(numbers).argmin()
            raise ValueError(f"a policy's {name} must be finite, and row {row} has {numbers[row]}")
    return masked


def sample(logits: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """An id from each row's softmax, and the log of its probability."""
    rows = np.arange(len(logits))
    weights = np.exp(logits - logits.max(1, keepdims=True))
    totals = weights.cumsum(1)
    drawn = (1 - rng.random((len(logits), 1), np.float32)) * totals[:, -1:]
    actions = (totals >= drawn).argmax(1)
    return actions, np.log(weights[rows, actions] / totals[:, -1])


class ModulePolicy:
    """A torch module as a policy of NumPy arrays. It runs in eval mode, where its weights are."""

    def __init__(self, module: Any) -> None:
        self.module = module

    def __call__(self, observation: Array, action_mask: Array) -> Any:
        import torch

        module = self.module
        device = next(
            itertools.chain(module.parameters(), module.buffers(), [torch.empty(0)])
        ).device
        inputs = [torch.from_numpy(np.array(a)).to(device) for a in (observation, action_mask)]
        with playing(len(observation)):
            training = [part for part in module.modules() if part.training]
            try:
                for part in training:
                    part.training = False
                outputs = module(*inputs)
            finally:
                for part in training:
                    part.training = True
        return tuple(map(_as_array, outputs)) if isinstance(outputs, tuple | list) else outputs


def _as_array(output: Any) -> Any:
    return output.detach().cpu().float().numpy() if hasattr(output, "detach") else output


class PolicyAgent(BuiltInAgent):
    """Plays a policy's most likely legal id or, unless `deterministic`, a sampled one.

    Attributes:
        policy: a function of NumPy arrays.
    """

    def __init__(self, policy: Policy, seed: int | None = None, deterministic: bool = True) -> None:
        super().__init__(seed)
        self.policy = policy
        sampling = not check_bool("deterministic", deterministic)
        self._rng = np.random.default_rng(self._seed) if sampling else None

    def _policy_for(self, rules: Rules) -> Policy:
        return self.policy

    def _choose(self, states: States) -> Array:
        seen = states.observe()
        outputs = self._policy_for(states.rules)(seen["observation"], seen["action_mask"].copy())
        checked = check_shapes(outputs, len(states), states.rules)
        logits, values = (np.asarray(_as_array(output), np.float32) for output in checked)
        logits = legal_logits(logits, values, seen["action_mask"])
        return sample(logits, self._rng)[0] if self._rng else logits.argmax(1)


def from_policy(
    policy: Policy, *, seed: int | None = None, deterministic: bool = True
) -> PolicyAgent:
    """A batched agent that plays a policy. It masks the logits itself.

    Args:
        policy: a torch module, or a function of NumPy arrays. It takes the planes, int8
            (n, planes, size, size), and the masks, int8 (n, ids). It returns logits, (n, ids), and
            values, (n, players) in turn order from the observer.
        seed: decides the samples.
        deterministic: play the most likely legal id, and not a sample.

    Example:
        >>> from otonakodomo_env import BatchEnv
        >>> def uniform(observation, action_mask):
        ...     return np.zeros(action_mask.shape), np.zeros((len(observation), 2))
        >>> batch = BatchEnv(8)
        >>> step = batch.reset()
        >>> step = batch.step(from_policy(uniform, deterministic=False).act_batch(batch))
    """
    if isinstance(policy, type) or not callable(policy):
        raise ValueError(
            f"a policy is a function or a torch module's instance, not {brief(policy)}"
        )
    is_module = "torch" in sys.modules and isinstance(policy, sys.modules["torch"].nn.Module)
    return PolicyAgent(ModulePolicy(policy) if is_module else policy, seed, deterministic)
