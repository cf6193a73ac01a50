"""Plays training games, and writes down what the two networks are to learn from them.

The value network gets a *sample* of each position, whose target is its λ-return. A position's
one-step target is the value of its best option, so the return is cut there if another was played
to explore. The ranker gets a *lesson* from some choices: the candidates, and how the value network
liked each.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from otonakodomo_env.engine import (
    COLOURS,
    STATE,
    Array,
    Ending,
    Phase,
    State,
    compiled,
    dice_to_roll,
    kernel,
    list_options,
    mix,
    play_option,
    roll_dice,
)

from ..common.lookahead import (
    AGENT_STREAM,
    Record,
    Workspace,
    below,
    random_member,
    signed,
    turns_after,
    uniform,
)
from ..scripted import blocker_option, greedy_option, random_option
from .choice import NOW, Pruning, Searcher, SearcherArrays, choose, evaluate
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

EXPLORE_AT_LEAD = 10  # times as often as elsewhere, since the cube's holder seldom has that choice

USUAL = Pruning(most=10, margin=3.5)
WIDE = Pruning(most=24, margin=np.inf, noise=2.0)  # for a choice that teaches the ranker
LESSON_EVERY = 8  # choices
LESSONS = 16  # the most in a game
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
Sample: TypeAlias = Record
Lesson: TypeAlias = Record

CHANCE, CHOSEN, EXPLORED = range(3)  # how a position was left
#: One game.
EPISODE = np.dtype(
    [
        ("samples", SAMPLE, POSITIONS),
        ("lessons", LESSON, LESSONS),
        ("values", np.float32, (POSITIONS + 1, COLOURS)),  # by seat: of the best option, or the end
        ("players", np.uint8, POSITIONS),  # who was to act
        ("exits", np.uint8, POSITIONS),
        ("game", STATE),
        ("length", np.int64),  # how many samples
        ("taught", np.int64),  # how many lessons
        ("victim", np.int64),
        ("script", np.float64),  # one of SCRIPTS
    ],
    align=True,
)
Episode: TypeAlias = Record


class Hyperparameters(NamedTuple):
    td_lambda: float  # for each choice
    discount: float  # towards a draw, for each round: a quick win is the better one
    guided: float  # the share of choices left to greedy
    explore: float  # the share of choices made at random
    pool: float  # the share of games in which all seats but one are spoilers


@compiled
def set_up_at_random(searcher: Searcher, state: State, dice_key: int) -> None:
    options = searcher.memory.options
    while is_setting_up(state):
        roll_dice(state, searcher.tables, dice_key)
        list_options(state, searcher.tables, searcher.memory.scratch, options)
        pose = random_member(options[0].poses, mix(dice_key, -10 - state.die))
        play_option(state, searcher.tables, options[0], pose)


@compiled
def write_lesson(searcher: Searcher, seat: int, lesson: Lesson) -> None:
    """From the candidates of the choice that `seat` has just made."""
    memory = searcher.memory
    lesson.listed = memory.listed[NOW]
    for unit in range(COLOURS * SUMMARY):
        lesson.summaries[unit] = memory.summaries[NOW, unit]
    highest = -np.inf
    for index in range(lesson.listed):
        candidate = memory.candidates[NOW, index]
        lesson.places[index] = candidate.place
        for slot in range(RANKER_SLOTS):
            lesson.rows[index, slot] = candidate.rows[slot]
        chance = min(max(candidate.chances[seat], 1e-4), 1 - 1e-4)
        lesson.target[index] = math.log(chance / (1 - chance)) / TEMPERATURE
        highest = max(highest, lesson.target[index])

    # Their softmax.
    total = 0.0
    for index in range(lesson.listed):
        lesson.target[index] = math.exp(max(lesson.target[index] - highest, -30))
        total += lesson.target[index]
    for index in range(lesson.listed):
        lesson.target[index] /= total


@compiled
def play_at_random(searcher: Searcher, state: State, workspace: Workspace, key: int) -> None:
    index, pose = random_option(state, searcher.tables, workspace, key)
    play_option(state, searcher.tables, workspace.options[index], pose)


@compiled
def play_guided(
    searcher: Searcher, state: State, workspace: Workspace, posts: Array, victim: int, key: int
) -> None:
    """Play `greedy`'s option or, for a spoiler, `blocker`'s."""
    if victim == NO_VICTIM:
        index, pose = greedy_option(state, searcher.tables, workspace, key)
    else:
        index, pose = blocker_option(state, searcher.tables, workspace, posts, key)
    play_option(state, searcher.tables, workspace.options[index], pose)


@compiled
def play_by_network(
    searcher: Searcher,
    episode: Episode,
    workspace: Workspace,
    settings: Hyperparameters,
    victim: int,
    key: int,
) -> None:
    """Play the networks' option, or explore. Either way, that option's value is written down."""
    state = episode.game
    teaches = below(mix(key, 5), LESSON_EVERY) == 0 and episode.taught < LESSONS
    index = choose(searcher, state, victim, WIDE if teaches else USUAL, key)
    best = searcher.memory.candidates[NOW, index]
    for seat in range(COLOURS):
        episode.values[episode.length, seat] = best.chances[seat]
    if teaches and searcher.memory.listed[NOW] > 1:
        write_lesson(searcher, state.player, episode.lessons[episode.taught])
        episode.taught += 1
    explore = settings.explore
    if state.phase == Phase.LEAD:
        explore *= EXPLORE_AT_LEAD
    if uniform(key, 4) < explore:
        play_at_random(searcher, state, workspace, key)
        episode.exits[episode.length] = EXPLORED
    else:
        play_option(state, searcher.tables, best.option, best.pose)


@compiled
def play_choice(
    searcher: Searcher,
    episode: Episode,
    workspace: Workspace,
    posts: Array,
    settings: Hyperparameters,
    key: int,
) -> int:
    """Play one option and write down its value. Returns the victim, if a spoiler chose it."""
    state = episode.game
    victim = NO_VICTIM if state.player == episode.victim else episode.victim
    script = 0.0 if victim == NO_VICTIM else episode.script
    episode.exits[episode.length] = CHOSEN
    if script == AT_RANDOM:
        victim = NO_VICTIM  # it does not try to spoil anything
        play_at_random(searcher, state, workspace, key)
        evaluate(searcher, state, victim, episode.values[episode.length])
    elif uniform(key, 1) < max(settings.guided, script):
        play_guided(searcher, state, workspace, posts, victim, key)
        evaluate(searcher, state, victim, episode.values[episode.length])
    else:
        play_by_network(searcher, episode, workspace, settings, victim, key)
    return victim


@compiled
def write_sample(searcher: Searcher, state: State, victim: int, sample: Sample) -> None:
    """Its rows. The target follows when the game is over."""
    features = searcher.memory.features
    describe(features, state, searcher.tables, searcher.geometry, victim)
    for colour in range(COLOURS):
        for slot in range(SLOTS):
            sample.rows[colour, slot] = features.rows[colour, slot]


@compiled
def play_game(
    searcher: Searcher,
    episode: Episode,
    workspace: Workspace,
    posts: Array,
    settings: Hyperparameters,
    dice_key: int,
) -> None:
    """Play `episode.game` from its start, and fill the episode but for the samples' targets."""
    state = episode.game
    tables = searcher.tables
    key = mix(dice_key, -AGENT_STREAM)
    episode.victim = NO_VICTIM
    if uniform(key, -1) < settings.pool:
        episode.victim = below(mix(key, -2), tables.players)
    episode.script = SCRIPTS[below(mix(key, -3), len(SCRIPTS))]
    episode.length = episode.taught = 0
    set_up_at_random(searcher, state, dice_key)

    # A position is written as whoever led to it saw it: only spoilers know that they are such.
    known_victim = NO_VICTIM
    while state.ending == Ending.NONE and state.rounds < ROUNDS_A_FILE * tables.width:
        key = mix(key, 0)
        write_sample(searcher, state, known_victim, episode.samples[episode.length])
        episode.players[episode.length] = state.player
        if dice_to_roll(state, tables):
            roll_dice(state, tables, dice_key)
            episode.exits[episode.length] = CHANCE
        else:
            known_victim = play_choice(searcher, episode, workspace, posts, settings, key)
        episode.length += 1
    evaluate(searcher, state, known_victim, episode.values[episode.length])


