"""The `otonakodomo` command. Each subcommand has a function that declares it, and one to run it."""

import argparse
import sys
import warnings
from collections.abc import Sequence

from otonakodomo_env import __version__
from otonakodomo_env._util.checks import check_choice

from . import evaluate, games, play, research, train
from .compile import declare_compile, run_compile
from .console import any_encoding
from .flags import Given, Parser

COMMANDS = {
    "train": (train.declare_train, train.run_train),
    "export": (train.declare_export, train.run_export),
    "evaluate": (evaluate.declare_evaluate, evaluate.run_evaluate),
    "audit": (evaluate.declare_audit, evaluate.run_audit),
    "match": (games.declare_match, games.run_match),
    "tournament": (games.declare_tournament, games.run_tournament),
    "exploit": (games.declare_exploit, games.run_exploit),
    "study": (research.declare_study, research.run_study),
    "play": (play.declare_play, play.run_play),
    "replay": (play.declare_replay, play.run_replay),
    "dataset": (games.declare_dataset, games.run_dataset),
    "bench": (research.declare_bench, research.run_bench),
    "compile": (declare_compile, run_compile),
}


def _parse(arguments: Sequence[str] | None) -> Given:
    parser = Parser(prog="otonakodomo", description="Train, measure and play agents for Dicemond.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (declare, _) in COMMANDS.items():
        about: Given = {"help": declare.__doc__, "description": declare.__doc__}
        declare(
            commands.add_parser(
                name, **about, argument_default=argparse.SUPPRESS, allow_abbrev=False
            )
        )
    parsed, unknown = parser.parse_known_args(arguments)
    if unknown:
        flags = commands.choices[parsed.command]._option_string_actions
        flag = check_choice(f"an option of {parsed.command}", unknown[0].partition("=")[0], flags)
        raise ValueError(f"{flag} must come after {parsed.command}")
    return vars(parsed)


def main(arguments: Sequence[str] | None = None) -> int:
    given: Given = {}
    try:
        with any_encoding(), warnings.catch_warnings():
            given = _parse(arguments)
            warnings.showwarning = lambda text, *_, **__: print(f"warning: {text}", file=sys.stderr)
            COMMANDS[given["command"]][1]({k: v for k, v in given.items() if k != "command"})
    except (ValueError, OSError, ImportError, MemoryError) as error:
        print(f"otonakodomo: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        advice = " Continue with --resume." if given.get("command") == "train" else ""
        if given.get("command") not in ("train", "replay") and "out" in given:
            advice = " The same command continues."
        print(f"\nInterrupted.{advice}", file=sys.stderr)
        return 130
    return 0
