"""The `otonakodomo` command. Each subcommand has a function that declares it, and one to run it."""

import argparse
import contextlib
import dataclasses
import json
import sys
import time
import warnings
import webbrowser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import otonakodomo_agents
from otonakodomo_agents import Settings
from otonakodomo_env import Record, Rules, __version__
from otonakodomo_env._util.checks import check_choice, check_float, check_int
from otonakodomo_env.core.rules import RULE_NAMES

from .. import SequentialTest, dataset, exploit, match, tournament
from ..evaluation.exploit import RESPONSE
from ..tournaments.run import DEFAULTS

Parser = argparse.ArgumentParser
Given = dict[str, Any]  # the arguments that were typed; the rest take their functions' defaults
AGENT = "a name, a trained model's path or module:attribute; parameters as in search:budget=5000"


def _declare_rules(parser: Parser, players: str | None) -> None:
    if players:
        parser.add_argument("--players", type=int, help=f"2, 3 or 4 (default: {players})")
    parser.add_argument("--entry", help="latched (default) or held")
    parser.add_argument("--max-rounds", type=int, help="the round limit (default: 100)")
    parser.add_argument("--board", help="9x9 (default), 11x11 or a diagram's file")


def _declare_games(parser: Parser, players: str, games: str) -> None:
    _declare_rules(parser, players)
    parser.add_argument("--games", type=int, help=games)
    parser.add_argument("--seed", type=int, help="decides the results (default: 0)")
    _declare_trust(parser)


def _declare_trust(parser: Parser) -> None:
    text = "load Stable-Baselines3 .zip files, which can run any code"
    parser.add_argument("--trust-pickle", action="store_true", help=text)


def _declare_contest(parser: Parser, players: str) -> None:
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=AGENT)
    _declare_games(parser, players, f"at each table (default: {DEFAULTS['games']})")
    parser.add_argument("--workers", type=int, help="processes (default: 1)")
    parser.add_argument("--ray", metavar="ADDRESS", help="play on this Ray cluster")
    text = f"seconds a step for agents not built in; 0: none (default: {DEFAULTS['time_limit']:g})"
    parser.add_argument("--time-limit", type=float, help=text)
    parser.add_argument("--json", action="store_true", help="print only JSON")
    text = "a folder for the games and the report; the same command resumes from it"
    parser.add_argument("--out", metavar="DIR", help=text)
    parser.add_argument("--records", action="store_true", help="save each game's record there")


def _contest(function: Any, given: Given) -> Any:
    as_json = given.pop("json", False)
    if given.get("time_limit") == 0:
        given["time_limit"] = None
    with contextlib.redirect_stdout(sys.stderr):  # an agent may print
        results = function(**given, progress=not as_json)
    print(results.to_json() if as_json else results)
    if "out" in given and not as_json:
        print(f"The games, the results and the report are in {given['out']}.")
    return None if as_json else results


def declare_match(parser: Parser) -> None:
    """Play 2 to 4 agents at one table, with the seats rotated."""
    _declare_contest(parser, "one for each agent; the last agent fills any more")
    text = 'stop once "is the first agent stronger than the second?" is settled'
    parser.add_argument("--sequential", action="store_true", help=text)
    parser.add_argument("--alpha", type=float, help='the chance of a false "stronger" (0.05)')
    parser.add_argument("--beta", type=float, help='the chance of a false "not stronger" (0.05)')
    parser.add_argument("--margin", type=float, help="the least lead over 0.5 that matters (0.05)")


def run_match(given: Given) -> None:
    rates = {name: given.pop(name) for name in ("alpha", "beta", "margin") if name in given}
    if given.pop("sequential", False) or rates:
        given = {"games": 100_000, "sequential": SequentialTest(**rates)} | given
    _contest(match, given)


def declare_tournament(parser: Parser) -> None:
    """Play every table of some agents, and rate them."""
    _declare_contest(parser, "2")


def run_tournament(given: Given) -> None:
    _contest(tournament, given)


def declare_exploit(parser: Parser) -> None:
    """Train a best response to a frozen agent, and report its win rate."""
    parser.add_argument("agent", metavar="AGENT", help=AGENT)
    _declare_games(parser, "2", "to measure the response on (default: 2000)")
    parser.add_argument("--train-games", type=int, help="to learn it from (default: 20000)")
    parser.add_argument("--json", action="store_true", help="print only JSON")
    parser.add_argument("--out", metavar="DIR", help="a new folder for its weights and results")


def run_exploit(given: Given) -> None:
    if results := _contest(exploit, given):
        wins, par = results[RESPONSE].win_rate, 1 / results.rules.players
        print(
            f"The best response wins {wins}, where par is {par:.0%}: the agent is exploitable by "
            f"at least {100 * max(0, wins.low - par):.1f} points."
        )


def declare_train(parser: Parser) -> None:
    """Train an agent by self-play."""
    parser.add_argument("--out", metavar="DIR", help="a new folder (default: one under runs/)")
    parser.add_argument("--config", metavar="FILE", help="settings in TOML; flags take precedence")
    text = "continue the run in DIR, or in --out"
    parser.add_argument("--resume", nargs="?", const=True, metavar="DIR", help=text)
    for setting in dataclasses.fields(Settings):
        about = setting.metadata
        usual = ", ".join(f"{algo}: {value}" for algo, value in about["defaults"].items())
        if len(about["defaults"]) > len(values := set(about["defaults"].values())):
            usual = f"default: {values.pop()}"
        flag = f"--{setting.name.replace('_', '-')}"
        parser.add_argument(flag, type=about["type"], help=f"{about['help']} ({usual})")


