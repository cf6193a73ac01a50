"""A spoiler: it walls in the centre or a rival's fronts, and waits for the round limit."""

import functools

import numpy as np

from otonakodomo_env import Rules, States
from otonakodomo_env._util.checks import check_choice
from otonakodomo_env.engine import (
    DICE,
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
from ..common.lookahead import Workspace, action_key, first_facing, local, tie_break, try_option

MAX_POSTS = 10
TRIP = 3  # what it costs, in tumbles, that a die has to move at all


@functools.lru_cache(maxsize=64)
def posts_for(rules: Rules, target: str) -> Array:
    """By player, the squares to hold, padded with NOWHERE.

    First come those from which a die could tumble in, then those from which it could jump in.
    """
    table = rules.tables[0]
    posts = np.full((rules.players, MAX_POSTS), NOWHERE, np.uint8)
    for player in range(rules.players):
        rival = table["first_colour"][(player + 1) % rules.players]
        goal = table["fronts"][rival].tolist() if target == "front" else [table["centre"]]
        ways = [(table["neighbour"][s, h], h) for s in goal for h in range(4)]
        ring = [square for square, _ in ways] + [table["neighbour"][way] for way in ways]
        barred = {NOWHERE, table["centre"], *np.flatnonzero(table["foreign"][player])}
        held = [square for square in dict.fromkeys(ring) if square not in barred][:MAX_POSTS]
        posts[player, : len(held)] = held
    return posts


@compiled
def gaps(state: State, tables: Tables, player: int, posts: Array) -> int:
    """How far a player's dice are from the posts, and from showing faces that get them there."""
    free = ((1 << DICE * count(tables.owned[player])) - 1) << DICE * tables.first_colour[player]
    empty = total = 0
    for index in range(len(posts)):
        if posts[index] != NOWHERE:
            if has(free, state.occupant[posts[index]]):
                free &= ~(1 << state.occupant[posts[index]])
            else:
                empty |= 1 << index
    while empty:
        index, nearest, way, rest = lowest(empty), 0, 0, free
        empty &= empty - 1
        while rest:
            die = lowest(rest)
            rest &= rest - 1
            start, square = tables.starts[die // DICE, die % DICE], state.square[die]
            distance = tables.distance[start if square == NOWHERE else square, posts[index]]
            exact = has(0b10101 << distance, top(state.pose[die]))
            cost = 256 * (4 * (TRIP + distance) - 2 * exact) + state.square[die]
            if not way or cost < way:
                nearest, way = die, cost
        free &= ~(1 << nearest) if way else 0
        total += (way >> 8) + 4 * (MAX_POSTS - index)
    return total


@compiled
def blocker_option(
    state: State, tables: Tables, workspace: Workspace, posts: Array, seed: int
) -> tuple[int, int]:
    """Which of the options, as left in `workspace`, to play, and in which pose."""
    options, trial = workspace.options, workspace.trial
    key, best, best_index, best_pose = action_key(state, seed), 2**62, 0, 0
    for index in range(list_options(state, tables, workspace.scratch, options)):
        option, poses = options[index], options[index].poses
        while poses:
            pose, poses = first_facing(poses)
            try_option(state, tables, option, pose, trial)
            cost = gaps(trial[0], tables, state.player, posts[state.player])
            cost = -1 if trial[0].ending == Ending.CENTRE else cost + (option.kind == Kind.SWAP)
            score = (cost << 16) + tie_break(state, option, key)
            if score < best:
                best, best_index, best_pose = score, index, pose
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
    """Plays for a draw. `target` is "centre", or "front" for the next player's first colour."""

    def __init__(self, seed: int | None = None, target: str = "centre") -> None:
        super().__init__(seed)
        self._target = check_choice("target", target, ("centre", "front"))

    def _choose(self, states: States) -> Array:
        rules, actions = states.rules, np.empty(len(states), np.int64)
        posts = posts_for(rules, self._target)
        _choose(states.records, rules.tables, local.workspace, posts, self._seed, actions)
        return actions
