"""Dicemond as an OpenSpiel game. Importing this registers "python_dicemond".

    game = pyspiel.load_game("python_dicemond", {"players": 3})

Action ids are the environments'. A chance outcome is an index into `Game.possible_rolls()`.
"""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from ._util.checks import check_int, seed_key
from ._util.extras import require
from .core.game import Game
from .core.rules import Rules, action_names

require("pyspiel", "openspiel")

import pyspiel  # noqa: E402

__all__ = ["BotAgent", "mcts_agent", "to_state"]

_NAME = "python_dicemond"
_STEPS_IN_SETUP, _MOST_STEPS_A_ROUND, _MOST_ROLLS = 20, 34, 252
_TYPE = pyspiel.GameType(
    short_name=_NAME,
    long_name="Dicemond",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.PERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=4,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=False,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=asdict(Rules()),
)


class _SpielGame(pyspiel.Game):
    def __init__(self, params: dict[str, Any] | None = None) -> None:
        self.rules = rules = Rules.of(**params or {})
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.num_actions,
            max_chance_outcomes=_MOST_ROLLS,
            num_players=rules.players,
            min_utility=-1 / (rules.players - 1),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=_STEPS_IN_SETUP + _MOST_STEPS_A_ROUND * rules.max_rounds,
        )
        super().__init__(_TYPE, info, params or {})

    def __reduce__(self) -> tuple[Any, ...]:
        return _SpielGame, (self.get_parameters(),)

    def new_initial_state(self) -> "_SpielState":
        return _SpielState(self, Game(self.rules))

    def max_chance_nodes_in_history(self) -> int:
        return 4 + self.rules.max_rounds

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Any:
        if iig_obs_type is None or (iig_obs_type.public_info and not iig_obs_type.perfect_recall):
            return _Observer(self.rules)
        from open_spiel.python.observation import IIGObserverForPublicInfoGame

        return IIGObserverForPublicInfoGame(iig_obs_type, params)


class _SpielState(pyspiel.State):
    def __init__(self, spiel_game: _SpielGame, position: Game) -> None:
        super().__init__(spiel_game)
        self.position = position

    def current_player(self) -> int:
        if self.position.is_over:
            return pyspiel.PlayerId.TERMINAL
        return pyspiel.PlayerId.CHANCE if self.position.dice_to_roll else self.position.player

    def _legal_actions(self, player: int) -> list[int]:
        return self.position.legal_actions()

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [(n, chance) for n, (_, chance) in enumerate(self.position.possible_rolls())]

    def _apply_action(self, action: int) -> None:
        if rolls := self.position.possible_rolls():
            self.position.roll(rolls[check_int("a chance outcome", action, 0, len(rolls) - 1)][0])
        else:
            self.position.apply(action)

    def _action_to_string(self, player: int, action: int) -> str:
        if player != pyspiel.PlayerId.CHANCE:
            return action_names(self.position.rules, player)[action]
        rolls = self.position.possible_rolls()
        return f"dice {''.join(map(str, rolls[action][0]))}" if action < len(rolls) else "dice"

    def is_terminal(self) -> bool:
        return self.position.is_over

    def returns(self) -> list[float]:
        return self.position.rewards()

    def __str__(self) -> str:
        return self.position.to_text()


class _Observer:
    def __init__(self, rules: Rules) -> None:
        planes = np.zeros(rules.observation_shape, np.float32)
        self.tensor, self.dict = planes.reshape(-1), {"observation": planes}

    def set_from(self, state: _SpielState, player: int) -> None:
        self.dict["observation"][:] = state.position.observe(player)["observation"]

    def string_from(self, state: _SpielState, player: int) -> str:
        return str(state)


pyspiel.register_game(_TYPE, _SpielGame)


def to_state(game: Game) -> Any:
    """An OpenSpiel state at a copy of the position, with no history."""
    return _SpielState(_SpielGame(asdict(game.rules)), game.copy())


class BotAgent:
    """An OpenSpiel bot as an agent. `make_bot(spiel_game)` is called once for each `Rules`."""

    def __init__(self, make_bot: Callable[[Any], Any]) -> None:
        self._make_bot = make_bot
        self._bots: dict[Rules, Any] = {}

    def act(self, game: Game) -> int:
        state = to_state(game)
        if game.rules not in self._bots:
            self._bots[game.rules] = self._make_bot(state.get_game())
        return int(self._bots[game.rules].step(state))


def mcts_agent(seed: int | None = None, simulations: int = 20) -> BotAgent:
    """OpenSpiel's own MCTS bot, with its random playouts."""
    from open_spiel.python.algorithms import mcts

    rng = np.random.RandomState(seed_key(seed) % 2**32)
    simulations, playouts = (
        check_int("simulations", simulations, 2),
        mcts.RandomRolloutEvaluator(1, rng),
    )
    return BotAgent(lambda game: mcts.MCTSBot(game, 2, simulations, playouts, random_state=rng))
