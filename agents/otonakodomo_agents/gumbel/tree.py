"""The nodes of a search tree, and how each is made.

A node is a choice among several ids, a roll or an ending. Forced steps are played through. A
tree is an array of nodes, which name each other by index, and a node's children are a linked list.
"""

import itertools
import math
from collections import Counter
from typing import TypeAlias

import numpy as np

from otonakodomo_env.engine import (
    COLOURS,
    DICE,
    FACES,
    Array,
    Ending,
    Scratch,
    State,
    Tables,
    compiled,
    dice_to_roll,
    list_steps,
    mix,
    play_roll,
    play_step,
    reward,
)

from ..common.lookahead import Record, signed

NONE = -1
ROOT = 0
UNPROVEN = 0.999  # an estimate stays within this share of a win or a loss, so those outweigh it
LEAST_PRIOR = np.float32(1e-30)  # so that every prior has a logarithm

NODE = np.dtype(
    [
        ("values", np.float32, COLOURS),  # by seat
        ("raw_values", np.float32, COLOURS),  # the network's, likewise
        ("luck", np.float32, COLOURS),  # what the roll that led here brings to any line
        ("prior", np.float32),  # of the roll that led here; or of the id, over the likeliest's
        ("share", np.float32),  # of the parent's improved policy, or of its rolls
        ("reach", np.float32),  # the chance of getting from here to the next node to be made
        ("untried", np.float32),  # the sum of the priors that have no child
        ("next_prior", np.float32),  # that of the next child
        ("score", np.float32),  # at the last halving, if the parent is the root
        ("visits", np.int32),  # how many nodes are below
        ("parent", np.int32),
        ("child", np.int32),  # the newest
        ("sibling", np.int32),  # the next older
        ("favourite", np.int32),  # the child that the next simulation enters; NONE for a new one
        ("first_edge", np.int32),  # where its legal ids start, in the forest's `edges`
        ("edges", np.int16),  # how many legal ids, or rolls
        ("children", np.int16),  # how many of those have a node
        ("action", np.uint8),  # the id that led here
        ("observer", np.int8),  # the seat whose view the network is shown
        ("mover", np.int8),  # NONE where dice are due, or the game is over
        ("solved", np.bool_),  # its values are exact
        ("dropped", np.bool_),  # by sequential halving
    ],
    align=True,
)
Node: TypeAlias = Record

#: A node's legal ids: first those of its children, and then the likeliest of the others.
EDGE = np.dtype([("prior", np.float32), ("action", np.uint32)])
ROLL = np.dtype([("chance", np.float32), ("faces", np.int8, DICE)], align=True)


def _all_rolls() -> tuple[Array, Array]:
    """By number of dice: how many rolls differ, and those rolls, shuffled."""
    counts = np.array([math.comb(dice + FACES - 1, dice) for dice in range(DICE + 1)])
    rolls = np.zeros((DICE + 1, counts.max()), ROLL)
    rng = np.random.default_rng(0)
    for dice in range(1, DICE + 1):
        throws = itertools.product(range(1, FACES + 1), repeat=dice)
        ways = Counter(tuple(sorted(faces)) for faces in throws)
        padding = (0,) * (DICE - dice)
        for place, (faces, count) in zip(rng.permutation(len(ways)), ways.items(), strict=True):
            rolls[dice, place] = count / FACES**dice, faces + padding
    return counts, rolls


ROLL_COUNTS, ROLLS = _all_rolls()
LIKELIEST = ROLLS["chance"].max(1)  # by number of dice


@compiled(inline=True)
def range_of(node: Node) -> slice:
    """Where a node's legal ids are among the edges."""
    return slice(node.first_edge, node.first_edge + node.edges)