def run_train(given: Given) -> None:
    out, config, resume = (given.pop(name, None) for name in ("out", "config", "resume"))
    if resume:
        out = out if resume is True else resume
        if out is None:
            raise ValueError("say which run to continue: --resume DIR")
        if (given or config) and (kept := Path(out, "settings.toml")).is_file():
            asked = Settings.from_toml(config or kept, **given)
            for name, value in vars(Settings.from_toml(kept)).items():
                if getattr(asked, name) != value:
                    raise ValueError(f"a run keeps its settings, and this one has {name} = {value}")
        model = otonakodomo_agents.resume(out)
    else:
        settings = Settings.from_toml(config, **given) if config else Settings(**given)
        out = out or f"runs/{settings.algo}-{settings.players}p-{time.strftime('%Y%m%d-%H%M%S')}"
        print(f"Training into {out}", file=sys.stderr)
        model = otonakodomo_agents.train(settings, out)
    print(model)


def declare_dataset(parser: Parser) -> None:
    """Write agents' games as arrays, for imitation and offline RL."""
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=AGENT)
    parser.add_argument("--out", metavar="DIR", required=True, help="a new folder")
    _declare_games(parser, "one for each agent, or 2", "how many (default: 1000)")


def run_dataset(given: Given) -> None:
    print(f"Wrote {dataset(**given, progress=True):,} steps to {given['out']}.")


def declare_replay(parser: Parser) -> None:
    """Turn a game record into a GIF, or a page to step through."""
    parser.add_argument("file", type=Path, metavar="FILE", help="a record")
    parser.add_argument("--out", type=Path, help="a .gif or .html file (default: FILE as .html)")
    parser.add_argument("--seconds", type=float, default=0.8, help="for each action (default: 0.8)")


def run_replay(given: Given) -> None:
    from ..web.replay import write_replay

    record = Record.load(given["file"])
    out = given.get("out") or given["file"].with_suffix(".html")
    if out.exists() and out.samefile(given["file"]):
        raise ValueError(f"{out} is the record itself; give another --out")
    write_replay(record, out, check_float("--seconds", given["seconds"], 0.02, 10))
    print(out)


def declare_play(parser: Parser) -> None:
    """Play in the browser, with any mix of people and agents."""
    text = f"human, or {AGENT} (default: human td)"
    parser.add_argument("who", nargs="*", metavar="PLAYER", default=["human", "td"], help=text)
    _declare_rules(parser, None)
    parser.add_argument("--seed", type=int, help="decides the dice")
    parser.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: a free one)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    _declare_trust(parser)


def run_play(given: Given) -> None:
    from ..web.server import Room, Server

    rules = Rules(**{name: given[name] for name in RULE_NAMES if name in given})
    room = Room(given["who"], rules, given.get("seed"), "trust_pickle" in given)
    with Server(room, check_int("--port", given["port"], 0, 65535)) as server:
        print(f"Playing at {server.url} (Ctrl-C stops)", flush=True)
        if "no_browser" not in given:
            webbrowser.open(server.url)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()


def declare_bench(parser: Parser) -> None:
    """Measure speed and memory, beside the other libraries that are installed."""
    text = "env, batch, engine, start, tournament, training or cuda (default: the first four)"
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
    text = "leaderboard, seats, wins, blocking or rulings"
    parser.add_argument("name", metavar="STUDY", help=text)
    parser.add_argument(
        "--out", default="runs/studies", metavar="DIR", help="(default: runs/studies)"
    )
    parser.add_argument(
        "--scale", type=float, default=1.0, help="multiplies the games (default: 1)"
    )
    parser.add_argument("--workers", type=int, default=1, help="processes (default: 1)")
    parser.add_argument("--seed", type=int, default=2024, help="(default: 2024)")


def run_study(given: Given) -> None:
    from ..studies import study

    print(study(**given))


COMMANDS = {
    "train": (declare_train, run_train),
    "match": (declare_match, run_match),
    "tournament": (declare_tournament, run_tournament),
    "exploit": (declare_exploit, run_exploit),
    "study": (declare_study, run_study),
    "play": (declare_play, run_play),
    "replay": (declare_replay, run_replay),
    "dataset": (declare_dataset, run_dataset),
    "bench": (declare_bench, run_bench),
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
        check_choice(f"an option of {parsed.command}", unknown[0].partition("=")[0], flags)
    return vars(parsed)


def main(arguments: Sequence[str] | None = None) -> int:
    given: Given = {}
    try:
        given = _parse(arguments)
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: print(f"warning: {text}", file=sys.stderr)
            COMMANDS[given["command"]][1]({k: v for k, v in given.items() if k != "command"})
    except (ValueError, OSError, ImportError, MemoryError) as error:
        print(f"otonakodomo: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        advice = " Continue with --resume." if given.get("command") == "train" else ""
        if given.get("command") in ("match", "tournament") and "out" in given:
            advice = " The same command continues."
        print(f"\nInterrupted.{advice}", file=sys.stderr)
        return 130
    return 0
