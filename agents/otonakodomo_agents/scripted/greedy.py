"""The yardstick: a one-action lookahead on the distance still to go.

Ratings are anchored on this agent, so its play is frozen by golden games. A better heuristic
needs a new name.
"""

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env.engine.bits import count, has, lowest, top, wide
from otonakodomo_env.engine.chance import below, mix
from otonakodomo_env.engine.distance import colour_distance
from otonakodomo_env.engine.jit import compiled, kernel
from otonakodomo_env.engine.options import Kind, Option, list_options, next_step
from otonakodomo_env.engine.rules import centre_is_open
from otonakodomo_env.engine.state import (
    COLOURS,
    DICE,
    ROLL_EXTRA,
    Array,
    Ending,
    Phase,
    State,
    Tables,
)

from ..base import BuiltInAgent
from ..lookahead import (
    Workspace,
    best_ranked,
    first_facing,
    position_key,
    tie_break,
    try_option,
    workspace,
)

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
def judge(
    state: State,
    tables: Tables,
    space: Workspace,
    option: Option,
    before: int,
    shown: tuple[int, int],
) -> tuple[int, int]:
    """The worth of a set, move or cube move in its best pose, and that pose."""
    scratch, _, spare, _ = space
    die, worth, after = option.die, 0, state
    if option.kind != Kind.SET:
        try_option(state, tables, option, lowest(option.poses), spare)
        after = spare[0]
        if after.ending == Ending.CENTRE:
            return WIN, lowest(option.poses)
        worth = TUMBLE * (before - colour_distance(after, tables, scratch[0], die // DICE))
    wins, helps = face_values(after, tables, die)
    best, best_pose, poses = -1, 0, wide(option.poses)
    while poses:
        pose, poses = first_facing(poses)
        value = aim(wins & ~shown[0], helps & ~shown[1], top(pose))
        if value > best:
            best, best_pose = value, pose
    return worth + best, best_pose


@compiled
def rank_options(state: State, tables: Tables, space: Workspace, seed: int) -> int:
    """List and score the options in `space`, and return how many there are."""
    scratch, options, _, ranking = space
    total, key = list_options(state, tables, scratch[0], options), position_key(state, seed)
    if state.phase == Phase.SETUP or options[0].kind == Kind.TURN:
        poses = wide(options[0].poses)
        for _ in range(below(mix(key, state.phase), count(poses))):
            poses &= poses - 1
        ranking[0].score, ranking[0].pose = 0, lowest(poses)
        return total

    die, colour, before, aimed, shown = COLOURS * DICE, COLOURS, 0, 0, (0, 0)
    for index in range(total):
        option, pose = options[index], 0
        if option.kind == Kind.LEAD:
            worth = CUBE_KEPT + (option.target == ROLL_EXTRA)
        elif option.kind == Kind.TAKE:
            worth = 0
        elif option.kind == Kind.SWAP:
            worth = -WIN
        else:
            if option.die // DICE != colour:
                colour = option.die // DICE
                before = colour_distance(state, tables, scratch[0], colour)
            if option.die != die:
                die, shown = option.die, tops_of_others(state, tables, option.die)
                wins, helps = face_values(state, tables, die)
                aimed = aim(wins & ~shown[0], helps & ~shown[1], top(state.pose[die]))
            worth, pose = judge(state, tables, space, option, before, shown)
            worth -= aimed
        ranking[index].score, ranking[index].pose = (
            (worth << 16) + tie_break(state, option, key),
            pose,
        )
    return total


@compiled
def greedy_option(state: State, tables: Tables, space: Workspace, seed: int) -> tuple[int, int]:
    """Which of the options, as left in `space`, to play, and in which pose."""
    return best_ranked(space[3], rank_options(state, tables, space, seed))


@kernel
def _choose(states: Array, tables: Array, space: Workspace, seed: int, actions: Array) -> None:
    for row in range(len(states)):
        index, pose = greedy_option(states[row], tables[0], space, seed)
        actions[row] = next_step(states[row], tables[0], space[1][index], pose)


class GreedyAgent(BuiltInAgent):
    """Plays the action that most shortens its way to the centre. The seed only breaks ties."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(seed)
        self._space = workspace()

    def _choose(self, states: Array, rules: Rules) -> Array:
        actions = np.empty(len(states), np.int64)
        _choose(states, rules.tables, self._space, self._seed, actions)
        return actions
