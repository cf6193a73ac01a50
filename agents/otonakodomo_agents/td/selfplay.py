"""TD(λ): play a game, then move each afterstate's value towards its λ-return.

TD-Gammon learns during the game, with eligibility traces. This takes the forward view: once a game
is over it goes through it backwards, so that each return follows from the one after it. It also
differs in these ways:

- The value is a chance for each seat, and the loss is the cross-entropy.
- Returns are discounted towards a draw, so that a quick win is the better one.
- Random play almost never ends this game, so at first `greedy` makes most of the choices.
- A few games are against `blocker` or `random`, whose positions self-play would never show.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from otonakodomo_env import Rules, States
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

from ..common.lookahead import AGENT_STREAM, Record, Workspace, below, local, turns_after, uniform
from ..scripted import blocker_option, greedy_option, posts_for, random_option
from ..training.weights import MAX_WIDTH
from .features import NOTHING, SLOTS
from .network import Network, Scorer, clear_sum, new_scorer, write_chances
from .policy import NOW, td_option

ROUNDS = 40  # a longer training game is cut short, and valued by its last position
HEAD_RATE = 0.1  # of the learning rate: the heads take part in every position
STALLED = 30  # rounds: an earlier lead counts in proportion, or the spoiler would learn to race
SOFTNESS = 4.0  # a lead of this much distance multiplies the odds of being the nearest by e
EXPLORE_AT_LEAD = 10  # times as often as elsewhere, since the cube's holder seldom has that choice
MOST_CHOICES = 32 + 6 * ROUNDS  # the set-up; and in a round a lead, four actions and a discard

# Who makes a choice.
NETWORK, GREEDY, BLOCKER, RANDOM = range(4)

#: A game to learn from, the memory for learning from it, and sums over all such games.
EPISODE = np.dtype(
    [
        ("states", STATE, MOST_CHOICES),  # after each choice
        ("viewers", np.int64, MOST_CHOICES),  # who chose
        ("game", STATE),  # as it is played
        ("chances", np.float32, COLOURS),  # by seat: the value of the position being learned
        ("targets", np.float32, COLOURS),  # its λ-return
        ("change", np.float32, MAX_WIDTH),  # to each of its rows
        ("error", np.float64),  # squared, summed over the positions
        ("positions", np.int64),
        ("rounds", np.int64),
    ],
    align=True,
)
Episode: TypeAlias = Record


class Hyperparameters(NamedTuple):
    learning_rate: float
    td_lambda: float
    discount: float  # towards a draw, for each choice: a quick win is the better one
    guided: float  # the share of choices left to greedy
    explore: float  # the share of choices made at random
    pool: float  # the share of games that are against blocker or random, half each
    sparring: bool = False  # it learns in one seat against a rival network, with blocker as guide
    spoiler: bool = False  # a draw is as good as a win
    adjudicated: bool = False  # a game that stalls is only as good as the spoiler's lead


# Playing


@compiled
def draw_rival(settings: Hyperparameters, key: int) -> int:
    """Who plays all seats but one, in a game."""
    draw = uniform(key, -1)
    if draw >= settings.pool:
        return NETWORK
    return BLOCKER if draw / settings.pool < 0.5 else RANDOM


@compiled
def draw_chooser(
    state: State, settings: Hyperparameters, usual: int, learns: bool, key: int
) -> int:
    """Who makes the next choice: the seat's usual player, its guide, or chance."""
    explore = settings.explore
    if state.phase == Phase.LEAD:
        explore *= EXPLORE_AT_LEAD
    if uniform(key, 4) < explore:
        return RANDOM
    if usual == NETWORK and learns and uniform(key, 1) < settings.guided:
        return BLOCKER if settings.sparring else GREEDY
    return usual


