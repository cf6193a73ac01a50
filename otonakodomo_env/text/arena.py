"""The environment for language models, with TextArena's interface."""

import dataclasses
import importlib.util
import random
import warnings
from dataclasses import dataclass, field
from typing import Any, Literal, Unpack

import numpy as np

from .._util.checks import brief, check_bool, check_choice, check_int
from ..core.errors import IllegalActionError, MalformedActionError
from ..core.game import Game, Option
from ..core.rules import RuleOptions, Rules
from ..engine import single
from ..envs.aec import DicemondEnv
from ..envs.options import Reward, Shaping
from ..envs.single_seat import SingleSeatEnv
from ..render.words import describe
from . import prompts
from .replies import parse

GAME = -1  # TextArena's sender for what no player says


@dataclass
class _State:
    """What TextArena's wrappers and trainers read, under their names."""

    num_players: int
    role_mapping: dict[int, str]
    game_info: dict[int, dict[str, Any]]
    current_player_id: int = 0
    logs: list[tuple[int, str]] = field(default_factory=list)
    turn: int = 0
    done: bool = False
    rewards: dict[int, float] | None = None

    @classmethod
    def start(cls, seats: list[int]) -> "_State":
        """TextArena's players are those who reply, numbered from 0 whatever their seats."""
        roles = {player: f"Player {seat}" for player, seat in enumerate(seats)}
        game_info = {
            player: {"role": role, "invalid_move": False, "turn_count": 0, "illegal_replies": 0}
            for player, role in roles.items()
        }
        return cls(len(seats), {GAME: "GAME", **roles}, game_info)


class TextEnv:
    """A game in which one reply is one whole option. It needs no TextArena, but fits into it.

    Where TextArena is installed, importing `text` registers this as "Otonakodomo-v0". TextArena's
    observation wrappers need a list of messages in place of the text: give them the environment
    "Otonakodomo-v0-raw".

    Args:
        rules: a `Rules`. Its keywords, such as `players=3`, may be given in its place.
        opponent: as in `Otonakodomo-v0`. With None, replies play every seat.
        seat: the model's against an opponent, or "random".
        reward: "win" or "progress", as in `raw_env`. `close` gives each player's sum.
        language: of the rules, "en" or "ja".
        choices: list the legal choices in each prompt.
        retries: how many more replies a player gets, at each choice, after one is refused.
        illegal: whether a player with no retry left forfeits, or plays an option at random.
        trust_pickle: allow an opponent that is a Stable-Baselines3 `.zip`.

    Examples:
        >>> arena = TextEnv(opponent="greedy", retries=0)
        >>> arena.reset(num_players=1, seed=0)
        >>> player, observation = arena.get_observation()
        >>> done, info = arena.step("I resign.")
        >>> done, arena.close()[0]
        (True, {0: -1.0})
    """

    def __init__(
        self,
        rules: Rules | None = None,
        *,
        opponent: Any = None,
        seat: int | str = "random",
        reward: Reward = "win",
        language: str = "en",
        choices: bool = True,
        retries: int = 2,
        illegal: Literal["forfeit", "random"] = "forfeit",
        trust_pickle: bool = False,
        **rule_options: Unpack[RuleOptions],
    ) -> None:
        self._rules = Rules.of(rules, **rule_options)
        self._any_players = rules is None and "players" not in rule_options and opponent is None
        self._reward = reward
        self._shaping = Shaping.checked(0.0, None, reward)
        self._language = check_choice("language", language, prompts.LANGUAGES)
        self._choices = check_bool("choices", choices)
        self._retries = check_int("retries", retries)
        self._illegal = check_choice("illegal", illegal, ("forfeit", "random"))
        self._random = random.Random()

        self._env: DicemondEnv | SingleSeatEnv
        if opponent is not None:
            self._env = SingleSeatEnv(
                self._rules, opponent=opponent, seat=seat, trust_pickle=trust_pickle, reward=reward
            )
        elif not isinstance(seat, str) or seat.lower() != "random" or trust_pickle:
            raise ValueError("seat and trust_pickle need an opponent, such as opponent='greedy'")
        else:
            self._env = DicemondEnv(self._rules, reward=reward)

    @property
    def game(self) -> Game:
        """The game being played. To explore from it, take a `copy()`."""
        return self._env.game

    def reset(self, num_players: int | None = None, seed: int | None = None) -> None:
        """Start game 0 of `seed` or, without one, the next game of the last seed.

        Args:
            num_players: how many reply. Against an opponent that is 1, and the model is player 0
                to TextArena in any seat. In self-play it is 2 to 4, and must agree with any rules.
            seed: decides the dice, and the opponents' own choices.
        """
        env = self._env if num_players is None else self._env_for(num_players)
        env.reset(seed=seed)
        self._env = env
        if seed is not None:
            self._random.seed(int(seed))
        if isinstance(env, SingleSeatEnv):
            self._seats = [env.seat]
        else:
            self._seats = list(range(env.rules.players))
        self._refusals: list[str] = []  # at the present choice
        self._first_potentials = self._potentials()
        self.state = _State.start(self._seats)

    def _env_for(self, num_players: int) -> DicemondEnv | SingleSeatEnv:
        env = self._env
        num_players = check_int("num_players", num_players)
        if isinstance(env, SingleSeatEnv):
            if num_players != 1:
                raise ValueError(f"against an opponent num_players is 1, not {num_players}")
            return env
        if num_players == env.rules.players:
            return env
        if not self._any_players:
            raise ValueError(f"the rules are for {env.rules.players} players, not {num_players}")
        return DicemondEnv(dataclasses.replace(env.rules, players=num_players), reward=self._reward)

    def get_observation(self) -> tuple[int, str]:
        """Who is to reply, and all that they need: the rules, the prompt and any refusal."""
        rules, question = self._rules_and_question()
        return self.state.current_player_id, f"{rules}\n\n{question}"

    def _rules_and_question(self) -> tuple[str, str]:
        game = self.game
        prompt = describe(game) if game.is_over else prompts.prompt(game, self._choices)
        return prompts.rules(game.rules, self._language), "\n\n".join([prompt, *self._refusals])

    def step(self, action: str) -> tuple[bool, dict[str, Any]]:
        """Play a reply, and say whether the game is over.

        If the reply was refused, the second value has the reason as "refusal", and the name of any
        random option that was played for it as "replacement".
        """
        game = self.game
        if game.is_over:
            raise RuntimeError("the game is over: call reset()")
        if not isinstance(action, str):  # the caller's slip, and not the model's
            raise ValueError(f"a reply must be text, not {brief(action)}")
        self.state.logs.append((self.state.current_player_id, action))
        try:
            option = parse(game, action)
        except (IllegalActionError, MalformedActionError) as error:
            info = self._refuse(str(error))
            return self.state.done, info
        self._play(option)
        return self.state.done, {}

    def _refuse(self, refusal: str) -> dict[str, Any]:
        counts = self.state.game_info[self.state.current_player_id]
        counts["illegal_replies"] += 1
        info = {"refusal": refusal}
        if tries_left := self._retries - len(self._refusals):
            self._refusals.append(f"{refusal} Tries left: {tries_left}.")
        elif self._illegal == "random":
            option = self._random.choice(self.game.options())
            info["replacement"] = option.name
            self._play(option)
        else:
            counts["invalid_move"] = True
            self.game.forfeit()
            self._end_turn()
        return info

    def _play(self, option: Option) -> None:
        for step in option.steps:
            self._env.step(step)
        self._end_turn()

    def _end_turn(self) -> None:
        self._refusals.clear()
        self.state.turn += 1
        self.state.game_info[self.state.current_player_id]["turn_count"] += 1
        if self.game.is_over:
            self._finish()
        else:
            self.state.current_player_id = self._seats.index(self.game.player)

    def _potentials(self) -> list[float]:
        """Those of `reward="progress"`, by seat."""
        potentials = np.zeros(self.game.rules.players, np.float32)
        single.write_potentials(self.game._state, self.game._tables, True, potentials)
        return potentials.tolist()

    def _finish(self) -> None:
        rewards = self.game.rewards()
        if self._shaping:  # it is undiscounted, so the sum of its steps is that of one long step
            for seat, last in enumerate(self._potentials()):
                rewards[seat] += self._shaping.reward(self._first_potentials[seat], last)
        self.state.done = True
        self.state.rewards = {player: rewards[seat] for player, seat in enumerate(self._seats)}
        for info in self.state.game_info.values():
            info["reason"] = describe(self.game)

    def close(self) -> tuple[dict[int, float] | None, dict[int, dict[str, Any]]]:
        """By player: the rewards, or None until the game is over; and counts of their replies."""
        self.game  # noqa: B018 (it raises before the first reset)
        return self.state.rewards, self.state.game_info

    def get_board_str(self) -> str:
        """A diagram, for TextArena's renderer."""
        return str(self.game)


