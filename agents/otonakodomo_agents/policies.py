"""Policies: functions from planes and masks to logits and values, and the agents made of them."""

import itertools
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from otonakodomo_env import Rules, States
from otonakodomo_env._util.checks import brief, check_bool
from otonakodomo_env.engine import Array, kernel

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


@kernel
def _pick(logits: Array, masks: Array, draws: Array, actions: Array, log_probs: Array) -> None:
    """With no `draws`, the highest legal logit. NaN or infinity gives a NaN log-probability."""
    for row in range(len(logits)):
        highest, total, drawn = -np.inf, 0.0, 0.0
        for action in range(masks.shape[1]):
            if masks[row, action] and logits[row, action] > highest:
                highest, actions[row] = logits[row, action], action
        for action in range(masks.shape[1]):
            if masks[row, action]:
                total += np.exp(logits[row, action] - highest)
        for action in range(masks.shape[1] if len(draws) else 0):
            if masks[row, action]:
                drawn += np.exp(logits[row, action] - highest)
                if drawn > draws[row] * total:
                    actions[row] = action
                    break
        log_probs[row] = logits[row, actions[row]] - highest - np.log(total)


def choose(
    logits: Array, values: Array, masks: Array, rng: np.random.Generator | None
) -> tuple[Array, Array]:
    """A sampled legal id for each row, or with no `rng` the likeliest; and its log-probability."""
    actions, log_probs = np.zeros(len(masks), np.int64), np.empty(len(masks), np.float32)
    draws = rng.random(len(masks)) if rng else np.empty(0)
    _pick(np.require(logits, np.float32, ["C", "W"]), masks, draws, actions, log_probs)
    for row in np.flatnonzero(~np.isfinite(log_probs + values.sum(1))):
        wrong = np.isnan(log_probs[row])
        name, numbers = (
            ("logits of legal ids", logits[row][masks[row] > 0])
            if wrong
            else ("values", values[row])
        )
        raise ValueError(
            f"a policy's {name} must be finite, and row {row} has {brief(numbers.tolist())}"
        )
    return actions, log_probs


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
        return choose(logits, values, seen["action_mask"], self._rng)[0]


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

    Examples:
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
