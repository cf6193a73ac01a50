"""The PettingZoo environment."""

import random
from typing import Any, ClassVar, Unpack

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from .._util.checks import check_bool, check_choice, check_int, seed_key
from ..core.encodings import Encoding, is_flat
from ..core.errors import IllegalActionError
from ..core.game import Game, Observation
from ..core.progress import Progress
from ..core.rules import RuleOptions, Rules
from ..core.states import States
from ..engine import single
from ..engine.state import Array
from .options import (
    EnvOptions,
    IllegalMode,
    IllegalPolicy,
    Reward,
    Shaping,
    check_starts,
    fixed_options,
    observation_space,
    reset_options,
)
from .renderer import RENDER_MODES, Renderer


@fixed_options("progress")
class DicemondEnv(AECEnv):
    """Dicemond for 2 to 4 agents, "player_0" onwards. It checks its use itself, with no wrappers.

    Args:
        rules: a `Rules`. Its keywords, such as `players=3`, may be given in its place.
        render_mode: "ansi", "rgb_array", "human" or None.
        encoding: "planes", or "flat": a vector and ids that a plain network can learn from.
        reward: "win" pays only the result. "progress" also pays an agent, when it is next to act,
            for the distance that it has saved. Unlike shaping, that can change the best policy.
        illegal: whether an illegal action raises, forfeits the game or is replaced at random.
        shaping: the weight of potential-based shaping. An agent is paid it when it is next to act.
        gamma: the learner's discount from one of its own steps to the next; shaping needs it.
        starts: positions to start from: game number `g` starts from `starts[g % len(starts)]`.
        progress: put the fields of each agent's `Progress` in its `info`.

    Examples:
        >>> aec = raw_env(players=3)
        >>> aec.reset(seed=0)
        >>> observation, reward, terminated, truncated, info = aec.last()
        >>> aec.step(observation["action_mask"].argmax())
    """

    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "name": "otonakodomo_v0",
        "render_modes": list(RENDER_MODES),
        "render_fps": 4,
        "is_parallelizable": False,
    }
    rules: Rules
    _starts: States | None = None
    _progress = _flat = False

    def __init__(
        self,
        rules: Rules | None = None,
        *,
        render_mode: str | None = None,
        encoding: Encoding = "planes",
        reward: Reward = "win",
        illegal: IllegalMode = "raise",
        shaping: float = 0.0,
        gamma: float | None = None,
        starts: States | None = None,
        progress: bool = False,
        **rule_options: Unpack[RuleOptions],
    ) -> None:
        super().__init__()
        self.__dict__["rules"] = Rules.of(rules, **rule_options)
        self._renderer = Renderer(render_mode, self.metadata["render_fps"])
        self._illegal = IllegalPolicy(illegal)
        self._shaping, self._flat = Shaping.checked(shaping, gamma, reward), is_flat(encoding)
        self.starts, self._progress = starts, check_bool("progress", progress)
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        ids = self.rules.shapes(encoding)[1]
        self.state_space = observation_space(self.rules, encoding)
        self.action_spaces = {agent: spaces.Discrete(ids) for agent in self._seats}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=observation_space(self.rules, encoding),
                action_mask=spaces.Box(0, 1, (ids,), np.int8),
            )
            for agent in self._seats
        }
        self._game: Game | None = None
        self._seed, self._number = seed_key(None), -1

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    @property
    def game(self) -> Game:
        """The game being played. To explore from it, take a `copy()`."""
        if self._game is None:
            raise RuntimeError("call reset() first")
        return self._game

    @property
    def render_mode(self) -> str | None:
        """What `render` gives. It may be changed."""
        return self._renderer.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        old, self._renderer = self._renderer, Renderer(mode, self.metadata["render_fps"])
        old.close()

    @property
    def starts(self) -> States | None:
        """The positions that games start from. Set them, and every later start uses them."""
        return self._starts

    @starts.setter
    def starts(self, starts: States | None) -> None:
        self._starts = None if starts is None else check_starts(starts, self.rules)

    def __getattr__(self, name: str) -> Any:
        if name in ("agents", "agent_selection", "rewards", "terminations", "truncations", "infos"):
            raise AttributeError(f"{name} is not set yet: call reset() first")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start game 0 of `seed` or, without one, the next game of the last seed.

        `options` may hold "position", a `Game` or its text to start this game from; "game_number",
        to get the dice of that game of the seed; and "starts", which sets `starts`. Other keys are
        ignored with a warning, as PettingZoo requires, but a misspelling of these is refused.
        """
        options = reset_options(options)
        key, number = (self._seed, self._number + 1) if seed is None else (seed_key(seed), 0)
        number = check_int("game_number", options.get("game_number", number), 0, 2**62)
        position = options.get("position")
        game = Game(self.rules) if position is None else self._checked_position(position)
        if "starts" in options:
            self.starts = options["starts"]
        if position is None and self._starts is not None:
            game = self._starts.game(number % len(self._starts))
        game._roll_seeded(key, number)

        self._game, self._seed, self._number = game, key, number
        self._replacements: random.Random | None = None
        self._potentials: dict[str, float] = {}  # as of each agent's last step
        self._paid = False
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self.agent_selection = self.possible_agents[game.player]
        if self._shaping:
            self._pay_shaping(self._shaping)
        if self._progress:
            self._note_progress()
        if self.render_mode == "human":
            self.render()

    def _checked_position(self, position: Any) -> Game:
        if isinstance(position, States):
            raise ValueError('a position is a Game or its text; give States as "starts"')
        game = position.copy() if isinstance(position, Game) else Game.from_text(position)
        if game.rules != self.rules:
            raise ValueError(
                f"the position has {game.rules.to_text()}, "
                f"but this environment has {self.rules.to_text()}"
            )
        if game.is_over:
            raise ValueError("the position's game is over")
        return game

    def observe(self, agent: str) -> Observation:
        seat = self._seats.get(agent) if isinstance(agent, str) else None
        if seat is None:
            seat = self._seats[check_choice("agent", agent, self._seats)]
        return self.game._observe(seat, self._flat)

    def state(self) -> Array:
        """Player 0's observation; its planes are in the board's own frame."""
        return self.game._observe(0, self._flat)["observation"]

    def step(self, action: Any) -> None:
        self._step(action, self._flat)

    def _step(self, action: Any, flat: bool) -> None:
        game = self.game
        if not self.agents:
            raise RuntimeError("the game is over: call reset()")
        if game.is_over:
            self._was_dead_step(action)
            return
        try:
            game.apply(game.from_flat(action) if flat else action)
        except IllegalActionError:
            if self._illegal.mode == "raise":
                raise
            self._punish(game)
        game._roll_seeded(self._seed, self._number)

        if self._paid:
            self._cumulative_rewards[self.agent_selection] = 0.0
            self.rewards = dict.fromkeys(self.agents, 0.0)
        self.agent_selection = self.possible_agents[game.player]
        if game.is_over:
            self._finish(game)
        if self._shaping:
            self._pay_shaping(self._shaping)
        if self._paid:
            self._accumulate_rewards()
        if self._progress:
            self._note_progress()
        if self.render_mode == "human":
            self.render()

    def _punish(self, game: Game) -> None:
        self._illegal.warn(stacklevel=5)
        if self._illegal.mode == "forfeit":
            game.forfeit()
        else:
            self._replacements = self._replacements or random.Random(f"{self._seed}/{self._number}")
            action = self._replacements.choice(game.legal_actions())
            game.apply(game.from_flat(game.to_flat(action)) if self._flat else action)

    def _finish(self, game: Game) -> None:
        self.rewards, self._paid = dict(zip(self.agents, game.rewards(), strict=True)), True
        ended = self.terminations if game.phase == "over" else self.truncations
        ended.update(dict.fromkeys(self.agents, True))

    def _pay_shaping(self, shaping: Shaping) -> None:
        game, now = self.game, np.empty(self.rules.players, np.float32)
        single.write_potentials(game._state, game._tables, shaping.progress, now)
        for agent in self.agents if game.is_over else [self.agent_selection]:
            potential = float(now[self._seats[agent]])
            if agent in self._potentials:
                self.rewards[agent] += shaping.reward(self._potentials[agent], potential)
            self._potentials[agent] = potential
        self._paid = True

    def _note_progress(self) -> None:
        fields = Progress.of(self.game)._asdict()
        self.infos = {
            agent: {key: values[seat].item() for key, values in fields.items()}
            for agent, seat in self._seats.items()
        }

    def render(self) -> Any:
        return self._renderer.render(self.game)

    def close(self) -> None:
        self._renderer.close()


raw_env = DicemondEnv


def env(rules: Rules | None = None, **options: Unpack[EnvOptions]) -> DicemondEnv:
    """The PettingZoo environment. It takes the arguments of `raw_env`.

    Examples:
        >>> env(players=4, max_rounds=50).possible_agents
        ['player_0', 'player_1', 'player_2', 'player_3']
    """
    return DicemondEnv(rules, **options)
