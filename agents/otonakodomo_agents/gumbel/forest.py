"""Many trees that grow in step, so that the network evaluates a leaf of each in one call.

`plant` sets the roots. Each call of `grow` takes in the network's answers and stops with new
leaves to ask about, until there are none. `harvest` then reads the results.
"""

import math
from typing import NamedTuple, TypeAlias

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

from ..common.lookahead import Record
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
    range_of,
    start_node,
    take_logits,
    take_values,
)

# By id. Equal priors are not tried in the order of their ids, as the low ones all stay in place.
TIE_BREAKS = (1 + np.random.default_rng(0).permutation(256) / 2**22).astype(np.float32)

TREE = np.dtype(
    [
        ("key", np.int64),  # decides the order of the rolls
        ("size", np.int64),  # how many nodes it has
        ("full_size", np.int64),  # and may have
        ("leaf", np.int64),  # the node that awaits the network, or NONE
        ("halving", HALVING),
        ("first_roll", np.int64),  # the first node to have had its dice rolled, or NONE
        ("rolls_seen", np.int64),  # there, or in any node with the same dice due
    ]
)
Tree: TypeAlias = Record


class Forest(NamedTuple):
    """All the memory of a search in `n` positions."""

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
        forest.states[row, ROOT] = records[row]
        tree = forest.trees[row]
        tree.key = mix(seed, keys[row])
        tree.size = 0
        tree.full_size = forest.nodes.shape[1]
        tree.leaf = tree.first_roll = NONE
        tree.rolls_seen = 0


@compiled
def note_luck(tree: Tree, nodes: Array, states: Array, luck: Array, index: int) -> None:
    """Give a roll's node what that roll brought when the tree first met it, to be subtracted.

    A roll helps or harms all lines much alike, so without this those that have met more rolls
    could not be compared with the others.
    """
    node = nodes[index]
    above = nodes[node.parent]
    if tree.first_roll == NONE:
        tree.first_roll = node.parent
    same_dice = above.edges == nodes[tree.first_roll].edges
    same_round = states[node.parent].rounds == states[tree.first_roll].rounds
    if not (same_dice and same_round):
        return
    number = above.children - 1
    if number == tree.rolls_seen:
        tree.rolls_seen += 1
        for seat in range(COLOURS):
            luck[number, seat] = node.raw_values[seat] - above.raw_values[seat]
    for seat in range(COLOURS):
        node.luck[seat] = luck[number, seat]


@compiled(inline=True)
def open_root(forest: Forest, row: int, noise: bool) -> None:
    """Start the halving, at a root that is a choice."""
    tree = forest.trees[row]
    root = forest.nodes[row, ROOT]
    boosts = forest.boosts[row]
    start_halving(tree.halving, min(forest.considered, root.edges), tree.full_size - 1)
    if noise:
        for edge in forest.edges[range_of(root)]:
            uniform = ((mix(~tree.key, edge.action) & 0xFFFFFF) + 0.5) / 2**24
            boosts[edge.action] = -1 / math.log(uniform)  # exp of a Gumbel number, -log(-log(u))
    open_node(root, forest.edges, boosts)


@compiled(inline=True)
def settle(forest: Forest, row: int, index: int, noise: bool) -> None:
    """Make use of a new node, whose values and priors are known."""
    nodes = forest.nodes[row]
    node = nodes[index]
    if index == ROOT and node.mover != NONE:
        open_root(forest, row, noise)
    if index != ROOT and nodes[node.parent].mover == NONE:
        note_luck(forest.trees[row], nodes, forest.states[row], forest.luck[:, row], index)
    back_up(nodes, index, forest.value_scale)


@compiled(inline=True)
def select(forest: Forest, row: int) -> int:
    """The node that is to get a child: by the halving at the root, and then by the favourites."""
    nodes = forest.nodes[row]
    if nodes[ROOT].mover == NONE:
        below = nodes[ROOT].favourite
    else:
        halving = forest.trees[row].halving
        below = next_in_turn(halving, nodes, forest.boosts[row], forest.value_scale)
    index = ROOT
    while below != NONE:
        index = below
        below = nodes[index].favourite
    return index


