"""The settings of a training run."""

import dataclasses
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, Self, TypeVar

from otonakodomo_env import Rules, boards
from otonakodomo_env._util.checks import check_choice, check_float, check_int, check_text
from otonakodomo_env._util.text import range_name

from ..common.inference import ENCODINGS, Encoding
from .algorithms import ALGORITHMS
from .settings_file import read_settings, settings_text
from .weights import MAX_WIDTH

Class = TypeVar("Class", bound=type)


def _setting(kind: type, check: Callable[..., Any] | None, text: str, default: Any = None) -> Any:
    """A field. One with no default here belongs only to the algorithms that give it one."""
    about = {"type": kind, "check": check, "help": text, "default": default}
    return field(default=None, metadata=about)


def _count(text: str, low: int = 1, high: int = 10**12, default: int | None = None) -> Any:
    return _setting(int, partial(check_int, low=low, high=high), text, default)


def _number(text: str, high: float = 1.0, default: float | None = None) -> Any:
    return _setting(float, partial(check_float, high=high), text, default)


def _text(text: str, default: str | None = None) -> Any:
    return _setting(str, partial(check_text, limit=4096), text, default)


def _choice(text: str, choices: tuple[str, ...]) -> Any:
    return _setting(str, partial(check_choice, choices=choices), f"{text}: {' or '.join(choices)}")


def _rule(name: str) -> Any:
    """A field of `Rules`, which checks it."""
    option = Rules.__dataclass_fields__[name]
    return _setting(type(option.default), None, option.metadata["help"], option.default)


def _with_defaults_in_help(cls: Class) -> Class:
    for name in cls.__annotations__:
        setting = getattr(cls, name)
        shared = setting.metadata["default"]
        found = {"default": shared} if shared is not None else {}
        found |= {algo: a.defaults[name] for algo, a in ALGORITHMS.items() if name in a.defaults}
        usual = ", ".join(f"{key}: {value}".removesuffix(": ") for key, value in found.items())
        setting.metadata = setting.metadata | {"help": f"{setting.metadata['help']} ({usual})"}
    return cls


@dataclass(frozen=True, kw_only=True)
@_with_defaults_in_help
class Settings:
    """What `train` takes: the options of `Rules`, and more. `otonakodomo train --help` lists them.

    A setting that is left out takes the algorithm's default, or stays None where it has no use.
    `encoding="flat"` makes the algorithm `ppo-flat`. `imitate` or `teacher` makes it `distilled`.

    Examples:
        >>> Settings(players=3, minutes=10).rules.players
        3
    """

    algo: str = _text(", ".join(ALGORITHMS), "ppo")
    players: int = _rule("players")
    entry: Literal["latched", "held"] = _rule("entry")
    max_rounds: int = _rule("max_rounds")
    board: Any = _rule("board")
    limit: Literal["draw", "nearest"] = _rule("limit")
    without: Any = _rule("without")
    seed: int = _count("decides the whole run", 0, 2**63 - 1, 0)
    steps: int = _count("how many steps to train for")
    games: int = _count("how many games to train for")
    minutes: float = _number("stop sooner, schedules following the clock; 0: never", 1e7, 0.0)
    intervals: int = _count("how often to evaluate and save a checkpoint", 1, 10**5, 10)
    checkpoints: int = _count("how many of the latest checkpoints to keep", 2, 10**5, 2)
    eval_games: int = _count("games against each baseline, each time", 1, 10**6, 300)
    threads: int = _count("CPU threads; 0 for one on each core", 0, 1024, 0)
    device: str = _text("cpu, cuda, cuda:N, or auto: a GPU if the work is large enough", "auto")
    encoding: Encoding = _choice("what the network reads", ENCODINGS)
    network: str = _text("module:Class, a network of your own; a file only records the name")
    width: int = _count("hidden units of the built-in network", 1, MAX_WIDTH)
    learning_rate: float = _number("at the start; it falls in a line")
    gamma: float = _number("the discount for each action (td: choice; distilled: step)")
    trace: float = _number("the λ of GAE or TD(λ), likewise")
    pool: float = _number("the share of play that is not self-play", 0.9)
    guided_games: int = _count("games over which greedy hands over the play", 0)
    explore: float = _number("the share of choices made at random")
    num_envs: int = _count("games side by side", 1, 2**20)
    rollout: int = _count("steps of each game between updates", 16, 4096)
    batch_size: int = _count("steps in each gradient step", 2, 2**24)
    epochs: int = _count("passes over each rollout", 1, 100)
    clip: float = _number("PPO's clip range")
    entropy: float = _number("the first weight of the entropy bonus")
    shaping: float = _number("the first weight of potential-based shaping, which fades", 100)
    imitate: float = _number("the share of the run that first imitates the teacher")
    teacher: str = _text("td, or the path of td weights")

    def __post_init__(self) -> None:
        values, named = vars(self), "ppo" if self.algo is None else self.algo
        algo = check_choice("algo", named.lower() if isinstance(named, str) else named, ALGORITHMS)
        if algo == "ppo" and (self.imitate is not None or self.teacher is not None):
            algo = "distilled"
        if algo == "ppo" and self.encoding == "flat":
            algo = "ppo-flat"
        if algo == "ppo-flat" and self.encoding == "planes":
            raise ValueError("ppo-flat reads the flat encoding; the algo for the planes is ppo")
        values["algo"] = algo
        for setting in dataclasses.fields(self):
            name, about = setting.name, setting.metadata
            default = ALGORITHMS[algo].defaults.get(name, about["default"])
            if values[name] is None:
                values[name] = default
            elif default is None:
                raise ValueError(f"{name} is not a setting of {algo}")
            elif about["check"]:
                values[name] = about["check"](name, values[name])
        each = boards(self.board)
        values.update(dataclasses.asdict(self.rules))  # a board's file need not outlive the run
        if len(each) > 1:
            if algo != "ppo-flat":
                raise ValueError(f"{algo} learns one board; a range of them needs encoding flat")
            values["board"] = range_name(each)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An earlier release's pickle lacks the newer settings."""
        Settings.__init__(self, **state)

    @property
    def rules(self) -> Rules:
        """Those of the games. Of a range of boards, they have the first."""
        options = {o.name: getattr(self, o.name) for o in dataclasses.fields(Rules)}
        return Rules(**options | {"board": boards(self.board)[0]})

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str], **overrides: Any) -> Self:
        """Read a file of `name = value` lines. Keywords take precedence over it."""
        values = read_settings(path, [setting.name for setting in dataclasses.fields(cls)])
        try:
            return cls(**values | overrides)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def to_toml(self) -> str:
        """The text that `from_toml` reads."""
        return settings_text(vars(self))
