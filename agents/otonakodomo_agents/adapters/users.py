"""Lets a user's agent, as `make` returns it, play in an environment of either encoding."""

import numbers
from typing import Any

from otonakodomo_env import Agent, Game, PlanesId
from otonakodomo_env._util.methods import fastest_method


class UsersAgent:
    """Stands in for a user's agent in every way, but that `act` gives a `PlanesId`.

    The agent itself is left as it is, since it may be frozen, or be used elsewhere too.
    """

    __wrapped__: Agent

    def __init__(self, agent: Agent) -> None:
        vars(self)["__wrapped__"] = agent
        # `act_many` looks for the fastest method in the instance first, and must find the agent's.
        if (fastest := fastest_method(agent)) != "act":
            vars(self)[fastest] = getattr(agent, fastest)

    def act(self, game: Game, *arguments: Any, **keywords: Any) -> int:
        action = self.__wrapped__.act(game, *arguments, **keywords)
        if isinstance(action, numbers.Integral) and not isinstance(action, bool):
            return PlanesId(action)
        if getattr(action, "shape", None) == () and "int" in str(getattr(action, "dtype", "")):
            return PlanesId(action)  # a tensor that holds one id
        return action  # whoever plays it says what is wrong with it

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # for `isinstance`
        return type(self.__wrapped__)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # such as `__deepcopy__`, whose copy would lack this wrapper
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.__wrapped__, name, value)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.__wrapped__(*arguments, **keywords)  # type: ignore[operator]

    def __reduce__(self) -> tuple[Any, ...]:
        return UsersAgent, (self.__wrapped__,)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


def unwrapped(agent: Agent) -> Agent:
    """The user's own object, if `agent` stands in for one."""
    return agent.__wrapped__ if type(agent) is UsersAgent else agent
