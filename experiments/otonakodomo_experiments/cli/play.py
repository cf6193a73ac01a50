"""The commands that show games in a browser: play and replay."""

import contextlib
import sys
import webbrowser
from pathlib import Path

from otonakodomo_env import Record
from otonakodomo_env._util.checks import check_float, check_int

from ..play.replay import Origin, write_replay
from ..storage.archive import cause_of, replies_of
from .flags import AGENT, Given, Parser, declare_rules, declare_trust, take_rules
from .lookup import stored_game


def declare_replay(parser: Parser) -> None:
    """Turn a record, or a game of a tournament, into a GIF or a page to step through."""
    text = "a record, or the folder of a match, a tournament or a score card"
    parser.add_argument("file", type=Path, metavar="FILE|DIR", help=text)
    parser.add_argument("--game", type=int, metavar="N", help="which game of the folder")
    text = "a .gif or .html file (default: FILE as .html, or game-N.html in DIR)"
    parser.add_argument("--out", type=Path, help=text)
    parser.add_argument("--seconds", type=float, default=0.8, help="for each action (default: 0.8)")
    parser.add_argument("--skip-setup", action="store_true", help="begin with the first round")
    text = "leave out the page's graph of chances, lucky rolls and mistakes"
    parser.add_argument("--no-review", action="store_true", help=text)
    parser.add_argument("--force", action="store_true", help="replace a file that is no replay")
    text = "the folder's agents, in their order, to play again a game whose moves were not kept"
    parser.add_argument("--agents", nargs="+", metavar="AGENT", help=text)
    declare_trust(parser)


def _record_file(path: Path) -> tuple[Record, Origin]:
    """A tournament's records have numbers for names, and lie in a folder within its own."""
    record, folder = Record.load(path), path.resolve().parent.parent
    if not path.stem.isdecimal():
        return record, Origin(path.name, among_agents=False)
    cause = cause_of(folder / "faults.jsonl", int(path.stem))
    return record, Origin(f"Game {int(path.stem)}", cause, (folder / "games.csv").exists())


def run_replay(given: Given) -> None:
    source, seconds = given["file"], check_float("--seconds", given["seconds"], 0.02, 10)
    if source.is_dir():
        if "game" not in given:
            raise ValueError(f"{source} is a folder; say which of its games with --game N")
        number, agents = given["game"], given.get("agents")
        with contextlib.redirect_stdout(sys.stderr):  # an agent may print
            record, cause = stored_game(source, number, agents, "trust_pickle" in given)
        origin = Origin(f"Game {number}", cause, replies=replies_of(source, number))
        out = given.get("out", source / f"game-{number}.html")
    elif "game" in given or "agents" in given:
        raise ValueError(f"--game and --agents go with a folder, and {source} is none")
    else:
        (record, origin), out = _record_file(source), given.get("out", source.with_suffix(".html"))
        if out.exists() and out.samefile(source):
            raise ValueError(f"{out} is the record itself; give another --out")
    write_replay(
        record,
        origin,
        out,
        seconds,
        skip_setup="skip_setup" in given,
        with_review="no_review" not in given,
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
    from ..play.api import Api
    from ..play.server import Server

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