@compiled
def start_node(node: Node, state: State, tables: Tables, legal: int) -> None:
    """For a position with `legal` ids. Unless it is an ending, the node awaits the network."""
    dice = dice_to_roll(state, tables)
    node.solved = state.ending != Ending.NONE
    node.observer = state.player
    node.mover = NONE if dice or node.solved else signed(state.player)
    node.edges = ROLL_COUNTS[dice] if dice else legal
    node.child = node.favourite = NONE
    node.visits = node.children = 0
    node.dropped = False
    node.reach = 1.0
    node.next_prior = LIKELIEST[dice]  # so that a new roll comes before a second look at any
    for seat in range(COLOURS):
        node.values[seat] = node.raw_values[seat] = node.luck[seat] = 0
    if node.solved:
        for seat in range(tables.players):
            node.values[seat] = node.raw_values[seat] = reward(state, tables, seat)


@compiled
def add_child(
    nodes: Array,
    states: Array,
    edges: Array,
    parent: int,
    index: int,
    tables: Tables,
    scratch: Scratch,
    ids: Array,
    key: int,
) -> None:
    """Make node `index` from the parent's next id or roll. `ids` is left with its legal ids."""
    above = nodes[parent]
    node = nodes[index]
    states[index] = states[parent]
    state = states[index]
    if above.mover == NONE:  # all lines meet a round's rolls in the same order, so luck cancels
        first = mix(key, state.rounds) % above.edges
        roll = ROLLS[dice_to_roll(state, tables), (first + above.children) % above.edges]
        node.prior = roll.chance
        play_roll(state, tables, roll.faces)
    else:
        edge = edges[above.first_edge + above.children]
        node.prior = edge.prior
        node.action = edge.action
        play_step(state, tables, scratch, edge.action)
    node.parent = parent
    node.sibling = above.child
    above.child = index
    above.children += 1

    legal = list_steps(state, tables, scratch, ids)
    while legal == 1:
        play_step(state, tables, scratch, ids[0])
        legal = list_steps(state, tables, scratch, ids)
    start_node(node, state, tables, legal)


@compiled
def line_up(node: Node, edges: Array, boosts: Array) -> None:
    """Bring the likeliest untried id to the front of those, going by its prior times its boost.

    Most nodes get few children, so this takes less than sorting their ids would.
    """
    untried = edges[range_of(node)][node.children :]
    best = 0
    highest = total = np.float32(0)
    for index, edge in enumerate(untried):
        total += edge.prior
        boosted = edge.prior * boosts[edge.action]
        if boosted > highest:
            best = index
            highest = boosted
    node.untried = total
    if len(untried):
        node.next_prior = untried[best].prior
        action = untried[best].action
        untried[best] = untried[0]
        untried[0].prior = node.next_prior
        untried[0].action = action


@compiled
def take_values(node: Node, players: int, values: Array) -> bool:
    """Store the network's values, which are in turn order, and return whether they are finite."""
    finite = True
    for turn in range(players):
        seat = node.observer + turn
        if seat >= players:
            seat -= players
        finite &= math.isfinite(values[turn])
        node.raw_values[seat] = min(max(values[turn], -UNPROVEN / (players - 1)), UNPROVEN)
        node.values[seat] = node.raw_values[seat]
    return finite


@compiled
def take_logits(node: Node, edges: Array, logits: Array) -> bool:
    """Store the logits of a node's ids, less any that -inf rules out. False if they are unfit."""
    legal = edges[range_of(node)]
    kept = 0
    finite = True
    for edge in legal:
        action = edge.action
        logit = logits[action]
        finite &= logit < np.inf
        if logit != -np.inf:
            legal[kept].action = action
            legal[kept].prior = logit
            kept += 1
    node.edges = kept
    return finite and kept > 0


@compiled
def open_node(node: Node, edges: Array, boosts: Array) -> None:
    """Turn its logits into priors. Most nodes never get a child, and are spared this."""
    legal = edges[range_of(node)]
    highest = np.float32(-np.inf)
    for edge in legal:
        highest = max(highest, edge.prior)
    for edge in legal:
        edge.prior = np.exp(edge.prior - highest) + LEAST_PRIOR
    line_up(node, edges, boosts)
