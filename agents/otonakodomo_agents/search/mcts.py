"""Monte Carlo tree search (UCT) with no learned part.

Random playouts almost never end this game, so a leaf is played to the end of its round by greedy
and judged by the distances left. Each node holds a value for every player, and its mover reads
its own. A node gains children as its visits grow: options in greedy's order, or sampled rolls.
"""

import math

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env._util.checks import check_float, check_int
from otonakodomo_env.engine.bits import wide
from otonakodomo_env.engine.chance import mix, roll_if_due
from otonakodomo_env.engine.distance import player_distance
from otonakodomo_env.engine.jit import compiled, kernel
from otonakodomo_env.engine.options import OPTION, next_step, play_option
from otonakodomo_env.engine.rules import dice_to_roll
from otonakodomo_env.engine.state import COLOURS, STATE, Array, Ending, Phase, State, Tables

from ..base import BuiltInAgent
from ..lookahead import Workspace, best_ranked, position_key, workspace
from ..scripted.greedy import greedy_option, rank_options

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
    tree: Array, parent: int, index: int, tables: Tables, space: Workspace, key: int
) -> None:
    old, new = tree[parent], tree[index]
    start_node(tree, index, parent, old.state)
    if dice_to_roll(old.state, tables):
        roll_if_due(new.state, tables, mix(key, old.children))
    else:
        total = rank_options(old.state, tables, space, key)
        for _ in range(old.children):
            space[3][best_ranked(space[3], total)[0]].score = -(2**62)
        chosen, new.pose = best_ranked(space[3], total)
        new.option, old.complete = space[1][chosen], old.children + 1 == total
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
def evaluate(state: State, tables: Tables, space: Workspace, key: int, values: Array) -> None:
    """Play `state` to the end of its round, and share out one win."""
    while state.ending == Ending.NONE and Phase.ACT <= state.phase <= Phase.DISCARD:
        index, pose = greedy_option(state, tables, space, key)
        play_option(state, tables, space[1][index], pose)
    total = 0.0
    for seat in range(tables.players):
        if state.ending == Ending.CENTRE:
            values[seat] = seat == state.player
        elif state.ending == Ending.ROUND_LIMIT:
            values[seat] = 1.0
        else:
            distance = player_distance(state, tables, space[0][0], seat)
            values[seat] = math.exp(-distance / TEMPERATURE)
        total += values[seat]
    for seat in range(tables.players):
        values[seat] /= total


@compiled
def grow(tree: Array, tables: Tables, space: Workspace, exploration: float, key: int) -> int:
    """Run a simulation for each free node, and return the root's most visited child.

    The last node is where playouts are made.
    """
    playout = tree[len(tree) - 1]
    for free in range(1, len(tree) - 1):
        index = wide(0)
        while tree[index].state.ending == Ending.NONE and index != free:
            node = tree[index]
            if not node.complete and node.children**2 <= node.visits:
                expand(tree, index, free, tables, space, key)
                index = free
            else:
                index = select(tree, index, tables, exploration)
        playout.state = tree[index].state
        evaluate(playout.state, tables, space, key, playout.totals)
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
    space: Workspace,
    exploration: float,
    seed: int,
    actions: Array,
) -> None:
    for row in range(len(states)):
        start_node(tree, wide(0), wide(NONE), states[row])
        best = tree[grow(tree, tables[0], space, exploration, position_key(states[row], seed))]
        actions[row] = next_step(states[row], tables[0], best.option, best.pose)


class MCTSAgent(BuiltInAgent):
    """UCT, with `simulations` for each step and the constant `exploration`."""

    def __init__(
        self, seed: int | None = None, simulations: int = 100, exploration: float = 0.1
    ) -> None:
        super().__init__(seed)
        self._tree = np.zeros(check_int("simulations", simulations, 1, 10**6) + 2, NODE)
        self._exploration = check_float("exploration", exploration, 0, 1000)
        self._space = workspace()

    def _choose(self, states: Array, rules: Rules) -> Array:
        actions, tables = np.empty(len(states), np.int64), rules.tables
        _choose(states, tables, self._tree, self._space, self._exploration, self._seed, actions)
        return actions
