"""Many trees that grow in step, so that the network evaluates a leaf of each in one call."""

import math
from typing import Any, NamedTuple

import numpy as np

from otonakodomo_env.engine import (
    COLOURS,
    STATE,
    Array,
    Scratch,
    Tables,
    compiled,
    kernel,
    list_steps,
    mix,
    write_planes,
)

from .backup import appraise, back_up, improve
from .halving import HALVING, next_in_turn, start_halving, winning_id
from .tree import (
    EDGE,
    NODE,
    NONE,
    ROLLS,
    ROOT,
    Node,
    add_child,
    line_up,
    open_node,
    start_node,
    take_logits,
    take_values,
)

# By id. Equal priors are not tried in the order of their ids, as the low ones all stay in place.
TIE_BREAKS = (1 + np.random.default_rng(0).permutation(256) / 2**22).astype(np.float32)

TREE = np.dtype(
    [
        ("key", np.int64),  # decides the order of the rolls
        ("size", np.int64),
        ("full_size", np.int64),
        ("leaf", np.int64),  # the node that awaits the network, or NONE
        ("halving", HALVING),
        ("first_roll", np.int64),  # the first node to have had its dice rolled, or NONE
        ("rolls_seen", np.int64),  # there, or in any node with the same dice due
    ]
)


class Forest(NamedTuple):
    trees: Array  # TREE (n,)
    nodes: Array  # NODE (n, 1 + simulations)
    states: Array  # STATE, likewise
    luck: Array  # float32 (rolls, n, seats): what each roll brought when it was first seen
    edges: Array  # EDGE: room for every id of every node, of which the start is used
    edges_used: Array  # int64 (1,)
    boosts: Array  # float32 (n, ids): exp(Gumbel noise) for the root's ids, or TIE_BREAKS
    tie_breaks: Array  # TIE_BREAKS, with the type of a row of `boosts`
    ids: Array  # uint32 (ids,): those that are legal in the newest node
    considered: int
    value_scale: float


def new_forest(trees: int, simulations: int, ids: int, considered: int, scale: float) -> Forest:
    return Forest(
        trees=np.empty(trees, TREE),
        nodes=np.empty((trees, 1 + simulations), NODE),
        states=np.empty((trees, 1 + simulations), STATE),
        luck=np.empty((min(simulations, ROLLS.shape[1]), trees, COLOURS), np.float32),
        edges=np.empty(trees * (1 + simulations) * ids, EDGE),
        edges_used=np.zeros(1, np.int64),
        boosts=np.tile(TIE_BREAKS[:ids], (trees, 1)),
        tie_breaks=TIE_BREAKS,
        ids=np.empty(ids, np.uint32),
        considered=considered,
        value_scale=scale,
    )


@kernel
def plant(forest: Forest, records: Array, keys: Array, seed: int) -> None:
    for row in range(len(records)):
        tree, forest.states[row, ROOT] = forest.trees[row], records[row]
        tree.key, tree.size, tree.full_size = mix(seed, keys[row]), 0, forest.nodes.shape[1]
        tree.leaf, tree.first_roll, tree.rolls_seen = NONE, NONE, 0


@compiled
def note_luck(tree: Any, nodes: Array, states: Array, luck: Array, index: int) -> None:
    """Give a roll's node what that roll brought when the tree first met it, to be subtracted.

    A roll helps or harms all lines much alike, so without this those that have met more rolls
    could not be compared with the others.
    """
    node, above = nodes[index], nodes[nodes[index].parent]
    if tree.first_roll == NONE:
        tree.first_roll = node.parent
    first, number = nodes[tree.first_roll], above.children - 1
    if above.edges == first.edges and states[node.parent].rounds == states[tree.first_roll].rounds:
        for seat in range(COLOURS):
            if number == tree.rolls_seen:
                luck[number, seat] = node.guess[seat] - above.guess[seat]
            node.luck[seat] = luck[number, seat]
        tree.rolls_seen += number == tree.rolls_seen


@compiled(inline=True)
def settle(forest: Forest, row: int, index: int, noise: bool) -> None:
    """Make use of a new node, whose values and priors are known."""
    tree, nodes, boosts = forest.trees[row], forest.nodes[row], forest.boosts[row]
    node = nodes[index]
    if index == ROOT and node.mover != NONE:
        start_halving(tree.halving, min(forest.considered, node.edges), tree.full_size - 1)
        if noise:
            for edge in forest.edges[node.first_edge :][: node.edges]:
                uniform = ((mix(~tree.key, edge.action) & 0xFFFFFF) + 0.5) / 2**24
                boosts[edge.action] = -1 / math.log(uniform)
        open_node(node, forest.edges, boosts)
    if index != ROOT and nodes[node.parent].mover == NONE:
        note_luck(tree, nodes, forest.states[row], forest.luck[:, row], index)
    back_up(nodes, index, forest.value_scale)


