"""`match` and `tournament`."""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Any, TypedDict, Unpack

import cloudpickle
import numpy as np
from tqdm import tqdm

from otonakodomo_env import Rules
from otonakodomo_env._util.checks import brief, check_choice, check_float, check_int, check_path
from otonakodomo_env.core.rules import RULE_NAMES

from ..statistics import SequentialTest
from .folder import Folder
from .plan import CHUNK_GAMES, Chunk, Entrant, Plan, balanced_tables, entrants_from, one_table
from .results import Results, summarise
from .table import Report, Table
from .tally import Tally, deals_of
from .workers import in_processes, on_ray

SEQUENTIAL_CHUNK_GAMES = 36  # few are then played after the test is settled
Agents = Sequence[Any] | Mapping[str, Any]


class Options(TypedDict, total=False):
    """What `match` and `tournament` share; see `tournament`."""

    rules: Rules
    players: int
    entry: str
    max_rounds: int
    board: str | os.PathLike[str]
    games: int
    seed: int
    workers: int
    ray: str | None
    time_limit: float | None
    trust_pickle: bool
    out: str | os.PathLike[str] | None
    records: bool
    progress: bool


DEFAULTS: dict[str, Any] = {
    "rules": None,
    "games": 1000,
    "seed": 0,
    "workers": 1,
    "ray": None,
    "time_limit": 30.0,
    "trust_pickle": False,
    "out": None,
    "records": False,
    "progress": False,
}


def tournament(agents: Agents, **options: Unpack[Options]) -> Results:
    """Play every table of these agents, and rate them.

    Args:
        agents: each what `otonakodomo_agents.make` takes, or an agent; a dict gives them names.
        rules: a `Rules`. Its keywords, such as `players=3`, may be given in its place.
        games: at each table, rounded up to a whole number of deals; 1,000 by default.
        seed: decides the results, whatever the workers; 0 by default.
        workers: processes; 1 by default.
        ray: the address of a Ray cluster to play on.
        time_limit: seconds for a step of an agent that is not built in; 30 by default. With None
            such an agent plays inside the worker, where it need not be picklable.
        trust_pickle: allow Stable-Baselines3 `.zip` files.
        out: a folder for the games, the results and the report. The same call resumes from it.
        records: also save each game's record there.
        progress: show a bar.
    """
    entrants, rules = entrants_from(agents), rules_in(_known(options), 2)
    return _run(entrants, balanced_tables(len(entrants), rules.players), rules, None, options)


def match(
    agents: Agents, *, sequential: SequentialTest | None = None, **options: Unpack[Options]
) -> Results:
    """Play one table, with the options of `tournament`. The last agent fills any seats left.

    With a `sequential` test it stops once the test is settled, and `games` is the most to play.
    """
    entrants = entrants_from(agents)
    rules = rules_in(_known(options), len(entrants))
    if not isinstance(sequential, SequentialTest | None):
        raise ValueError(f"sequential must be a SequentialTest, not {brief(sequential)}")
    if sequential and len(entrants) == 2 < rules.players:
        raise ValueError(
            "a sequential test compares one seat with one: name an agent for each seat"
        )
    return _run(entrants, (one_table(len(entrants), rules.players),), rules, sequential, options)


def _known(options: Mapping[str, Any]) -> dict[str, Any]:
    """Check the names of the options, and return those about the rules."""
    for name in options:
        check_choice("an option", name, [*DEFAULTS, *RULE_NAMES])
    return {name: options[name] for name in ("rules", *RULE_NAMES) if name in options}


def rules_in(options: Mapping[str, Any], agents: int) -> Rules:
    """From `rules` or its keywords. By default there is a seat for each agent."""
    given = dict(options)
    rules = given.pop("rules", None)
    usual = {"players": min(max(agents, 2), 4)} if rules is None else {}
    return Rules.of(rules, **usual | given)


def _run(
    entrants: tuple[Entrant, ...],
    tables: tuple[tuple[int, ...], ...],
    rules: Rules,
    test: SequentialTest | None,
    given: Mapping[str, Any],
) -> Results:
    options = DEFAULTS | dict(given)
    limit, out = options["time_limit"], options["out"]
    plan = Plan(
        entrants,
        tables,
        rules,
        deals=math.ceil(check_int("games", options["games"], 1, 10**12) / rules.players),
        seed=check_int("seed", options["seed"], 0, 2**63 - 1),
        time_limit=None if limit is None else check_float("time_limit", limit, 1e-3, 1e6),
        trust_pickle=options["trust_pickle"] is True,
        records=bool(options["records"]),
        chunk_games=SEQUENTIAL_CHUNK_GAMES if test else CHUNK_GAMES,
    )
    workers = min(check_int("workers", options["workers"], 1, 1024), plan.chunks)
    if plan.records and out is None:
        raise ValueError("records need a folder to be saved in: give out")
    if plan.time_limit or workers > 1 or options["ray"]:
        _check_picklable(entrants)

    with ExitStack() as stack:
        table = stack.enter_context(closing(Table(plan)))
        table.check()
        tally, signs = Tally([0] * len(entrants), [0.0] * len(entrants)), [0, 0]
        folder = None if out is None else Folder(check_path("out", out), plan, test)
        if folder:
            tally, signs = folder.open(tally, signs, stack)
            if tally.games:
                logging.getLogger("otonakodomo").warning(f"{out} has {tally.games:,} games already")
        numbers = range(0) if test and test.verdict(*signs) else range(tally.chunks, plan.chunks)
        if options["ray"]:
            reports = on_ray(plan, numbers, options["ray"])
        else:
            reports = in_processes(plan, numbers, table, workers)
        bar = tqdm(
            total=plan.games, initial=tally.games, unit=" games", disable=not options["progress"]
        )
        stack.enter_context(bar)
        for report in stack.enter_context(closing(reports)):
            chunk = plan.chunk(report.number)
            if test:
                chunk, report = _until_settled(test, signs, chunk, report)
            tally.add(chunk, report)
            if folder:
                folder.add(chunk, report)
                folder.save(tally, signs)
            bar.update(len(report.codes))
            if test and test.verdict(*signs):
                break
    results = summarise(plan, tally, (test.verdict(*signs) or "unsettled") if test else None)
    if folder:
        folder.save(tally, signs, always=True)
        folder.finish(results)
    return results


def _check_picklable(entrants: Sequence[Entrant]) -> None:
    for name, spec, _ in entrants:
        try:
            cloudpickle.dumps(spec)
        except Exception as error:
            raise ValueError(
                f"{name} cannot be sent to another process ({error}); give it as "
                "module:attribute, or use workers=1 and time_limit=None"
            ) from None


def _until_settled(
    test: SequentialTest, signs: list[int], chunk: Chunk, report: Report
) -> tuple[Chunk, Report]:
    """Count in `signs` the deals that the first agent won and lost, and drop any not needed."""
    deals, games = deals_of(chunk, report), 0
    for circle, wins in zip(deals.circle, deals.by_place.sum(1), strict=True):
        lead = wins[circle == 0].mean() - wins[circle == 1].mean()
        if not np.isclose(lead, 0):
            signs[int(lead < 0)] += 1
        games += len(circle)
        if test.verdict(*signs):
            break
    faults = [fault for fault in report.faults if fault.game < chunk.first_game + games]
    kept: dict[str, Any] = {
        name: getattr(report, name)[:games]
        for name in ("codes", "rounds", "steps", "seconds", "records")
    }
    chunk = chunk._replace(deals=chunk.deals[:games], seating=chunk.seating[:games])
    return chunk, report._replace(faults=faults, **kept)
