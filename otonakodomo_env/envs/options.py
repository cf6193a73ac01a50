"""What the environments share: their spaces, and the checks of their options."""

import difflib
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
from gymnasium import spaces

from .._util.checks import brief, check_choice, check_float
from ..core.encodings import Encoding, is_flat
from ..core.game import Game
from ..core.rules import RULE_NAMES, RuleOptions, Rules
from ..core.states import States
from ..engine.flat_layout import BOUND
from ..engine.observation import PLANE_HIGH

IllegalMode: TypeAlias = Literal["raise", "forfeit", "random"]
Reward: TypeAlias = Literal["win", "progress"]
_Class = TypeVar("_Class", bound=type)

PROGRESS_WEIGHT = 0.1  # for each unit of distance saved
RESET_OPTIONS = "position", "game_number", "starts"
_OTHERS_OPTIONS = "options", "minari_autoseed"  # what PettingZoo's tests and Minari pass


class SharedOptions(RuleOptions, total=False):
    """The keywords that have the same default in every environment."""

    encoding: Encoding
    reward: Reward
    shaping: float
    gamma: float | None
    starts: States | None
    progress: bool


class EnvOptions(SharedOptions, total=False):
    """Those of `raw_env`."""

    illegal: IllegalMode
    render_mode: str | None


class VectorOptions(EnvOptions, total=False):
    """Those of `SB3VecEnv`."""

    opponent: Any
    seat: int | str | None
    trust_pickle: bool
    threads: int | None


def observation_space(rules: Rules, encoding: Encoding) -> spaces.Box:
    if is_flat(encoding):
        return spaces.Box(-BOUND, BOUND, rules.shapes("flat")[0], np.float32)
    high = np.broadcast_to(np.array(PLANE_HIGH, np.int8)[:, None, None], rules.observation_shape)
    return spaces.Box(0, high.copy(), dtype=np.int8)


def check_starts(starts: Any, rules: Rules) -> States:
    if not isinstance(starts, States) or not len(starts):
        raise ValueError(f"starts must be States, such as States.of(games), not {brief(starts)}")
    if starts.rules != rules:
        raise ValueError(
            f"the start positions have {starts.rules.to_text()}, "
            f"but this environment has {rules.to_text()}"
        )
    if starts.is_over.any():
        raise ValueError(f"in start position {starts.is_over.argmax()} the game is over")
    return starts


def reset_options(options: Any) -> dict[str, Any]:
    """The options of a reset, checked.

    PettingZoo requires that unknown keys be ignored, and they may be meant for a wrapper. So they
    get a warning, and only one that was plainly meant for us is refused.
    """
    if not isinstance(options, Mapping | None):
        raise ValueError(f"options must be a dict, not {brief(options)}")
    for key, value in (options or {}).items():
        if key in RESET_OPTIONS or (key in _OTHERS_OPTIONS and isinstance(value, int)):
            continue
        near = difflib.get_close_matches(str(key)[:80].lower(), RESET_OPTIONS, 1, cutoff=0.75)
        if isinstance(value, Game) or (isinstance(value, str) and "dicemond/" in value):
            near = ["position"]
        if isinstance(value, States):
            near = ["starts"]
        if near:
            raise ValueError(f"there is no reset option {brief(key)}. Did you mean {near[0]!r}?")
        known = ", ".join(RESET_OPTIONS)
        warnings.warn(f"the reset option {brief(key)} is ignored; ours are {known}", stacklevel=3)
    return dict(options or {})


class _Fixed:
    """An option of the constructor, which would have no effect if it were set later."""

    def __init__(self, name: str, owner: type) -> None:
        self._name, self._owner = name, owner

    def __get__(self, env: Any, owner: Any = None) -> Any:
        if env is None:
            return self
        try:
            return env.__dict__[self._name]
        except KeyError:
            raise AttributeError(f"{type(env).__name__} has no {self._name!r}") from None

    def __set__(self, env: Any, value: Any) -> None:
        if type(env) is self._owner:  # a subclass may use the name for something of its own
            raise AttributeError(
                f"{self._name} cannot be changed: make a new environment with {self._name}=..."
            )
        env.__dict__[self._name] = value


def fixed_options(*own: str) -> Callable[[_Class], _Class]:
    """Makes a class of environments refuse changes to the options that all share, and its `own`."""

    def fix(owner: _Class) -> _Class:
        for name in (
            "rules",
            *RULE_NAMES,
            "encoding",
            "reward",
            "illegal",
            "shaping",
            "gamma",
            *own,
        ):
            setattr(owner, name, _Fixed(name, owner))
        return owner

    return fix


class IllegalPolicy:
    """An `illegal=` mode, with its one warning."""

    def __init__(self, mode: Any) -> None:
        self.mode = check_choice("illegal", mode, ("raise", "forfeit", "random"))
        self._warned = False

    @property
    def has_warned(self) -> bool:
        return self._warned

    def warn(self, stacklevel: int = 4, hint: str = "") -> None:
        """`hint` starts with ". ", and says what to do if the id is one of the other encoding."""
        if self._warned:
            return
        effect = "loses the game" if self.mode == "forfeit" else "is replaced by a random one"
        if hint:
            advice = f"{hint}. If a learner chose it, give that the action mask."
        else:
            advice = (
                ". Few ids are legal at any step: use the action mask, for example with "
                "MaskablePPO."
            )
        warnings.warn(
            f"An illegal action was chosen, which with illegal={self.mode!r} {effect}{advice} "
            "This environment will not warn again.",
            stacklevel=stacklevel,
        )
        self._warned = True


class Shaping(NamedTuple):
    """What is paid beside the result: the change of a potential."""

    weight: float
    gamma: float
    progress: bool = False  # the potential is the player's own distance, and not its lead

    @classmethod
    def checked(cls, shaping: Any, gamma: Any, reward: Any) -> "Shaping | None":
        weight = check_float("shaping", float(shaping) if isinstance(shaping, bool) else shaping)
        discount = None if gamma is None else check_float("gamma", gamma, 0, 1)
        if check_choice("reward", reward, ("win", "progress")) == "progress":
            if weight:
                raise ValueError(
                    'shaping and reward="progress" both pay for distance: leave out shaping, or '
                    'pass reward="win"'
                )
            return cls(PROGRESS_WEIGHT, 1.0, progress=True)
        if not weight:
            return None
        if discount is None:
            raise ValueError("shaping needs the learner's discount too, such as gamma=0.99")
        return cls(weight, discount)

    def reward(self, before: Any, after: Any) -> Any:
        return self.weight * (self.gamma * after - before)