@compiled
def play_choice(
    network: Network,
    scorer: Scorer,
    state: State,
    tables: Tables,
    workspace: Workspace,
    posts: Array,
    chooser: int,
    key: int,
) -> int:
    """Play the option that `chooser` picks, and return its kind."""
    if chooser == NETWORK:
        clear_sum(network, scorer)
        index, pose = td_option(network, scorer, state, tables)
        option = scorer.options[NOW, index]
    else:
        if chooser == GREEDY:
            index, pose = greedy_option(state, tables, workspace, key)
        elif chooser == BLOCKER:
            index, pose = blocker_option(state, tables, workspace, posts, key)
        else:
            index, pose = random_option(state, tables, workspace, key)
        option = workspace.options[index]
    play_option(state, tables, option, pose)
    return option.kind


@compiled
def play_game(
    network: Network,
    rival_network: Network,
    scorer: Scorer,
    episode: Episode,
    tables: Tables,
    workspace: Workspace,
    posts: Array,
    settings: Hyperparameters,
    dice_key: int,
    number: int,
) -> int:
    """Play `episode.game` on, write its afterstates in `episode`, and return how many."""
    state = episode.game
    key = mix(dice_key, -AGENT_STREAM)
    rival = draw_rival(settings, key)
    drawn_seat = below(mix(key, -2), tables.players)
    own_seat = number % tables.players if settings.sparring else drawn_seat
    length = 0
    while state.ending == Ending.NONE and state.rounds < ROUNDS:
        roll_dice(state, tables, dice_key)
        key = mix(key, 0)
        mover = state.player
        learns = mover == own_seat or not settings.sparring
        chooser = draw_chooser(
            state, settings, NETWORK if mover == own_seat else rival, learns, key
        )
        movers_network = network if learns else rival_network
        kind = play_choice(movers_network, scorer, state, tables, workspace, posts, chooser, key)
        # A swap is scored by the action that follows it, so its own afterstate needs no value.
        if (learns and kind != Kind.SWAP) or state.ending != Ending.NONE:
            episode.states[length] = state
            episode.viewers[length] = mover if learns else own_seat
            length += 1
    return length


# Learning


@compiled(fastmath=True)
def descend(
    network: Network, scorer: Scorer, episode: Episode, tables: Tables, viewer: int, rate: float
) -> None:
    """One step of gradient descent on the cross-entropy of the position in `scorer`'s sum.

    The gradient of a logit is its chance less its target. All rows of the sum have one gradient.
    """
    width = network.rows.shape[1]
    change = episode.change
    sums = scorer.sums
    for unit in range(width):
        change[unit] = 0
    for seat in range(tables.players):
        error = episode.targets[seat] - episode.chances[seat]
        episode.error += error * error
        if seat != viewer:  # the viewer's logit is always 0
            head = network.heads[turns_after(tables, viewer, seat) - 1]
            step = np.float32(rate * error)
            for unit in range(width):
                past_relu = step if sums[unit] > 0 else np.float32(0)
                change[unit] += past_relu * head[unit]
                head[unit] += past_relu * sums[unit] * np.float32(HEAD_RATE)
    for slot in range(SLOTS):
        if scorer.summed[slot] != NOTHING:
            row = network.rows[scorer.summed[slot]]
            for unit in range(width):
                row[unit] += change[unit]


@compiled
def nearness(state: State, tables: Tables, seat: int) -> float:
    """From 0 to 1, a smooth form of "has stalled the game, and is the nearest to the goal"."""
    own = player_distance(state, tables, seat)
    odds = 0.0
    for other in range(tables.players):
        odds += math.exp((own - player_distance(state, tables, other)) / SOFTNESS)
    return min(1.0, state.rounds / STALLED) / odds


@compiled
def step_returns_back(
    episode: Episode, tables: Tables, settings: Hyperparameters, td_lambda: float
) -> None:
    """From this position's λ-return and value, find the λ-return of the one before."""
    discount = settings.discount
    for seat in range(tables.players):
        mixed = td_lambda * episode.targets[seat] + (1 - td_lambda) * episode.chances[seat]
        episode.targets[seat] = discount * mixed + (1 - discount) / tables.players


