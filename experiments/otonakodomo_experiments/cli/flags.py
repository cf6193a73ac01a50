"""The flags that several commands share."""

import argparse
import dataclasses
from typing import Any

from otonakodomo_env import Rules

Parser = argparse.ArgumentParser
Given = dict[str, Any]  # the arguments that were typed; the rest take their functions' defaults
AGENT = "a name, a trained model's path or module:attribute; parameters as in search:budget=5000"


def declare_rules(parser: Parser, players: str | None) -> None:
    """A flag for each field of `Rules`. `players` describes that one's default; None omits it."""
    for option in dataclasses.fields(Rules):
        default = players if option.name == "players" else option.default
        if default is not None:
            flag, text = option.name.replace("_", "-"), option.metadata["help"]
            kind = type(option.default)
            parser.add_argument(f"--{flag}", type=kind, help=f"{text} (default: {default})")


def take_rules(given: Given) -> Rules:
    """Remove the flags of `declare_rules` from `given`, and return the rules that they make."""
    names = [option.name for option in dataclasses.fields(Rules) if option.name in given]
    return Rules(**{name: given.pop(name) for name in names})


def declare_games(parser: Parser, players: str, games: str) -> None:
    declare_rules(parser, players)
    parser.add_argument("--games", type=int, help=games)
    parser.add_argument("--seed", type=int, help="decides the results (default: 0)")
    declare_trust(parser)


def declare_trust(parser: Parser) -> None:
    text = "load Stable-Baselines3 .zip files, which can run any code"
    parser.add_argument("--trust-pickle", action="store_true", help=text)
