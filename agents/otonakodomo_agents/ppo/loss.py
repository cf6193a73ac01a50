"""PPO's loss: the clipped surrogate objective, the critic's squared error, and two bonuses.

A sample is either a *choice*, which trains the policy and the critic, or the position before a
roll, which trains the critic alone.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from otonakodomo_env.engine import Array

from ..common.torch_state import inputs_for
from ..training.learner import Row
from .rollout import Rollout
from .rolls import undo_roll

RARE_IDS = range(30, 34)  # the swap, and the three choices of the cube's holder
_LOWEST_LOGIT = -1e9


class Coefficients(NamedTuple):
    """What weighs the parts of the loss in one update."""

    clip: float  # how far from 1 the ratio of new to old probability may go
    entropy: float
    rare: float
    advantage_std: float  # over the whole rollout


class Minibatch(NamedTuple):
    """Some samples of a rollout."""

    observations: Array  # (samples, ...)
    masks: Array  # int8 (samples, ids); all 0 before a roll
    actions: Array  # int64 (samples,)
    returns: Array  # float32 (samples, players)
    is_choice: Array  # bool (samples,)
    log_probs: Array  # float32 (choices,): of the actions, when they were played
    advantages: Array  # float32 (choices,)


def minibatch_of(rollout: Rollout, samples: Array) -> Minibatch:
    """A rollout's samples are numbered with its choices first, and then its rolls."""
    rows = np.concatenate([rollout.choice_rows, rollout.roll_rows])[samples]
    is_choice = samples < len(rollout.choice_rows)
    observations = rollout.observations.take(rows, axis=0)
    masks = rollout.masks.take(rows, axis=0)
    undo_roll(observations, masks, np.flatnonzero(~is_choice))
    return Minibatch(
        observations=observations,
        masks=masks,
        actions=rollout.actions[rows],
        returns=rollout.returns[rows],
        is_choice=is_choice,
        log_probs=rollout.log_probs[rows[is_choice]],
        advantages=rollout.advantages[rows[is_choice]],
    )


def ppo_loss(
    network: nn.Module, batch: Minibatch, coefficients: Coefficients, device: torch.device
) -> tuple[Tensor, Row]:
    """The loss to minimise, and its metrics."""

    def tensor(array: Array) -> Tensor:
        return torch.from_numpy(array).to(device)

    # Only a tenth of the ids are legal, so for speed all that follows works on a flat list of them.
    legal = np.flatnonzero(batch.masks.view(bool))
    sample_of, id_of = np.divmod(legal, batch.masks.shape[1])  # each (legal,)
    played = np.flatnonzero(id_of == batch.actions[sample_of])  # (choices,), places in that list

    # A dot product with these weights is a mean over the choices.
    weights = (batch.is_choice / max(1, batch.is_choice.sum())).astype(np.float32)
    choice_weights = tensor(weights[batch.is_choice])
    legal_weights = weights[sample_of]

    # The policy and the values as they are now
    logits, values = network(*inputs_for(network, batch.observations, batch.masks))
    legal_logits = logits.flatten().index_select(0, tensor(legal)).float()
    log_probs = _log_softmax(legal_logits, tensor(sample_of), len(batch.actions))

    # Policy loss: the clipped surrogate objective
    log_ratio = log_probs.index_select(0, tensor(played)) - tensor(batch.log_probs)
    ratio = log_ratio.exp()
    advantages = tensor(batch.advantages / coefficients.advantage_std)
    unclipped = ratio * advantages
    clipped = ratio.clamp(1 - coefficients.clip, 1 + coefficients.clip) * advantages
    policy_loss = -torch.min(unclipped, clipped) @ choice_weights

    # Value loss, for every player
    value_loss = (values.float() - tensor(batch.returns)).square().mean()

    # Entropy bonus
    entropy = -(log_probs.exp() * log_probs) @ tensor(legal_weights)
    bonus = coefficients.entropy * entropy

    # Entropy cannot revive an id whose probability is near 0, as its gradient vanishes there too.
    # That of a log-probability does not, so this bonus keeps the rare choices being tried.
    is_rare = (id_of >= RARE_IDS.start) & (id_of < RARE_IDS.stop)
    bonus = bonus + coefficients.rare * (log_probs @ tensor(legal_weights * is_rare))

    # The value loss is scaled as the advantages are, which keeps the two losses in balance.
    loss = policy_loss + 1 / coefficients.advantage_std * value_loss - bonus

    with torch.no_grad():
        metrics = {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
            "approx_kl": (ratio - 1 - log_ratio) @ choice_weights,
            "clip_fraction": ((ratio - 1).abs() > coefficients.clip).float() @ choice_weights,
        }
        numbers = torch.stack(list(metrics.values())).tolist()  # one transfer from a GPU
    return loss, dict(zip(metrics, numbers, strict=True))


def _log_softmax(logits: Tensor, sample_of: Tensor, samples: int) -> Tensor:
    """Of a flat list of logits, each among those of its own sample."""
    logits = logits.clamp(min=_LOWEST_LOGIT)  # a network may rule out a legal id with -inf
    highest = logits.new_full((samples,), _LOWEST_LOGIT)
    highest = highest.scatter_reduce(0, sample_of, logits.detach(), "amax")
    shifted = logits - highest.index_select(0, sample_of)
    totals = logits.new_zeros(samples).scatter_add(0, sample_of, shifted.exp())
    return shifted - totals.index_select(0, sample_of).log()