@compiled
def step_spoilers_returns_back(
    episode: Episode, tables: Tables, settings: Hyperparameters, td_lambda: float, index: int
) -> None:
    """The same for a spoiler, to whom a draw is a win.

    Its discount is the chance that the game goes on after each choice, and otherwise the game
    counts as having met the round limit there. So every round survived is worth something, long
    before the spoiler can hold out to the real limit.
    """
    state = episode.states[index]
    spoiler = episode.viewers[index]
    drawn = state.ending != Ending.NONE and winner(state, tables) < 0
    if_stopped = nearness(state, tables, spoiler) if settings.adjudicated else 1.0
    for seat in range(tables.players):
        value = 1.0 * (seat == spoiler) if drawn else episode.chances[seat]
        mixed = td_lambda * episode.targets[seat] + (1 - td_lambda) * value
        stopped = if_stopped if seat == spoiler else (1 - if_stopped) / (tables.players - 1)
        episode.targets[seat] = stopped + settings.discount * (mixed - stopped)


@compiled
def learn(
    network: Network,
    scorer: Scorer,
    episode: Episode,
    tables: Tables,
    settings: Hyperparameters,
    length: int,
) -> None:
    """Learn from the first `length` afterstates of an episode, from the last to the first."""
    for index in range(length - 1, -1, -1):
        viewer = episode.viewers[index]
        clear_sum(network, scorer)
        write_chances(network, scorer, episode.states[index], tables, viewer, episode.chances)
        if index == length - 1:  # it has no return, so the returns start from its value
            td_lambda = 0.0
        else:
            td_lambda = settings.td_lambda
            descend(network, scorer, episode, tables, viewer, settings.learning_rate)
        if settings.spoiler:
            step_spoilers_returns_back(episode, tables, settings, td_lambda, index)
        else:
            step_returns_back(episode, tables, settings, td_lambda)
    episode.positions += length
    episode.rounds += episode.game.rounds


@kernel
def _train_games(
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
    scorer = scorers[0]
    episode = episodes[0]
    workspace = workspaces[0]
    for number in numbers:
        episode.game = opening[0]
        dice_key = mix(mix(seed, 0), number)
        length = play_game(
            network, rival, scorer, episode, tables[0], workspace, posts, settings, dice_key, number
        )
        learn(network, scorer, episode, tables[0], settings, length)


@kernel
def _learn_from(
    network: Network,
    scorers: Array,
    episodes: Array,
    tables: Array,
    settings: Hyperparameters,
    seat: int,
    records: Array,
) -> None:
    episode = episodes[0]
    length = min(len(records), MOST_CHOICES)
    for index in range(length):
        episode.states[index] = records[index]
        episode.viewers[index] = seat
    learn(network, scorers[0], episode, tables[0], settings, length)


class Worker:
    """The memory in which one thread plays and learns. It changes a network in place."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._scorers = new_scorer()
        self._episodes = np.zeros(1, EPISODE)

    def train(
        self, network: Network, rival: Network, settings: Hyperparameters, seed: int, numbers: Array
    ) -> None:
        """Play and learn from these games of a seed. `rival` plays only in sparring."""
        _train_games(
            network,
            rival,
            self._scorers,
            self._episodes,
            self._rules.tables,
            local.workspace,
            States.start(1, self._rules).records,
            posts_for(self._rules, "centre"),
            settings,
            seed,
            numbers,
        )

    def learn_from(
        self, network: Network, settings: Hyperparameters, seat: int, afterstates: States
    ) -> None:
        """Learn from the positions after one seat's choices, in a game played elsewhere."""
        tables = self._rules.tables
        _learn_from(
            network, self._scorers, self._episodes, tables, settings, seat, afterstates.records
        )

    def take_total(self, name: str) -> float:
        """The sum of "error", "positions" or "rounds" since it was last taken."""
        total = float(self._episodes[name][0])
        self._episodes[name] = 0
        return total
