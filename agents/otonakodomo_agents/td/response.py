"""Learns a response to a frozen agent: a `td` network that plays to win, or only not to lose.

The learning is that of `selfplay`, from one seat. Against another `td` the games are played in
compiled code; any other agent is asked through `play_games`, and the learning follows each batch.
"""

import math
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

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

from ..playing import play_games, rotating_seats
from ..training.settings import Settings
from ..training.weights import Weights, load_weights, save_weights
from .agent import TDAgent
from .network import new_network
from .selfplay import Hyperparameters, Worker

#: An agent, or a mixture: a dict from agents or specs to weights.
Rival: TypeAlias = Agent | Mapping[Any, float]

GAMES = 20_000  # where no budget is given
GAMES_AT_ONCE = 120
LEARNING_RATE = 0.002  # of a network that can play already
BETWEEN_OPTIONS = "setup_roll", "setup", "lead", "roll", "act", "discard"  # the phases

# A spoiler starts from random weights, with `blocker` making a falling share of its choices.
SPOILER_WIDTH = 64
SPOILER_RATE = 0.01
SPOILER_DISCOUNT = 0.96
GUIDED = 0.8
GUIDED_GAMES = 3500
WALLING = 0.4  # of its first stage: it must have a wall before it can try to lead from behind one

# As a stand-in, `td` learns too, or the spoiler would learn its blind spots in place of a wall.
ADAPTING = Hyperparameters(
    learning_rate=0.003,
    td_lambda=0.5,
    discount=0.98,
    guided=0.0,
    explore=0.0,
    pool=0.0,
    sparring=True,
)
ADAPTS_AFTER = 2000  # of the spoiler's games
ADAPTS_EVERY = 4


class _Stage(NamedTuple):
    """A part of the learning, against one agent or mixture."""

    name: str
    agents: list[Agent]
    shares: Array  # of the games, for each agent


class _Progress(NamedTuple):
    """How far the learning has got."""

    stage: int
    games: int  # of that stage
    spent: float  # the share of its budget


def _stage(name: str, rival: Rival, seed: int) -> _Stage:
    if isinstance(rival, Mapping):
        members, shares = check_mixture(rival)
        agents = [m if isinstance(m, Agent) else make_agent(m, seed, False) for m in members]
        return _Stage(name, agents, shares)
    if not isinstance(rival, Agent):
        raise ValueError(f"expected an agent, such as make('greedy'), not {brief(rival)}")
    return _Stage(name, [rival], np.ones(1))


def _batches(
    games: float, seconds: float, first_size: int, start: _Progress
) -> Iterator[tuple[int, _Progress]]:
    """How many games of a stage to play at once, each time with the progress before them.

    The clock starts after the first batch, which may have to compile. Against it, batches begin
    small and grow while they are quick, so that a slow rival does not overrun it.
    """
    size = GAMES_AT_ONCE if seconds == math.inf else first_size
    clock_started = None
    reached = start
    while reached.spent < 1:
        count = int(min(size, games - reached.games))
        began = time.monotonic()
        yield count, reached
        now = time.monotonic()
        clock_started = clock_started or now
        played = reached.games + count
        spent = max(played / games, start.spent + (now - clock_started) / seconds)
        reached = _Progress(start.stage, played, spent)
        if now - began < seconds / 50:
            size = min(2 * size, GAMES_AT_ONCE)


def _episodes(
    learner: Agent, rival: Agent, rules: Rules, seed: int, numbers: Array
) -> list[tuple[int, States]]:
    """For each game not forfeited: the learner's seat, its afterstates and the last position."""
    seats, seating = rotating_seats(len(numbers), rules.players)
    kept: list[States] = []
    kept_games: list[Array] = []

    def keep(states: States, games: Array, actions: Array) -> None:
        is_chosen = np.arange(rules.num_actions) == actions[:, None]
        legal = (states.action_mask() & is_chosen).any(1)
        after = states[legal].apply(actions[legal])
        is_own = (states.player == seats[games])[legal]
        ends_an_option = np.isin(after.phase, BETWEEN_OPTIONS) & ~after.records["swapped"]
        wanted = (is_own & ends_an_option) | after.is_over
        kept.append(after[wanted])
        kept_games.append(games[legal][wanted])

    final = play_games([learner, rival], seating, rules, seed, numbers, keep).final
    positions = States.concatenate(kept)
    games = np.concatenate(kept_games)
    fair = np.flatnonzero(final.reason != "forfeit")
    return [(int(seats[game]), positions[games == game]) for game in fair]


