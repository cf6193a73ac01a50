"""The commands that make a model: train and export."""

import dataclasses
import sys
import time
from pathlib import Path

import otonakodomo_agents
from otonakodomo_agents import Settings
from otonakodomo_env import Rules

from .flags import Given, Parser, declare_rules, declare_trust, take_rules


def declare_train(parser: Parser) -> None:
    """Train an agent by self-play."""
    parser.add_argument("--out", metavar="DIR", help="a new folder (default: one under runs/)")
    parser.add_argument("--config", metavar="FILE", help="settings in TOML; flags take precedence")
    text = "continue the run in DIR, or in --out"
    parser.add_argument("--resume", nargs="?", const=True, metavar="DIR", help=text)
    for setting in dataclasses.fields(Settings):
        about, flag = setting.metadata, f"--{setting.name.replace('_', '-')}"
        parser.add_argument(flag, type=about["type"], help=about["help"])


def run_train(given: Given) -> None:
    out, config, resume = (given.pop(name, None) for name in ("out", "config", "resume"))
    network = given.pop("network", None)  # typed by the user, so it may be imported
    if resume:
        if resume is not True and out is not None and Path(out).resolve() != Path(resume).resolve():
            raise ValueError(f"a run continues in its own folder, {resume}: leave out --out")
        out = out if resume is True else resume
        if out is None:
            raise ValueError("say which run to continue: --resume DIR")
        if (given or config) and (kept := Path(out, "settings.toml")).is_file():
            asked = Settings.from_toml(config or kept, **given)
            for name, value in vars(Settings.from_toml(kept)).items():
                if getattr(asked, name) != value:
                    raise ValueError(f"a run keeps its settings, and this one has {name} = {value}")
        model = otonakodomo_agents.resume(out, network=network)
    else:
        settings = Settings.from_toml(config, **given) if config else Settings(**given)
        out = out or f"runs/{settings.algo}-{settings.players}p-{time.strftime('%Y%m%d-%H%M%S')}"
        print(f"Training into {out}", file=sys.stderr)
        model = otonakodomo_agents.train(settings, out, network=network)
    print(model)


def declare_export(parser: Parser) -> None:
    """Write a policy that is only tensor operations as an ONNX file."""
    text = "ppo-flat, a run, a Stable-Baselines3 .zip, or module:attribute made by from_policy"
    parser.add_argument("agent", metavar="AGENT", help=text)
    parser.add_argument("file", metavar="FILE", help="such as model.onnx")
    declare_rules(parser, "2; with no flag of the rules, a run keeps its own")
    declare_trust(parser)


def run_export(given: Given) -> None:
    has_rules = any(option.name in given for option in dataclasses.fields(Rules))
    rules = take_rules(given) if has_rules else None
    print(otonakodomo_agents.export(given.pop("agent"), given.pop("file"), rules=rules, **given))