@compiled
def write_targets(searcher: Searcher, episode: Episode, settings: Hyperparameters) -> None:
    """Each seat's λ-returns, from the end of the game backwards."""
    players = signed(searcher.tables.players)
    for seat in range(players):
        target = episode.values[episode.length, seat]
        if episode.victim == NO_VICTIM:
            discount = settings.discount
            if_drawn = 1 / players
        else:  # the spoilers share a game that nobody wins
            discount = SPOILER_DISCOUNT
            if_drawn = 0.0 if seat == episode.victim else 1 / (players - 1)
            if episode.game.ending != Ending.CENTRE:
                target = if_drawn
        for index in range(episode.length - 1, -1, -1):
            if episode.exits[index] == CHANCE:  # once a round
                target = discount * target + (1 - discount) * if_drawn
            else:
                td_lambda = settings.td_lambda if episode.exits[index] == CHOSEN else 0.0
                target = td_lambda * target + (1 - td_lambda) * episode.values[index, seat]
            place = turns_after(searcher.tables, episode.players[index], seat)
            episode.samples[index].target[place] = target


@kernel
def play_episodes(
    arrays: SearcherArrays,
    episodes: Array,
    workspaces: Array,
    opening: Array,
    posts: Array,
    settings: Hyperparameters,
    seed: int,
    first: int,
) -> None:
    """Fill `episodes` with the games of a seed from number `first` on."""
    searcher = Searcher(arrays.network[0], arrays.memory[0], arrays.tables[0], arrays.geometry[0])
    for index in range(len(episodes)):
        episode = episodes[index]
        episode.game = opening[0]
        dice_key = mix(mix(seed, 0), first + index)
        play_game(searcher, episode, workspaces[0], posts, settings, dice_key)
        write_targets(searcher, episode, settings)
