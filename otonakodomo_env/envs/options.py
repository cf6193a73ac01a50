"""The options that the environments share: their types, their checks and their spaces."""

import difflib
import warnings
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self, TypeAlias, get_args

import numpy as np
from gymnasium import spaces

from .._util.checks import brief, check_choice, check_float
from ..core.encodings import Encoding, is_flat
from ..core.game import Game
from ..core.rules import RuleOptions, Rules
from ..core.states import States
from ..engine.flat_layout import BOUND
from ..engine.observation import PLANE_HIGH

IllegalMode: TypeAlias = Literal["raise", "forfeit", "random"]
Reward: TypeAlias = Literal["win", "progress"]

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
    """The space of one observation, without its mask."""
    if is_flat(encoding):
        shape, _ = rules.shapes("flat")
        return spaces.Box(-BOUND, BOUND, shape, np.float32)
    high = np.empty(rules.observation_shape, np.int8)
    high[:] = np.reshape(PLANE_HIGH, (-1, 1, 1))
    return spaces.Box(0, high, dtype=np.int8)


def check_starts(starts: object, rules: Rules) -> States:
    """`starts`, if games under `rules` can start from each of them."""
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


def reset_options(options: object) -> dict[str, Any]:
    """The options of a reset, checked.

    PettingZoo requires that unknown keys be ignored, and they may be meant for a wrapper. So they
    get a warning, and only one that was plainly meant for us is refused.
    """
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict, not {brief(options)}")
    for key, value in options.items():
        if key in RESET_OPTIONS or (key in _OTHERS_OPTIONS and isinstance(value, int)):
            continue
        if meant := _option_meant(key, value):
            raise ValueError(f"there is no reset option {brief(key)}. Did you mean {meant!r}?")
        known = ", ".join(RESET_OPTIONS)
        warnings.warn(f"the reset option {brief(key)} is ignored; ours are {known}", stacklevel=3)
    return dict(options)


def _option_meant(key: object, value: object) -> str | None:
    """Which of our reset options an unknown one was meant to be, by its value or its spelling."""
    if isinstance(value, States):
        return "starts"
    if isinstance(value, Game) or (isinstance(value, str) and "dicemond/" in value):
        return "position"
    near = difflib.get_close_matches(str(key)[:80].lower(), RESET_OPTIONS, 1, cutoff=0.75)
    return near[0] if near else None


class IllegalPolicy:
    """An `illegal=` mode, with its one warning."""

    def __init__(self, mode: object) -> None:
        self.mode = check_choice("illegal", mode, get_args(IllegalMode))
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
    def checked(cls, shaping: object, gamma: object, reward: object) -> Self | None:
        """From an environment's three options. It is None if only the result is paid."""
        weight = check_float("shaping", float(shaping) if isinstance(shaping, bool) else shaping)
        discount = None if gamma is None else check_float("gamma", gamma, 0, 1)
        if discount is not None and not weight:
            # No error, so that a sweep over `shaping` may include 0.
            warnings.warn(
                f"gamma={discount} has no effect: only shaping uses it. An environment does not "
                "discount its rewards, so give the discount to the learner.",
                stacklevel=3,
            )
        if check_choice("reward", reward, get_args(Reward)) == "progress":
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
        """For two potentials, which may be numbers, arrays or tensors."""
        return self.weight * (self.gamma * after - before)
