"""Plays training games, and writes down what the two networks are to learn from them."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from otonakodomo_env.engine import (
    COLOURS,
    STATE,
    Array,
    Ending,
    Phase,
    State,
    compiled,
    count,
    dice_to_roll,
    kernel,
    list_options,
    lowest,
    mix,
    play_option,
    roll_dice,
)

from ..common.lookahead import AGENT_STREAM, Workspace, below, turns_after, uniform
from ..scripted import blocker_option, greedy_option, random_option
from .choice import Pruning, Searcher, SearcherArrays, choose, evaluate
from .features import NO_VICTIM, SLOTS, describe
from .network import SUMMARY
from .ranking import RANKER_SLOTS
from .setup import is_setting_up

# A game is cut short after this many rounds for each file of the board. Spoilers have then
# succeeded; any other game is evaluated by the network.
ROUNDS_A_FILE = 2.6
POSITIONS = 11 * 34  # a lead, a roll, four swaps and five purple dice, in each round on 13x13
SPOILER_DISCOUNT = 0.97  # each round towards the spoilers' success, which rewards any delay
# The spoilers of a game leave one of these shares of their choices to `blocker`, or play at random.
AT_RANDOM = -1.0
SCRIPTS = 0.0, 0.0, 0.1, 0.5, 1.0, AT_RANDOM

USUAL = Pruning(10, 3.5)
WIDE = Pruning(24, np.inf, 2.0)  # one choice in LESSON_EVERY is this wide, and teaches the ranker
LESSON_EVERY, LESSONS = 8, 16
TEMPERATURE = 0.05  # of the ranker's target, a softmax over the candidates' log-odds

#: What the value network learns from. Its target is by player, from the one to act.
SAMPLE = np.dtype([("rows", np.uint16, (COLOURS, SLOTS)), ("target", np.float32, COLOURS)])
#: What the ranker learns from.
LESSON = np.dtype(
    [
        ("summaries", np.float32, COLOURS * SUMMARY),
        ("target", np.float32, WIDE.most),
        ("rows", np.uint16, (WIDE.most, RANKER_SLOTS)),
        ("places", np.uint8, WIDE.most),
        ("listed", np.int64),
    ],
    align=True,
)
CHANCE, CHOSEN, EXPLORED = range(3)  # how a position was left
EPISODE = np.dtype(
    [
        ("samples", SAMPLE, POSITIONS),
        ("lessons", LESSON, LESSONS),
        ("values", np.float32, (POSITIONS + 1, COLOURS)),  # by seat: of the best option, or the end
        ("players", np.uint8, POSITIONS),
        ("exits", np.uint8, POSITIONS),
        ("game", STATE),
        ("length", np.int64),
        ("taught", np.int64),
        ("victim", np.int64),
        ("script", np.float64),
    ],
    align=True,
)
Episode: TypeAlias = Any


class Hyperparameters(NamedTuple):
    trace: float  # λ, for each choice
    discount: float  # towards a draw, for each round: a quick win is the better one
    guided: float  # the share of choices left to greedy
    explore: float  # the share of choices made at random
    pool: float  # the share of games in which all seats but one are spoilers


@compiled
def set_up_at_random(searcher: Searcher, state: State, dice: int) -> None:
    options = searcher.memory.options
    while is_setting_up(state):
        roll_dice(state, searcher.tables, dice)
        list_options(state, searcher.tables, searcher.memory.scratch, options)
        poses = options[0].poses + 0
        for _ in range(below(mix(dice, -10 - state.die), count(poses))):
            poses &= poses - 1
        play_option(state, searcher.tables, options[0], lowest(poses))


@compiled
def write_lesson(searcher: Searcher, seat: int, lesson: Any) -> None:
    memory, weight = searcher.memory, 0.0
    lesson.listed, best = memory.listed[0], -np.inf
    for unit in range(COLOURS * SUMMARY):
        lesson.summaries[unit] = memory.summaries[0, unit]
    for index in range(lesson.listed):
        candidate = memory.candidates[0, index]
        chance = min(max(candidate.chances[seat], 1e-4), 1 - 1e-4)
        lesson.target[index] = math.log(chance / (1 - chance)) / TEMPERATURE
        lesson.places[index], best = candidate.place, max(best, lesson.target[index])
        for slot in range(RANKER_SLOTS):
            lesson.rows[index, slot] = candidate.rows[slot]
    for index in range(lesson.listed):
        lesson.target[index] = math.exp(max(lesson.target[index] - best, -30))
        weight += lesson.target[index]
    for index in range(lesson.listed):
        lesson.target[index] /= weight


@compiled
def play_choice(
    searcher: Searcher,
    episode: Episode,
    workspace: Workspace,
    posts: Array,
    now: Hyperparameters,
    key: int,
) -> int:
    """Play one option, and return the victim if a spoiler chose it."""
    state, tables, values = episode.game, searcher.tables, episode.values[episode.length]
    victim = NO_VICTIM if state.player == episode.victim else episode.victim
    episode.exits[episode.length] = CHOSEN
    script = episode.script * (victim != NO_VICTIM)
    if script == AT_RANDOM or uniform(key, 1) < max(now.guided, script):
        if script == AT_RANDOM:
            (index, pose), victim = random_option(state, tables, workspace, key), NO_VICTIM
        elif victim == NO_VICTIM:
            index, pose = greedy_option(state, tables, workspace, key)
        else:
            index, pose = blocker_option(state, tables, workspace, posts, key)
        play_option(state, tables, workspace.options[index], pose)
        evaluate(searcher, state, victim, values)
        return victim
    wide = below(mix(key, 5), LESSON_EVERY) == 0 and episode.taught < LESSONS
    best = searcher.memory.candidates[
        0, choose(searcher, state, victim, WIDE if wide else USUAL, key)
    ]
    for seat in range(COLOURS):
        values[seat] = best.chances[seat]
    if wide and searcher.memory.listed[0] > 1:
        write_lesson(searcher, state.player, episode.lessons[episode.taught])
        episode.taught += 1
    if uniform(key, 4) < now.explore * (10 if state.phase == Phase.LEAD else 1):
        index, pose = random_option(state, tables, workspace, key)
        play_option(state, tables, workspace.options[index], pose)
        episode.exits[episode.length] = EXPLORED
    else:
        play_option(state, tables, best.option, best.pose)
    return victim


@compiled
def play_game(
    searcher: Searcher,
    episode: Episode,
    workspace: Workspace,
    posts: Array,
    now: Hyperparameters,
    dice: int,
) -> None:
    """A position is written as whoever led to it saw it: only spoilers know that they are such."""
    state, tables, key, seen = episode.game, searcher.tables, mix(dice, -AGENT_STREAM), NO_VICTIM
    spoiled = uniform(key, -1) < now.pool
    episode.victim = below(mix(key, -2), tables.players) if spoiled else NO_VICTIM
    episode.script = SCRIPTS[below(mix(key, -3), len(SCRIPTS))]
    episode.length = episode.taught = 0
    set_up_at_random(searcher, state, dice)
    while state.ending == Ending.NONE and state.rounds < ROUNDS_A_FILE * tables.width:
        describe(searcher.memory.features, state, tables, searcher.geometry, seen)
        for colour in range(COLOURS):
            for slot in range(SLOTS):
                found = searcher.memory.features.rows[colour, slot]
                episode.samples[episode.length].rows[colour, slot] = found
        episode.players[episode.length], key = state.player, mix(key, 0)
        if dice_to_roll(state, tables):
            roll_dice(state, tables, dice)
            episode.exits[episode.length] = CHANCE
        else:
            seen = play_choice(searcher, episode, workspace, posts, now, key)
        episode.length += 1
    evaluate(searcher, state, seen, episode.values[episode.length])


@compiled
def write_targets(searcher: Searcher, episode: Episode, now: Hyperparameters) -> None:
    """λ-returns, cut where a choice was made at random."""
    players, victim = searcher.tables.players + 0, episode.victim
    for seat in range(players):
        target, drift, discount = episode.values[episode.length, seat], 1 / players, now.discount
        if victim != NO_VICTIM:
            drift, discount = (seat != victim) / (players - 1), SPOILER_DISCOUNT
            target = target if episode.game.ending == Ending.CENTRE else drift
        for index in range(episode.length - 1, -1, -1):
            if episode.exits[index] == CHANCE:
                target = discount * target + (1 - discount) * drift
            else:
                trace = now.trace * (episode.exits[index] == CHOSEN)
                target = trace * target + (1 - trace) * episode.values[index, seat]
            place = turns_after(searcher.tables, episode.players[index], seat)
            episode.samples[index].target[place] = target


@kernel
def play_episodes(
    arrays: SearcherArrays,
    episodes: Array,
    workspaces: Array,
    opening: Array,
    posts: Array,
    now: Hyperparameters,
    seed: int,
    first: int,
) -> None:
    """Fill `episodes` with the games of a seed from number `first` on."""
    searcher = Searcher(arrays[0][0], arrays[1][0], arrays[2][0], arrays[3][0])
    for index in range(len(episodes)):
        episodes[index].game, dice = opening[0], mix(mix(seed, 0), first + index)
        play_game(searcher, episodes[index], workspaces[0], posts, now, dice)
        write_targets(searcher, episodes[index], now)
