"""Dicemond as an OpenSpiel game. Importing this registers "python_dicemond".

    game = pyspiel.load_game("python_dicemond", {"players": 3, "without": "jump swap"})

Action ids are the environments'. A chance outcome is an index into `Game.possible_rolls()`.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ._util.checks import brief, check_id, check_int, seed_key
from ._util.extras import require
from ._util.locks import fork_safe_lock
from .core.encodings import PlanesId
from .core.errors import IllegalActionError
from .core.game import Game
from .core.rules import Rules, action_names

require("pyspiel", "openspiel")

import pyspiel  # noqa: E402

__all__ = ["BotAgent", "mcts_agent", "to_state"]

_NAME = "python_dicemond"
_ROLLS_IN_SETUP = 4
_STEPS_IN_SETUP = 20
_MOST_STEPS_A_ROUND = 34
_MOST_ROLLS = 252  # of five dice, in any order
_SEAT_HINT = "A bot that is bound to a seat must be told it: BotAgent(lambda game, seat: ...)"
_MakeBot: TypeAlias = Callable[..., pyspiel.Bot]
_asking = fork_safe_lock()


def _parameters(rules: Rules) -> dict[str, int | str]:
    """OpenSpiel takes no lists, and in a game's name a comma would end the parameter."""
    return rules.to_dict() | {"without": " ".join(rules.without)}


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
    parameter_specification=_parameters(Rules()),
)


class _SpielGame(pyspiel.Game):
    def __init__(self, params: dict[str, Any] | None = None) -> None:
        rules = Rules.of(**params or {})
        self.rules = rules
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.num_actions,
            max_chance_outcomes=_MOST_ROLLS,
            num_players=rules.players,
            min_utility=-1 / (rules.players - 1),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=_STEPS_IN_SETUP + _MOST_STEPS_A_ROUND * rules.max_rounds,
        )
        super().__init__(_TYPE, info, _parameters(rules))

    def __reduce__(self) -> tuple[Any, ...]:
        return _SpielGame, (self.get_parameters(),)

    def new_initial_state(self) -> "_SpielState":
        return _SpielState(self)

    def max_chance_nodes_in_history(self) -> int:
        return _ROLLS_IN_SETUP + self.rules.max_rounds

    def make_py_observer(
        self,
        iig_obs_type: pyspiel.IIGObservationType | None = None,
        params: dict[str, Any] | None = None,
    ) -> object:
        """Nothing is private, so an observer differs only in whether it recalls the history."""
        if iig_obs_type is None or (iig_obs_type.public_info and not iig_obs_type.perfect_recall):
            return _Observer(self.rules)
        from open_spiel.python.observation import IIGObserverForPublicInfoGame

        if iig_obs_type.public_info and not params:
            return _Recall()
        return IIGObserverForPublicInfoGame(iig_obs_type, params)


class _SpielState(pyspiel.State):
    origin = ""  # the position from which its history counts, unless that is a game's start

    def __init__(self, spiel_game: _SpielGame, position: Game | None = None) -> None:
        super().__init__(spiel_game)
        self.position = Game(spiel_game.rules) if position is None else position
        if position is not None:
            self.origin = f"{position.to_text()}\n"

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
            faces, _ = rolls[check_id("a chance outcome", action, 0, len(rolls) - 1)]
            self.position.roll(faces)
        else:
            self.position.apply(action)

    def _action_to_string(self, player: int, action: int) -> str:
        if player != pyspiel.PlayerId.CHANCE:
            return action_names(self.position.rules, player)[action]
        rolls = self.position.possible_rolls()
        if action >= len(rolls):  # an outcome of some other state
            return "dice"
        faces, _ = rolls[action]
        return f"dice {''.join(map(str, faces))}"

    def is_terminal(self) -> bool:
        return self.position.is_over

    def returns(self) -> list[float]:
        return self.position.rewards()

    def __str__(self) -> str:
        return self.position.to_text()


class _Observer:
    """Gives the planes, and the position's text."""

    def __init__(self, rules: Rules) -> None:
        planes = np.zeros(rules.observation_shape, np.float32)
        self.dict = {"observation": planes}
        self.tensor = planes.reshape(-1)  # a view of the same numbers

    def set_from(self, state: _SpielState, player: int) -> None:
        self.dict["observation"][:] = state.position.observe(player)["observation"]

    def string_from(self, state: _SpielState, player: int) -> str:
        return str(state)


class _Recall:
    """Gives the information state: all that has happened."""

    def __init__(self) -> None:
        self.dict: dict[str, Any] = {}
        self.tensor = None

    def set_from(self, state: _SpielState, player: int) -> None:
        """It has no tensor."""

    def string_from(self, state: _SpielState, player: int) -> str:
        return state.origin + state.history_str()


pyspiel.register_game(_TYPE, _SpielGame)


def to_state(game: Game) -> pyspiel.State:
    """An OpenSpiel state at a copy of the position, with no history.

    Its information state is that position's text, and then the ids played since.

    Examples:
        >>> to_state(Game()).is_chance_node()
        True
    """
    if not isinstance(game, Game):
        raise ValueError(f"expected a Game, such as env.unwrapped.game, not {brief(game)}")
    return _SpielState(_SpielGame(_parameters(game.rules)), game.copy())


