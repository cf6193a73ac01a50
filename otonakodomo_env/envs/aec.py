"""The PettingZoo environment: one `Game`, with an agent in every seat."""

import random
from typing import Any, ClassVar, Unpack

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from .._util.checks import check_bool, check_int, check_name, seed_key
from ..core.encodings import Encoding, PlanesId, is_flat
from ..core.errors import IllegalActionError
from ..core.game import Game, Observation
from ..core.progress import Progress
from ..core.rules import RuleOptions, Rules
from ..core.states import States
from ..engine import single
from ..engine.state import Array
from .board_range import NO_STARTS, rules_and_range
from .fixed import FixedOptions
from .options import (
    EnvOptions,
    IllegalMode,
    IllegalPolicy,
    Reward,
    Shaping,
    check_starts,
    observation_space,
    reset_options,
)
from .renderer import RENDER_MODES, Renderer
from .reward_hint import RewardHint

_SET_BY_RESET = "agents", "agent_selection", "rewards", "terminations", "truncations", "infos"


class DicemondEnv(FixedOptions, AECEnv):
    """Dicemond for 2 to 4 agents, "player_0" onwards. It checks its use itself, with no wrappers.

    To train a learner, pass `encoding="flat"` and `reward="progress"`. The default reward is the
    result alone, and untrained players hardly ever finish a game, so it pays them nothing.

    Args:
        rules: a `Rules`. Its keywords, such as `players=3`, may be given in its place, and `board`
            may then be a range such as "random:train", from which each game's board is drawn.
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
        >>> aec = raw_env(players=3, encoding="flat", reward="progress")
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
    _starts: States | None = None
    _hint: RewardHint | None = None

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
        rules, self._board_range = rules_and_range(rules, rule_options)
        self.__dict__["rules"] = rules  # the attribute refuses to be set
        self._renderer = Renderer(render_mode, self.metadata["render_fps"])
        self._flat = is_flat(encoding)
        self._illegal = IllegalPolicy(illegal)
        self._shaping = Shaping.checked(shaping, gamma, reward)
        self._hint = None if self._shaping else RewardHint()
        self._progress = check_bool("progress", progress)
        self.starts = starts

        self.possible_agents = [f"player_{seat}" for seat in range(rules.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        _, ids = rules.shapes(encoding)
        self.state_space = observation_space(rules, encoding)
        self.action_spaces = {agent: spaces.Discrete(ids) for agent in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=observation_space(rules, encoding),
                action_mask=spaces.Box(0, 1, (ids,), np.int8),
            )
            for agent in self.possible_agents
        }

        self._game: Game | None = None
        self._seed = seed_key(None)
        self._number = -1  # of the game being played, which with the seed decides its dice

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
        renderer = Renderer(mode, self.metadata["render_fps"])
        self._renderer.close()
        self._renderer = renderer

    @property
    def starts(self) -> States | None:
        """The positions that games start from. Set them, and every later start uses them."""
        return self._starts

    @starts.setter
    def starts(self, starts: States | None) -> None:
        if starts is not None and self._board_range:
            raise ValueError(NO_STARTS)
        self._starts = None if starts is None else check_starts(starts, self.rules)

    def __getattr__(self, name: str) -> Any:
        if name in _SET_BY_RESET:
            raise AttributeError(f"{name} is not set yet: call reset() first")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start game 0 of `seed` or, without one, the next game of the last seed.

        `options` may hold "position", a `Game` or its text to start this game from; "game_number",
        to get the dice of that game of the seed; and "starts", which sets `starts`. Other keys are
        ignored with a warning, as PettingZoo requires, but a misspelling of these is refused.
        """
        # Check everything first, so that a refused reset changes nothing.
        options = reset_options(options)
        key = self._seed if seed is None else seed_key(seed)
        number = self._number + 1 if seed is None else 0
        number = check_int("game_number", options.get("game_number", number), 0, 2**62)
        position = options.get("position")
        if position is not None:
            position = self._checked_position(position)
        if "starts" in options:
            self.starts = options["starts"]

        self._seed = key
        self._number = number
        game = self._new_game() if position is None else position
        game._roll_seeded(key, number)
        self._game = game
        self.__dict__["rules"] = game.rules
        self._replacements: random.Random | None = None  # for illegal="random"
        self._potentials: dict[str, float] = {}  # as of each agent's last step
        self._paid = False  # until then every reward is 0, and a step need not touch them

        self.agents = self.possible_agents.copy()
        self.agent_selection = self.possible_agents[game.player]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        if self._shaping:
            self._pay_shaping(self._shaping)
        if self._progress:
            self._note_progress()
        if self.render_mode == "human":
            self.render()

    def _new_game(self) -> Game:
        if self._starts is not None:
            return self._starts.game(self._number % len(self._starts))
        if self._board_range:
            return Game(self._board_range.draw(self._seed, self._number))
        return Game(self.rules)

    def _checked_position(self, position: Game | str) -> Game:
        if isinstance(position, States):
            raise ValueError('a position is a Game or its text; give States as "starts"')
        game = position.copy() if isinstance(position, Game) else Game.from_text(position)
        fits = self._board_range.fits(game.rules) if self._board_range else game.rules == self.rules
        if not fits:
            raise ValueError(
                f"the position has {game.rules.to_text()}, "
                f"but this environment has {self.rules.to_text()}"
            )
        if game.is_over:
            raise ValueError("the position's game is over")
        return game

    def observe(self, agent: str) -> Observation:
        """An agent's observation, and its mask, which is all zero while it waits."""
        seat = self._seats[check_name("agent", agent, self._seats)]
        return self.game._observe(seat, self._flat)

    def state(self) -> Array:
        """Player 0's observation; its planes are in the board's own frame."""
        return self.game._observe(0, self._flat)["observation"]

    def step(self, action: Any) -> None:
        """Play an id of this environment's encoding, or what an agent's `act` returned.

        Once the game is over, each agent steps a last time, with None.
        """
        game = self.game
        if not self.agents:
            raise RuntimeError("the game is over: call reset()")
        if game.is_over:
            self._was_dead_step(action)
            return
        try:
            game.apply(action, encoding="flat" if self._flat else "planes")
        except IllegalActionError:
            if self._illegal.mode == "raise":
                raise
            self._punish(game, action)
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
        if self._hint and game.is_over:
            self._note_result(self._hint, game)

    def _punish(self, game: Game, action: int) -> None:
        """Forfeit the game for an illegal id, or play a random one in its place."""
        if not self._illegal.has_warned:
            encoding = "planes" if isinstance(action, PlanesId) else self.encoding
            self._illegal.warn(stacklevel=4, hint=game._mix_up(action, encoding))
        if self._illegal.mode == "forfeit":
            game.forfeit()
            return
        if self._replacements is None:
            self._replacements = random.Random(f"{self._seed}/{self._number}")
        replacement = self._replacements.choice(game.legal_actions())
        if self._flat:  # in which a die that can win must
            game.apply(game.to_flat(replacement), encoding="flat")
        else:
            game.apply(replacement)

    def _finish(self, game: Game) -> None:
        self.rewards = dict(zip(self.agents, game.rewards(), strict=True))
        self._paid = True
        flags = self.terminations if game.phase == "over" else self.truncations
        flags.update(dict.fromkeys(self.agents, True))

    def _pay_shaping(self, shaping: Shaping) -> None:
        """Pay the agent to act, or at the end every agent, for the change since its last step."""
        game = self.game
        potentials = np.empty(len(self.possible_agents), np.float32)
        single.write_potentials(game._state, game._tables, shaping.progress, potentials)
        for agent in self.agents if game.is_over else [self.agent_selection]:
            potential = float(potentials[self._seats[agent]])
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

    @staticmethod
    def _note_result(hint: RewardHint, game: Game) -> None:
        if game.outcome and game.outcome.reason != "forfeit":
            hint.note(1, any_won=game.winner is not None, stacklevel=3)

    def render(self) -> str | Array | None:
        """A text or an image or, with "human", nothing: the picture is shown in a window."""
        return self._renderer.render(self.game)

    def close(self) -> None:
        self._renderer.close()


raw_env = DicemondEnv


def env(rules: Rules | None = None, **options: Unpack[EnvOptions]) -> DicemondEnv:
    """The PettingZoo environment. It takes the arguments of `raw_env`.

    To train a learner, pass `encoding="flat"` and `reward="progress"`. The default reward is the
    result alone, and untrained players hardly ever finish a game, so it pays them nothing.

    Examples:
        >>> from otonakodomo_agents import make
        >>> aec = env(encoding="flat", reward="progress")
        >>> players = {"player_0": make("greedy", seed=0), "player_1": make("random", seed=0)}
        >>> aec.reset(seed=0)
        >>> for name in aec.agent_iter():
        ...     observation, reward, terminated, truncated, info = aec.last()
        ...     if terminated or truncated:
        ...         aec.step(None)
        ...     else:
        ...         aec.step(players[name].act(aec.unwrapped.game))
        >>> aec.unwrapped.game.winner
        0
    """
    return DicemondEnv(rules, **options)
