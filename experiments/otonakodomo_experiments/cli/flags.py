"""The flags that several commands share."""

import argparse
import dataclasses
from typing import Any

from otonakodomo_env import Rules
from otonakodomo_env._util.text import normalise

Parser = argparse.ArgumentParser
Given = dict[str, Any]  # the arguments that were typed; the rest take their functions' defaults
AGENT = "a name, a trained model's path or module:attribute; parameters as in search:budget=5000"

_RULES = {option.name: option for option in dataclasses.fields(Rules)}


def count(text: str) -> int:
    """The type of a flag that counts something. It takes 1e6 as well as 1000000."""
    if "e" in text.lower() and float(text).is_integer():
        return int(float(text))
    return int(text)


def declare_rules(parser: Parser, players: str | None) -> None:
    """A flag for each field of `Rules`. `players` describes that one's default; None omits it."""
    for name, option in _RULES.items():
        default = players if name == "players" else option.default
        if name == "without":
            declare_without(parser)
        elif default is not None:
            parser.add_argument(
                f"--{name.replace('_', '-')}",
                type=count if isinstance(option.default, int) else str,
                help=f"{option.metadata['help']} (default: {default})",
            )


def declare_without(parser: Parser, text: str = _RULES["without"].metadata["help"]) -> None:
    """The flag --without, which gives a list. Given twice, it leaves out the parts of both."""
    parser.add_argument("--without", metavar="PARTS", action="extend", type=_parts, help=text)


def _parts(text: str) -> list[str]:
    return normalise(text).replace(",", " ").split()


def take_rules(given: Given) -> Rules:
    """Remove the flags of `declare_rules` from `given`, and return the rules that they make."""
    return Rules(**{name: given.pop(name) for name in _RULES if name in given})


def declare_games(parser: Parser, players: str, games: str) -> None:
    """The flags of any command that plays games. The texts describe two of their defaults."""
    declare_rules(parser, players)
    parser.add_argument("--games", type=count, help=games)
    parser.add_argument("--seed", type=int, help="decides the results (default: 0)")
    declare_trust(parser)


def declare_trust(parser: Parser) -> None:
    text = "load Stable-Baselines3 .zip files, which can run any code"
    parser.add_argument("--trust-pickle", action="store_true", help=text)