class _Learner:
    """The network that responds, and the `td` that a spoiler first spars with."""

    def __init__(self, rules: Rules, spoiler: bool, seed: int) -> None:
        self.rules = rules
        self.spoiler = spoiler
        self.seed = seed
        self.games = 0
        self.agent = TDAgent()
        self.partner = TDAgent()
        if spoiler:
            rng = np.random.default_rng(seed)
            self.agent._networks[rules] = new_network(rules, SPOILER_WIDTH, rng)
        self.network = self.agent._network(rules)  # changed in place
        self._worker = Worker(rules)

    def weights(self) -> Weights:
        width = self.network.rows.shape[1]
        return Weights("td", self.rules, width, self.network._asdict(), {"games": self.games})

    def checkpoint(self, work: list[object], reached: _Progress) -> Weights:
        """`work` is the arguments that a call must have, to go on from it."""
        weights = self.weights()
        notes = weights.notes | {"work": work, "reached": list(reached)}
        return weights._replace(tensors=self._learned_tensors(), notes=notes)

    def restore(self, path: Path, work: list[object]) -> _Progress:
        stored = load_weights(path)
        if stored.notes.get("work") != work or stored.rules != self.rules:
            raise OtherWorkError(f"{path} is the checkpoint of another response")
        for name, array in self._learned_tensors().items():
            array[:] = stored.tensors[name]
        self.games = stored.notes["games"]
        return _Progress(*stored.notes["reached"])

    def _learned_tensors(self) -> dict[str, Array]:
        tensors = self.network._asdict()
        if self.spoiler:
            partner = self.partner._network(self.rules)
            tensors |= {"partner.rows": partner.rows, "partner.heads": partner.heads}
        return tensors

    def play(self, stage: _Stage, count: int, reached: _Progress) -> None:
        """Learn from some games, each against an agent of the stage that is drawn for it."""
        counts = np.random.default_rng([self.seed, self.games]).multinomial(count, stage.shares)
        for rival, games in zip(stage.agents, counts.tolist(), strict=True):
            if games:
                numbers = self.games + np.arange(games)
                self._play(rival, numbers, self._settings(reached))
                self.games += games

    def _settings(self, reached: _Progress) -> Hyperparameters:
        usual = Settings(algo="td")
        if self.spoiler and reached.stage == 0:  # it starts from random weights
            learning_rate = SPOILER_RATE
            guided = GUIDED * max(0.0, 1 - max(self.games / GUIDED_GAMES, reached.spent))
            walling = reached.spent < WALLING or self.games < 2 * GUIDED_GAMES
        else:
            learning_rate = LEARNING_RATE
            guided = 0.0
            walling = False
        return Hyperparameters(
            learning_rate=learning_rate * (1 - reached.spent),
            td_lambda=usual.trace,
            discount=SPOILER_DISCOUNT if self.spoiler else usual.gamma,
            guided=guided,
            explore=0.0,
            pool=0.0,
            sparring=True,
            spoiler=self.spoiler,
            adjudicated=self.rules.limit == "nearest" and not walling,
        )

    def _play(self, rival: Agent, numbers: Array, settings: Hyperparameters) -> None:
        if type(rival) is not TDAgent:
            for seat, afterstates in _episodes(self.agent, rival, self.rules, self.seed, numbers):
                self._worker.learn_from(self.network, settings, seat, afterstates)
            return
        theirs = rival._network(self.rules)
        self._worker.train(self.network, theirs, settings, self.seed, numbers)
        if rival is self.partner and self.games > ADAPTS_AFTER:
            few = numbers[: len(numbers) // ADAPTS_EVERY]
            self._worker.train(theirs, self.network, ADAPTING, self.seed, few)


def best_response(
    rival: Rival,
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
    path = check_path("out", out)
    rules = Rules.of(rules)
    seed = seed_key(check_int("seed", seed))
    spoiler = check_bool("spoiler", spoiler)
    progress = check_bool("progress", progress)
    checkpoint = None if checkpoint is None else check_path("checkpoint", checkpoint)
    if minutes is not None:
        minutes = check_float("minutes", minutes, 1e-6, 1e7)
    if games is not None:
        games = check_int("games", games, 1, 10**12)
    elif minutes is None:
        games = GAMES
    if not path.parent.is_dir():  # which must not come to light only after the learning
        raise FileNotFoundError(f"out must be in a folder that exists, and {path.parent} does not")

    stages = [_stage("the agent", rival, seed)]
    if stand_in is not None:
        stages.insert(0, _stage("a stand-in", stand_in, seed))
    learner = _Learner(rules, spoiler, seed)
    if spoiler and [type(agent) for agent in stages[0].agents] != [TDAgent]:
        stages.insert(0, _stage("td", learner.partner, seed))
    most_games = games or math.inf  # this and the next are for each stage
    most_seconds = 60 * (minutes or math.inf) / len(stages)

    work: list[object] = [games, minutes, spoiler, seed, [stage.name for stage in stages]]
    start = _Progress(stage=0, games=0, spent=0.0)
    if checkpoint and checkpoint.exists():
        start = learner.restore(checkpoint, work)
    last_saved = time.monotonic()
    for stage in stages[start.stage :]:
        with tqdm(
            desc=f"learning against {stage.name}",
            total=None if minutes else games,
            initial=start.games,
            unit=" games",
            disable=not progress,
        ) as bar:
            for count, reached in _batches(most_games, most_seconds, rules.players, start):
                if checkpoint and time.monotonic() - last_saved > SAVE_EVERY:
                    save_weights(checkpoint, learner.checkpoint(work, reached))
                    last_saved = time.monotonic()
                learner.play(stage, count, reached)
                bar.update(count)
        start = _Progress(stage=start.stage + 1, games=0, spent=0.0)
    save_weights(path, learner.weights())
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return path
