"""A spoiler: it walls in the centre or a rival's fronts, and waits for the round limit.

The wall is a list of *posts*, the squares that its dice must hold. It plays the whole action after
which they are the nearest to holding them all.
"""

import functools

import numpy as np

from otonakodomo_env import Rules, States
from otonakodomo_env._util.checks import check_choice
from otonakodomo_env.engine import (
    DICE,
    NO_DIE,
    NOWHERE,
    Array,
    Ending,
    Kind,
    State,
    Tables,
    compiled,
    count,
    has,
    kernel,
    list_options,
    lowest,
    next_step,
    top,
)

from ..base import BuiltInAgent
from ..common.lookahead import (
    TIE_BITS,
    Workspace,
    action_key,
    first_facing,
    local,
    tie_break,
    try_option,
    without_lowest,
)

MAX_POSTS = 10
TRIP = 3  # what it costs, in tumbles, that a die has to move at all


@functools.lru_cache(maxsize=64)
def posts_for(rules: Rules, target: str) -> Array:
    """By player, the squares to hold, padded with NOWHERE.

    First come those from which a die could tumble in, then those from which it could jump in.
    """
    table = rules.tables[0]
    neighbour = table["neighbour"]
    posts = np.full((rules.players, MAX_POSTS), NOWHERE, np.uint8)
    for player in range(rules.players):
        rival_colour = table["first_colour"][(player + 1) % rules.players]
        goals = table["fronts"][rival_colour].tolist() if target == "front" else [table["centre"]]
        ways_out = [(goal, heading) for goal in goals for heading in range(4)]
        beside = [neighbour[goal, heading] for goal, heading in ways_out]
        behind = [neighbour[neighbour[goal, heading], heading] for goal, heading in ways_out]
        barred = {NOWHERE, table["centre"], *np.flatnonzero(table["foreign"][player])}
        wall = [square for square in dict.fromkeys(beside + behind) if square not in barred]
        wall = wall[:MAX_POSTS]
        posts[player, : len(wall)] = wall
    return posts


@compiled(inline=True)
def nearest_die(state: State, tables: Tables, dice: int, post: int) -> tuple[int, int]:
    """Which of a set of dice gets to a post at the least cost, and that cost; 0 with no dice."""
    nearest = NO_DIE
    least = 0
    while dice:
        die = lowest(dice)
        dice = without_lowest(dice)
        square = state.square[die]
        if square == NOWHERE:  # it has yet to be set up
            square = tables.starts[die // DICE, die % DICE]
        distance = tables.distance[square, post]
        cost = 4 * (TRIP + distance)
        if has(0b10101 << distance, top(state.pose[die])):  # its top is that, or 2 or 4 more
            cost -= 2
        ranked = (cost << 8) + state.square[die]  # ties go by square, not by the dice's numbering
        if nearest == NO_DIE or ranked < least:
            nearest = die
            least = ranked
    return nearest, least >> 8


@compiled
def wall_cost(state: State, tables: Tables, player: int, posts: Array) -> int:
    """How far a player's dice are from holding the posts, in quarter tumbles."""
    own_dice = DICE * count(tables.owned[player])
    free_dice = ((1 << own_dice) - 1) << (DICE * tables.first_colour[player])
    open_posts = 0
    for index in range(len(posts)):
        if posts[index] == NOWHERE:
            continue
        occupant = state.occupant[posts[index]]
        if has(free_dice, occupant):
            free_dice &= ~(1 << occupant)
        else:
            open_posts |= 1 << index

    # Each open post in turn takes the nearest free die, and the earlier posts matter more.
    total = 0
    while open_posts:
        index = lowest(open_posts)
        open_posts = without_lowest(open_posts)
        die, cost = nearest_die(state, tables, free_dice, posts[index])
        if die != NO_DIE:
            free_dice &= ~(1 << die)
        total += cost + 4 * (MAX_POSTS - index)
    return total


@compiled
def blocker_option(
    state: State, tables: Tables, workspace: Workspace, posts: Array, seed: int
) -> tuple[int, int]:
    """Which of the options, as left in `workspace`, to play, and in which pose."""
    key = action_key(state, seed)
    least = 2**62
    best_index = best_pose = 0
    for index in range(list_options(state, tables, workspace.scratch, workspace.options)):
        option = workspace.options[index]
        poses = option.poses
        while poses:
            pose, poses = first_facing(poses)
            try_option(state, tables, option, pose, workspace.trial)
            after = workspace.trial[0]
            cost = wall_cost(after, tables, state.player, posts[state.player])
            if after.ending == Ending.CENTRE:  # a win that comes its way is taken
                cost = -1
            elif option.kind == Kind.SWAP:  # a swap must gain something
                cost += 1
            ranked = (cost << TIE_BITS) + tie_break(state, option, key)
            if ranked < least:
                least = ranked
                best_index = index
                best_pose = pose
    return best_index, best_pose


@kernel
def _choose(
    records: Array, tables: Array, workspaces: Array, posts: Array, seed: int, actions: Array
) -> None:
    workspace = workspaces[0]
    for row in range(len(records)):
        index, pose = blocker_option(records[row], tables[0], workspace, posts, seed)
        actions[row] = next_step(records[row], tables[0], workspace.options[index], pose)


class BlockerAgent(BuiltInAgent):
    """Plays for a draw, by building a wall.

    Args:
        seed: breaks ties.
        target: what it walls in: "centre", or "front" for those of the next player's first colour.
    """

    def __init__(self, seed: int | None = None, target: str = "centre") -> None:
        super().__init__(seed)
        self._target = check_choice("target", target, ("centre", "front"))

    def _choose(self, states: States) -> Array:
        rules = states.rules
        actions = np.empty(len(states), np.int64)
        posts = posts_for(rules, self._target)
        _choose(states.records, rules.tables, local.workspace, posts, self._seed, actions)
        return actions
