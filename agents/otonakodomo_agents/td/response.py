"""Learns a response to a frozen agent: a `td` network that plays to win, or only not to lose."""

import math
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from otonakodomo_env import Agent, Rules, States
from otonakodomo_env._util.checks import (
    brief,
    check_bool,
    check_float,
    check_int,
    check_path,
    seed_key,
)
from otonakodomo_env._util.entry_points import make_agent
from otonakodomo_env._util.folder import SAVE_EVERY, OtherWorkError
from otonakodomo_env._util.mixtures import check_mixture
from otonakodomo_env.engine import Array

from ..common.lookahead import local
from ..playing import play_games, rotating_seats
from ..scripted import posts_for
from ..training.settings import Settings
from ..training.weights import Weights, load_weights, save_weights
from .agent import TDAgent
from .network import new_network, new_scorer
from .selfplay import EPISODE, Hyperparameters, learn_from, train_games

GAMES = 20_000  # where no budget is given
GAMES_AT_ONCE = 120
LEARNING_RATE = 0.002  # of a network that can play already
BETWEEN_OPTIONS = "setup_roll", "setup", "lead", "roll", "act", "discard"

# A spoiler starts from random weights, with `blocker` making a falling share of its choices.
SPOILER_WIDTH, SPOILER_RATE, SPOILER_DISCOUNT = 64, 0.01, 0.96
GUIDED, GUIDED_GAMES = 0.8, 3500
WALLING = 0.4  # of its first stage: it must have a wall before it can try to lead from behind one

# As a stand-in, `td` learns too, or the spoiler would learn its blind spots in place of a wall.
ADAPTING = Hyperparameters(
    0.003, trace=0.5, discount=0.98, guided=0.0, explore=0.0, pool=0.0, sparring=True
)
ADAPTS_AFTER, ADAPTS_EVERY = 2000, 4  # of the spoiler's games


def _episodes(
    learner: Agent, rival: Agent, rules: Rules, seed: int, numbers: Array
) -> list[tuple[int, States]]:
    """For each game not forfeited: the learner's seat, its afterstates and the last position."""
    seats, seating = rotating_seats(len(numbers), rules.players)
    kept_games, kept = [], []

    def keep(states: States, games: Array, actions: Array) -> None:
        legal = states.action_mask()[np.arange(len(games)), actions] == 1
        after, mine = states[legal].apply(actions[legal]), (states.player == seats[games])[legal]
        chosen = np.isin(after.phase, BETWEEN_OPTIONS) & ~after.records["swapped"]
        wanted = chosen & mine | after.is_over
        kept_games.append(games[legal][wanted])
        kept.append(after[wanted])

    final = play_games([learner, rival], seating, rules, seed, numbers, keep).final
    games, positions = np.concatenate(kept_games), States.concatenate(kept)
    fair = np.flatnonzero(final.reason != "forfeit")
    return [(int(seats[game]), positions[games == game]) for game in fair]


def _batches(
    games: float, seconds: float, first: int, done: int, spent: float
) -> Iterator[tuple[int, int, float]]:
    """How many games to play at once, each time with the games and the share of the budget spent.

    The clock starts after the first batch, which may have to compile. Against it, batches begin
    small and grow while they are quick, so that a slow rival does not overrun it.
    """
    start, before, size = None, spent, GAMES_AT_ONCE if seconds == math.inf else first
    while spent < 1:
        count, began = int(min(size, games - done)), time.monotonic()
        yield count, done, spent
        done, now = done + count, time.monotonic()
        start = start or now
        spent = max(done / games, before + (now - start) / seconds)
        if now - began < seconds / 50:
            size = min(2 * size, GAMES_AT_ONCE)


def _mixture(rival: Any, seed: int) -> tuple[list[Agent], Array]:
    """The agents, and each one's share of the games."""
    agents, shares = [rival], np.ones(1)
    if isinstance(rival, Mapping):
        members, shares = check_mixture(rival)
        agents = [m if isinstance(m, Agent) else make_agent(m, seed, False) for m in members]
    elif not isinstance(rival, Agent):
        raise ValueError(f"expected an agent, such as make('greedy'), not {brief(rival)}")
    return agents, shares


