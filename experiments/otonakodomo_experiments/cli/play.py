"""The commands that show games in a browser: play and replay."""

import contextlib
import sys
import webbrowser
from pathlib import Path

from otonakodomo_env._util.checks import check_float, check_int

from .flags import AGENT, Given, Parser, declare_rules, declare_trust, take_rules


def declare_replay(parser: Parser) -> None:
    """Turn a game record into a GIF, or a page to step through."""
    parser.add_argument("file", type=Path, metavar="FILE", help="a record")
    parser.add_argument("--out", type=Path, help="a .gif or .html file (default: FILE as .html)")
    parser.add_argument("--seconds", type=float, default=0.8, help="for each action (default: 0.8)")
    parser.add_argument("--skip-setup", action="store_true", help="begin with the first round")
    text = "leave out the page's graph of chances, lucky rolls and mistakes"
    parser.add_argument("--no-review", action="store_true", help=text)
    parser.add_argument("--force", action="store_true", help="replace a file that is no replay")


def run_replay(given: Given) -> None:
    from ..web.replay import write_replay

    out = given.get("out") or given["file"].with_suffix(".html")
    write_replay(
        given["file"],
        out,
        check_float("--seconds", given["seconds"], 0.02, 10),
        skip_setup="skip_setup" in given,
        judged="no_review" not in given,
        force="force" in given,
    )
    print(out)


def declare_play(parser: Parser) -> None:
    """Play in the browser, with any mix of people and agents."""
    text = f"human, or {AGENT} (default: human td)"
    parser.add_argument("who", nargs="*", metavar="PLAYER", default=[], help=text)
    declare_rules(parser, None)
    parser.add_argument("--seed", type=int, help="decides the dice")
    parser.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: a free one)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    declare_trust(parser)


def run_play(given: Given) -> None:
    from ..web.api import Api
    from ..web.server import Server

    rules, port = take_rules(given), check_int("--port", given["port"], 0, 65535)
    if sys.stderr.isatty():
        print("Getting ready. The first time, compiling takes a while.", file=sys.stderr)
    api = Api(given["who"], rules, given.get("seed"), "trust_pickle" in given)
    with Server(api, port) as server:
        api.warm_up()
        print(f"Playing at {server.url} (Ctrl-C stops)", flush=True)
        if "no_browser" not in given:
            webbrowser.open(server.url)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()
