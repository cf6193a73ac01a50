"""The commands that rate agents and explain their results: evaluate and audit."""

import contextlib
import sys

from .. import audit, evaluate
from ..audits.audit import GAMES, OPPONENT
from .flags import AGENT, Given, Parser, count, declare_games, declare_trust, declare_without
from .games import RESUMES, declare_workers, run_and_print

FORMATS = {
    "json": "JSON",
    "markdown": "the methods' table in Markdown",
    "latex": "that table in LaTeX",
    "csv": "each seed's and checkpoint's rating, as in ratings.csv",
}


def declare_evaluate(parser: Parser) -> None:
    """Rate an agent, or the seeds of some methods, on the frozen ladder."""
    add = parser.add_argument
    add("agents", nargs="*", default=[], metavar="AGENT", help=f"{AGENT}. Several are seeds")
    add(
        "--against",
        nargs="+",
        action="extend",
        metavar="AGENT",
        help="the seeds of a second method, to compare the first with",
    )
    add(
        "--method",
        nargs="+",
        action="append",
        metavar=("NAME", "AGENT"),
        help="a named method and its seeds; give any number, and each is compared with the first",
    )
    add("--players", type=int, help="2, 3 or 4 (default: 2)")
    declare_without(parser, "refused: the ladder is rated for the published game alone")
    add(
        "--margin",
        type=float,
        metavar="ELO",
        help="play until the 95%% interval is this many Elo each way (default: 25)",
    )
    add("--games", type=count, help="the most for each agent, played 48 at a time (default: 10000)")
    add(
        "--first-rung",
        metavar="RUNG",
        help="the rung to meet first; one near the agent's strength saves games (default: greedy)",
    )
    add(
        "--checkpoints",
        action="store_true",
        help="also rate each run's checkpoints, and draw curves.pdf and curves.png in the folder",
    )
    add(
        "--luck-adjusted",
        action="store_true",
        help="take the luck out against every rung, and not only search; quicker for a slow agent",
    )
    declare_workers(parser)
    declare_trust(parser)
    formats = parser.add_mutually_exclusive_group()
    for name, what in FORMATS.items():
        text = f"print only {what}"
        formats.add_argument(f"--{name}", dest="form", action="store_const", const=name, help=text)
    add(
        "--out",
        metavar="DIR",
        help="a folder for the score card; no game that it holds is played again",
    )


def _named_methods(typed: list[list[str]]) -> dict[str, list[str]]:
    methods: dict[str, list[str]] = {}
    for name, *seeds in typed:
        if not seeds:
            raise ValueError(f"--method {name} has no agent; give --method NAME AGENT [AGENT ...]")
        if name in methods:
            raise ValueError(f"two methods are called {name}")
        methods[name] = seeds
    return methods


def run_evaluate(given: Given) -> None:
    form = given.pop("form", None)
    if bool(given["agents"]) == ("method" in given):
        raise ValueError("give either some agents, or --method NAME AGENT for each method")
    if "method" in given:
        given["agents"] = _named_methods(given.pop("method"))
    with contextlib.redirect_stdout(sys.stderr):  # an agent may print
        card = evaluate(**given, progress=form != "json")
    if form:
        print(getattr(card, f"to_{form}")().rstrip())
        return
    print(card)
    if "out" in given:
        curves = ", with curves.pdf and curves.png" if "checkpoints" in given else ""
        print(f"The score card and ratings.csv are in {given['out']}{curves}.")
    elif "checkpoints" in given:
        print("With --out DIR, the curves are drawn there.")


def declare_audit(parser: Parser) -> None:
    """Say why an agent loses: what its decisions cost in its own games, kind by kind."""
    add = parser.add_argument
    add("agent", metavar="AGENT", help=AGENT)
    add("--against", metavar="AGENT", help="a second agent, to compare with on the same dice")
    add("--opponent", metavar="AGENT", help=f"who takes the other seats (default: {OPPONENT})")
    games = (
        f"to play, rounded up to a multiple of the players (default: {GAMES}; none with "
        "--positions, or for a chat model)"
    )
    declare_games(parser, "2", games)
    add(
        "--positions",
        type=count,
        metavar="N",
        help="ask this many of the frozen suite, a cheap rating, and no games without --games",
    )
    declare_workers(parser)
    add("--json", action="store_true", help="print only JSON")
    add(
        "--out",
        metavar="DIR",
        help=f"a folder for the games, and a page of the worst decisions; {RESUMES}",
    )


def run_audit(given: Given) -> None:
    if not run_and_print(audit, given):
        return
    if "out" in given:
        print(f"The worst decisions are drawn in {given['out']}/audit.html.")
    else:
        print("With --out DIR, a page there draws the worst decisions.")
