"""Sequential halving: which of the root's ids get simulations, and which is played.

The ids that are considered take simulations in turn. After each stage the worse half is dropped,
down to two (Karnin, Koren and Somekh, "Almost optimal exploration in multi-armed bandits", 2013).
An id's Gumbel noise `g` is kept as its *boost*, exp(g), a factor on its prior.
"""

import math
from typing import TypeAlias

import numpy as np

from otonakodomo_env.engine import Array, compiled

from ..common.lookahead import Record, signed
from .backup import appraise, scale_at
from .tree import NONE, ROOT, Node

HALVING = np.dtype(
    [
        ("width", np.int64),  # how many ids are in the running
        ("each_stage", np.int64),  # simulations between halvings, roughly
        ("next_stage", np.int64),  # the root's visits at the next halving
    ]
)
Halving: TypeAlias = Record


@compiled
def start_stage(halving: Halving, width: int, visits: int) -> None:
    halving.width = width
    for_each_id = max(1, halving.each_stage // width)
    halving.next_stage = visits + for_each_id * width


@compiled
def start_halving(halving: Halving, width: int, simulations: int) -> None:
    stages = math.ceil(math.log2(max(2, width)))
    halving.each_stage = simulations // stages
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
def drop_worst(nodes: Array) -> None:
    worst = NONE
    index = nodes[ROOT].child
    while index != NONE:
        child = nodes[index]
        if is_running(child) and (worst == NONE or child.score < nodes[worst].score):
            worst = index
        index = child.sibling
    nodes[worst].dropped = True


@compiled
def keep_best(nodes: Array, boosts: Array, width: int, value_scale: float) -> None:
    """Drop all but `width` ids."""
    running = 0
    index = nodes[ROOT].child
    while index != NONE:
        child = nodes[index]
        if is_running(child):
            child.score = score(nodes[ROOT], child, boosts, value_scale)
            running += 1
        index = child.sibling
    for _ in range(running - width):
        drop_worst(nodes)


@compiled
def next_in_turn(halving: Halving, nodes: Array, boosts: Array, value_scale: float) -> int:
    """The root's child that gets the next simulation, or NONE for a new one."""
    root = nodes[ROOT]
    if root.visits >= halving.next_stage and halving.width > 2:
        start_stage(halving, (halving.width + 1) // 2, root.visits)
        keep_best(nodes, boosts, halving.width, value_scale)
    if root.children < min(halving.width, root.edges):
        return NONE

    running = 0
    least_visited = NONE
    index = root.child
    while index != NONE:
        child = nodes[index]
        if is_running(child):
            running += 1
            if least_visited == NONE or child.visits <= nodes[least_visited].visits:
                least_visited = index
        index = child.sibling
    if running < halving.width and root.children < root.edges:
        return NONE
    if least_visited != NONE:
        return least_visited

    # All in the running have been solved, so one that was dropped comes back.
    appraise(nodes, root, value_scale)
    nodes[root.favourite].dropped = False
    return root.favourite


@compiled
def winning_id(nodes: Array, boosts: Array, value_scale: float) -> int:
    """The best of the root's children that are solved, or still in the running."""
    action = NONE
    highest = -np.inf
    index = nodes[ROOT].child
    while index != NONE:
        child = nodes[index]
        own_score = score(nodes[ROOT], child, boosts, value_scale)
        if own_score >= highest and not child.dropped:
            action = signed(child.action)
            highest = own_score
        index = child.sibling
    return action