class BotAgent:
    """An OpenSpiel bot as an agent. Threads may share it: bots answer one at a time.

    Args:
        make_bot: `make_bot(spiel_game, seat)` is called once for each `Rules` and seat. For a bot
            that can play any seat it may be `make_bot(spiel_game)`, called once for each `Rules`.

    Examples:
        >>> agent = BotAgent(lambda game, seat: pyspiel.make_uniform_random_bot(seat, 0))
    """

    def __init__(self, make_bot: _MakeBot) -> None:
        if not callable(make_bot):
            raise ValueError(f"expected a function that makes a bot, not {brief(make_bot)}")
        self._make_bot = make_bot
        self._bots: dict[tuple[Rules, int | None], _Bot] = {}

    def act(self, game: Game) -> PlanesId:
        """A legal id for `game.player`."""
        if not isinstance(game, Game) or not game.legal_actions():
            raise ValueError(f"expected a Game in which a player is to act, not {brief(game)}")
        with _asking:
            seat = game.player if _takes_seat(self._make_bot) else None
            if (game.rules, seat) not in self._bots:
                self._bots[game.rules, seat] = _Bot(self._make_bot, game, seat)
            action = self._bots[game.rules, seat].step(game)
        if action not in game.legal_actions():
            raise IllegalActionError(
                f"the bot chose {action}, which is illegal for player {game.player}. {_SEAT_HINT}"
            )
        return PlanesId(action)


def _takes_seat(make_bot: _MakeBot) -> bool:
    """Whether its second parameter is for a seat: it is required, or is named for one."""
    try:
        second = list(inspect.signature(make_bot).parameters.values())[1]
    except (ValueError, IndexError):
        return False
    needed = second.default is second.empty and second.kind <= second.POSITIONAL_OR_KEYWORD
    return needed or second.name in ("seat", "player", "player_id")


class _Bot:
    """A bot, and what has been found out about it."""

    def __init__(self, make_bot: _MakeBot, game: Game, seat: int | None) -> None:
        self._game = _SpielGame(_parameters(game.rules))  # a bot in C++ may not keep it alive
        self._bot = make_bot(self._game) if seat is None else make_bot(self._game, seat)
        inherited = pyspiel.Bot.restart_at  # which raises
        self._restarts = getattr(type(self._bot), "restart_at", inherited) is not inherited
        self._seat = None
        if type(self._bot) is pyspiel.Bot:  # one in C++
            self._restarts = True
            self._seat = self._seat_in_cpp(game, seat)

    def _seat_in_cpp(self, game: Game, told: int | None) -> int | None:
        """The seat to which a bot in C++ is bound, if any.

        It does not say, and crashes the process when asked to play another. But in a state where
        all players move at once, it asks for the legal actions of its own seat.
        """
        self._finder = _SeatFinderGame(_parameters(game.rules))
        try:
            self._ask(_SeatFinder(self._finder, game.copy()))
        except _SeatFoundError as found:
            return int(found.args[0])
        except pyspiel.SpielError:
            if told is None:
                raise ValueError(f"cannot tell which seat the bot plays. {_SEAT_HINT}") from None
        return told

    def step(self, game: Game) -> int:
        if self._seat not in (None, game.player):
            raise ValueError(f"the bot plays seat {self._seat}, not {game.player}. {_SEAT_HINT}")
        return self._ask(_SpielState(self._game, game.copy()))

    def _ask(self, state: _SpielState) -> int:
        if self._restarts:  # it may follow the game in a state of its own
            try:
                self._bot.restart_at(state)
            except (pyspiel.SpielError, NotImplementedError):
                self._restarts = False
        return int(self._bot.step(state))


class _SeatFoundError(Exception):
    """Carries the seat out through the bot, before it can choose."""


class _SeatFinder(_SpielState):
    """The state that `_Bot._seat_in_cpp` shows a bot."""

    def current_player(self) -> int:
        return pyspiel.PlayerId.SIMULTANEOUS

    def _legal_actions(self, player: int) -> list[int]:
        if player >= 0:
            raise _SeatFoundError(player)
        return self.position.legal_actions()


class _SeatFinderGame(_SpielGame):
    def new_initial_state(self) -> _SeatFinder:  # from which OpenSpiel makes a state's clone
        return _SeatFinder(self)


def mcts_agent(seed: int | None = None, simulations: int = 20) -> BotAgent:
    """OpenSpiel's own MCTS bot, with its random playouts.

    Args:
        seed: decides the playouts.
        simulations: for each step.

    Examples:
        >>> agent = mcts_agent(seed=0, simulations=100)
    """
    from open_spiel.python.algorithms import mcts

    simulations = check_int("simulations", simulations, 2)
    rng = np.random.RandomState(seed_key(seed) % 2**32)
    playouts = mcts.RandomRolloutEvaluator(n_rollouts=1, random_state=rng)

    def make_bot(game: pyspiel.Game) -> pyspiel.Bot:
        return mcts.MCTSBot(
            game, uct_c=2, max_simulations=simulations, evaluator=playouts, random_state=rng
        )

    return BotAgent(make_bot)
