"""How values flow back to the root, and where the next simulation goes.

A node's values, one for each seat, are the network's raw values moved towards its children's:
under the mover's improved policy, or by the rolls' chances. A simulation adds the node that play
is the likeliest to reach. Once all below a node is known it is solved, and is not entered again.
"""

import math

from otonakodomo_env.engine import COLOURS, Array, compiled

from .tree import NONE, ROOT, UNPROVEN, Node

DOUBLING = 50  # the visits after which values count twice as much against logits
RAW_VISITS = 0.1  # how many visits the raw values of a choice count for
RAW_ROLLS = 0.2  # the same at a roll, as a share of the rolls that have not been tried
WIDENING = 0.5  # an untried id counts for less, so that lines get to the end of their round
TIE = 1e-5  # exact values that are this close are equal


@compiled
def scale_at(node: Node, value_scale: float) -> float:
    """How many logits a unit of value is worth."""
    return value_scale * (1 + node.visits / DOUBLING)


@compiled(inline=True)
def falling_off(behind: float, scale: float) -> float:
    """exp(-scale * behind), without the call for the best value, which is often the only one."""
    return math.exp(-scale * behind) if behind else 1.0


@compiled(inline=True)
def improve(nodes: Array, node: Node, value_scale: float) -> float:
    """Give each child its share of the improved policy, and return what the untried ids have.

    That policy is softmax(logits + scale * value). The untried ids' value is the paper's "mixed
    value", between the raw value and the children's mean. In a solved node only the best ids count.
    """
    mover = node.mover
    tried = weighted_values = 0.0
    best = -1.0
    index = node.child
    while index != NONE:
        child = nodes[index]
        tried += child.prior
        weighted_values += child.prior * child.values[mover]
        best = max(best, child.values[mover])
        index = child.sibling

    # Each weight is prior * exp(scale * value), with the best value taken away to keep it finite.
    scale = scale_at(node, value_scale)
    untried = 0.0
    if node.children < node.edges and not node.solved:
        mixed = (node.raw_values[mover] + node.visits * weighted_values / tried) / (1 + node.visits)
        best = max(best, mixed)
        untried = node.untried * falling_off(best - mixed, scale)
    total = untried
    index = node.child
    while index != NONE:
        child = nodes[index]
        behind = best - child.values[mover]
        if not node.solved:
            child.share = child.prior * falling_off(behind, scale)
        elif child.solved and behind < TIE:
            child.share = child.prior
        else:
            child.share = 0
        total += child.share
        index = child.sibling

    index = node.child
    while index != NONE:
        nodes[index].share /= total
        index = nodes[index].sibling
    return untried / total


@compiled(inline=True)
def survey(nodes: Array, node: Node) -> tuple[float, bool]:
    """The sum of the children's priors, and whether they make the node's values exact."""
    tried = 0.0
    all_solved = node.children == node.edges
    can_win = False
    index = node.child
    while index != NONE:
        child = nodes[index]
        tried += child.prior
        all_solved &= child.solved
        can_win |= child.solved and node.mover != NONE and child.values[node.mover] > 1 - TIE
        index = child.sibling
    return tried, all_solved or can_win


@compiled
def appraise(nodes: Array, node: Node, value_scale: float) -> None:
    """Work out a node's values, and its favourite, from its children."""
    tried, node.solved = survey(nodes, node)
    complete = node.children == node.edges
    unseen = 0.0 if complete else 1 - tried  # of the rolls; it matters only where there is luck

    # A child's weight in the values is `by_share` times its share, plus `by_prior` times its prior.
    # What the weights leave of 1 stays with the raw values.
    if node.mover == NONE:
        by_share = 0.0
        by_prior = 1 / (tried + RAW_ROLLS * unseen)
        reach_of_new_child = by_prior * node.next_prior
    else:
        untried = improve(nodes, node, value_scale)
        by_share = 1.0 if node.solved else node.visits / (node.visits + RAW_VISITS)
        by_prior = by_share * untried * node.visits / (1 + node.visits) / tried  # the mixed value
        reach_of_new_child = WIDENING * untried * node.next_prior / node.untried
    node.favourite = NONE
    node.reach = -1.0 if complete else reach_of_new_child

    for seat in range(COLOURS):
        node.values[seat] = node.raw_values[seat]
    index = node.child
    while index != NONE:
        child = nodes[index]
        if node.mover == NONE:
            child.share = by_prior * child.prior
        weight = by_share * child.share + by_prior * child.prior
        for seat in range(COLOURS):
            gain = child.values[seat] - node.raw_values[seat] - unseen * child.luck[seat]
            node.values[seat] += weight * gain
        if not child.solved and child.share * child.reach > node.reach:
            node.favourite = index
            node.reach = child.share * child.reach
        index = child.sibling
    if not node.solved:
        for seat in range(COLOURS):
            node.values[seat] = min(max(node.values[seat], -UNPROVEN), UNPROVEN)


@compiled
def back_up(nodes: Array, index: int, value_scale: float) -> None:
    """Bring all above a new node up to date."""
    while index != ROOT:
        below = nodes[index]
        index = below.parent
        node = nodes[index]
        node.visits += 1
        # A choice at the root is steered by the halving, so it can wait, unless it may be solved.
        if below.solved or index != ROOT or node.mover == NONE:
            appraise(nodes, node, value_scale)
