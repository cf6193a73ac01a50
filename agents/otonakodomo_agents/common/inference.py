"""Calls a policy, which gives logits and values for observations, and checks the result."""

import sys
from collections.abc import Callable
from typing import Any, Literal, NoReturn, TypeAlias, get_args

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env._util.checks import brief
from otonakodomo_env.engine import Array, kernel

from .torch_state import inputs_for, playing

#: observations (n, ...), masks int8 (n, ids) -> logits (n, ids), values (n, players).
Policy: TypeAlias = Callable[[Any, Any], tuple[Any, Any]]
Encoding: TypeAlias = Literal["planes", "flat"]
ENCODINGS = get_args(Encoding)


def check_shapes(outputs: Any, masks: Any, rules: Rules) -> tuple[Any, Any]:
    """What a policy returned for the positions of `masks`, if it is logits and values."""
    if not isinstance(outputs, tuple | list) or len(outputs) != 2:
        raise ValueError(f"a policy must return (logits, values), not {brief(outputs)}")
    count, ids = masks.shape
    wanted = ("logits", ids, "id"), ("values", rules.players, "player")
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
        refuse_not_finite(logits, values, masks, int(row))
    return actions, log_probs


def refuse_not_finite(logits: Array, values: Array, masks: Array, row: int) -> NoReturn:
    legal = logits[row][masks[row] > 0]
    wrong = len(legal) and not np.isfinite(legal.max())
    name, numbers = ("logits of legal ids", legal) if wrong else ("values", values[row])
    when = "" if len(legal) else " before a roll too, where the mask is empty"
    raise ValueError(
        f"a policy's {name} must be finite{when}, and row {row} has {brief(numbers.tolist())}"
    )


class ModulePolicy:
    """A torch module as a policy of NumPy arrays. It runs in eval mode, where its weights are."""

    def __init__(self, module: Any) -> None:
        self.module = module

    def __call__(self, observation: Array, action_mask: Array) -> Any:
        module = self.module
        inputs = inputs_for(module, np.array(observation), np.array(action_mask))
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


def as_policy(policy: Any) -> Policy:
    """A user's function or torch module, as a function of NumPy arrays."""
    if isinstance(policy, type) or not callable(policy):
        raise ValueError(
            f"a policy is a function or a torch module's instance, not {brief(policy)}"
        )
    is_module = "torch" in sys.modules and isinstance(policy, sys.modules["torch"].nn.Module)
    return ModulePolicy(policy) if is_module else policy


def infer(policy: Policy, seen: Array, masks: Array, rules: Rules) -> tuple[Array, Array]:
    """Logits and values of the right shapes, as kernels take them. `masks` is left as it is."""
    checked = check_shapes(policy(seen, masks.copy()), masks, rules)
    logits, values = (np.require(_as_array(x), np.float32, ["C", "W", "E"]) for x in checked)
    return logits, values
