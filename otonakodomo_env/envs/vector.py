"""The Gymnasium view for many games at once, over `BatchEnv`."""

import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from .._util.checks import brief, check_choice, seed_key
from ..core.errors import MalformedActionError
from ..core.game import Game
from ..core.rules import Rules
from ..engine.state import Array
from .agents import act_many
from .batch import BatchEnv, BatchStep
from .opponents import Opponents
from .options import IllegalMode, Shaping, fixed_options, planes_space
from .renderer import Renderer

_USE_SYNC = 'use make_vec(..., vectorization_mode="sync")'


class _Endings:
    """The episodes that one step ended. Each array has a row for every game."""

    def __init__(self, games: int) -> None:
        self.ended, self.terminated = np.zeros((2, games), bool)
        self.rewards, self.potentials = np.zeros((2, games), np.float32)
        self.planes = np.full(games, None)
        self.info = {"outcome": np.full(games, "", object), "is_success": np.zeros(games, bool)}
        self.seats = np.zeros(games, np.int64)
        self.games: dict[int, Game] = {}


@fixed_options("seat", "autoreset_mode", "threads")
class SingleSeatVectorEnv(VectorEnv):
    """What `gymnasium.make_vec` builds. It takes the arguments of `Otonakodomo-v0`, and these.

    Args:
        num_envs: how many games.
        autoreset_mode: with `AutoresetMode.SAME_STEP` a game that ends restarts in that step, and
            `info` has "final_obs" and "final_info". With `NEXT_STEP` it restarts in the next,
            which ignores its action; Gymnasium's wrappers of observations need this mode.
        threads: as in `BatchEnv`.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.SAME_STEP,
        "render_modes": ["ansi", "rgb_array"],
        "render_fps": 4,
    }
    rules: Rules
    _held: _Endings | None = None  # in next-step mode, the endings that the last step showed
    _potential: Array | None = None  # the learner's, as of the last step
    _interrupted = False

    def __init__(
        self,
        num_envs: int = 1,
        rules: Rules | None = None,
        *,
        opponent: Any = "greedy",
        seat: int | str | None = "random",
        illegal: IllegalMode = "forfeit",
        shaping: float = 0.0,
        gamma: float | None = None,
        trust_pickle: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        render_mode: str | None = None,
        threads: int | None = None,
        **rule_options: Any,
    ) -> None:
        vars(self)["rules"] = Rules.of(rules, **rule_options)
        self.batch = BatchEnv(
            num_envs, self.rules, illegal=illegal, observations=False, threads=threads
        )
        self.num_envs = self.batch.num_envs
        self.metadata = self.metadata | {"autoreset_mode": _autoreset_mode(autoreset_mode)}
        self.render_mode = render_mode and check_choice(
            "render_mode", render_mode, ("ansi", "rgb_array")
        )
        self._opponents = Opponents(opponent, seat, self.rules.players, trust_pickle)
        self._shaping = Shaping.checked(shaping, gamma)
        self._all = np.arange(self.num_envs)
        self.single_observation_space = planes_space(self.rules)
        self.single_action_space = spaces.Discrete(self.rules.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._warn_of_miscount()

    def _warn_of_miscount(self) -> None:
        release = tuple(int(part) for part in gymnasium.__version__.split(".")[:2])
        if release < (1, 4) and self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP:
            warnings.warn(
                f"In Gymnasium {gymnasium.__version__}, and any before 1.4, the vector wrapper "
                "RecordEpisodeStatistics loses the first step of each episode that starts in the "
                "step in which the last one ended. To use it, pass autoreset_mode='NextStep'.",
                stacklevel=4,
            )

    @property
    def opponent(self) -> Any:
        """As it was given. Set it, and the new one plays from the next step on."""
        return self._opponents.given

    @opponent.setter
    def opponent(self, opponent: Any) -> None:
        self._opponents.replace(opponent, self.np_random)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start a new game in every slot."""
        if not isinstance(options, Mapping | None) or options:
            raise ValueError(
                f"the native vector environment takes no reset options, such as {brief(options)}; "
                f"for start positions {_USE_SYNC}"
            )
        if seed is not None:
            super().reset(seed=seed_key(seed))
            self._opponents.reseed(self.np_random)
        self.seats = self._opponents.draw_seats(self.np_random, self.num_envs)
        self._play(self._all, self.batch.reset(seed))
        self._held = self._potential = None
        return self._observe(_Endings(self.num_envs))

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play the learner's id in each game, and then the opponents until its next turn."""
        if self._interrupted:
            raise RuntimeError("the last step was cut short in an opponent's turn: call reset()")
        if self._shaping and self._potential is None:
            self._potential = self._potentials()
        if self._held:
            if np.shape(actions) != (self.num_envs,):
                raise MalformedActionError(f"expected {self.num_envs} actions: {brief(actions)}")
            games = np.flatnonzero(~self._held.ended)
            step = self.batch.step(np.asarray(actions)[games], games)
        else:
            games, step = self._all, self.batch.step(actions)
        endings = self._play(games, step)
        if self._shaping:
            before, self._potential = self._potential, self._potentials()
            after = np.where(endings.ended, endings.potentials, self._potential)
            endings.rewards[games] += self._shaping.reward(before, after)[games]
        next_step = self.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP
        self._held = endings if next_step and endings.ended.any() else None
        planes, info = self._observe(endings)
        truncated = endings.ended & ~endings.terminated
        return planes, endings.rewards, endings.terminated, truncated, info

    def action_masks(self) -> Array:
        """The legal ids, bool (games, ids). A game that waits to restart has none."""
        masks = self.batch.observe()["action_mask"].view(bool)
        if self._held:
            masks[self._held.ended] = False
        return masks

    def render(self) -> tuple[Any, ...]:
        """A text or an image for each game."""
        renderer = Renderer(self.render_mode, self.metadata["render_fps"])
        finished = self._held.games if self._held else {}
        games = (finished.get(i) or self.batch.game(i) for i in range(self.num_envs))
        return tuple(map(renderer.render, games))

    def _play(self, games: Array, step: BatchStep) -> _Endings:
        """Go on from `step` until the learner is to act everywhere, noting the games that end."""
        endings, self._interrupted = _Endings(self.num_envs), True
        while True:
            ended = step.terminated | step.truncated
            if ended.any():
                self._note(endings, games[ended], step.rewards[ended], step.terminated[ended])
            turns_after = (step.player - self.seats[games]) % self.rules.players
            waiting = turns_after > 0
            if not waiting.any():
                self._interrupted = False
                return endings
            games = games[waiting]
            step = self._step_opponents(games, turns_after[waiting], step.action_mask[waiting])

    def _step_opponents(self, games: Array, turns_after: Array, masks: Array) -> BatchStep:
        agents, actions = self._opponents.agents, np.empty(len(games), np.int64)
        if all(agent is agents[0] for agent in agents):
            actions[:] = act_many(agents[0], self.batch.states(games))
        else:
            for offset, agent in enumerate(agents, 1):
                if (rows := turns_after == offset).any():
                    actions[rows] = act_many(agent, self.batch.states(games[rows]))
        legal = (np.arange(self.rules.num_actions) == actions[:, None]) & masks.view(bool)
        for row in np.flatnonzero(~legal.any(1)):  # whatever `illegal` says of the learner
            try:
                self.batch.game(games[row]).apply(actions[row])
            except ValueError as error:
                raise type(error)(f"an opponent in game {games[row]}: {error}") from None
        return self.batch.step(actions, games)

    def _note(self, endings: _Endings, games: Array, rewards: Array, terminated: Array) -> None:
        rows, seats = np.arange(len(games)), self.seats[games]
        endings.ended[games], endings.terminated[games] = True, terminated
        endings.rewards[games], endings.seats[games] = rewards[rows, seats], seats
        if self._shaping:
            endings.potentials[games] = self.batch._potentials(games, finished=True)[rows, seats]
        planes = self.batch._observe(games, seats, finished=True)["observation"]
        for game, last in zip(games, planes, strict=True):
            endings.planes[game] = last
            if self.render_mode:
                endings.games[game] = self.batch.finished_game(game)
        endings.info["outcome"][games] = self.batch.final_states(games).reason.tolist()
        endings.info["is_success"][games] = endings.rewards[games] == 1
        self.seats[games] = self._opponents.draw_seats(self.np_random, len(games))

    def _potentials(self) -> Array:
        return self.batch.potentials()[self._all, self.seats]

    def _observe(self, endings: _Endings) -> tuple[Array, dict[str, Any]]:
        """The `info` has the layout that Gymnasium's own vector environments would give it."""
        seen, ended = self.batch.observe(), endings.ended
        planes, final = seen["observation"], endings.info | {"seat": endings.seats}
        info = {"action_mask": seen["action_mask"], "seat": self.seats.copy()}
        info |= _Endings(self.num_envs).info
        if self._held:
            planes[ended], info["action_mask"][ended] = list(endings.planes[ended]), 0
            for key, values in final.items():
                info[key][ended] = values[ended]
        info = _with_masks(info, np.ones(self.num_envs, bool))
        if ended.any() and not self._held:
            final["outcome"] = np.where(ended, final["outcome"], np.full(1, None))
            extra = {"final_obs": endings.planes, "final_info": _with_masks(final, ended)}
            info |= _with_masks(extra, ended)
        return planes, info


def _with_masks(info: dict[str, Any], present: Array) -> dict[str, Any]:
    return info | {f"_{key}": present for key in info}


def _autoreset_mode(mode: Any) -> AutoresetMode:
    """From a member of `AutoresetMode`, its name or its value."""
    text = str(getattr(mode, "value", mode)).replace("_", "").replace("-", "").lower()
    for member in (AutoresetMode.SAME_STEP, AutoresetMode.NEXT_STEP):
        if text == member.value.lower():
            return member
    raise ValueError(
        f"autoreset_mode must be SameStep or NextStep, not {brief(mode)}; for any other {_USE_SYNC}"
    )