class _Learner:
    def __init__(self, rules: Rules, spoiler: bool, seed: int) -> None:
        self.rules, self.spoiler, self.seed, self.games = rules, spoiler, seed, 0
        self.agent, self.partner = TDAgent(), TDAgent()
        if spoiler:
            rng = np.random.default_rng(seed)
            self.agent._networks[rules] = new_network(rules, SPOILER_WIDTH, rng)
        self.network = self.agent._network(rules)  # changed in place
        self._memory = new_scorer(), np.zeros(1, EPISODE), rules.tables

    def weights(self, **notes: Any) -> Weights:
        """With any `notes` they are a checkpoint, and have the partner's too."""
        tensors = dict(zip(("rows", "heads"), self.network, strict=True))
        if notes and self.spoiler:
            names = "partner.rows", "partner.heads"
            tensors |= zip(names, self.partner._network(self.rules), strict=True)
        width = tensors["rows"].shape[1]
        return Weights("td", self.rules, width, tensors, {"games": self.games} | notes)

    def restore(self, path: Path, work: list[Any]) -> tuple[int, int, float]:
        """The stage that a checkpoint has reached, and the games and the share of it spent."""
        stored = load_weights(path)
        if stored.notes.get("work") != work or stored.rules != self.rules:
            raise OtherWorkError(f"{path} is the checkpoint of another response")
        for name, array in self.weights(work=work).tensors.items():
            array[:] = stored.tensors[name]
        self.games = stored.notes["games"]
        return tuple(stored.notes["reached"])

    def play(self, rival: Agent, count: int, spent: float, from_scratch: bool) -> None:
        """Learn from some games of a stage, of which the share `spent` is over."""
        rules, usual = self.rules, Settings(algo="td")
        guided = max(0.0, 1 - max(self.games / GUIDED_GAMES, spent))
        walling = from_scratch and (spent < WALLING or self.games < 2 * GUIDED_GAMES)
        settings = Hyperparameters(
            learning_rate=(SPOILER_RATE if from_scratch else LEARNING_RATE) * (1 - spent),
            trace=usual.trace,
            discount=SPOILER_DISCOUNT if self.spoiler else usual.gamma,
            guided=GUIDED * guided * from_scratch,
            explore=0.0,
            pool=0.0,
            sparring=True,
            spoiler=self.spoiler,
            adjudicated=rules.limit == "nearest" and not walling,
        )
        numbers = self.games + np.arange(count)
        if type(rival) is TDAgent:
            theirs, opening = rival._network(rules), States.start(1, rules).records
            game = *self._memory, local.workspace, opening, posts_for(rules, "centre")
            train_games(self.network, theirs, *game, settings, self.seed, numbers)
            if rival is self.partner and self.games > ADAPTS_AFTER:
                few = numbers[: count // ADAPTS_EVERY]
                train_games(theirs, self.network, *game, ADAPTING, self.seed, few)
        else:
            for seat, positions in _episodes(self.agent, rival, rules, self.seed, numbers):
                learn_from(self.network, *self._memory, settings, seat, positions.records)
        self.games += count


def best_response(
    rival: Agent | Mapping[Any, float],
    rules: Rules,
    out: str | os.PathLike[str],
    *,
    games: int | None = None,
    minutes: float | None = None,
    spoiler: bool = False,
    stand_in: Agent | None = None,
    seed: int = 0,
    progress: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Path:
    """Train a `td` network against a frozen agent, and save it as a weights file for `make`.

    It learns in stages: a spoiler against a `td` that adapts to it, then either kind against
    `stand_in` if there is one, and last against `rival`.

    Args:
        rival: plays all the other seats. Of a dict from agents or specs to weights, one is drawn
            for each game.
        rules: the game's; the board must be 9×9.
        out: the file to write, in a folder that exists. Its path is returned.
        games: the most to learn from in each stage; 20,000 if there are no `minutes` either.
        minutes: the most to take, shared equally by the stages. The seed then no longer decides
            the result.
        spoiler: learn from random weights only not to lose, where otherwise the shipped `td`
            goes on learning to win.
        stand_in: a quicker agent that plays much like `rival`.
        seed: decides the dice.
        progress: show a bar for each stage.
        checkpoint: a file that keeps the learning until it is over. The same call goes on from it.

    Examples:
        >>> path = best_response(make("td"), Rules(), "wall.safetensors", games=4, spoiler=True)
        >>> spoiler = make(path)
    """
    path, rules, seed = check_path("out", out), Rules.of(rules), seed_key(check_int("seed", seed))
    if games is None and minutes is None:
        games = GAMES
    most = math.inf if games is None else check_int("games", games, 1)
    seconds = math.inf if minutes is None else 60 * check_float("minutes", minutes, 1e-6, 1e7)
    stages = {"a stand-in": _mixture(stand_in, seed)} if stand_in is not None else {}
    stages["the agent"] = _mixture(rival, seed)
    learner = _Learner(rules, check_bool("spoiler", spoiler), seed)
    if spoiler and list(map(type, next(iter(stages.values()))[0])) != [TDAgent]:
        stages = {"td": _mixture(learner.partner, seed)} | stages
    kept = None if checkpoint is None else check_path("checkpoint", checkpoint)
    work, saved = [games, minutes, spoiler, seed, list(stages)], time.monotonic()
    reached = learner.restore(kept, work) if kept and kept.exists() else (0, 0, 0.0)
    for stage, (name, (agents, shares)) in list(enumerate(stages.items()))[reached[0] :]:
        total, text = None if minutes else games, f"learning against {name}"
        start = reached[1:] if stage == reached[0] else (0, 0.0)
        with tqdm(
            desc=text, total=total, initial=start[0], unit=" games", disable=not progress
        ) as bar:
            for count, done, spent in _batches(most, seconds / len(stages), rules.players, *start):
                if kept and time.monotonic() - saved > SAVE_EVERY:
                    save_weights(kept, learner.weights(work=work, reached=[stage, done, spent]))
                    saved = time.monotonic()
                drawn = np.random.default_rng([seed, learner.games]).multinomial(count, shares)
                for member in np.flatnonzero(drawn):
                    learner.play(agents[member], int(drawn[member]), spent, spoiler and not stage)
                bar.update(count)
    save_weights(path, learner.weights())
    if kept:
        kept.unlink(missing_ok=True)
    return path
