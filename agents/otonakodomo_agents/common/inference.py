"""Calls a policy, checks what it returns, and picks ids from its logits.

A policy takes observations and masks. It returns logits, or a pair of logits and values. Playing
needs only the logits; search and training need the values too, one for each player.
"""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeAlias, get_args

import numpy as np

from otonakodomo_env import Rules, States
from otonakodomo_env._util.checks import brief
from otonakodomo_env.engine import Array, kernel

from .torch_state import inputs_for, playing

if TYPE_CHECKING:
    from torch import nn

#: A batch of numbers, as NumPy, torch or JAX holds it.
Batch: TypeAlias = Any
#: observations (n, ...), masks int8 (n, ids) -> logits (n, ids), or those and values (n, players).
Policy: TypeAlias = Callable[[Batch, Batch], Batch | tuple[Batch, Batch]]
Encoding: TypeAlias = Literal["planes", "flat"]
ENCODINGS = get_args(Encoding)


# Calling a policy


class ModulePolicy:
    """A torch module as a policy of NumPy arrays. It runs in eval mode, where its weights are."""

    def __init__(self, module: "nn.Module") -> None:
        self.module = module

    def __call__(self, observation: Array, action_mask: Array) -> Batch:
        inputs = inputs_for(self.module, np.array(observation), np.array(action_mask))
        with playing(len(observation)), _in_eval_mode(self.module):
            outputs = self.module(*inputs)
        if isinstance(outputs, tuple | list):
            return tuple(_from_torch(output) for output in outputs)
        return _from_torch(outputs)


@contextlib.contextmanager
def _in_eval_mode(module: "nn.Module") -> Iterator[None]:
    """Each part gets its own mode back, which `eval()` and then `train()` would not do."""
    training = [part for part in module.modules() if part.training]
    try:
        for part in training:
            part.training = False
        yield
    finally:
        for part in training:
            part.training = True


def _from_torch(output: Batch) -> Batch:
    return output.detach().cpu().float().numpy() if hasattr(output, "detach") else output


def _for_kernels(output: Batch) -> Array:
    return np.require(_from_torch(output), np.float32, ["C_CONTIGUOUS", "WRITEABLE", "ENSUREARRAY"])


def as_policy(policy: Policy) -> Policy:
    """A user's function or torch module, as a function of NumPy arrays."""
    if isinstance(policy, type) or not callable(policy):
        raise ValueError(
            f"a policy is a function or a torch module's instance, not {brief(policy)}"
        )
    torch = sys.modules.get("torch")  # if nobody has imported it, this is no module
    if torch and isinstance(policy, torch.nn.Module):
        return ModulePolicy(policy)
    return policy


def infer(policy: Policy, observations: Array, masks: Array, rules: Rules) -> tuple[Array, Array]:
    """Logits and values of the right shapes, as kernels take them. `masks` is left as it is."""
    logits, values = check_shapes(policy(observations, masks.copy()), masks, rules)
    return _for_kernels(logits), _for_kernels(values)


def infer_logits(policy: Policy, observations: Array, masks: Array) -> Array:
    """As `infer`, but the policy need return no values, and any that it does are not looked at."""
    logits = logits_in(policy(observations, masks.copy()))
    _check_shape("logits", logits, masks.shape, "id")
    return _for_kernels(logits)


def logits_in(outputs: Batch) -> Batch:
    """Those of a policy's outputs. A list of rows of numbers is logits alone."""
    is_sequence = isinstance(outputs, tuple | list) and len(outputs) > 0
    if is_sequence and (isinstance(outputs, tuple) or len(_shape_of(outputs[0])) > 1):
        return outputs[0]
    return outputs


# Checking it


def _shape_of(output: Batch) -> tuple[int, ...]:
    return tuple(output.shape if hasattr(output, "shape") else np.shape(output))


