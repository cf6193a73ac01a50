"""The yardstick: it scores every whole action by a fixed formula, and plays the best.

`GreedyAgent` gives the formula. Ratings are anchored on this agent, so its play is frozen by golden
games, and a better heuristic needs a new name.
"""

from typing import NamedTuple

import numpy as np

from otonakodomo_env import States
from otonakodomo_env._util.checks import check_float
from otonakodomo_env.engine import (
    DICE,
    NO_DIE,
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
    TIE_BITS,
    Workspace,
    action_key,
    best_scored,
    first_facing,
    local,
    random_member,
    signed,
    takes_only,
    tie_break,
    try_option,
    uniform,
)
from .random import random_id

# The points that an option scores.
WIN = 10_000
TUMBLE = 16  # for each unit of distance saved
WINNING_FACE = 64  # for each purple die that would let a runner end on the centre
USEFUL_FACE = 1  # for each pip of each different top among dice still on their way
CUBE_KEPT = 4 * TUMBLE  # the cube move must save more than a round's actions would

EVERY_FACE = 0b1111110  # a set of faces has bit 1 for a one, up to bit 6 for a six
NO_COLOUR = -1


class Tops(NamedTuple):
    """Two sets of faces."""

    winning: int  # with which a die could end on the centre
    useful: int  # that help a die on its way


@compiled
def wanted_tops(state: State, tables: Tables, die: int) -> Tops:
    """The tops that would score on a die where it stands."""
    square = state.square[die]
    if centre_is_open(state, tables, die):
        # A path is as long as the distance, or two or four longer.
        return Tops((0b10101 << tables.distance[square, tables.centre]) & EVERY_FACE, 0)
    for front in range(4):
        if tables.fronts[die // DICE, front] == square:
            return Tops(0, 0)
    return Tops(0, EVERY_FACE)


@compiled
def tops_of_others(state: State, tables: Tables, die: int) -> Tops:
    """The tops that already score on the other dice of a die's colour."""
    first = die - die % DICE
    winning = useful = 0
    for other in range(first, first + DICE):
        if other != die:
            wanted = wanted_tops(state, tables, other)
            shown = 1 << top(state.pose[other])
            winning |= wanted.winning & shown
            useful |= wanted.useful & shown
    return Tops(winning, useful)


@compiled
def top_points(face: int, wanted: Tops, of_others: Tops) -> int:
    """What a top scores. Each face counts once for a colour, as each purple die does."""
    if has(wanted.winning & ~of_others.winning, face):
        return WINNING_FACE
    if has(wanted.useful & ~of_others.useful, face):
        return USEFUL_FACE * face
    return 0


@compiled
def score_option(
    state: State,
    tables: Tables,
    workspace: Workspace,
    option: Option,
    distance_before: int,
    of_others: Tops,
) -> tuple[int, int]:
    """The points of a set, move or cube move in its best pose, and that pose."""
    after = state
    distance_points = 0
    if option.kind != Kind.SET:
        try_option(state, tables, option, lowest(option.poses), workspace.trial)
        after = workspace.trial[0]
        if after.ending == Ending.CENTRE:
            return WIN, lowest(option.poses)
        saved = distance_before - colour_distance(after, tables, option.die // DICE)
        distance_points = TUMBLE * saved
    wanted = wanted_tops(after, tables, option.die)
    best_points = -1
    best_pose = 0
    poses = option.poses
    while poses:
        pose, poses = first_facing(poses)
        points = top_points(top(pose), wanted, of_others)
        if points > best_points:
            best_points = points
            best_pose = pose
    return distance_points + best_points, best_pose


@compiled
def rank_options(state: State, tables: Tables, workspace: Workspace, seed: int) -> int:
    """List and score the options in `workspace`, and return how many there are."""
    options = workspace.options
    total = list_options(state, tables, workspace.scratch, options)
    key = action_key(state, seed)
    if state.phase == Phase.SETUP or is_turning(state):  # there is one option, in any pose
        workspace.scores[0] = 0
        workspace.poses[0] = random_member(options[0].poses, mix(key, state.phase))
        return total

    # Options are listed die by die, so what follows from the die or its colour is kept.
    die = NO_DIE
    colour = NO_COLOUR
    distance_before = top_points_before = 0
    of_others = Tops(0, 0)
    for index in range(total):
        option = options[index]
        pose = 0
        if option.kind == Kind.ROLL:
            points = CUBE_KEPT + option.target  # one more die is the better roll
        elif takes_only(option):
            points = 0
        elif option.kind == Kind.SWAP:
            points = -WIN
        else:
            if option.die != die:
                die = signed(option.die)
                of_others = tops_of_others(state, tables, die)
                wanted = wanted_tops(state, tables, die)
                top_points_before = top_points(top(state.pose[die]), wanted, of_others)
            if die // DICE != colour:
                colour = die // DICE
                distance_before = colour_distance(state, tables, colour)
            points, pose = score_option(
                state, tables, workspace, option, distance_before, of_others
            )
            points -= top_points_before
        workspace.scores[index] = (points << TIE_BITS) + tie_break(state, option, key)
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
    """Plays the whole action with the most points. It never looks at what a rival could do.

    A move that wins comes first. Any other move, set or cube move scores 16 for each unit by which
    it shortens its colour's distance to go, plus the change in what the die's top is worth:

    - 64, if the centre is open to the die, and its top is its distance from the centre on an empty
      board, or 2 or 4 more;
    - its pips, if the centre is closed to the die, and it is not on one of its fronts;
    - nothing otherwise, or if that top already scores so on another die of its colour.

    A pass scores 0, and it never swaps. Rolling one more die scores 65, so it keeps the cube unless
    the cube move scores more. It sets up at random, and gives no thought to facings.

    Args:
        seed: breaks ties, and decides the set-up and which actions are random.
        epsilon: the share of its actions in which it plays every step at random.
    """

    _epsilon = 0.0  # for the opponent in an environment that release 0.1 stored

    def __init__(self, seed: int | None = None, epsilon: float = 0.0) -> None:
        super().__init__(seed)
        self._epsilon = check_float("epsilon", epsilon, 0, 1)

    def _choose(self, states: States) -> Array:
        actions = np.empty(len(states), np.int64)
        _choose(states.records, states.rules.tables, local.workspace, self._seed, actions)
        if self._epsilon:
            _blunder(states.records, states.action_mask(), self._seed, self._epsilon, actions)
        return actions
