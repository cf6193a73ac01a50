"""The commands in which agents play each other: match, tournament, exploit and dataset."""

import contextlib
import sys
from collections.abc import Callable
from typing import Protocol, TypeVar

from .. import Results, dataset, exploit, match, tournament
from ..exploits import TRAIN_GAMES, finding
from ..runner.options import Options
from .flags import AGENT, Given, Parser, count, declare_games

RESUMES = "the same command resumes from it"


class Printable(Protocol):
    def to_json(self) -> str: ...


Result = TypeVar("Result", bound=Printable)


def declare_workers(parser: Parser) -> None:
    parser.add_argument(
        "--workers", type=int, help="processes (default: 1); on Ray, the most tasks"
    )
    parser.add_argument("--ray", metavar="ADDRESS", help="play on this Ray cluster")
    declare_time_limit(parser)


def declare_time_limit(parser: Parser) -> None:
    text = f"seconds a step for agents not built in; 0: none (default: {Options.time_limit:g})"
    parser.add_argument("--time-limit", type=float, help=text)


def _declare_contest(parser: Parser, players: str) -> None:
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=AGENT)
    declare_games(parser, players, f"at each table (default: {Options.games})")
    text = "give every game dice of its own, and not one deal to each rotation of the seats"
    parser.add_argument("--no-duplicate", dest="duplicate", action="store_false", help=text)
    text = "also give win rates with the luck of the dice taken out, which need fewer games"
    parser.add_argument("--luck-adjusted", action="store_true", help=text)
    text = "of that luck: an agent with win_chances, such as a td run (default: td)"
    parser.add_argument("--judge", metavar="AGENT", help=text)
    declare_workers(parser)
    parser.add_argument("--json", action="store_true", help="print only JSON")
    text = f"a folder for the games and the report; {RESUMES}"
    parser.add_argument("--out", metavar="DIR", help=text)
    parser.add_argument("--records", action="store_true", help="save each game's record there")


def run_and_print(function: Callable[..., Result], given: Given) -> Result | None:
    """Print what a function returns, and return it too unless only JSON is wanted."""
    as_json = given.pop("json", False)
    with contextlib.redirect_stdout(sys.stderr):  # an agent may print
        results = function(**given, progress=not as_json)
    if as_json:
        print(results.to_json())
        return None
    print(results)
    return results


def _contest(function: Callable[..., Results], given: Given) -> Results | None:
    results = run_and_print(function, given)
    if results and "out" in given:
        print(f"The games, the results and the report are in {given['out']}.")
    return results


def declare_match(parser: Parser) -> None:
    """Play 2 to 4 agents at one table, with the seats rotated."""
    _declare_contest(parser, "one for each agent; the last agent fills any more")
    text = 'stop once "is the first agent stronger than the second?" is settled'
    parser.add_argument("--sequential", action="store_true", help=text)
    parser.add_argument("--alpha", type=float, help='the chance of a false "stronger" (0.05)')
    parser.add_argument("--beta", type=float, help='the chance of a false "not stronger" (0.05)')
    parser.add_argument("--margin", type=float, help="the least lead over 0.5 that matters (0.05)")


def run_match(given: Given) -> None:
    _contest(match, given)


def declare_tournament(parser: Parser) -> None:
    """Play every table of some agents, and rate them."""
    _declare_contest(parser, "2")


def run_tournament(given: Given) -> None:
    _contest(tournament, given)


def declare_exploit(parser: Parser) -> None:
    """Train a response to a frozen agent, to beat it or to hold it up, and measure it."""
    parser.add_argument("agent", metavar="AGENT", help=AGENT)
    declare_games(parser, "2", "to measure the response on (default: 2000)")
    parser.add_argument("--spoiler", action="store_true", help="train it only not to lose")
    parser.add_argument("--minutes", type=float, help="the most to spend on learning")
    text = f"to learn from against each opponent (default: {TRAIN_GAMES}, unless --minutes)"
    parser.add_argument("--train-games", type=count, help=text)
    text = "a quicker agent that plays much like AGENT, to learn against first"
    parser.add_argument("--stand-in", metavar="AGENT", help=text)
    parser.add_argument("--json", action="store_true", help="print only JSON")
    text = f"for its results and weights, and then an agent itself; {RESUMES}"
    parser.add_argument("--out", metavar="DIR", help=text)


def run_exploit(given: Given) -> None:
    if results := _contest(exploit, given):
        print(finding(results, spoiler="spoiler" in given))


def declare_dataset(parser: Parser) -> None:
    """Write agents' games as arrays, for imitation and offline RL."""
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=AGENT)
    parser.add_argument("--out", metavar="DIR", required=True, help=f"a folder; {RESUMES}")
    declare_games(parser, "one for each agent, or 2", "how many (default: 1000)")
    parser.add_argument("--encoding", help="of observations and ids: planes (default), or flat")


def run_dataset(given: Given) -> None:
    with contextlib.redirect_stdout(sys.stderr):  # an agent may print
        steps = dataset(**given, progress=True)
    print(f"Wrote {steps:,} steps to {given['out']}.")
