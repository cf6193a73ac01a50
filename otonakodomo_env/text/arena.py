"""The environment for language models, with TextArena's interface."""

import dataclasses
import importlib.util
import random
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, Literal, Unpack

import numpy as np

from .._util.checks import check_bool, check_choice, check_int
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
_PROMPT, _BOARD = "PROMPT", "GAME_BOARD"


class _Observation(str):
    """The text for a model. TextArena's wrappers iterate over it, and so get its `messages`."""

    messages: list[tuple[int, str, Any]]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.messages)


class TextEnv:
    """A game in which one reply is one whole option. It needs no TextArena, but fits into it.

    Where TextArena is installed, importing `text` registers this as "Otonakodomo-v0".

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
        self._env: DicemondEnv | SingleSeatEnv
        if opponent is not None:
            self._env = SingleSeatEnv(
                self._rules, opponent=opponent, seat=seat, trust_pickle=trust_pickle
            )
        elif seat != "random" or trust_pickle:
            raise ValueError("seat and trust_pickle need an opponent, such as opponent='greedy'")
        else:
            self._env = DicemondEnv(self._rules)
        self._shaping = Shaping.checked(0.0, None, reward)
        self._language = check_choice("language", language, prompts.LANGUAGES)
        self._choices, self._retries = check_bool("choices", choices), check_int("retries", retries)
        self._illegal = check_choice("illegal", illegal, ("forfeit", "random"))
        self._random = random.Random()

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
        env = self._env
        if isinstance(env, SingleSeatEnv):
            if num_players not in (None, 1):
                raise ValueError(f"against an opponent num_players is 1, not {num_players}")
        elif num_players not in (None, env.rules.players):
            if not self._any_players:
                raise ValueError(
                    f"the rules are for {env.rules.players} players, not {num_players}"
                )
            env = DicemondEnv(dataclasses.replace(env.rules, players=num_players))
        env.reset(seed=seed)
        self._env, self._refusals = env, list[str]()
        if seed is not None:
            self._random.seed(int(seed))
        self._seats = [env.seat] if isinstance(env, SingleSeatEnv) else [*range(env.rules.players)]
        players = range(len(self._seats))
        self._briefed, self._start = set[int](), self._potentials()
        self.state = SimpleNamespace(  # what TextArena's wrappers and trainers read
            num_players=len(players),
            current_player_id=0,
            role_mapping={GAME: "GAME"} | {p: f"Player {self._seats[p]}" for p in players},
            game_info={
                p: {"role": f"Player {self._seats[p]}", "invalid_move": False}
                | {"turn_count": 0, "illegal_replies": 0}
                for p in players
            },
            logs=[],
            turn=0,
            done=False,
            rewards=None,
        )

    def get_observation(self) -> tuple[int, str]:
        """Who is to reply, and all that they need: the rules, the prompt and any refusal."""
        game = self.game
        player, rules = self.state.current_player_id, prompts.rules(game.rules, self._language)
        now = describe(game) if game.is_over else prompts.prompt(game, self._choices)
        now = "\n\n".join([now, *self._refusals])  # some wrappers show only the last board
        observation = _Observation(f"{rules}\n\n{now}")
        observation.messages = [(GAME, rules, _PROMPT)] * (player not in self._briefed)
        observation.messages.append((GAME, now, _BOARD))
        self._briefed.add(player)
        return player, observation

    def step(self, action: str) -> tuple[bool, dict[str, Any]]:
        """Play a reply. Says whether the game is over and, in "refusal", why it was refused."""
        game = self.game
        if game.is_over:
            raise RuntimeError("the game is over: call reset()")
        state, info = self.state, {}
        counts = state.game_info[state.current_player_id]
        state.logs.append((state.current_player_id, action))
        option: Option | None
        try:
            option = parse(game, action)
        except (IllegalActionError, MalformedActionError) as error:
            info["refusal"] = str(error)
            counts["illegal_replies"] += 1
            if len(self._refusals) < self._retries:
                self._refusals.append(f"{error} Tries left: {self._retries - len(self._refusals)}.")
                return False, info
            option = self._random.choice(game.options()) if self._illegal == "random" else None
        self._refusals.clear()
        state.turn += 1
        counts["turn_count"] += 1
        if option is None:
            counts["invalid_move"] = True
            game.forfeit()
        for step in option.steps if option else ():
            self._env.step(step)
        if game.is_over:
            self._finish()
        else:
            state.current_player_id = self._seats.index(game.player)
        return state.done, info

    def _potentials(self) -> list[float]:
        now = np.zeros(self.game.rules.players, np.float32)
        single.write_potentials(self.game._state, self.game._tables, True, now)
        return now.tolist()

    def _finish(self) -> None:
        rewards, shaping = self.game.rewards(), self._shaping
        if shaping:  # it is undiscounted, so the sum of its steps is that of one long step
            steps = zip(rewards, self._start, self._potentials(), strict=True)
            rewards = [result + shaping.reward(start, end) for result, start, end in steps]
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


if importlib.util.find_spec("textarena"):
    from textarena import ObservationType, wrappers
    from textarena.envs.registration import register_with_versions

    _PROMPT, _BOARD = ObservationType.PROMPT, ObservationType.GAME_BOARD
    _LATEST = [wrappers.GameBoardObservationWrapper]  # a position needs no history
    register_with_versions(
        "Otonakodomo-v0", f"{__package__}:TextEnv", {"default": _LATEST, "-train": _LATEST}
    )
