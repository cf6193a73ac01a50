"""The commands that rate agents: evaluate and audit."""

import contextlib
import sys

from .. import audit, evaluate
from .flags import AGENT, Given, Parser, declare_trust
from .games import RESUMES, declare_time_limit, declare_workers, run_and_print

FORMATS = {"json": "JSON", "markdown": "a table's row in Markdown", "latex": "that row in LaTeX"}


def declare_evaluate(parser: Parser) -> None:
    """Rate an agent, or the seeds of a method, on the frozen ladder."""
    text = f"{AGENT}. Several are seeds of one method"
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=text)
    text = "the seeds of a second method, to compare the first with"
    parser.add_argument("--against", nargs="+", action="extend", metavar="AGENT", help=text)
    parser.add_argument("--players", type=int, help="2, 3 or 4 (default: 2)")
    text = "play until the 95%% interval is this many Elo each way (default: 25)"
    parser.add_argument("--margin", type=float, metavar="ELO", help=text)
    parser.add_argument("--games", type=int, help="the most for each agent (default: 10000)")
    text = "the rung to meet first; one near the agent's strength saves games (default: greedy)"
    parser.add_argument("--first-rung", metavar="RUNG", help=text)
    text = "also rate each run's checkpoints, for a curve against training"
    parser.add_argument("--checkpoints", action="store_true", help=text)
    text = "take the luck out against every rung, and not only search; quicker for a slow agent"
    parser.add_argument("--luck-adjusted", action="store_true", help=text)
    declare_workers(parser)
    declare_trust(parser)
    formats = parser.add_mutually_exclusive_group()
    for name, what in FORMATS.items():
        text = f"print only {what}"
        formats.add_argument(f"--{name}", dest="form", action="store_const", const=name, help=text)
    text = "a folder for the score card; no game that it holds is played again"
    parser.add_argument("--out", metavar="DIR", help=text)


def run_evaluate(given: Given) -> None:
    form = given.pop("form", None)
    with contextlib.redirect_stdout(sys.stderr):  # an agent may print
        card = evaluate(**given, progress=form != "json")
    print(getattr(card, f"to_{form}")() if form else card)
    if "out" in given and not form:
        print(f"The score card is in {given['out']}.")


def declare_audit(parser: Parser) -> None:
    """Measure what an agent's decisions cost, in a frozen suite of positions."""
    parser.add_argument("agent", metavar="AGENT", help=AGENT)
    parser.add_argument("--players", type=int, help="2, 3 or 4 (default: 2)")
    text = "ask only this many, balanced over the kinds of decision (default: all)"
    parser.add_argument("--positions", type=int, metavar="N", help=text)
    parser.add_argument("--seed", type=int, help="for the agent's own choices (default: 0)")
    declare_time_limit(parser)
    declare_trust(parser)
    parser.add_argument("--json", action="store_true", help="print only JSON")
    text = f"a folder for the result, and a page of the worst decisions; {RESUMES}"
    parser.add_argument("--out", metavar="DIR", help=text)


def run_audit(given: Given) -> None:
    if not run_and_print(audit, given):
        return
    if "out" in given:
        print(f"The worst decisions are drawn in {given['out']}/audit.html.")
    else:
        print("With --out DIR, a page there draws the worst decisions.")
