"""The `otonakodomo` command. Each subcommand has a function that declares it, and one to run it."""

import argparse
import io
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

from otonakodomo_env import __version__
from otonakodomo_env._util.checks import check_name
from otonakodomo_env._util.stopping import EXIT_STATUS, Terminated, stopping_at_sigterm

from . import evaluate, games, play, research, train
from .flags import Given, Parser

MISTAKE = 2  # exit statuses
CTRL_C = 130


class Command(NamedTuple):
    declare: Callable[[Parser], None]  # adds its arguments; the docstring is its help
    run: Callable[[Given], None]
    resumes: bool = False  # from its --out, when it is given again


COMMANDS = {
    "train": Command(train.declare_train, train.run_train),
    "export": Command(train.declare_export, train.run_export),
    "evaluate": Command(evaluate.declare_evaluate, evaluate.run_evaluate, resumes=True),
    "audit": Command(evaluate.declare_audit, evaluate.run_audit, resumes=True),
    "match": Command(games.declare_match, games.run_match, resumes=True),
    "tournament": Command(games.declare_tournament, games.run_tournament, resumes=True),
    "exploit": Command(games.declare_exploit, games.run_exploit, resumes=True),
    "study": Command(research.declare_study, research.run_study, resumes=True),
    "play": Command(play.declare_play, play.run_play),
    "replay": Command(play.declare_replay, play.run_replay),
    "dataset": Command(games.declare_dataset, games.run_dataset, resumes=True),
    "bench": Command(research.declare_bench, research.run_bench),
    "compile": Command(research.declare_compile, research.run_compile),
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error is by default
    advice = ""
    with stopping_at_sigterm(), warnings.catch_warnings():
        warnings.showwarning = lambda text, *_, **__: print(f"warning: {text}", file=sys.stderr)
        try:
            name, given = parse(arguments)
            advice = _how_to_continue(name, given)
            COMMANDS[name].run(given)
        except (ValueError, OSError, ImportError, MemoryError) as error:
            print(f"otonakodomo: error: {error}", file=sys.stderr)
            return MISTAKE
        except KeyboardInterrupt as stop:
            print(f"\nInterrupted.{advice}", file=sys.stderr)
            return EXIT_STATUS if isinstance(stop, Terminated) else CTRL_C
    return 0


def parse(arguments: Sequence[str] | None) -> tuple[str, Given]:
    """The name of the command, and the arguments that were given to it."""
    parser = Parser(prog="otonakodomo", description="Train, measure and play agents for Dicemond.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        own = commands.add_parser(
            name,
            help=command.declare.__doc__,
            description=command.declare.__doc__,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        command.declare(own)
    parsed, unknown = parser.parse_known_args(arguments)
    given = vars(parsed)
    name = given.pop("command")
    if unknown:
        flags = commands.choices[name]._option_string_actions
        flag = check_name(f"an option of {name}", unknown[0].partition("=")[0], flags)
        raise ValueError(f"{flag} must come after {name}")
    return name, given


def _how_to_continue(name: str, given: Given) -> str:
    if name == "train":
        return " Continue with --resume."
    if COMMANDS[name].resumes and "out" in given:
        return " The same command continues."
    return ""
