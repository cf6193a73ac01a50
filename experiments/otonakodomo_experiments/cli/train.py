"""The commands that make a model: train and export."""

import dataclasses
import secrets
import sys
import time
from pathlib import Path

import otonakodomo_agents
from otonakodomo_agents import Settings
from otonakodomo_agents.internal import (
    ADJUSTABLE,
    SETTING_NAMES,
    SETTINGS_FILE,
    help_for,
    read_settings,
)
from otonakodomo_env import Rules

from .flags import Given, Parser, count, declare_rules, declare_trust, take_rules


def declare_train(parser: Parser) -> None:
    """Train an agent by self-play."""
    parser.add_argument("--out", metavar="DIR", help="a new folder (default: one under runs/)")
    parser.add_argument("--config", metavar="FILE", help="settings in TOML; flags take precedence")
    parser.add_argument(
        "--resume",
        nargs="?",
        const=True,
        metavar="DIR",
        help="continue the run in DIR; or the one in --out, which is started if there is none. "
        f"These may change: {', '.join(map(_flag, ADJUSTABLE))}",
    )
    for setting in dataclasses.fields(Settings):
        kind = setting.metadata["type"]
        parser.add_argument(
            _flag(setting.name), type=count if kind is int else kind, help=help_for(setting)
        )


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def run_train(given: Given) -> None:
    out = given.pop("out", None)
    config = given.pop("config", None)
    resume = given.pop("resume", False)
    network = given.pop("network", None)  # typed by the user, so it may be imported
    if isinstance(resume, str):
        out = _folder_to_resume(resume, out)
    if resume and out is None:
        raise ValueError("say which run to continue: --resume DIR")

    if resume and Path(out, SETTINGS_FILE).is_file():
        named = read_settings(config, SETTING_NAMES) if config else {}
        settings = Settings.from_toml(Path(out, SETTINGS_FILE), **named | given)
    else:
        settings = Settings.from_toml(config, **given) if config else Settings(**given)
        out = out or _new_folder(settings)
        print(f"Training into {out}", file=sys.stderr)
    print(otonakodomo_agents.train(settings, out, network=network, resume=bool(resume)))


def _folder_to_resume(folder: str, out: str | None) -> str:
    """`--resume DIR` never starts a run, so that a slip in the name costs no training."""
    if out is not None and Path(out).resolve() != Path(folder).resolve():
        raise ValueError(f"a run continues in its own folder, {folder}: leave out --out")
    if out is None and not Path(folder, SETTINGS_FILE).is_file():
        raise FileNotFoundError(
            f"there is no run to resume in {folder}: it has no {SETTINGS_FILE}. "
            f"To start one if there is none, give --out {folder} --resume"
        )
    return folder


def _new_folder(settings: Settings) -> str:
    """Its last part keeps apart the jobs of an array, which start in the same second."""
    started = time.strftime("%Y%m%d-%H%M%S")
    return f"runs/{settings.algo}-{settings.players}p-{started}-{secrets.token_hex(3)}"


def declare_export(parser: Parser) -> None:
    """Write a policy that is only tensor operations as an ONNX file."""
    text = "ppo-flat, a run, a Stable-Baselines3 .zip, or module:attribute made by from_policy"
    parser.add_argument("agent", metavar="AGENT", help=text)
    parser.add_argument("file", metavar="FILE", help="such as model.onnx")
    declare_rules(parser, "2; with no flag of the rules, a run keeps its own")
    declare_trust(parser)


def run_export(given: Given) -> None:
    agent = given.pop("agent")
    file = given.pop("file")
    has_rules = any(option.name in given for option in dataclasses.fields(Rules))
    rules = take_rules(given) if has_rules else None
    print(otonakodomo_agents.export(agent, file, rules=rules, **given))
