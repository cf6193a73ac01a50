"""Monte Carlo tree search (UCT) with no learned part.

Random playouts almost never end this game, so a leaf is played to the end of its round by greedy
and evaluated by the distances left. Each node holds a value for every player, and its mover reads
its own. A node gains children as its visits grow: options in greedy's order, or sampled rolls.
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
    node.state, node.parent, node.child, node.sibling = state, parent, NONE, NONE
    node.visits = node.children = 0
    node.complete = False
    for seat in range(COLOURS):
        node.totals[seat] = 0


@compiled
def expand(
    tree: Array, parent: int, index: int, tables: Tables, workspace: Workspace, key: int
) -> None:
    old, new = tree[parent], tree[index]
    start_node(tree, index, parent, old.state)
    if dice_to_roll(old.state, tables):
        roll_dice(new.state, tables, mix(key, old.children))
    else:
        total = rank_options(old.state, tables, workspace, key)
        for _ in range(old.children):
            workspace.scores[best_scored(workspace, total)[0]] = -(2**62)
        chosen, new.pose = best_scored(workspace, total)
        new.option, old.complete = workspace.options[chosen], old.children + 1 == total
        play_option(new.state, tables, new.option, new.pose)
    new.sibling, old.child = old.child, index
    old.children += 1


@compiled
def select(tree: Array, parent: int, tables: Tables, exploration: float) -> int:
    """The child with the highest upper bound or, where dice are rolled, the least visited."""
    node, best, best_bound = tree[parent], NONE, -math.inf
    child = node.child
    while child != NONE:
        visits = tree[child].visits
        bound = tree[child].totals[node.state.player] / visits
        bound += exploration * math.sqrt(math.log(node.visits) / visits)
        if dice_to_roll(node.state, tables):
            bound = -visits
        if bound >= best_bound:
            best, best_bound = child, bound
        child = tree[child].sibling
    return best


@compiled
def evaluate(state: State, tables: Tables, workspace: Workspace, key: int, values: Array) -> None:
    """Play `state` to the end of its round, and share out one win."""
    while state.ending == Ending.NONE and Phase.ACT <= state.phase <= Phase.DISCARD:
        index, pose = greedy_option(state, tables, workspace, key)
        play_option(state, tables, workspace.options[index], pose)
    total = 0.0
    for seat in range(tables.players):
        if winner(state, tables) >= 0:
            values[seat] = seat == winner(state, tables)
        elif state.ending != Ending.NONE:
            values[seat] = 1.0
        else:
            distance = player_distance(state, tables, seat)
            values[seat] = math.exp(-distance / TEMPERATURE)
        total += values[seat]
    for seat in range(tables.players):
        values[seat] /= total


@compiled
def grow(tree: Array, tables: Tables, workspace: Workspace, exploration: float, key: int) -> int:
    """Run a simulation for each free node, and return the root's most visited child.

    The last node is where playouts are made.
    """
    playout = tree[len(tree) - 1]
    for free in range(1, len(tree) - 1):
        index = 0
        while tree[index].state.ending == Ending.NONE and index != free:
            node = tree[index]
            if not node.complete and node.children**2 <= node.visits:
                expand(tree, index, free, tables, workspace, key)
                index = free
            else:
                index = select(tree, index, tables, exploration)
        playout.state = tree[index].state
        evaluate(playout.state, tables, workspace, key, playout.totals)
        while index != NONE:
            tree[index].visits += 1
            for seat in range(tables.players):
                tree[index].totals[seat] += playout.totals[seat]
            index = tree[index].parent
        if tree[0].complete and tree[0].children == 1:
            break
    best = child = tree[0].child
    while child != NONE:
        best = child if tree[child].visits >= tree[best].visits else best
        child = tree[child].sibling
    return best


@kernel
def _choose(
    states: Array,
    tables: Array,
    tree: Array,
    workspaces: Array,
    exploration: float,
    seed: int,
    actions: Array,
) -> None:
    for row in range(len(states)):
        start_node(tree, 0, NONE, states[row])
        best = tree[
            grow(tree, tables[0], workspaces[0], exploration, action_key(states[row], seed))
        ]
        actions[row] = next_step(states[row], tables[0], best.option, best.pose)


class MCTSAgent(BuiltInAgent):
    """UCT, with `simulations` for each step and the constant `exploration`."""

    def __init__(
        self, seed: int | None = None, simulations: int = 100, exploration: float = 0.1
    ) -> None:
        super().__init__(seed)
        self._simulations = check_int("simulations", simulations, 1, 10**6)
        self._exploration = check_float("exploration", exploration, 0, 1000)

    def _choose(self, states: States) -> Array:
        actions, tree = np.empty(len(states), np.int64), np.zeros(self._simulations + 2, NODE)
        memory = states.records, states.rules.tables, tree, local.workspace
        _choose(*memory, self._exploration, self._seed, actions)
        return actions