@compiled(inline=True)
def simulate(forest: Forest, row: int, tables: Tables, scratch: Scratch) -> None:
    """Add a node to a tree."""
    tree, nodes, boosts = forest.trees[row], forest.nodes[row], forest.boosts[row]
    states, edges, root, parent = forest.states[row], forest.edges, nodes[ROOT], ROOT
    if tree.size == 0:
        legal = list_steps(states[ROOT], tables, scratch, forest.ids)
        start_node(root, states[ROOT], tables, legal)
        tree.full_size = 1 if legal == 1 else tree.full_size
    else:
        below = root.favourite
        if root.mover != NONE:
            below = next_in_turn(tree.halving, nodes, boosts, forest.value_scale)
        while below != NONE:
            parent, below = below, nodes[below].favourite
        above = nodes[parent]
        if above.mover != NONE and parent != ROOT and not above.children:
            open_node(above, edges, forest.tie_breaks)
        add_child(nodes, states, edges, parent, tree.size, tables, scratch, forest.ids, tree.key)
        if above.mover != NONE:
            line_up(above, edges, boosts if parent == ROOT else forest.tie_breaks)
    tree.size += 1


@compiled(inline=True)
def add_edges(forest: Forest, node: Node, mask: Array) -> None:
    """Keep the newest node's legal ids, and write them into its mask."""
    node.first_edge, edges = forest.edges_used[0], forest.edges[forest.edges_used[0] :]
    forest.edges_used[0] += node.edges
    for number, action in enumerate(forest.ids[: node.edges]):
        edges[number].action, mask[action] = action, 1


@kernel
def grow(
    forest: Forest,
    all_tables: Array,
    scratch: Array,
    noise: bool,
    logits: Array,
    values: Array,
    planes: Array,
    masks: Array,
) -> tuple[int, int]:
    """Take in what the network said of the last leaves, and show it one more of each tree.

    `masks` starts as 0. Returns the number of new leaves, and the first of the network's rows that
    is not finite, or NONE.
    """
    tables, edges, read, written = all_tables[0], forest.edges, 0, 0
    for row in range(len(forest.trees)):
        tree, nodes = forest.trees[row], forest.nodes[row]
        if tree.leaf != NONE:
            leaf = nodes[tree.leaf]
            finite = leaf.mover == NONE or take_logits(leaf, edges, logits[read])
            if not (finite and take_values(leaf, tables.players, values[read])):
                return 0, read
            read += 1
        while True:  # an ending needs no network, so the tree goes on at once
            if tree.leaf != NONE:
                settle(forest, row, tree.leaf, noise)
            if tree.size == tree.full_size or (tree.size and nodes[ROOT].solved):
                tree.leaf = NONE
                break
            tree.leaf = tree.size
            simulate(forest, row, tables, scratch[0])
            leaf = nodes[tree.leaf]
            if not leaf.solved:
                write_planes(forest.states[row, tree.leaf], tables, leaf.observer, planes[written])
                if leaf.mover != NONE:
                    add_edges(forest, leaf, masks[written])
                written += 1
                break
    return written, NONE


@kernel
def harvest(forest: Forest, actions: Array, policies: Array, values: Array) -> None:
    """`actions` starts as NONE, and `policies` as 0."""
    for row in range(len(actions)):
        nodes, players = forest.nodes[row], values.shape[1]
        root = nodes[ROOT]
        if root.children:
            appraise(nodes, root, forest.value_scale)
        for turn in range(players):
            values[row, turn] = root.values[(root.observer + turn) % players]
        if root.mover == NONE:
            continue
        legal, rest = forest.edges[root.first_edge :][: root.edges], 1.0
        actions[row] = legal[0].action
        if root.children:
            rest = improve(nodes, root, forest.value_scale)
            actions[row] = winning_id(nodes, forest.boosts[row], forest.value_scale)
        for edge in legal[root.children :]:
            policies[row, edge.action] = rest * edge.prior / root.untried
        index = root.child
        while index != NONE:
            policies[row, nodes[index].action], index = nodes[index].share, nodes[index].sibling
