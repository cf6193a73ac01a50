"""`match` and `tournament`."""

import dataclasses
import logging
import math
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Any

import cloudpickle
from tqdm import tqdm

from otonakodomo_env import Rules
from otonakodomo_env._util.checks import (
    brief,
    check_bool,
    check_choice,
    check_float,
    check_int,
    check_path,
)

from ..statistics import SequentialTest
from .folder import Folder
from .plan import (
    CHUNK_GAMES,
    Agents,
    Entrant,
    Plan,
    balanced_tables,
    by_name,
    entrants_from,
    one_table,
    rules_for,
)
from .results import Results
from .scoring import summarise
from .table import Table
from .tally import Deals, Tally, deals_of
from .workers import pool

SEQUENTIAL_CHUNK_GAMES = 36  # few are then played after the test is settled


@dataclasses.dataclass(frozen=True)
class Options:
    """What `match` and `tournament` take beside the rules; see `tournament`."""

    games: int = 1000
    seed: int = 0
    duplicate: bool = True
    workers: int = 1
    ray: str | None = None
    time_limit: float | None = 30.0
    trust_pickle: bool = False
    out: str | os.PathLike[str] | None = None
    records: bool = False
    progress: bool = False
    luck_adjusted: bool = False
    judge: Any = None

    def __post_init__(self) -> None:
        if type(self.time_limit) in (int, float) and self.time_limit == 0:
            object.__setattr__(self, "time_limit", None)


def tournament(agents: Agents, **options: Any) -> Results:
    """Play every table of these agents, and rate them.

    Args:
        agents: each what `otonakodomo_agents.make` takes, or an agent; a dict gives them names.
        rules: a `Rules`. Its keywords, such as `players=3`, may be given in its place.
        games: at each table, rounded up to a whole number of deals; 1,000 by default.
        seed: decides the results, whatever the workers; 0 by default.
        duplicate: play each deal's dice once for each rotation of the seats; True by default. With
            False every game has dice of its own.
        workers: processes; 1 by default. With `ray`, more than 1 is the most tasks at a time.
        ray: the address of a Ray cluster to play on.
        time_limit: seconds for a step of an agent that is not built in; 30 by default. With 0 or
            None such an agent plays inside the worker, where it need not be picklable.
        trust_pickle: allow Stable-Baselines3 `.zip` files.
        out: a folder for the games, the results and the report. The same call resumes from it.
        records: also save each game's record there.
        progress: show a bar.
        luck_adjusted: also give each agent's win rate with the luck of the dice taken out.
        judge: of that luck, which it implies: an agent with `win_chances(states)`; `td` by default.

    Examples:
        >>> tournament(["greedy", "random"], games=10)["greedy"].wins
        10.0
    """
    entrants, rules, chosen = _sorted_out(agents, options, players=2)
    return _run(entrants, balanced_tables(len(entrants), rules.players), rules, None, chosen)


def match(
    agents: Agents, *, sequential: SequentialTest | bool | None = None, **options: Any
) -> Results:
    """Play one table, with the options of `tournament`. The last agent fills any seats left.

    Args:
        agents: 2 to 4, as for `tournament`. By default there is a seat for each.
        sequential: stop once this test is settled; `games` is then the most to play. True is as
            the command's flag: the usual test, and 100,000 games by default.
        alpha: as for `SequentialTest`, and so are `beta` and `margin`. Each implies `sequential`.

    Examples:
        >>> match(["td", "greedy"], sequential=SequentialTest()).verdict
        'stronger'
    """
    rates = {name: options.pop(name) for name in ("alpha", "beta", "margin") if name in options}
    if not isinstance(sequential, SequentialTest | bool | None):
        raise ValueError(f"sequential must be a SequentialTest or True, not {brief(sequential)}")
    if sequential is True or (rates and sequential is None):
        sequential, options = SequentialTest(**rates), {"games": 100_000} | options
    elif rates:
        raise ValueError(f"{', '.join(rates)} cannot go with sequential={sequential}")
    test, (entrants, rules, chosen) = sequential or None, _sorted_out(agents, options)
    if test and len(entrants) == 2 < rules.players:
        raise ValueError(
            "a sequential test compares one seat with one: name an agent for each seat"
        )
    return _run(entrants, (one_table(len(entrants), rules.players),), rules, test, chosen)


