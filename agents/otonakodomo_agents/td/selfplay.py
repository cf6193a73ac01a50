"""TD(λ): play a game, then move each position's value towards its λ-return."""

import math
from typing import NamedTuple

import numpy as np

from otonakodomo_env.engine import (
    COLOURS,
    STATE,
    Array,
    Ending,
    Kind,
    Phase,
    State,
    Tables,
    compiled,
    kernel,
    mix,
    play_option,
    player_distance,
    roll_dice,
    winner,
)

from ..common.lookahead import AGENT_STREAM, Workspace, below, turns_after, uniform
from ..scripted import blocker_option, greedy_option, random_option
from ..training.weights import MAX_WIDTH
from .features import NOTHING, SLOTS
from .network import Network, Scorer, clear_sum, write_chances
from .policy import td_option

ROUNDS = 40  # a longer training game is cut short, and valued by its last position
HEAD_RATE = 0.1  # of the learning rate: the heads take part in every position
STALLED = 30  # rounds: an earlier lead counts in proportion, or the spoiler would learn to race
SOFTNESS = 4.0  # a lead of this much distance multiplies the odds of being the nearest by e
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


class Hyperparameters(NamedTuple):
    learning_rate: float
    trace: float  # λ
    discount: float  # towards a draw, for each choice: a quick win is the better one
    guided: float  # the share of choices left to greedy
    explore: float  # the share of choices made at random
    pool: float  # the share of games that are against blocker or random, half each
    sparring: bool = False  # it learns in one seat against a rival network, with blocker as guide
    spoiler: bool = False  # a draw is as good as a win
    adjudicated: bool = False  # a game that stalls is only as good as the spoiler's lead


@compiled
def play_game(
    network: Network,
    other: Network,
    scorer: Scorer,
    episode: State,
    tables: Tables,
    workspace: Workspace,
    posts: Array,
    settings: Hyperparameters,
    dice: int,
    number: int,
) -> int:
    """Play `episode.game` on, write its positions in `episode`, and return how many."""
    state, key, length = episode.game, mix(dice, -AGENT_STREAM), 0
    luck = uniform(key, -1) / settings.pool if settings.pool else 1.0
    rival = BLOCKER if luck < 0.5 else RANDOM if luck < 1 else LEARNER
    sparring = settings.sparring
    seat = number % tables.players if sparring else below(mix(key, -2), tables.players)
    while state.ending == Ending.NONE and state.rounds < ROUNDS:
        roll_dice(state, tables, dice)
        viewer, key = state.player, mix(key, 0)
        who = LEARNER if viewer == seat else rival
        learns = viewer == seat or not sparring
        if who == LEARNER and learns and uniform(key, 1) < settings.guided:
            who = BLOCKER if sparring else GREEDY
        if uniform(key, 4) < settings.explore * (10 if state.phase == Phase.LEAD else 1):
            who = RANDOM
        options = workspace.options[:]
        if who == LEARNER:
            chooser = network if learns else other
            clear_sum(chooser, scorer)
            index, pose = td_option(chooser, scorer, state, tables)
            options = scorer.options[0]
        elif who == GREEDY:
            index, pose = greedy_option(state, tables, workspace, key)
        elif who == BLOCKER:
            index, pose = blocker_option(state, tables, workspace, posts, key)
        else:
            index, pose = random_option(state, tables, workspace, key)
        play_option(state, tables, options[index], pose)
        if (learns and options[index].kind != Kind.SWAP) or state.ending != Ending.NONE:
            episode.states[length], episode.viewers[length] = state, viewer if learns else seat
            length += 1
    return length


@compiled(fastmath=True)
def descend(
    network: Network, scorer: Scorer, episode: State, tables: Tables, viewer: int, rate: float
) -> None:
    """One step of gradient descent on the cross-entropy of the position in `scorer`'s sum."""
    rows, heads = network
    width, change, sums = rows.shape[1], episode.change, scorer.sums
    for unit in range(width):
        change[unit] = 0
    for seat in range(tables.players):
        miss = episode.targets[seat] - episode.chances[seat]
        episode.error += miss * miss
        if seat != viewer:
            head, step = heads[turns_after(tables, viewer, seat) - 1], np.float32(rate * miss)
            for unit in range(width):
                active = step if sums[unit] > 0 else np.float32(0)
                change[unit] += active * head[unit]
                head[unit] += active * sums[unit] * np.float32(HEAD_RATE)
    for slot in range(SLOTS):
        if scorer.summed[slot] != NOTHING:
            row = rows[scorer.summed[slot]]
            for unit in range(width):
                row[unit] += change[unit]


@compiled
def nearness(state: State, tables: Tables, seat: int) -> float:
    """From 0 to 1, a smooth form of "has stalled the game, and is the nearest to the goal"."""
    own, odds = player_distance(state, tables, seat), 0.0
    for other in range(tables.players):
        odds += math.exp((own - player_distance(state, tables, other)) / SOFTNESS)
    return min(1.0, state.rounds / STALLED) / odds


@compiled
def learn(
    network: Network,
    scorer: Scorer,
    episode: State,
    tables: Tables,
    settings: Hyperparameters,
    length: int,
) -> None:
    """For a spoiler, the discount is the chance that the game goes on after each choice.

    Otherwise it counts as having met the round limit there. So every round survived is worth
    something, long before the spoiler can hold out to the real limit.
    """
    discount, players = settings.discount, tables.players
    for index in range(length - 1, -1, -1):
        state, viewer = episode.states[index], episode.viewers[index]
        clear_sum(network, scorer)
        write_chances(network, scorer, state, tables, viewer, episode.chances)
        if index < length - 1:
            descend(network, scorer, episode, tables, viewer, settings.learning_rate)
        trace = settings.trace if index < length - 1 else 0.0
        drawn = settings.spoiler and state.ending != Ending.NONE and winner(state, tables) < 0
        stalled = (
            nearness(state, tables, viewer) if settings.spoiler and settings.adjudicated else 1
        )
        for seat in range(players):
            now = 1.0 * (seat == viewer) if drawn else episode.chances[seat]
            target = trace * episode.targets[seat] + (1 - trace) * now
            if settings.spoiler:
                stopping = stalled if seat == viewer else (1 - stalled) / (players - 1)
                episode.targets[seat] = stopping + discount * (target - stopping)
            else:
                episode.targets[seat] = discount * target + (1 - discount) / players
    episode.positions += length
    episode.rounds += episode.game.rounds


@kernel
def train_games(
    network: Network,
    rival: Network,
    scorers: Array,
    episodes: Array,
    tables: Array,
    workspaces: Array,
    opening: Array,
    posts: Array,
    settings: Hyperparameters,
    seed: int,
    numbers: Array,
) -> None:
    """Learn from these games of a seed. Several threads may share the network, with no lock."""
    scorer, episode, workspace = scorers[0], episodes[0], workspaces[0]
    for number in numbers:
        episode.game, dice = opening[0], mix(mix(seed, 0), number)
        length = play_game(
            network, rival, scorer, episode, tables[0], workspace, posts, settings, dice, number
        )
        learn(network, scorer, episode, tables[0], settings, length)


@kernel
def learn_from(
    network: Network,
    scorers: Array,
    episodes: Array,
    tables: Array,
    settings: Hyperparameters,
    seat: int,
    records: Array,
) -> None:
    """Learn from the positions after one seat's choices in a game."""
    episode = episodes[0]
    length = min(len(records), len(episode.viewers))
    for index in range(length):
        episode.states[index], episode.viewers[index] = records[index], seat
    learn(network, scorers[0], episode, tables[0], settings, length)
