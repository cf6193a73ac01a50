"""TD(λ): play a game, then move each position's value towards its λ-return."""

from typing import NamedTuple

import numpy as np

from otonakodomo_env.engine.bits import lowest
from otonakodomo_env.engine.chance import AGENT_STREAM, below, game_key, mix, roll_if_due
from otonakodomo_env.engine.jit import compiled, kernel
from otonakodomo_env.engine.observation import seat_seen
from otonakodomo_env.engine.options import Kind, list_options, play_option
from otonakodomo_env.engine.rules import start_game
from otonakodomo_env.engine.state import COLOURS, STATE, Array, Ending, Phase, State, Tables

from ..lookahead import Workspace
from ..scripted.blocker import blocker_option
from ..scripted.greedy import greedy_option
from ..weights import MAX_WIDTH
from .features import NOTHING, SLOTS
from .network import Mind, Network, forget, write_chances
from .policy import td_option

ROUNDS = 40  # a longer training game is cut short, and judged by its last position
HEAD_RATE = 0.1  # of the learning rate: the heads take part in every position
LEARNER, GREEDY, BLOCKER, RANDOM = range(4)

EPISODE = np.dtype(
    [
        ("states", STATE, 32 + 6 * ROUNDS),  # after each choice
        ("viewers", np.int64, 32 + 6 * ROUNDS),  # who chose
        ("game", STATE),
        ("chances", np.float32, COLOURS),
        ("targets", np.float32, COLOURS),
        ("change", np.float32, MAX_WIDTH),
        ("error", np.float64),  # squared, summed over the positions
        ("positions", np.int64),
        ("rounds", np.int64),
    ],
    align=True,
)


class Lesson(NamedTuple):
    learning_rate: float
    trace: float  # λ
    discount: float  # towards a draw, for each choice: a quick win is the better one
    guided: float  # the share of choices left to greedy
    explore: float  # the share of choices made at random
    pool: float  # the share of games that are against blocker or random, half each


@compiled
def uniform(key: int, counter: int) -> float:
    return below(mix(key, counter), 2**20) / 2**20


@compiled
def random_option(state: State, tables: Tables, space: Workspace, key: int) -> tuple[int, int]:
    """At the lead, the two rolls are as likely as all cube moves together."""
    total = list_options(state, tables, space[0][0], space[1])
    rolling = state.phase == Phase.LEAD and uniform(key, 2) < 0.5
    index = below(mix(key, 3), 2 if rolling else total)
    return index, lowest(space[1][index].poses)


@compiled
def play_game(
    network: Network,
    mind: Mind,
    episode: State,
    tables: Tables,
    space: Workspace,
    posts: Array,
    lesson: Lesson,
    dice: int,
) -> int:
    """Write a game's positions in `episode`, and return how many."""
    state, key, length = episode.game, mix(dice, -AGENT_STREAM), 0
    luck = uniform(key, -1) / lesson.pool if lesson.pool else 1.0
    rival = BLOCKER if luck < 0.5 else RANDOM if luck < 1 else LEARNER
    seat = below(mix(key, -2), tables.players)
    start_game(state, tables)
    while state.ending == Ending.NONE and state.rounds < ROUNDS:
        roll_if_due(state, tables, dice)
        viewer, key = state.player, mix(key, 0)
        who = LEARNER if viewer == seat else rival
        if who == LEARNER and uniform(key, 1) < lesson.guided:
            who = GREEDY
        if uniform(key, 4) < lesson.explore * (10 if state.phase == Phase.LEAD else 1):
            who = RANDOM
        options = space[1]
        if who == LEARNER:
            forget(network, mind)
            index, pose = td_option(network, mind, state, tables)
            options = mind.options[0]
        elif who == GREEDY:
            index, pose = greedy_option(state, tables, space, key)
        elif who == BLOCKER:
            index, pose = blocker_option(state, tables, space, posts, key)
        else:
            index, pose = random_option(state, tables, space, key)
        play_option(state, tables, options[index], pose)
        if options[index].kind != Kind.SWAP:
            episode.states[length], episode.viewers[length] = state, viewer
            length += 1
    return length


@compiled(fastmath=True)
def descend(
    network: Network, mind: Mind, episode: State, tables: Tables, viewer: int, rate: float
) -> None:
    """One step of gradient descent on the cross-entropy of the position that `mind` has summed."""
    rows, heads = network
    width, change, sums = rows.shape[1], episode.change, mind.sums
    for unit in range(width):
        change[unit] = 0
    for seat in range(tables.players):
        miss = episode.targets[seat] - episode.chances[seat]
        episode.error += miss * miss
        if seat != viewer:
            head, step = heads[seat_seen(tables, viewer, seat) - 1], np.float32(rate * miss)
            for unit in range(width):
                active = step if sums[unit] > 0 else np.float32(0)
                change[unit] += active * head[unit]
                head[unit] += active * sums[unit] * np.float32(HEAD_RATE)
    for slot in range(SLOTS):
        if mind.summed[slot] != NOTHING:
            row = rows[mind.summed[slot]]
            for unit in range(width):
                row[unit] += change[unit]


@compiled
def learn(
    network: Network, mind: Mind, episode: State, tables: Tables, lesson: Lesson, length: int
) -> None:
    for index in range(length - 1, -1, -1):
        state, viewer = episode.states[index], episode.viewers[index]
        forget(network, mind)
        write_chances(network, mind, state, tables, viewer, episode.chances)
        if index < length - 1:
            descend(network, mind, episode, tables, viewer, lesson.learning_rate)
        trace = lesson.trace if index < length - 1 else 0.0
        for seat in range(tables.players):
            target = trace * episode.targets[seat] + (1 - trace) * episode.chances[seat]
            episode.targets[seat] = (
                lesson.discount * target + (1 - lesson.discount) / tables.players
            )
    episode.positions += length
    episode.rounds += episode.game.rounds


@kernel
def train_games(
    network: Network,
    minds: Array,
    episodes: Array,
    tables: Array,
    space: Workspace,
    posts: Array,
    lesson: Lesson,
    seed: int,
    numbers: Array,
) -> None:
    """Learn from these games of a seed. Several threads may share the network, with no lock."""
    for number in numbers:
        dice = game_key(seed, number)
        length = play_game(network, minds[0], episodes[0], tables[0], space, posts, lesson, dice)
        learn(network, minds[0], episodes[0], tables[0], lesson, length)