def _sorted_out(
    agents: Agents, given: Mapping[str, Any], players: int | None = None
) -> tuple[tuple[Entrant, ...], Rules, Options]:
    specs, own = by_name(agents), [field.name for field in dataclasses.fields(Options)]
    for name in given:
        check_choice(
            "an option", name, [*own, "rules", *(f.name for f in dataclasses.fields(Rules))]
        )
    rules = rules_for(players or len(specs), **{k: v for k, v in given.items() if k not in own})
    return entrants_from(specs, rules), rules, Options(**{k: given[k] for k in own if k in given})


def planned(
    entrants: tuple[Entrant, ...],
    tables: tuple[tuple[int, ...], ...],
    rules: Rules,
    options: Options,
    chunk_games: int,
) -> Plan:
    """The plan, once every option has been checked."""
    limit, judge = options.time_limit, None
    if check_bool("luck_adjusted", options.luck_adjusted) or options.judge is not None:
        spec = "td" if options.judge is None else options.judge
        (judge,) = entrants_from(by_name([spec], least=1), rules)
    plan = Plan(
        entrants,
        tables,
        rules,
        deals=math.ceil(check_int("games", options.games, 1, 10**12) / rules.players),
        seed=check_int("seed", options.seed, 0, 2**63 - 1),
        time_limit=None if limit is None else check_float("time_limit", limit, 1e-3, 1e6),
        trust_pickle=check_bool("trust_pickle", options.trust_pickle),
        records=bool(options.records),
        duplicate=check_bool("duplicate", options.duplicate),
        chunk_games=chunk_games,
        judge=judge,
    )
    workers = check_int("workers", options.workers, 1, 1024)
    if plan.records and options.out is None:
        raise ValueError("records need a folder to be saved in: give out")
    if plan.time_limit or min(workers, plan.chunks) > 1 or options.ray:
        _check_picklable(plan.involved)
    return plan


def _run(
    entrants: tuple[Entrant, ...],
    tables: tuple[tuple[int, ...], ...],
    rules: Rules,
    test: SequentialTest | None,
    options: Options,
) -> Results:
    plan = planned(
        entrants, tables, rules, options, SEQUENTIAL_CHUNK_GAMES if test else CHUNK_GAMES
    )
    names, out = plan.names, options.out
    with ExitStack() as stack:
        table = stack.enter_context(closing(Table(plan)))
        table.check()
        tally, folder = Tally.empty(len(entrants), bool(plan.judge)), None
        if out is not None:
            folder = stack.enter_context(Folder.open(check_path("out", out), plan, test))
            tally, plan = folder.tally, folder.plan
            table.plan = plan
            if tally.games:
                logging.getLogger("otonakodomo").warning(f"{out} has {tally.games:,} games already")
        settled = test and test.verdict(*tally.leads())
        numbers = range(0) if settled else range(tally.chunks, plan.chunks)
        workers = max(1, min(options.workers, len(numbers)))
        bar = tqdm(
            total=plan.games, initial=tally.games, unit=" games", disable=not options.progress
        )
        with bar, pool(table, workers, options.ray if numbers else None) as play:
            for report in play(numbers):
                chunk = plan.chunk(report.number)
                if test:
                    games = _games_needed(test, tally, deals_of(chunk, report.codes))
                    report = report.first(games, chunk.first_game)
                tally.add(chunk, report)
                if folder:
                    folder.add(chunk, report)
                bar.update(len(report.codes))
                if test and test.verdict(*tally.leads()):
                    break
        if folder:
            folder.finish()
    return summarise(plan, tally, test, names)


def _check_picklable(entrants: Sequence[Entrant]) -> None:
    for name, spec, *_ in entrants:
        try:
            cloudpickle.dumps(spec)
        except Exception as error:
            raise ValueError(
                f"{name} cannot be sent to another process ({error}); give it as "
                "module:attribute, or use workers=1 and time_limit=None"
            ) from None


def _games_needed(test: SequentialTest, tally: Tally, deals: Deals) -> int:
    """How many games of these further deals it takes to settle the test, or else all of them."""
    (won, lost), players = tally.leads(), deals.circle.shape[1]
    for played, lead in enumerate(deals.leads.tolist(), 1):
        won, lost = won + (lead > 0), lost + (lead < 0)
        if test.verdict(won, lost):
            return played * players
    return deals.codes.size
