"""The Gymnasium view for many games at once, over `BatchEnv`."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from .._util.checks import check_choice, seed_key
from ..core.rules import Rules
from ..engine.state import Array, Ending
from .agents import act_in_batch
from .batch import BatchEnv, BatchStep
from .opponents import Opponents
from .options import IllegalMode, Shaping, planes_space
from .renderer import Renderer

_REASONS = np.array([None, *(ending.name.lower() for ending in list(Ending)[1:])], object)


class SingleSeatVectorEnv(VectorEnv):
    """What `gymnasium.make_vec` builds. It takes the arguments of `Otonakodomo-v0`, and `threads`.

    A game that ends restarts in the same step; `info` then has "final_obs" and "final_info".
    """

    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "autoreset_mode": AutoresetMode.SAME_STEP,
        "render_modes": ["ansi", "rgb_array"],
        "render_fps": 4,
    }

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
        render_mode: str | None = None,
        threads: int | None = None,
        **rule_options: Any,
    ) -> None:
        self.rules = Rules.of(rules, **rule_options)
        self.batch = BatchEnv(
            num_envs, self.rules, illegal=illegal, observations=False, threads=threads
        )
        self.num_envs = self.batch.num_envs
        self.render_mode = render_mode and check_choice(
            "render_mode", render_mode, ("ansi", "rgb_array")
        )
        self._opponents = Opponents(opponent, seat, self.rules.players)
        self._shaping = Shaping.checked(shaping, gamma)
        self._all = np.arange(self.num_envs)
        self.single_observation_space = planes_space(self.rules)
        self.single_action_space = spaces.Discrete(self.rules.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if options:
            raise ValueError(
                "the native vector environment takes no reset options; for start positions use "
                'make_vec(..., vectorization_mode="sync")'
            )
        if seed is not None:
            super().reset(seed=seed_key(seed))
            self._opponents.reseed(self.np_random)
        self.seats = self._opponents.draw_seats(self.np_random, self.num_envs)
        self._play(self._all, self.batch.reset(seed))
        return self._observe({})

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        before = self._potentials(self._all) if self._shaping else None
        info = self._play(self._all, self.batch.step(actions))
        if self._shaping:
            after = np.where(self._ended, self._final_potentials, self._potentials(self._all))
            self._rewards += self._shaping.reward(before, after)
        planes, info = self._observe(info)
        return planes, self._rewards, self._terminated, self._ended & ~self._terminated, info

    def action_masks(self) -> Array:
        """The legal ids, bool (games, ids)."""
        return self.batch.observe()["action_mask"].view(bool)

    def render(self) -> tuple[Any, ...]:
        renderer = Renderer(self.render_mode, self.metadata["render_fps"])
        return tuple(renderer.render(self.batch.game(i)) for i in range(self.num_envs))

    def _play(self, games: Array, step: BatchStep) -> dict[str, Any]:
        """Go on from `step` until the learner is to act everywhere, noting the games that end."""
        self._rewards = np.zeros(self.num_envs, np.float32)
        self._final_potentials = np.zeros(self.num_envs, np.float32)
        self._ended, self._terminated = np.zeros((2, self.num_envs), bool)
        info: dict[str, Any] = {}
        while True:
            ended = step.terminated | step.truncated
            if ended.any():
                self._note_endings(games[ended], step.rewards[ended], step.terminated[ended], info)
            turns_after = (step.player - self.seats[games]) % self.rules.players
            waiting = turns_after > 0
            if not waiting.any():
                return info
            games, turns_after = games[waiting], turns_after[waiting]
            step = self._step_opponents(games, turns_after)

    def _step_opponents(self, games: Array, turns_after: Array) -> BatchStep:
        actions = np.empty(len(games), np.int64)
        for offset, agent in enumerate(self._opponents.agents, 1):
            if (rows := turns_after == offset).any():
                actions[rows] = act_in_batch(agent, self.batch, games[rows])
        try:
            return self.batch._step(actions, games, None, strict=True)[0]
        except ValueError as error:
            raise type(error)(f"an opponent in {error}") from None

    def _note_endings(
        self, games: Array, rewards: Array, terminated: Array, info: dict[str, Any]
    ) -> None:
        seats = self.seats[games]
        self._rewards[games] = rewards[np.arange(len(games)), seats]
        self._ended[games], self._terminated[games] = True, terminated
        if self._shaping:
            self._final_potentials[games] = self._potentials(games, finished=True)
        if not info:
            final = {
                "outcome": np.full(self.num_envs, None),
                "is_success": np.zeros(self.num_envs, bool),
            }
            info.update(final_obs=np.full(self.num_envs, None), final_info=final)
            final.update(_outcome=self._ended, _is_success=self._ended)
            info.update(_final_obs=self._ended, _final_info=self._ended)
        planes = self.batch._observe(games, seats, finished=True)["observation"]
        for game, last in zip(games, planes, strict=True):
            info["final_obs"][game] = last
        info["final_info"]["outcome"][games] = _REASONS[self.batch._records(games, True)["ending"]]
        info["final_info"]["is_success"][games] = self._rewards[games] == 1
        self.seats[games] = self._opponents.draw_seats(self.np_random, len(games))

    def _potentials(self, games: Array, finished: bool = False) -> Array:
        self.batch._select(None)
        return self.batch._potentials(games, finished)[np.arange(len(games)), self.seats[games]]

    def _observe(self, info: dict[str, Any]) -> tuple[Array, dict[str, Any]]:
        seen, everywhere = self.batch.observe(), np.ones(self.num_envs, bool)
        info.update(action_mask=seen["action_mask"], _action_mask=everywhere)
        info.update(seat=self.seats.copy(), _seat=everywhere)
        return seen["observation"], info
