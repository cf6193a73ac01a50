"""Monte Carlo tree search with no learned part.

It is UCT (Kocsis and Szepesvári, "Bandit based Monte-Carlo planning", 2006): each simulation
descends by upper confidence bounds, adds one node, evaluates it, and adds the result to every node
on the way. It differs from the textbook in four ways:

- Random playouts almost never end this game. So `greedy` plays a leaf to the end of its round, and
  the distances that are left share out the win.
- An edge is a whole option, of which there may be hundreds. So a node gains a child only when its
  visits reach the square of its children (progressive widening), in the order of `greedy`'s scores.
- Where dice are due, the children are sampled rolls, which are visited evenly.
- A node holds a value for every seat, and each mover reads its own, so it serves 2 to 4 players.
"""

import math

import numpy as np

from otonakodomo_env import States
from otonakodomo_env._util.checks import check_float, check_int
from otonakodomo_env.engine import (
    COLOURS,
    OPTION,
    STATE,
    Array,
    Ending,
    Phase,
    State,
    Tables,
    compiled,
    dice_to_roll,
    kernel,
    mix,
    next_step,
    play_option,
    player_distance,
    roll_dice,
    winner,
)

from ..base import BuiltInAgent
from ..common.lookahead import Workspace, action_key, best_scored, local
from ..scripted import greedy_option, rank_options

TEMPERATURE = 5.0  # a lead of this much distance multiplies the odds by e
NONE = -1
ROOT = 0
TAKEN = -(2**62)  # the score of an option that has a child already

NODE = np.dtype(
    [
        ("state", STATE),
        ("option", OPTION),  # that led here
        ("pose", np.int64),
        ("totals", np.float64, COLOURS),  # by seat
        ("visits", np.int64),
        ("parent", np.int64),
        ("child", np.int64),  # the newest
        ("sibling", np.int64),  # the next older
        ("children", np.int64),
        ("complete", np.bool_),  # every option has a child
    ],
    align=True,
)


@compiled
def start_node(tree: Array, index: int, parent: int, state: State) -> None:
    node = tree[index]
    node.state = state
    node.parent = parent
    node.child = node.sibling = NONE
    node.visits = node.children = 0
    node.complete = False
    for seat in range(COLOURS):
        node.totals[seat] = 0


@compiled
def expand(
    tree: Array, parent: int, index: int, tables: Tables, workspace: Workspace, key: int
) -> None:
    """Make node `index` from a new roll, or from the parent's best option that has no child."""
    above = tree[parent]
    node = tree[index]
    start_node(tree, index, parent, above.state)
    if dice_to_roll(above.state, tables):
        roll_dice(node.state, tables, mix(key, above.children))
    else:
        # The options are scored again, so that a node need not store them.
        total = rank_options(above.state, tables, workspace, key)
        for _ in range(above.children):
            earlier, _ = best_scored(workspace, total)
            workspace.scores[earlier] = TAKEN
        chosen, node.pose = best_scored(workspace, total)
        node.option = workspace.options[chosen]
        above.complete = above.children + 1 == total
        play_option(node.state, tables, node.option, node.pose)
    node.sibling = above.child
    above.child = index
    above.children += 1


@compiled
def select(tree: Array, parent: int, tables: Tables, exploration: float) -> int:
    """The child with the highest upper bound or, where dice are rolled, the least visited."""
    node = tree[parent]
    best = NONE
    best_bound = -math.inf
    index = node.child
    while index != NONE:
        child = tree[index]
        if dice_to_roll(node.state, tables):
            bound = -float(child.visits)
        else:
            mean = child.totals[node.state.player] / child.visits
            bound = mean + exploration * math.sqrt(math.log(node.visits) / child.visits)
        if bound >= best_bound:
            best = index
            best_bound = bound
        index = child.sibling
    return best


@compiled
def evaluate(state: State, tables: Tables, workspace: Workspace, key: int, values: Array) -> None:
    """Play `state` to the end of its round, and share out one win among `values`, by seat."""
    while state.ending == Ending.NONE and Phase.ACT <= state.phase <= Phase.DISCARD:
        index, pose = greedy_option(state, tables, workspace, key)
        play_option(state, tables, workspace.options[index], pose)
    won = winner(state, tables)
    total = 0.0
    for seat in range(tables.players):
        if won >= 0:
            values[seat] = seat == won
        elif state.ending != Ending.NONE:
            values[seat] = 1.0
        else:
            values[seat] = math.exp(-player_distance(state, tables, seat) / TEMPERATURE)
        total += values[seat]
    for seat in range(tables.players):
        values[seat] /= total


@compiled
def descend(
    tree: Array, free: int, tables: Tables, workspace: Workspace, exploration: float, key: int
) -> int:
    """Go down to an ending, or to a node that may gain a child, which becomes node `free`."""
    index = ROOT
    while tree[index].state.ending == Ending.NONE:
        node = tree[index]
        if not node.complete and node.children**2 <= node.visits:
            expand(tree, index, free, tables, workspace, key)
            return free
        index = select(tree, index, tables, exploration)
    return index


@compiled
def back_up(tree: Array, index: int, tables: Tables, values: Array) -> None:
    """Add a result to a node, and to all above it."""
    while index != NONE:
        node = tree[index]
        node.visits += 1
        for seat in range(tables.players):
            node.totals[seat] += values[seat]
        index = node.parent


@compiled
def most_visited(tree: Array) -> int:
    """Of the root's children. A tie goes to the oldest, which `greedy` prefers."""
    best = index = tree[ROOT].child
    while index != NONE:
        if tree[index].visits >= tree[best].visits:
            best = index
        index = tree[index].sibling
    return best


@compiled
def grow(tree: Array, tables: Tables, workspace: Workspace, exploration: float, key: int) -> None:
    """Run a simulation for each free node. The last node is where playouts are made."""
    playout = tree[len(tree) - 1]
    for free in range(1, len(tree) - 1):
        leaf = descend(tree, free, tables, workspace, exploration, key)
        playout.state = tree[leaf].state
        evaluate(playout.state, tables, workspace, key, playout.totals)
        back_up(tree, leaf, tables, playout.totals)
        if tree[ROOT].complete and tree[ROOT].children == 1:  # there is no choice
            break


@kernel
def _choose(
    records: Array,
    tables: Array,
    tree: Array,
    workspaces: Array,
    exploration: float,
    seed: int,
    actions: Array,
) -> None:
    for row in range(len(records)):
        state = records[row]
        start_node(tree, ROOT, NONE, state)
        grow(tree, tables[0], workspaces[0], exploration, action_key(state, seed))
        best = tree[most_visited(tree)]
        actions[row] = next_step(state, tables[0], best.option, best.pose)


class MCTSAgent(BuiltInAgent):
    """Monte Carlo tree search (UCT), in which `greedy` finishes a leaf's round.

    Args:
        seed: decides the rolls that it samples, and breaks ties.
        simulations: for each step.
        exploration: the constant of the upper confidence bound. Values run from 0 to 1.
    """

    def __init__(
        self, seed: int | None = None, simulations: int = 100, exploration: float = 0.1
    ) -> None:
        super().__init__(seed)
        self._simulations = check_int("simulations", simulations, 1, 10**6)
        self._exploration = check_float("exploration", exploration, 0, 1000)

    def _choose(self, states: States) -> Array:
        actions = np.empty(len(states), np.int64)
        tree = np.zeros(self._simulations + 2, NODE)  # with the root, and the node for playouts
        _choose(
            states.records,
            states.rules.tables,
            tree,
            local.workspace,
            self._exploration,
            self._seed,
            actions,
        )
        return actions
