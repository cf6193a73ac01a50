"""The Gymnasium environment: one seat of one game, on top of the PettingZoo environment."""

import itertools
from typing import Any, ClassVar, Unpack

import gymnasium
import numpy as np

from .._util.checks import check_int
from ..core.game import Game
from ..core.rules import Rules
from ..core.states import States
from ..engine.state import Array
from .aec import DicemondEnv
from .fixed import Fixed
from .opponents import Opponent
from .options import IllegalMode, SharedOptions
from .renderer import RENDER_MODES
from .seated import Seated

_ONLY_GAME = np.zeros(1, int)


class SingleSeatEnv(Seated, gymnasium.Env[Array, Any]):
    """`Otonakodomo-v0`. A step plays the learner's id, then the opponents until its next turn.

    To train a learner, use `OtonakodomoDense-v0`, which is this with `encoding="flat"` and
    `reward="progress"`. The default reward is the result alone, and a new learner never wins.

    Args:
        rules: a `Rules`. Its keywords, such as `players=3`, may be given in its place, and `board`
            may then be a range such as "random:train", from which each game's board is drawn.
        opponent: a spec that `otonakodomo_agents.make` takes, such as "search:budget=500", or an
            object with `act(game)`. A dict from those to weights, such as `{"td": 7, "greedy": 3}`,
            is a mixture: one is drawn for each game, and `info["opponent"]` names it. A list has
            one of any of these for each other seat.
        seat: the learner's seat, or "random" to draw it for each episode. From a given position,
            a "random" seat is that of the player to act.
        illegal: as in `raw_env`. An opponent's illegal action always raises.
        trust_pickle: allow an opponent that is a Stable-Baselines3 `.zip`.
        options: `encoding`, `reward`, `render_mode`, `shaping`, `gamma`, `starts` and `progress`,
            as in `raw_env`.
    """

    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "render_modes": list(RENDER_MODES),
        "render_fps": 4,
    }

    def __init__(
        self,
        rules: Rules | None = None,
        *,
        opponent: Opponent = "greedy",
        seat: int | str | None = "random",
        illegal: IllegalMode = "forfeit",
        trust_pickle: bool = False,
        render_mode: str | None = None,
        **options: Unpack[SharedOptions],
    ) -> None:
        self._aec = DicemondEnv(rules, illegal=illegal, render_mode=render_mode, **options)
        self._aec._hint = None  # it would count the opponents' wins too
        self._invite(opponent, seat, trust_pickle, games=1)
        self.observation_space = self._aec.state_space
        self.action_space = self._aec.action_space("player_0")

    @property
    def _core(self) -> DicemondEnv:
        return self._aec

    @Fixed
    def seat(self) -> int:
        """The learner's seat in this episode."""
        return 0 if self._opponents.random_seat else int(self._opponents.seat)  # until a reset

    @property
    def game(self) -> Game:
        """The game being played."""
        return self._aec.game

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
        if seed is not None:
            super().reset(seed=check_int("seed", seed))
            self._opponents.reseed(self.np_random)
        one_position = options is not None and options.get("position") is not None
        from_position = one_position or self.starts is not None
        for tries in itertools.count(1):
            seats = self._sit_down(_ONLY_GAME, np.array([self.game.player]), from_position, tries)
            vars(self)["seat"] = seats.item()
            self._play_opponents()
            if not self.game.is_over:
                break
            if one_position:
                raise ValueError(
                    f"from that position the game ended before seat {self.seat} could act"
                )
            self._aec.reset()
        return self._observe()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Play an id of this environment's encoding, or what an agent's `act` returned."""
        if self.game.is_over:
            raise RuntimeError("the game is over: call reset()")
        aec = self._aec
        self._play_opponents()  # only has work if an opponent raised during the last step
        aec.step(action)
        self._play_opponents()
        observation, info = self._observe()
        name = aec.possible_agents[info["seat"]]
        reward = aec._cumulative_rewards[name]
        return observation, reward, aec.terminations[name], aec.truncations[name], info

    def action_masks(self) -> Array:
        """The legal ids, bool (ids,), as sb3-contrib asks for them."""
        return self.game._observe(self.seat, self._aec._flat)["action_mask"].astype(bool)

    def render(self) -> Any:
        return self._aec.render()

    def close(self) -> None:
        self._aec.close()

    def _play_opponents(self) -> None:
        game = self.game
        seat = self.seat
        while not game.is_over and game.player != seat:
            self._aec.step(self._opponents.act(game, seat))

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        """Every `info` has the same keys, and values of the same types, as Minari needs."""
        game = self.game
        seat = self.seat
        seats = np.array([seat])
        if game.is_over:
            facts = self._facts(_ONLY_GAME, seats, final=States.of([game]))
            self._note_results(facts, ended=np.ones(1, bool))
        else:
            facts = self._facts(_ONLY_GAME, seats)
        seen = game._observe(seat, self._aec._flat)
        info = {"action_mask": seen["action_mask"]}
        info |= {key: values.item() for key, values in facts.items()}
        info |= self._aec.infos[self._aec.possible_agents[seat]]  # the progress, if it is asked for
        return seen["observation"], info
