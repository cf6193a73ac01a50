"""`match` and `tournament`."""

import dataclasses
import logging
from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import Any, Unpack

from tqdm import tqdm

from otonakodomo_env import Rules, boards
from otonakodomo_env._util.checks import (
    brief,
    check_choice,
    check_path,
)

from ..runner.options import Keywords, Options, planned
from ..runner.plan import (
    CHUNK_GAMES,
    SEQUENTIAL_CHUNK_GAMES,
    Agents,
    Entrant,
    Plan,
    balanced_tables,
    by_name,
    entrants_from,
    one_table,
    rules_for,
)
from ..runner.table import Table
from ..runner.tally import Deals, Tally, deals_of
from ..runner.workers import start_workers
from ..statistics import SequentialTest
from .folder import Folder
from .results import Results
from .scoring import summarise


def tournament(agents: Agents, **options: Unpack[Keywords]) -> Results:
    """Play every table of these agents, and rate them.

    Args:
        agents: each what `otonakodomo_agents.make` takes, or an agent; a dict gives them names.
        rules: a `Rules`. Its keywords, such as `players=3`, may be given in its place. `board`
            may then be a range, such as "random:test", whose boards share the games equally.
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
    tables = balanced_tables(len(entrants), rules.players)
    return play(planned(entrants, tables, rules, chosen, CHUNK_GAMES), None, chosen)


def match(
    agents: Agents,
    *,
    sequential: SequentialTest | bool | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    margin: float | None = None,
    **options: Unpack[Keywords],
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
    given = {"alpha": alpha, "beta": beta, "margin": margin}
    rates = {name: rate for name, rate in given.items() if rate is not None}
    if not isinstance(sequential, SequentialTest | bool | None):
        raise ValueError(f"sequential must be a SequentialTest or True, not {brief(sequential)}")
    if sequential is True or (rates and sequential is None):
        sequential = SequentialTest(**rates)
        options.setdefault("games", 100_000)
    elif rates:
        raise ValueError(f"{', '.join(rates)} cannot go with sequential={sequential}")
    test, (entrants, rules, chosen) = sequential or None, _sorted_out(agents, options)
    if test and len(entrants) == 2 < rules.players:
        raise ValueError(
            "a sequential test compares one seat with one: name an agent for each seat"
        )
    tables = (one_table(len(entrants), rules.players),)
    if test and chosen.boards:
        raise ValueError("a sequential test could stop on the first of a range of boards")
    plan = planned(entrants, tables, rules, chosen, SEQUENTIAL_CHUNK_GAMES if test else CHUNK_GAMES)
    return play(plan, test, chosen)


def _sorted_out(
    agents: Agents, given: Mapping[str, Any], players: int | None = None
) -> tuple[tuple[Entrant, ...], Rules, Options]:
    specs, own = (
        by_name(agents),
        [f.name for f in dataclasses.fields(Options) if f.name != "boards"],
    )
    for name in given:
        check_choice(
            "an option", name, [*own, "rules", *(f.name for f in dataclasses.fields(Rules))]
        )
    chosen = {name: given[name] for name in own if name in given}
    rule_options = {name: value for name, value in given.items() if name not in own}
    if len(each := boards(given.get("board"))) > 1:
        rule_options["board"], chosen["boards"] = each[0], given["board"]
    rules = rules_for(players or len(specs), **rule_options)
    return entrants_from(specs, rules), rules, Options(**chosen)


def play(plan: Plan, test: SequentialTest | None, options: Options) -> Results:
    names, out = plan.names, options.out
    with ExitStack() as stack:
        table = stack.enter_context(closing(Table(plan)))
        table.check()
        tally, folder = Tally.empty(len(names), bool(plan.judge)), None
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
        with bar, start_workers(table, workers, options.ray if numbers else None) as play:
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


def _games_needed(test: SequentialTest, tally: Tally, deals: Deals) -> int:
    """How many games of these further deals it takes to settle the test, or else all of them."""
    (won, lost), players = tally.leads(), deals.circle.shape[1]
    for played, lead in enumerate(deals.leads.tolist(), 1):
        won, lost = won + (lead > 0), lost + (lead < 0)
        if test.verdict(won, lost):
            return played * players
    return deals.codes.size
