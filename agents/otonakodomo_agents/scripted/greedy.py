"""The yardstick: a one-action lookahead on the distance still to go.

Ratings are anchored on this agent, so its play is frozen by golden games. A better heuristic
needs a new name.
"""

import numpy as np

from otonakodomo_env import States
from otonakodomo_env._util.checks import check_float
from otonakodomo_env.engine import (
    COLOURS,
    DICE,
    Array,
    Ending,
    Kind,
    Option,
    Phase,
    State,
    Tables,
    centre_is_open,
    colour_distance,
    compiled,
    count,
    has,
    is_turning,
    kernel,
    list_options,
    lowest,
    mix,
    next_step,
    top,
)

from ..base import BuiltInAgent
from ..common.lookahead import (
    Workspace,
    action_key,
    below,
    best_scored,
    first_facing,
    local,
    takes_only,
    tie_break,
    try_option,
    uniform,
)
from .random import random_id

# What an option is worth.
WIN = 10_000
TUMBLE = 16  # for each unit of distance saved
WINNING_FACE = 64  # for each purple die that would let a runner end on the centre
USEFUL_FACE = 1  # for each pip of each different top among dice still on their way
CUBE_KEPT = 4 * TUMBLE  # the cube move must save more than a round's actions would


@compiled
def face_values(state: State, tables: Tables, die: int) -> tuple[int, int]:
    """The set of tops with which a die could end on the centre, and of those that help it on."""
    square, colour = state.square[die], die // DICE
    if centre_is_open(state, tables, die):
        return (0b10101 << tables.distance[square, tables.centre]) & 0b1111110, 0
    for index in range(4):
        if tables.fronts[colour, index] == square:
            return 0, 0
    return 0, 0b1111110


@compiled
def tops_of_others(state: State, tables: Tables, die: int) -> tuple[int, int]:
    """The winning and the useful faces that the other dice of a die's colour already show."""
    winning = useful = 0
    for other in range(die - die % DICE, die - die % DICE + DICE):
        if other != die:
            wins, helps = face_values(state, tables, other)
            winning |= wins & 1 << top(state.pose[other])
            useful |= helps & 1 << top(state.pose[other])
    return winning, useful


@compiled
def aim(wins: int, helps: int, face: int) -> int:
    return WINNING_FACE * has(wins, face) + USEFUL_FACE * face * has(helps, face)


@compiled
def score_option(
    state: State,
    tables: Tables,
    workspace: Workspace,
    option: Option,
    before: int,
    shown: tuple[int, int],
) -> tuple[int, int]:
    """The worth of a set, move or cube move in its best pose, and that pose."""
    die, worth, after = option.die, 0, state
    if option.kind != Kind.SET:
        try_option(state, tables, option, lowest(option.poses), workspace.trial)
        after = workspace.trial[0]
        if after.ending == Ending.CENTRE:
            return WIN, lowest(option.poses)
        worth = TUMBLE * (before - colour_distance(after, tables, die // DICE))
    wins, helps = face_values(after, tables, die)
    best, best_pose, poses = -1, 0, option.poses
    while poses:
        pose, poses = first_facing(poses)
        value = aim(wins & ~shown[0], helps & ~shown[1], top(pose))
        if value > best:
            best, best_pose = value, pose
    return worth + best, best_pose


@compiled
def rank_options(state: State, tables: Tables, workspace: Workspace, seed: int) -> int:
    """List and score the options in `workspace`, and return how many there are."""
    options, scores = workspace.options, workspace.scores
    total, key = list_options(state, tables, workspace.scratch, options), action_key(state, seed)
    if state.phase == Phase.SETUP or is_turning(state):
        poses = options[0].poses
        for _ in range(below(mix(key, state.phase), count(poses))):
            poses &= poses - 1
        scores[0], workspace.poses[0] = 0, lowest(poses)
        return total

    die, colour, before, aimed, shown = COLOURS * DICE, COLOURS, 0, 0, (0, 0)
    for index in range(total):
        option, pose = options[index], 0
        if option.kind == Kind.ROLL:
            worth = CUBE_KEPT + option.target  # one more die is the better roll
        elif takes_only(option):
            worth = 0
        elif option.kind == Kind.SWAP:
            worth = -WIN
        else:
            if option.die // DICE != colour:
                colour = option.die // DICE
                before = colour_distance(state, tables, colour)
            if option.die != die:
                die, shown = option.die, tops_of_others(state, tables, option.die)
                wins, helps = face_values(state, tables, die)
                aimed = aim(wins & ~shown[0], helps & ~shown[1], top(state.pose[die]))
            worth, pose = score_option(state, tables, workspace, option, before, shown)
            worth -= aimed
        scores[index] = (worth << 16) + tie_break(state, option, key)
        workspace.poses[index] = pose
    return total


@compiled
def greedy_option(state: State, tables: Tables, workspace: Workspace, seed: int) -> tuple[int, int]:
    """Which of the options, as left in `workspace`, to play, and in which pose."""
    return best_scored(workspace, rank_options(state, tables, workspace, seed))


@kernel
def _choose(records: Array, tables: Array, workspaces: Array, seed: int, actions: Array) -> None:
    workspace = workspaces[0]
    for row in range(len(records)):
        index, pose = greedy_option(records[row], tables[0], workspace, seed)
        actions[row] = next_step(records[row], tables[0], workspace.options[index], pose)


@kernel
def _blunder(records: Array, masks: Array, seed: int, epsilon: float, actions: Array) -> None:
    """Replace ids at random. The draw that decides this is the same at each step of an action."""
    for row in range(len(records)):
        state = records[row]
        key = mix(action_key(state, seed), 2 * state.player + state.extra)
        if uniform(key, -1) < epsilon:
            actions[row] = random_id(masks[row], mix(key, state.phase))


class GreedyAgent(BuiltInAgent):
    """Plays the action that most shortens its way to the centre.

    Args:
        seed: breaks ties, and decides which actions are random.
        epsilon: the share of its actions in which it plays every step at random.
    """

    _epsilon = 0.0

    def __init__(self, seed: int | None = None, epsilon: float = 0.0) -> None:
        super().__init__(seed)
        self._epsilon = check_float("epsilon", epsilon, 0, 1)

    def _choose(self, states: States) -> Array:
        records, actions = states.records, np.empty(len(states), np.int64)
        _choose(records, states.rules.tables, local.workspace, self._seed, actions)
        if self._epsilon:
            _blunder(records, states.action_mask(), self._seed, self._epsilon, actions)
        return actions
