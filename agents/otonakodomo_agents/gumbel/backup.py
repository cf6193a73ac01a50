"""How values flow back to the root, and where the next simulation goes.

A node's values, one for each seat, are the network's guess moved towards its children's: under
the mover's improved policy, or by the chances of the rolls. A simulation adds the node that play
is the likeliest to reach. Once all below a node is known it is solved, and is not entered again.
"""

import math

from otonakodomo_env.engine import COLOURS, Array, compiled

from .tree import NONE, ROOT, UNPROVEN, Node

DOUBLING = 50  # the visits after which values count twice as much against logits
GUESS_VISITS = 0.1  # how many visits the guess at a choice counts for
GUESS_ROLLS = 0.2  # the same at a roll, as a share of the rolls that have not been tried
WIDENING = 0.5  # an untried id counts for less, so that lines get to the end of their round
TIE = 1e-5  # exact values that are this close are equal


@compiled
def scale_at(node: Node, value_scale: float) -> float:
    """How many logits a unit of value is worth."""
    return value_scale * (1 + node.visits / DOUBLING)


@compiled(inline=True)
def improve(nodes: Array, node: Node, value_scale: float) -> float:
    """Give each child its share of the improved policy, and return what the untried ids have.

    That policy is softmax(logits + scale * value), where an untried id's value lies between the
    guess and the children's mean, as in Gumbel MuZero. In a solved node only the best ids count.
    """
    mover, tried, mean, best, index = node.mover, 0.0, 0.0, -1.0, node.child
    while index != NONE:
        child = nodes[index]
        tried, mean = tried + child.prior, mean + child.prior * child.values[mover]
        best, index = max(best, child.values[mover]), child.sibling
    scale, rest = scale_at(node, value_scale), 0.0
    if node.children < node.edges and not node.solved:
        assumed = (node.guess[mover] + node.visits * mean / tried) / (1 + node.visits)
        rest = node.untried * (math.exp(scale * (assumed - best)) if assumed < best else 1.0)
        best = max(best, assumed)
    total, index = rest, node.child
    while index != NONE:
        child = nodes[index]
        behind = best - child.values[mover]
        if node.solved:
            child.share = child.prior * (child.solved and behind < TIE)
        else:
            child.share = child.prior * (math.exp(-scale * behind) if behind else 1.0)
        total, index = total + child.share, child.sibling
    index = node.child
    while index != NONE:
        nodes[index].share /= total
        index = nodes[index].sibling
    return rest / total


@compiled
def appraise(nodes: Array, node: Node, value_scale: float) -> None:
    """Work out a node's values, and its favourite, from its children."""
    complete = node.children == node.edges
    solved, won, tried, index = complete, False, 0.0, node.child
    while index != NONE:
        child = nodes[index]
        solved &= child.solved
        won |= child.solved and node.mover != NONE and child.values[node.mover] > 1 - TIE
        tried, index = tried + child.prior, child.sibling
    node.solved, unseen = solved or won, 0.0 if complete else 1 - tried

    # A child's weight in the values is `by_share` times its share, plus `by_prior` times its prior.
    if node.mover == NONE:
        by_share, by_prior = 0.0, 1 / (tried + GUESS_ROLLS * unseen)
        reach = by_prior * node.next_prior
    else:
        rest = improve(nodes, node, value_scale)
        by_share = 1.0 if node.solved else node.visits / (node.visits + GUESS_VISITS)
        by_prior = by_share * rest * node.visits / (1 + node.visits) / tried
        reach = WIDENING * rest * node.next_prior / node.untried
    node.favourite, node.reach, index = NONE, -1.0 if complete else reach, node.child
    for seat in range(COLOURS):
        node.values[seat] = node.guess[seat]
    while index != NONE:
        child = nodes[index]
        if node.mover == NONE:
            child.share = by_prior * child.prior
        weight = by_share * child.share + by_prior * child.prior
        for seat in range(COLOURS):
            gain = child.values[seat] - node.guess[seat] - unseen * child.luck[seat]
            node.values[seat] += weight * gain
        if not child.solved and child.share * child.reach > node.reach:
            node.favourite, node.reach = index, child.share * child.reach
        index = child.sibling
    for seat in range(0 if node.solved else COLOURS):
        node.values[seat] = min(max(node.values[seat], -UNPROVEN), UNPROVEN)


@compiled
def back_up(nodes: Array, index: int, value_scale: float) -> None:
    """Bring all above a new node up to date. A choice at the root can wait, unless it is solved."""
    while index != ROOT:
        solved, index = nodes[index].solved, nodes[index].parent
        nodes[index].visits += 1
        if solved or index != ROOT or nodes[ROOT].mover == NONE:
            appraise(nodes, nodes[index], value_scale)
