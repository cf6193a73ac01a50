"""The commands that show games in a browser: play and replay."""

import contextlib
import sys
import webbrowser
from dataclasses import replace
from pathlib import Path

from otonakodomo_env import Record
from otonakodomo_env._util.checks import check_float, check_int
from otonakodomo_env._util.files import write_atomically

from ..pages.replay import MARK, Replay, replay_page
from ..play.analyst import Analyst
from ..play.api import Api
from ..play.players import display_names
from ..play.review import review
from ..play.server import DEFAULT_PORT, Server
from ..storage.archive import cause_of, replies_of
from .flags import AGENT, Given, Parser, declare_rules, declare_trust, take_rules
from .lookup import folder_of_games, stored_game


def declare_replay(parser: Parser) -> None:
    """Turn a record, or a game of a tournament, into a GIF or a page to step through."""
    text = "a record, or the folder of a match, a tournament, a score card or an audit"
    parser.add_argument("file", type=Path, metavar="FILE|DIR", help=text)
    parser.add_argument("--game", type=int, metavar="N", help="which game of the folder")
    text = "a .gif or .html file (default: FILE as .html, or game-N.html in DIR)"
    parser.add_argument("--out", type=Path, help=text)
    parser.add_argument("--seconds", type=float, default=0.8, help="for each action (default: 0.8)")
    parser.add_argument("--skip-setup", action="store_true", help="begin with the first round")
    text = "leave out the page's graph of chances, lucky rolls and mistakes"
    parser.add_argument("--no-review", action="store_true", help=text)
    parser.add_argument("--force", action="store_true", help="replace a file that is no replay")


def run_replay(given: Given) -> None:
    source = given["file"]
    pause = round(1000 * check_float("--seconds", given["seconds"], 0.02, 10))
    if source.is_dir():
        if "game" not in given:
            raise ValueError(f"{source} is a folder; say which of its games with --game N")
        replay = _game_of_folder(source, given["game"])
        out = given.get("out", source / f"game-{given['game']}.html")
    elif "game" in given:
        raise ValueError(f"--game goes with a folder, and {source} is none")
    else:
        replay = _game_of_file(source)
        out = given.get("out", source.with_suffix(".html"))
    _check_output(out, source, force="force" in given)
    replay.check_length()

    skip_setup = "skip_setup" in given
    if out.suffix.lower() == ".gif":
        from ..pages.animation import replay_gif  # Pillow is slow to import

        write_atomically(out, replay_gif(replay, pause, skip_setup))
    else:
        if "no_review" in given:
            replay = replace(replay, how_to_review="leave out --no-review.")
        else:
            replay = replace(replay, review=review(replay.events, Analyst(replay.record.rules)))
        write_atomically(out, replay_page(replay, pause, skip_setup).encode())
    print(out)


def _game_of_folder(folder: Path, number: int) -> Replay:
    folder = folder_of_games(folder)
    record, cause = stored_game(folder, number)
    return Replay(record, f"Game {number}", cause=cause, replies=replies_of(folder, number))


def _game_of_file(path: Path) -> Replay:
    """A tournament's records have numbers for names, and lie in a folder within its own."""
    record = Record.load(path)
    folder = path.resolve().parent.parent
    title = f"Game {int(path.stem)}" if path.stem.isdecimal() else path.name
    if not (path.stem.isdecimal() and (folder / "games.csv").exists()):
        # The play page may have saved it, and then "human" is the reader.
        return Replay(record, title, display_names(record.players))
    number = int(path.stem)
    cause = cause_of(folder / "faults.jsonl", number)
    return Replay(record, title, cause=cause, replies=replies_of(folder, number))


def _check_output(out: Path, source: Path, force: bool) -> None:
    if out.exists() and out.samefile(source):
        raise ValueError(f"{out} is the record itself; give another --out")
    if out.suffix.lower() not in (".gif", ".html", ".htm"):
        raise ValueError(f"the output must end in .gif or .html, unlike {out}")
    if out.is_file() and not force and not _is_replay(out):
        raise FileExistsError(f"{out} exists and is no replay; give another --out, or --force")


def _is_replay(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(2048)
    mark = MARK if head.startswith(b"GIF8") else f"<title>{MARK}</title>"
    return mark.encode() in head


def declare_play(parser: Parser) -> None:
    """Play in the browser, with any mix of people and agents."""
    text = f"human, or {AGENT} (default: human td)"
    parser.add_argument("who", nargs="*", metavar="PLAYER", default=[], help=text)
    declare_rules(parser, None)
    parser.add_argument("--seed", type=int, help="decides the dice")
    text = f"on 127.0.0.1; 0 takes any (default: {DEFAULT_PORT}, or the next that is free)"
    parser.add_argument("--port", type=int, help=text)
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    declare_trust(parser)


def run_play(given: Given) -> None:
    rules = take_rules(given)
    port = check_int("--port", given["port"], 0, 65535) if "port" in given else None
    if sys.stderr.isatty():
        print("Getting ready. The first time, compiling takes a while.", file=sys.stderr)
    api = Api(given["who"], rules, given.get("seed"), "trust_pickle" in given)
    with Server.on_port(api, port) as server:
        api.warm_up()
        print(f"Playing at {server.url} (Ctrl-C stops)", flush=True)
        if "no_browser" not in given:
            webbrowser.open(server.url)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()