class MessagesEnv(TextEnv):
    """As TextArena's own raw environments, it observes the messages that its wrappers read."""

    def reset(self, num_players: int | None = None, seed: int | None = None) -> None:
        super().reset(num_players, seed)
        self._briefed: set[int] = set()  # the players who have had the rules

    def get_observation(self) -> tuple[int, list[tuple[int, str, object]]]:  # type: ignore[override]
        """Who is to reply, and their new messages: each is a sender, a text and its kind."""
        from textarena import ObservationType

        rules, question = self._rules_and_question()
        player = self.state.current_player_id
        messages: list[tuple[int, str, object]] = []
        if player not in self._briefed:
            messages.append((GAME, rules, ObservationType.PROMPT))
            self._briefed.add(player)
        # Refusals go with the board, as some wrappers show only the last board.
        messages.append((GAME, question, ObservationType.GAME_BOARD))
        return player, messages


def register_with_textarena() -> None:
    """Where it is installed. One that is old or broken must not stop those who do not use it."""
    try:
        if importlib.util.find_spec("textarena") is None:
            return
        from textarena import register

        register("Otonakodomo-v0", f"{__name__}:TextEnv")
        register("Otonakodomo-v0-train", f"{__name__}:TextEnv")
        register("Otonakodomo-v0-raw", f"{__name__}:MessagesEnv")
    except Exception as error:
        warnings.warn(
            f"Otonakodomo-v0 could not be registered with TextArena ({type(error).__name__}: "
            f"{error}); textarena.make needs a working TextArena 0.7, and nothing else needs it",
            stacklevel=2,
        )
