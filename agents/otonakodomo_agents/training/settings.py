"""The settings of a training run. Each is declared once, as a field of `Settings`.

The command line's flags and the settings' file are made from those fields, and the defaults that
depend on the algorithm are in `algorithms`.
"""

import dataclasses
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, Self

from otonakodomo_env import Rules, boards
from otonakodomo_env._util.checks import check_choice, check_float, check_int, check_text
from otonakodomo_env._util.text import range_name

from ..common.inference import ENCODINGS, Encoding
from ..migrations import stored as migrations
from .algorithms import ALGORITHMS
from .settings_file import read_settings, settings_text
from .weights import MAX_WIDTH

#: What may change when a run is resumed: how long it is, where it runs and how it is watched.
ADJUSTABLE = (
    "steps",
    "games",
    "minutes",
    "intervals",
    "checkpoints",
    "eval_games",
    "threads",
    "device",
)
_RULE_FIELDS = {option.name: option for option in dataclasses.fields(Rules)}
_MAX_TEXT = 4096


def _setting(kind: type, check: Callable[..., Any] | None, text: str, default: Any = None) -> Any:
    """A field. One with no default here belongs only to the algorithms that give it one."""
    about = {"type": kind, "check": check, "help": text, "default": default}
    return field(default=None, metadata=about)


def _count(text: str, low: int = 1, high: int = 10**12, default: int | None = None) -> Any:
    return _setting(int, partial(check_int, low=low, high=high), text, default)


def _number(text: str, high: float = 1.0, default: float | None = None) -> Any:
    return _setting(float, partial(check_float, high=high), text, default)


def _text(text: str, default: str | None = None) -> Any:
    return _setting(str, partial(check_text, limit=_MAX_TEXT), text, default)


def _word(text: str, default: str) -> Any:
    """Text that means the same in capitals."""

    def check(name: str, value: object) -> str:
        return check_text(name, value, _MAX_TEXT).lower()

    return _setting(str, check, text, default)


def _choice(text: str, choices: tuple[str, ...]) -> Any:
    return _setting(str, partial(check_choice, choices=choices), f"{text}: {' or '.join(choices)}")


def _rule(name: str) -> Any:
    """A field of `Rules`, which checks it."""
    option = _RULE_FIELDS[name]
    kind = int if isinstance(option.default, int) else str
    return _setting(kind, None, option.metadata["help"], option.default)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What `train` takes: the options of `Rules`, and more. `otonakodomo train --help` lists them.

    A setting that is left out takes the algorithm's default, or stays None where it has no use.
    `encoding="flat"` makes the algorithm `ppo-flat`.

    Examples:
        >>> Settings(players=3, minutes=10).rules.players
        3
    """

    algo: str = _word(", ".join(ALGORITHMS), "ppo")

    # The game
    players: int = _rule("players")
    entry: Literal["latched", "held"] = _rule("entry")
    max_rounds: int = _rule("max_rounds")
    board: Any = _rule("board")
    limit: Literal["draw", "nearest"] = _rule("limit")
    without: Any = _rule("without")

    # The run
    seed: int = _count("decides the whole run", low=0, high=2**63 - 1, default=0)
    steps: int = _count("how many steps to train for")
    games: int = _count("how many games to train for")
    minutes: float = _number("stop sooner, schedules following the clock; 0: never", 1e7, 0.0)
    intervals: int = _count("how often to evaluate and save a checkpoint", high=10**5, default=10)
    checkpoints: int = _count("how many of the latest checkpoints to keep", 2, 10**5, default=2)
    eval_games: int = _count("games against each baseline, each time", high=10**6, default=300)
    threads: int = _count("CPU threads; 0 for one on each core", low=0, high=1024, default=0)
    device: str = _word("cpu, cuda, cuda:N, or auto: a GPU if the work is large enough", "auto")

    # The network
    encoding: Encoding = _choice("what the network reads", ENCODINGS)
    network: str = _text("module:Class, a network of your own; a file only records the name")
    width: int = _count("hidden units of the built-in network", high=MAX_WIDTH)

    # The learning
    learning_rate: float = _number("at the start; it falls in a line")
    gamma: float = _number("the discount for each action (td: for each choice)")
    trace: float = _number("the λ of GAE or TD(λ), likewise")
    pool: float = _number("the share of play that is not self-play", high=0.9)
    guided_games: int = _count("games over which greedy hands over the play", low=0)
    explore: float = _number("the share of choices made at random")
    num_envs: int = _count("games side by side", high=2**20)
    rollout: int = _count("steps of each game between updates", low=16, high=4096)
    batch_size: int = _count("steps in each gradient step", low=2, high=2**24)
    epochs: int = _count("passes over each rollout", high=100)
    clip: float = _number("PPO's clip range")
    entropy: float = _number("the initial weight of the entropy bonus")
    shaping: float = _number(
        "the initial weight of the lead in distance that is added to the critic's values", high=100
    )

    def __post_init__(self) -> None:
        values = vars(self)  # the way to write to a frozen dataclass
        algo = self._algorithm()
        values["algo"] = algo
        for setting in dataclasses.fields(self):
            name = setting.name
            default = ALGORITHMS[algo].defaults.get(name, setting.metadata["default"])
            if values[name] is None:
                values[name] = default
            elif default is None:
                raise ValueError(f"{name} is not a setting of {algo}")
            elif check := setting.metadata["check"]:
                values[name] = check(name, values[name])

        # The rules are kept in their own forms, so a board's file need not outlive the run.
        board_names = boards(self.board)
        rules = self.rules
        values.update({name: getattr(rules, name) for name in _RULE_FIELDS})
        if len(board_names) > 1:
            if algo != "ppo-flat":
                raise ValueError(f"{algo} learns one board; a range of them needs encoding flat")
            values["board"] = range_name(board_names)

    def _algorithm(self) -> str:
        algo = check_choice("algo", "ppo" if self.algo is None else self.algo, ALGORITHMS)
        if self.encoding is None:
            return algo
        encoding = check_choice("encoding", self.encoding, ENCODINGS)
        if algo == "ppo-flat" and encoding == "planes":
            raise ValueError("ppo-flat reads the flat encoding; the algo for the planes is ppo")
        if algo == "ppo" and encoding == "flat":
            return "ppo-flat"
        return algo

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An earlier release's pickle lacks the newer settings."""
        Settings.__init__(self, **migrations.current_settings(state))

    @property
    def rules(self) -> Rules:
        """Those of the games. Of a range of boards, they have the first."""
        options = {name: getattr(self, name) for name in _RULE_FIELDS}
        options["board"] = boards(self.board)[0]
        return Rules(**options)

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str], **overrides: Any) -> Self:
        """Read a file of `name = value` lines. Keywords take precedence over it."""
        values = read_settings(path, SETTING_NAMES)
        try:
            return cls(**values | overrides)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def to_toml(self) -> str:
        """The text that `from_toml` reads."""
        return settings_text({name: getattr(self, name) for name in SETTING_NAMES})


SETTING_NAMES = tuple(setting.name for setting in dataclasses.fields(Settings))


def help_for(setting: "dataclasses.Field[Any]") -> str:
    """What a setting means, and its default or each algorithm's."""
    defaults = []
    if (shared := setting.metadata["default"]) is not None:
        defaults.append(f"default: {'none' if shared == () else shared}")
    for algo, algorithm in ALGORITHMS.items():
        if setting.name in algorithm.defaults:
            default = algorithm.defaults[setting.name]
            defaults.append(algo if default == "" else f"{algo}: {default}")
    return f"{setting.metadata['help']} ({', '.join(defaults)})"
