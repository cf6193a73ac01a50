"""Sequential halving: which of the root's ids get simulations, and which is played."""

import math
from typing import Any, TypeAlias

import numpy as np

from otonakodomo_env.engine import Array, compiled

from .backup import appraise, scale_at
from .tree import NONE, ROOT, Node

HALVING = np.dtype(
    [
        ("width", np.int64),  # how many ids are in the running
        ("each_stage", np.int64),  # simulations between halvings, roughly
        ("next_stage", np.int64),  # the root's visits at the next halving
    ]
)
Halving: TypeAlias = Any


@compiled
def start_stage(halving: Halving, width: int, visits: int) -> None:
    halving.width = width
    halving.next_stage = visits + max(1, halving.each_stage // width) * width


@compiled
def start_halving(halving: Halving, width: int, simulations: int) -> None:
    halving.each_stage = simulations // math.ceil(math.log2(max(2, width)))
    start_stage(halving, width, 0)


@compiled
def score(root: Node, child: Node, boosts: Array, value_scale: float) -> float:
    """Gumbel noise + logit + scale * value. Of a solved root's ids, only the best can win."""
    if root.solved:
        return np.float64(child.share) * boosts[child.action]
    noisy_logit = math.log(np.float64(child.prior) * boosts[child.action])
    return noisy_logit + scale_at(root, value_scale) * child.values[root.mover]


@compiled
def is_running(child: Node) -> bool:
    """A solved id needs no simulations, so it leaves its place to another."""
    return not (child.dropped or child.solved)


@compiled
def keep_best(nodes: Array, boosts: Array, width: int, value_scale: float) -> None:
    """Drop all but `width` ids."""
    index, running = nodes[ROOT].child, 0
    while index != NONE:
        child = nodes[index]
        if is_running(child):
            child.score, running = score(nodes[ROOT], child, boosts, value_scale), running + 1
        index = child.sibling
    for _ in range(running - width):
        worst, index = NONE, nodes[ROOT].child
        while index != NONE:
            child = nodes[index]
            if is_running(child) and (worst == NONE or child.score < nodes[worst].score):
                worst = index
            index = child.sibling
        nodes[worst].dropped = True


@compiled
def next_in_turn(halving: Halving, nodes: Array, boosts: Array, value_scale: float) -> int:
    """The root's child that gets the next simulation, or NONE for a new one."""
    root = nodes[ROOT]
    if root.visits >= halving.next_stage and halving.width > 2:
        start_stage(halving, (halving.width + 1) // 2, root.visits)
        keep_best(nodes, boosts, halving.width, value_scale)
    if root.children < min(halving.width, root.edges):
        return NONE
    running, least, index = 0, NONE, root.child
    while index != NONE:
        child = nodes[index]
        if is_running(child):
            running += 1
            least = index if least == NONE or child.visits <= nodes[least].visits else least
        index = child.sibling
    if running < halving.width and root.children < root.edges:
        return NONE
    if least == NONE:  # all in the running have been solved, so another comes back
        appraise(nodes, root, value_scale)
        least = root.favourite
        nodes[least].dropped = False
    return least


@compiled
def winning_id(nodes: Array, boosts: Array, value_scale: float) -> int:
    """The best of the root's children that are solved, or still in the running."""
    action, highest, index = NONE, -np.inf, nodes[ROOT].child
    while index != NONE:
        child = nodes[index]
        found = score(nodes[ROOT], child, boosts, value_scale)
        if found >= highest and not child.dropped:
            action, highest = np.int64(child.action), found  # type: ignore[assignment]
        index = child.sibling
    return action
