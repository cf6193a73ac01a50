"""The commands that make the published figures, bench and study; and compile."""

import contextlib
import json
import sys

from otonakodomo_env._util.checks import check_float

from ..compile_ahead import compile_ahead
from .flags import Given, Parser, declare_without


def declare_bench(parser: Parser) -> None:
    """Measure speed and memory, beside the other libraries that are installed."""
    parts = "env, batch, states, engine, start, jax, search, tournament, training or cuda"
    text = f"{parts} (default: the first five)"
    parser.add_argument("parts", nargs="*", default=[], metavar="PART", help=text)
    parser.add_argument("--seconds", type=float, default=2.0, help="for each rate (default: 2)")
    parser.add_argument("--json", action="store_true", help="print only JSON")


def run_bench(given: Given) -> None:
    from ..bench import bench, to_text

    with contextlib.redirect_stdout(sys.stderr):
        report = bench(given["parts"], check_float("--seconds", given["seconds"], 0.001, 3600))
    print(json.dumps(report, indent=1) if "json" in given else to_text(report))


def declare_study(parser: Parser) -> None:
    """Run one of the studies of the game."""
    text = "leaderboard, ladder, seats, wins, blocking or rulings"
    parser.add_argument("name", metavar="STUDY", help=text)
    parser.add_argument(
        "--out", default="runs/studies", metavar="DIR", help="(default: runs/studies)"
    )
    parser.add_argument(
        "--scale", type=float, default=1.0, help="multiplies the games (default: 1)"
    )
    parser.add_argument("--workers", type=int, default=1, help="processes (default: 1)")
    parser.add_argument("--seed", type=int, default=2024, help="(default: 2024)")
    text = "study this one alone, such as expert:budget=0 (default: td, or several)"
    parser.add_argument("--agent", help=text)
    declare_without(parser)


def run_study(given: Given) -> None:
    from ..studies import study

    print(study(**given))


def declare_compile(parser: Parser) -> None:
    """Compile everything now, as when building an image, so that no later run has to wait."""


def run_compile(given: Given) -> None:
    compile_ahead()
    print("Everything is compiled.")
