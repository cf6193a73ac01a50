"""An environment's options as attributes, which can be read but not set.

Setting one would have no effect, so it raises. Only `opponent`, `starts` and `render_mode` can be
changed later, and those are properties of the environments themselves.
"""

from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, overload

from ..core.encodings import Encoding
from ..core.rules import RULE_NAMES, Rules
from .board_range import BoardRange
from .options import IllegalPolicy, Reward, Shaping

_Value = TypeVar("_Value")


class Fixed(Generic[_Value]):
    """As `property`, with an error that says what to do when it is set."""

    def __init__(self, read: Callable[[Any], _Value], name: str = "") -> None:
        self._read = read
        self._name = name or read.__name__
        self.__doc__ = read.__doc__

    @overload
    def __get__(self, env: None, owner: type) -> Self: ...

    @overload
    def __get__(self, env: object, owner: type) -> _Value: ...

    def __get__(self, env: object, owner: type | None = None) -> Self | _Value:
        if env is None:
            return self
        if self._name in vars(env):
            return vars(env)[self._name]
        return self._read(env)

    def __set__(self, env: object, value: _Value) -> None:
        # A user's subclass may use the name for something of its own.
        if type(env).__module__.startswith("otonakodomo_env."):
            raise AttributeError(
                f"{self._name} cannot be changed: make a new environment with {self._name}=..."
            )
        vars(env)[self._name] = value


class FixedOptions:
    """The base of the environments. Each option of `Rules` is an attribute too."""

    # These defaults are for pickles from before each option.
    _flat = False
    _progress = False
    _board_range: BoardRange | None = None
    _illegal: IllegalPolicy
    _shaping: Shaping | None

    @property
    def _core(self) -> "FixedOptions":
        """The environment that holds the options: this one, or one that it is built on."""
        return self

    @Fixed
    def rules(self) -> Rules:
        """With a range of boards, those of the game being played; in a vector, the first board."""
        return vars(self._core)["rules"]

    @Fixed
    def board(self) -> str:
        """The range of boards, or else `rules.board`."""
        board_range = self._core._board_range
        return board_range.name if board_range else self.rules.board

    @Fixed
    def encoding(self) -> Encoding:
        """That of the observations, the masks and the ids: "planes" or "flat"."""
        return "flat" if self._core._flat else "planes"

    @Fixed
    def reward(self) -> Reward:
        """What is paid: "win" or "progress"."""
        shaping = self._core._shaping
        return "progress" if shaping and shaping.progress else "win"

    @Fixed
    def shaping(self) -> float:
        """The weight of potential-based shaping."""
        shaping = self._core._shaping
        return shaping.weight if shaping and not shaping.progress else 0.0

    @Fixed
    def gamma(self) -> float | None:
        """The discount that shaping uses, or None without shaping."""
        shaping = self._core._shaping
        return shaping.gamma if shaping and not shaping.progress else None

    @Fixed
    def illegal(self) -> str:
        """What an illegal action does: "raise", "forfeit" or "random"."""
        return self._core._illegal.mode

    @Fixed
    def progress(self) -> bool:
        """Whether each `info` has the fields of `Progress`."""
        return self._core._progress


def _rule_option(name: str) -> Fixed[Any]:
    def read(env: FixedOptions) -> Any:
        """As in `rules`."""
        return getattr(env.rules, name)

    return Fixed(read, name)


for _name in RULE_NAMES:
    if _name != "board":
        setattr(FixedOptions, _name, _rule_option(_name))
