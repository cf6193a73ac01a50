"""TD(λ) in one seat, to win or only not to lose, and compiled games against a `td` network."""

import math
from typing import NamedTuple

from otonakodomo_env.engine import (
    Array,
    Ending,
    Kind,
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

from ..common.lookahead import AGENT_STREAM, uniform
from ..scripted import blocker_option
from .network import Network, Scorer, clear_sum, write_chances
from .policy import td_option
from .selfplay import ROUNDS, Hyperparameters, descend, learn

STALLED = 30  # rounds: an earlier lead counts in proportion, or the spoiler would learn to race
SOFTNESS = 4.0  # a lead of this much distance multiplies the odds of being the nearest by e


class Aim(NamedTuple):
    spoiler: bool  # a draw is as good as a win
    judged: bool  # a game that stalls is only as good as the spoiler's lead in distance


@compiled
def nearness(state: State, tables: Tables, seat: int) -> float:
    """From 0 to 1, a smooth form of "has stalled the game, and is the nearest to the goal"."""
    own, odds = player_distance(state, tables, seat), 0.0
    for other in range(tables.players):
        odds += math.exp((own - player_distance(state, tables, other)) / SOFTNESS)
    return min(1.0, state.rounds / STALLED) / odds


@compiled
def learn_to_spoil(
    network: Network,
    scorer: Scorer,
    episode: State,
    tables: Tables,
    settings: Hyperparameters,
    judged: bool,
    length: int,
) -> None:
    """As `learn`, but the discount is the chance that the game goes on after each choice.

    Otherwise it counts as having met the round limit there. So every round survived is worth
    something, long before the spoiler can hold out to the real limit.
    """
    seat = episode.viewers[0]
    for index in range(length - 1, -1, -1):
        state, last = episode.states[index], index == length - 1
        clear_sum(network, scorer)
        write_chances(network, scorer, state, tables, seat, episode.chances)
        if not last:
            descend(network, scorer, episode, tables, seat, settings.learning_rate)
        drawn = state.ending != Ending.NONE and winner(state, tables) < 0
        trace, stalled = settings.trace * (not last), nearness(state, tables, seat) if judged else 1
        for other in range(tables.players):
            now = 1.0 * (other == seat) if drawn else episode.chances[other]
            going_on = trace * episode.targets[other] + (1 - trace) * now
            stopping = stalled if other == seat else (1 - stalled) / (tables.players - 1)
            episode.targets[other] = stopping + settings.discount * (going_on - stopping)


@compiled
def learn_for(
    network: Network,
    scorer: Scorer,
    episode: State,
    tables: Tables,
    settings: Hyperparameters,
    aim: Aim,
    length: int,
) -> None:
    if aim.spoiler:
        learn_to_spoil(network, scorer, episode, tables, settings, aim.judged, length)
    else:
        learn(network, scorer, episode, tables, settings, length)


@kernel
def learn_from(
    network: Network,
    scorers: Array,
    episodes: Array,
    tables: Array,
    settings: Hyperparameters,
    aim: Aim,
    seat: int,
    records: Array,
) -> None:
    """Learn from the positions after one seat's choices in a game."""
    episode = episodes[0]
    length = min(len(records), len(episode.viewers))
    for index in range(length):
        episode.states[index], episode.viewers[index] = records[index], seat
    learn_for(network, scorers[0], episode, tables[0], settings, aim, length)


@kernel
def spar(
    network: Network,
    scorers: Array,
    episodes: Array,
    tables: Array,
    settings: Hyperparameters,
    aim: Aim,
    rival: Network,
    workspaces: Array,
    opening: Array,
    posts: Array,
    seed: int,
    numbers: Array,
) -> None:
    """Play these games of a seed against `rival`, and learn from each. `blocker` is the guide."""
    scorer, episode, table, workspace = scorers[0], episodes[0], tables[0], workspaces[0]
    for number in numbers:
        episode.game, dice = opening[0], mix(mix(seed, 0), number)
        state, seat, key, length = episode.game, number % table.players, mix(dice, -AGENT_STREAM), 0
        while state.ending == Ending.NONE and state.rounds < ROUNDS:
            roll_dice(state, table, dice)
            mine, key = state.player == seat, mix(key, 0)
            if mine and uniform(key, 1) < settings.guided:
                index, pose = blocker_option(state, table, workspace, posts, key)
                option = workspace.options[index]
            else:
                chooser = network if mine else rival
                clear_sum(chooser, scorer)
                index, pose = td_option(chooser, scorer, state, table)
                option = scorer.options[0, index]
            play_option(state, table, option, pose)
            if (mine and option.kind != Kind.SWAP) or state.ending != Ending.NONE:
                episode.states[length], episode.viewers[length] = state, seat
                length += 1
        learn_for(network, scorer, episode, table, settings, aim, length)