@compiled(inline=True)
def simulate(forest: Forest, row: int, tables: Tables, scratch: Scratch) -> None:
    """Add a node to a tree. `forest.ids` is left with its legal ids."""
    tree = forest.trees[row]
    nodes = forest.nodes[row]
    states = forest.states[row]
    edges = forest.edges
    if tree.size == 0:
        legal = list_steps(states[ROOT], tables, scratch, forest.ids)
        start_node(nodes[ROOT], states[ROOT], tables, legal)
        if legal == 1:  # there is nothing to search for
            tree.full_size = 1
    else:
        parent = select(forest, row)
        above = nodes[parent]
        if above.mover != NONE and parent != ROOT and not above.children:
            open_node(above, edges, forest.tie_breaks)
        add_child(nodes, states, edges, parent, tree.size, tables, scratch, forest.ids, tree.key)
        if above.mover != NONE:
            line_up(above, edges, forest.boosts[row] if parent == ROOT else forest.tie_breaks)
    tree.size += 1


@compiled(inline=True)
def grow_to_a_leaf(forest: Forest, row: int, tables: Tables, scratch: Scratch, noise: bool) -> None:
    """Simulate until a node needs the network, which an ending does not, or the tree is done."""
    tree = forest.trees[row]
    nodes = forest.nodes[row]
    while True:
        if tree.leaf != NONE:
            settle(forest, row, tree.leaf, noise)
        if tree.size == tree.full_size or (tree.size and nodes[ROOT].solved):
            tree.leaf = NONE
            return
        tree.leaf = tree.size
        simulate(forest, row, tables, scratch)
        if not nodes[tree.leaf].solved:
            return


@compiled(inline=True)
def add_edges(forest: Forest, node: Node, mask: Array) -> None:
    """Keep the newest node's legal ids, and write them into its mask."""
    node.first_edge = forest.edges_used[0]
    forest.edges_used[0] += node.edges
    edges = forest.edges[range_of(node)]
    for number, action in enumerate(forest.ids[: node.edges]):
        edges[number].action = action
        mask[action] = 1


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
    tables = all_tables[0]
    read = written = 0  # only the trees that are still growing have a row
    for row in range(len(forest.trees)):
        tree = forest.trees[row]
        if tree.leaf != NONE:
            leaf = forest.nodes[row, tree.leaf]
            if leaf.mover != NONE and not take_logits(leaf, forest.edges, logits[read]):
                return 0, read
            if not take_values(leaf, tables.players, values[read]):
                return 0, read
            read += 1
        grow_to_a_leaf(forest, row, tables, scratch[0], noise)
        if tree.leaf != NONE:
            leaf = forest.nodes[row, tree.leaf]
            write_planes(forest.states[row, tree.leaf], tables, leaf.observer, planes[written])
            if leaf.mover != NONE:
                add_edges(forest, leaf, masks[written])
            written += 1
    return written, NONE


@kernel
def harvest(forest: Forest, actions: Array, policies: Array, values: Array) -> None:
    """Fill the fields of `Searched`. `actions` starts as NONE, and `policies` as 0."""
    players = values.shape[1]
    for row in range(len(actions)):
        nodes = forest.nodes[row]
        root = nodes[ROOT]
        if root.children:
            appraise(nodes, root, forest.value_scale)
        for turn in range(players):
            values[row, turn] = root.values[(root.observer + turn) % players]
        if root.mover == NONE:
            continue

        legal = forest.edges[range_of(root)]
        if root.children:
            untried = improve(nodes, root, forest.value_scale)
            actions[row] = winning_id(nodes, forest.boosts[row], forest.value_scale)
        else:  # only one id is legal
            untried = 1.0
            actions[row] = legal[0].action
        for edge in legal[root.children :]:
            policies[row, edge.action] = untried * edge.prior / root.untried
        index = root.child
        while index != NONE:
            child = nodes[index]
            policies[row, child.action] = child.share
            index = child.sibling
