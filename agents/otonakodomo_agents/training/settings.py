"""The settings of a training run."""

import dataclasses
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from otonakodomo_env import Rules
from otonakodomo_env._util.checks import check_choice, check_float, check_int, check_text
from otonakodomo_env.core.rules import RULE_NAMES

from ..weights import MAX_WIDTH
from .settings_file import read_settings, settings_text


def _setting(kind: type, check: Callable[..., Any] | None, text: str, **defaults: Any) -> Any:
    """A field. `defaults` are by algorithm; one that is not named has no use for the setting."""
    if "both" in defaults:
        defaults = dict.fromkeys(("ppo", "td"), defaults["both"])
    about = {"type": kind, "check": check, "help": text, "defaults": defaults}
    return field(default=None, metadata=about)


def _count(text: str, low: int = 1, high: int = 10**12, **defaults: Any) -> Any:
    return _setting(int, partial(check_int, low=low, high=high), text, **defaults)


def _number(text: str, high: float = 1.0, **defaults: Any) -> Any:
    return _setting(float, partial(check_float, high=high), text, **defaults)


def _text(text: str, **defaults: Any) -> Any:
    return _setting(str, partial(check_text, limit=4096), text, **defaults)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What `train` takes; `otonakodomo train --help` describes each.

    A setting that is left out takes the algorithm's default, or stays None where it has no use.
    """

    algo: str = _setting(str, partial(check_choice, choices=("ppo", "td")), "ppo or td", both="ppo")
    players: int = _setting(int, None, "2, 3 or 4", both=2)
    entry: str = _setting(str, None, "latched or held", both="latched")
    max_rounds: int = _setting(int, None, "the round limit", both=100)
    board: str = _setting(str, None, "9x9, 11x11 or a diagram's file", both="9x9")
    limit: str = _setting(str, None, "draw or nearest", both="draw")
    seed: int = _count("decides the whole run", 0, 2**63 - 1, both=0)
    steps: int = _count("how many steps to train for", ppo=2_000_000)
    games: int = _count("how many games to train for", td=150_000)
    minutes: float = _number("stop sooner, schedules following the clock; 0: never", 1e7, both=0.0)
    intervals: int = _count("how often to evaluate and save a checkpoint", 1, 10**5, both=10)
    eval_games: int = _count("games against each baseline, each time", 1, 10**6, both=300)
    threads: int = _count("CPU threads; 0 for one on each core", 0, 1024, both=0)
    device: str = _text("auto, cpu, cuda or cuda:N; td runs on the CPU", both="auto")
    width: int = _count("hidden units", 1, MAX_WIDTH, both=128)
    learning_rate: float = _number("at the start; it falls in a line", ppo=2e-3, td=0.015)
    gamma: float = _number("the discount for each step (td: choice)", ppo=0.998, td=0.997)
    trace: float = _number("the λ of GAE or TD(λ)", ppo=0.9, td=0.5)
    pool: float = _number("the share of play that is not self-play", 0.9, ppo=0.2, td=0.02)
    guided_games: int = _count("games over which greedy hands over the play", 0, td=6000)
    explore: float = _number("the share of choices made at random", td=0.005)
    num_envs: int = _count("games side by side", 1, 2**20, ppo=512)
    rollout: int = _count("steps of each game between updates", 16, 4096, ppo=48)
    batch_size: int = _count("steps in each gradient step", 2, 2**24, ppo=1024)
    epochs: int = _count("passes over each rollout", 1, 100, ppo=1)
    clip: float = _number("PPO's clip range", ppo=0.2)
    entropy: float = _number("the weight of the entropy bonus", ppo=0.003)
    shaping: float = _number("its first weight; it fades out by half way", 100, ppo=2.0)
    imitate: float = _number("the share of the run that first imitates the teacher", ppo=0.0)
    teacher: str = _text("td, or the path of td weights", ppo="td")

    def __post_init__(self) -> None:
        algo = check_choice("algo", "ppo" if self.algo is None else self.algo, ("ppo", "td"))
        values = vars(self)
        for setting in dataclasses.fields(self):
            name, about = setting.name, setting.metadata
            if values[name] is None:
                values[name] = about["defaults"].get(algo)
            elif algo not in about["defaults"]:
                raise ValueError(f"{name} is not a setting of {algo}")
            elif about["check"]:
                values[name] = about["check"](name, values[name])
        values.update(dataclasses.asdict(self.rules))  # a board's file need not outlive the run

    @property
    def rules(self) -> Rules:
        return Rules(**{name: value for name, value in vars(self).items() if name in RULE_NAMES})

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str], **overrides: Any) -> Self:
        """Read a file of `name = value` lines. Keywords take precedence over it."""
        values = read_settings(path, [setting.name for setting in dataclasses.fields(cls)])
        try:
            return cls(**values | overrides)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def to_toml(self) -> str:
        return settings_text(vars(self))
