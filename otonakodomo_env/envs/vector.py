"""The Gymnasium view for many games at once, over `BatchEnv`."""

import warnings
from collections.abc import Mapping
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from .._util.checks import brief, check_bool, check_choice, seed_key
from ..core.actions import refuse
from ..core.encodings import Encoding
from ..core.errors import MalformedActionError
from ..core.game import Game
from ..core.progress import Progress
from ..core.rules import RuleOptions, Rules
from ..core.states import States
from ..engine.state import Array
from .agents import act_many
from .batch import BatchEnv, BatchStep
from .opponents import Opponents, check_passed_over
from .options import IllegalMode, Reward, Shaping, fixed_options, observation_space
from .renderer import Renderer

_USE_SYNC = 'use make_vec(..., vectorization_mode="sync")'


class _Endings:
    """The episodes that one step ended. Each array has a row for every game."""

    def __init__(self, games: int) -> None:
        self.ended, self.terminated = np.zeros((2, games), bool)
        self.rewards, self.potentials = np.zeros((2, games), np.float32)
        self.planes = np.full(games, None)
        self.info: dict[str, Array] = {}
        self.games: dict[int, Game] = {}  # for rendering


@fixed_options("seat", "autoreset_mode", "threads", "progress")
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
    _starts: States | None = None
    _interrupted = _progress = False

    def __init__(
        self,
        num_envs: int = 1,
        rules: Rules | None = None,
        *,
        opponent: Any = "greedy",
        seat: int | str | None = "random",
        encoding: Encoding = "planes",
        reward: Reward = "win",
        illegal: IllegalMode = "forfeit",
        shaping: float = 0.0,
        gamma: float | None = None,
        starts: States | None = None,
        progress: bool = False,
        trust_pickle: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        render_mode: str | None = None,
        threads: int | None = None,
        **rule_options: Unpack[RuleOptions],
    ) -> None:
        vars(self)["rules"] = Rules.of(rules, **rule_options)
        self.batch = BatchEnv(
            num_envs,
            self.rules,
            encoding=encoding,
            illegal=illegal,
            observations=False,
            threads=threads,
        )
        self.num_envs = self.batch.num_envs
        self.metadata = self.metadata | {"autoreset_mode": _autoreset_mode(autoreset_mode)}
        vars(self)["autoreset_mode"] = self.metadata["autoreset_mode"]  # as SyncVectorEnv has it
        self.render_mode = render_mode and check_choice(
            "render_mode", render_mode, ("ansi", "rgb_array")
        )
        self._opponents = Opponents(opponent, seat, self.rules.players, trust_pickle, self.num_envs)
        self._shaping = Shaping.checked(shaping, gamma, reward)
        self.starts, self._progress = starts, check_bool("progress", progress)
        self._all = np.arange(self.num_envs)
        self.single_observation_space = observation_space(self.rules, encoding)
        self.single_action_space = spaces.Discrete(self.rules.shapes(encoding)[1])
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

    @property
    def starts(self) -> States | None:
        """The positions that games start from. Set them, and every later start uses them."""
        return self._starts

    @starts.setter
    def starts(self, starts: States | None) -> None:
        self.batch.starts = starts
        self._starts = starts

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start a new game in every slot. The one option, "starts", sets `starts`."""
        if not isinstance(options, Mapping | None) or set(options or ()) - {"starts"}:
            raise ValueError(
                'the native vector environment has one reset option, {"starts": States.of(games)}, '
                f"and not {brief(options)}; for others {_USE_SYNC}"
            )
        seed = None if seed is None else seed_key(seed)
        if options:
            self.starts = options["starts"]
        if seed is not None:
            super().reset(seed=seed)
            self._opponents.reseed(self.np_random)
        step = self.batch.reset(seed)
        self.seats = self._opponents.seats_for(
            step.player, self._starts is not None, self.np_random
        )
        self._opponents.draw(self._all, self.np_random)
        self._play(self._all, step, learner_acted=False)
        self._held = self._potential = None
        return self._observe(_Endings(self.num_envs))

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play the learner's id in each game, and then the opponents until its next turn."""
        if self._interrupted:
            raise RuntimeError("the last step was cut short in an opponent's turn: call reset()")
        if self._shaping and self._potential is None:
            self._potential = self._potentials(self._all)
        if self._held:
            if np.shape(actions) != (self.num_envs,):
                raise MalformedActionError(f"expected {self.num_envs} actions: {brief(actions)}")
            games = np.flatnonzero(~self._held.ended)
            step = self.batch.step(np.asarray(actions)[games], games)
        else:
            games, step = self._all, self.batch.step(actions)
        endings = self._play(games, step, learner_acted=True)
        if self._shaping:
            before, self._potential = self._potential, self._potentials(self._all)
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

    def _play(self, games: Array, step: BatchStep, learner_acted: bool) -> _Endings:
        """Go on from `step` until the learner is to act everywhere, noting the episodes that end.

        From a start position a game may end before the learner has acted, and is then no episode.
        """
        endings, self._interrupted = _Endings(self.num_envs), True
        started = np.full(self.num_envs, 0 if learner_acted else 1)  # games, since it last acted
        while True:
            if (ended := step.terminated | step.truncated).any():
                if (episodes := ended & (started[games] == 0)).any():
                    self._note(endings, games[episodes], step.terminated[episodes])
                started[games[ended]] += 1
                check_passed_over(started.max())
                self.seats[games[ended]] = self._opponents.seats_for(
                    step.player[ended], self._starts is not None, self.np_random
                )
                self._opponents.draw(games[ended], self.np_random)
            turns_after = (step.player - self.seats[games]) % self.rules.players
            if not (waiting := turns_after > 0).any():
                self._interrupted = False
                return endings
            games = games[waiting]
            step = self._step_opponents(games, turns_after[waiting])

    def _step_opponents(self, games: Array, turns_after: Array) -> BatchStep:
        states, actions = self.batch.states(games), np.empty(len(games), np.int64)
        for agent, rows in self._opponents.to_act(games, turns_after):
            if rows.any():
                actions[rows] = act_many(agent, states if rows.all() else states[rows])
        ids = actions.clip(0, self.rules.num_actions - 1)
        legal = (ids == actions) & (states.action_mask()[np.arange(len(games)), ids] == 1)
        for row in np.flatnonzero(~legal).tolist():  # whatever `illegal` says of the learner's
            refuse(states.game(row), int(actions[row]), f"an opponent in game {games[row]}")
        return self.batch.step(actions, games, encoding="planes")

    def _note(self, endings: _Endings, games: Array, terminated: Array) -> None:
        final, seats = self.batch.final_states(games), self.seats[games]
        endings.ended[games], endings.terminated[games] = True, terminated
        endings.rewards[games] = final.rewards()[np.arange(len(games)), seats]
        if self._shaping:
            endings.potentials[games] = self._potentials(games, finished=True)
        for row, planes in enumerate(self.batch.final_observation(games, seats)["observation"]):
            endings.planes[games[row]] = planes
            if self.render_mode:
                endings.games[games[row]] = final.game(row)
        facts = {"seat": seats, "outcome": final.reason.astype(object)}
        facts |= {"is_success": final.winner == seats} | self._progress_in(final, seats)
        facts |= self._opponents.info(games)
        for key, values in facts.items():
            if key not in endings.info:
                blank = None if values.dtype == object else 0
                endings.info[key] = np.full(self.num_envs, blank, values.dtype)
            endings.info[key][games] = values

    def _progress_in(self, states: States, seats: Array) -> dict[str, Array]:
        fields = Progress.of(states)._asdict() if self._progress else {}
        return {key: values[np.arange(len(seats)), seats] for key, values in fields.items()}

    def _potentials(self, games: Array, finished: bool = False) -> Array:
        by_seat = self.batch._potentials(
            games, bool(self._shaping and self._shaping.progress), finished
        )
        return by_seat[np.arange(len(games)), self.seats[games]]

    def _observe(self, endings: _Endings) -> tuple[Array, dict[str, Any]]:
        """The `info` has the layout that Gymnasium's own vector environments would give it."""
        seen, ended = self.batch.observe(), endings.ended
        planes = seen["observation"]
        info = {
            "action_mask": seen["action_mask"],
            "seat": self.seats.copy(),
            "outcome": np.full(self.num_envs, "", object),
            "is_success": np.zeros(self.num_envs, bool),
            **self._opponents.info(self._all),
        }
        if self._progress:
            info |= self._progress_in(self.batch.states(), self.seats)
        if self._held:
            planes[ended], info["action_mask"][ended] = list(endings.planes[ended]), 0
            for key, values in endings.info.items():
                info[key][ended] = values[ended]
        info = _with_masks(info, np.ones(self.num_envs, bool))
        if ended.any() and not self._held:
            final = {"final_obs": endings.planes, "final_info": _with_masks(endings.info, ended)}
            info |= _with_masks(final, ended)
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
