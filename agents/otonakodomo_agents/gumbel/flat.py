"""Shows the leaves to a policy of the flat encoding. The trees keep the planes' ids."""

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env.engine import Array, from_flat, kernel, write_flat

from ..common.inference import Policy, infer
from .forest import Forest
from .tree import NONE


@kernel
def _observe(leaves: Array, tables: Array, scratch: Array, vectors: Array, masks: Array) -> None:
    for row in range(len(leaves)):
        write_flat(leaves[row], tables[0], scratch[0], leaves[row].player, vectors[row], masks[row])


@kernel
def _reorder(leaves: Array, tables: Array, masks: Array, flat: Array, logits: Array) -> None:
    """Copy each legal flat id's logit to the planes' id of the same step."""
    for row in range(len(leaves)):
        for flat_id in range(masks.shape[1]):
            if masks[row, flat_id]:
                logits[row, from_flat(leaves[row], tables[0], flat_id)] = flat[row, flat_id]


def evaluate_leaves(
    policy: Policy, forest: Forest, rules: Rules, scratch: Array
) -> tuple[Array, Array]:
    """Logits by the planes' ids, with -inf for those that decline a win, and values."""
    trees = np.flatnonzero(forest.trees["leaf"] != NONE)
    leaves = forest.states[trees, forest.trees["leaf"][trees]]
    shape, ids = rules.shapes("flat")
    vectors = np.empty((len(trees), *shape), np.float32)
    masks = np.empty((len(trees), ids), np.int8)
    _observe(leaves, rules.tables, scratch, vectors, masks)
    flat, values = infer(policy, vectors, masks, rules)
    logits = np.full((len(trees), rules.num_actions), -np.inf, np.float32)
    _reorder(leaves, rules.tables, masks, flat, logits)
    return logits, values
