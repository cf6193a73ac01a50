"""The Gymnasium environment: one seat against opponents."""

import itertools
from typing import Any, ClassVar, Unpack

import gymnasium
import numpy as np

from ..core.game import Game
from ..core.rules import Rules
from ..core.states import States
from ..engine.state import Array
from .aec import DicemondEnv
from .opponents import Opponents, check_passed_over
from .options import IllegalMode, SharedOptions, fixed_options
from .renderer import RENDER_MODES

_ONLY_GAME = np.zeros(1, int)


@fixed_options("seat", "progress")
class SingleSeatEnv(gymnasium.Env[Array, Any]):
    """`Otonakodomo-v0`. A step plays the learner's id, then the opponents until its next turn.

    Args:
        rules: a `Rules`. Its keywords, such as `players=3`, may be given in its place.
        opponent: a spec that `otonakodomo_agents.make` takes, such as "search:budget=500", or an
            object with `act(game)`. A dict from those to weights, such as `{"td": 7, "greedy": 3}`,
            is a mixture: one is drawn for each game, and `info["opponent"]` names it. A list has
            one of any of these for each other seat.
        seat: the learner's seat, or "random" to draw it for each episode. From a given position,
            a "random" seat is that of the player to act.
        illegal: as in `raw_env`. An opponent's illegal action always raises.
        trust_pickle: allow an opponent that is a Stable-Baselines3 `.zip`.
        options: `encoding`, `reward`, `render_mode`, `shaping`, `gamma`, `starts` and `progress`,
            as in `raw_env`. `OtonakodomoDense-v0` has `encoding="flat"` and `reward="progress"`.
    """

    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "render_modes": list(RENDER_MODES),
        "render_fps": 4,
    }
    rules: Rules
    seat: int

    def __init__(
        self,
        rules: Rules | None = None,
        *,
        opponent: Any = "greedy",
        seat: int | str | None = "random",
        illegal: IllegalMode = "forfeit",
        trust_pickle: bool = False,
        render_mode: str | None = None,
        **options: Unpack[SharedOptions],
    ) -> None:
        self._aec = DicemondEnv(rules, illegal=illegal, render_mode=render_mode, **options)
        vars(self).update(rules=self._aec.rules, seat=0)
        self._opponents = Opponents(opponent, seat, self.rules.players, trust_pickle)
        self.observation_space = self._aec.state_space
        self.action_space = self._aec.action_space("player_0")

    @property
    def game(self) -> Game:
        """The game being played."""
        return self._aec.game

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
        return self._aec.starts

    @starts.setter
    def starts(self, starts: States | None) -> None:
        self._aec.starts = starts

    @property
    def render_mode(self) -> str | None:
        """What `render` gives. It may be changed."""
        return self._aec.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._aec.render_mode = mode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """`options` are those of `raw_env.reset`.

        A game from `starts` that ends before the learner can act is passed over.
        """
        self._aec.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        if seed is not None:
            self._opponents.reseed(self.np_random)
        one_position = bool(options and options.get("position") is not None)
        given = one_position or self.starts is not None
        for tried in itertools.count(1):
            seats = self._opponents.seats_for(np.array([self.game.player]), given, self.np_random)
            vars(self)["seat"] = int(seats[0])
            self._opponents.draw(_ONLY_GAME, self.np_random)
            self._play_opponents()
            if not self.game.is_over:
                break
            if one_position:
                raise ValueError(
                    f"from that position the game ended before seat {self.seat} could act"
                )
            check_passed_over(tried + 1)
            self._aec.reset()
        return self._observe()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self.game.is_over:
            raise RuntimeError("the game is over: call reset()")
        self._play_opponents()  # only has work if an opponent raised during the last step
        self._aec.step(action)
        self._play_opponents()
        aec, name = self._aec, self._aec.possible_agents[self.seat]
        planes, info = self._observe()
        reward = aec._cumulative_rewards[name]
        return planes, reward, aec.terminations[name], aec.truncations[name], info

    def action_masks(self) -> Array:
        """The legal ids, bool (ids,), as sb3-contrib asks for them."""
        return self.game._observe(self.seat, self._aec._flat)["action_mask"].astype(bool)

    def render(self) -> Any:
        return self._aec.render()

    def close(self) -> None:
        self._aec.close()

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        """Every `info` has the same keys, and values of the same types, as Minari needs."""
        seen, outcome = self.game._observe(self.seat, self._aec._flat), self.game.outcome
        return seen["observation"], {
            "action_mask": seen["action_mask"],
            "seat": self.seat,
            "outcome": outcome.reason if outcome else "",
            "is_success": outcome is not None and outcome.winner == self.seat,
            **{key: names[0] for key, names in self._opponents.info(_ONLY_GAME).items()},
            **self._aec.infos[self._aec.possible_agents[self.seat]],
        }

    def _play_opponents(self) -> None:
        game = self.game
        while not game.is_over and game.player != self.seat:
            agent = self._opponents.agent((game.player - self.seat) % self.rules.players)
            action = agent.act(game.copy())
            try:
                game.copy().apply(action)
            except ValueError as error:
                raise type(error)(f"opponent {type(agent).__name__}: {error}") from None
            self._aec._step(action, flat=False)