def _check_shape(name: str, output: Batch, wanted: tuple[int, ...], column: str) -> None:
    if _shape_of(output) != wanted:
        found = _shape_of(output) or brief(output)
        raise ValueError(
            f"a policy's {name} must have shape {wanted}, one for each position and {column}, "
            f"not {found}"
        )


def check_shapes(outputs: Batch, masks: Batch, rules: Rules) -> tuple[Batch, Batch]:
    """What a policy returned for the positions of `masks`, if it is logits and values."""
    if not isinstance(outputs, tuple | list) or len(outputs) != 2:
        raise ValueError(
            f"to search or to train, a policy must return (logits, values), not {brief(outputs)}"
        )
    logits, values = outputs
    count, ids = masks.shape
    _check_shape("logits", logits, (count, ids), "id")
    _check_shape("values", values, (count, rules.players), "player")
    return logits, values


@contextlib.contextmanager
def naming_a_wrong_encoding(policy: Policy, states: States, encoding: Encoding) -> Iterator[None]:
    """If the block fails, and the policy works only in the other encoding, say that."""
    try:
        yield
    except Exception as error:
        other: Encoding = "planes" if encoding == "flat" else "flat"
        if _works(policy, states, encoding) or not _works(policy, states, other):
            raise
        raise ValueError(
            f'this policy fails with encoding="{encoding}", and works with the other: pass '
            f'encoding="{other}" ({type(error).__name__}: {error})'
        ) from error


def _works(policy: Policy, states: States, encoding: Encoding) -> bool:
    try:
        seen = states.observe(encoding=encoding)
        infer_logits(policy, seen["observation"], seen["action_mask"])
    except Exception:
        return False
    return True


def refuse_not_finite(logits: Array, values: Array | None, masks: Array, row: int) -> NoReturn:
    """Say which of a row's outputs is NaN or infinite."""
    legal = logits[row][masks[row] > 0]
    if values is None or (len(legal) and not np.isfinite(legal.max())):
        name = "logits of legal ids"
        numbers = legal
    else:
        name = "values"
        numbers = values[row]
    when = "" if len(legal) else " before a roll too, where the mask is empty"
    raise ValueError(
        f"a policy's {name} must be finite{when}, and row {row} has {brief(numbers.tolist())}"
    )


# Picking ids


@kernel
def _pick(logits: Array, masks: Array, draws: Array, actions: Array, log_probs: Array) -> None:
    """Sample from the softmax of the legal logits or, with no `draws`, take the highest.

    `draws` has a uniform number for each row. NaN or infinity gives a NaN log-probability.
    """
    ids = masks.shape[1]
    for row in range(len(logits)):
        highest = -np.inf
        for action in range(ids):
            if masks[row, action] and logits[row, action] > highest:
                highest = logits[row, action]
                actions[row] = action
        total = 0.0
        for action in range(ids):
            if masks[row, action]:
                total += np.exp(logits[row, action] - highest)
        if len(draws):
            cumulative = 0.0
            for action in range(ids):
                if masks[row, action]:
                    cumulative += np.exp(logits[row, action] - highest)
                    if cumulative > draws[row] * total:
                        actions[row] = action
                        break
        log_probs[row] = logits[row, actions[row]] - highest - np.log(total)


def choose(
    logits: Array, values: Array | None, masks: Array, rng: np.random.Generator | None
) -> tuple[Array, Array]:
    """A sampled legal id for each row, or with no `rng` the likeliest; and its log-probability.

    Logits, and any values, that are not finite are refused.
    """
    actions = np.zeros(len(masks), np.int64)
    log_probs = np.empty(len(masks), np.float32)
    draws = rng.random(len(masks)) if rng else np.empty(0)
    _pick(_for_kernels(logits), masks, draws, actions, log_probs)
    finite = np.isfinite(log_probs if values is None else log_probs + values.sum(1))
    if not finite.all():
        refuse_not_finite(logits, values, masks, int(finite.argmin()))
    return actions, log_probs
