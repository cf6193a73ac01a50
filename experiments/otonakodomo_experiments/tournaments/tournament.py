"""`match` and `tournament`: they make a plan, have its chunks played, and tally the reports."""

import dataclasses
import logging
from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import Any, NamedTuple, Unpack

from tqdm import tqdm

from otonakodomo_env import Rules, boards
from otonakodomo_env._util.checks import brief, check_name, check_path

from ..runner.entrants import Agents, Entrant, by_name, entrants_from
from ..runner.options import Keywords, Options, planned
from ..runner.plan import (
    CHUNK_GAMES,
    SEQUENTIAL_CHUNK_GAMES,
    Plan,
    balanced_tables,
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

_SEQUENTIAL_GAMES = 100_000  # the most, by default


def tournament(agents: Agents, **options: Unpack[Keywords]) -> Results:
    """Play every table of these agents, and rate them.

    Args:
        agents: each what `otonakodomo_agents.make` takes, or an agent; a dict gives them names.
        rules: a `Rules`. Its keywords, such as `players=3` or `without="jump"`, may be given in
            its place. `board` may then be a range, such as "random:test", whose boards share the
            games equally.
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
    entrants, rules, chosen = _read_arguments(agents, options, default_players=2)
    tables = balanced_tables(len(entrants), rules.players)
    return play(planned(entrants, tables, rules, chosen, CHUNK_GAMES), None, chosen)


def match(
    agents: Agents,
    *,
    sequential: SequentialTest | Mapping[str, float] | bool | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    margin: float | None = None,
    **options: Unpack[Keywords],
) -> Results:
    """Play one table, with the options of `tournament`. The last agent fills any seats left.

    Args:
        agents: 2 to 4, as for `tournament`. By default there is a seat for each.
        sequential: stop once this test is settled; `games` is then the most to play. True is as
            the command's flag: the usual test, and 100,000 games by default. So is a dict of the
            test's arguments, from a configuration file.
        alpha: as for `SequentialTest`, and so are `beta` and `margin`. Each implies `sequential`.

    Examples:
        >>> match(["td", "greedy"], sequential=SequentialTest()).verdict
        'stronger'
    """
    test = _sequential_test(sequential, {"alpha": alpha, "beta": beta, "margin": margin})
    if test and not isinstance(sequential, SequentialTest):
        options.setdefault("games", _SEQUENTIAL_GAMES)
    entrants, rules, chosen = _read_arguments(agents, options)
    if test and len(entrants) == 2 and rules.players > 2:
        raise ValueError(
            "a sequential test compares one seat with one: name an agent for each seat"
        )
    tables = (one_table(len(entrants), rules.players),)
    if test and chosen.boards:
        raise ValueError("a sequential test could stop on the first of a range of boards")
    chunk_games = SEQUENTIAL_CHUNK_GAMES if test else CHUNK_GAMES
    return play(planned(entrants, tables, rules, chosen, chunk_games), test, chosen)


def _sequential_test(
    sequential: object, keywords: dict[str, float | None]
) -> SequentialTest | None:
    rates = {name: rate for name, rate in keywords.items() if rate is not None}
    if sequential is True or (rates and sequential is None):
        return SequentialTest(**rates)
    if not isinstance(sequential, SequentialTest | Mapping | bool | None):
        raise ValueError(f"sequential must be a SequentialTest or True, not {brief(sequential)}")
    if rates:
        raise ValueError(f"{', '.join(rates)} cannot go with sequential={sequential}")
    if isinstance(sequential, Mapping):
        for name in sequential:
            check_name("a key of sequential", name, keywords)
        return SequentialTest(**sequential)
    return sequential if isinstance(sequential, SequentialTest) else None


class _Arguments(NamedTuple):
    entrants: tuple[Entrant, ...]
    rules: Rules
    options: Options


def _read_arguments(
    agents: Agents, keywords: Mapping[str, Any], default_players: int | None = None
) -> _Arguments:
    """Part the keywords into those of the rules and the rest. The agents, being slow, come last."""
    specs = by_name(agents)
    option_names = [field.name for field in dataclasses.fields(Options) if field.name != "boards"]
    rule_names = ["rules", *(field.name for field in dataclasses.fields(Rules))]
    for name in keywords:
        check_name("an option", name, option_names + rule_names)
    chosen = {name: keywords[name] for name in option_names if name in keywords}
    rule_options = {name: keywords[name] for name in rule_names if name in keywords}
    each_board = boards(keywords["board"]) if "board" in keywords else []
    if len(each_board) > 1:
        chosen["boards"] = keywords["board"]
        rule_options["board"] = each_board[0]
    rules = rules_for(default_players or len(specs), **rule_options)
    options = Options(**chosen)
    return _Arguments(entrants_from(specs, rules), rules, options)


def play(plan: Plan, test: SequentialTest | None, options: Options) -> Results:
    """Play the chunks that the folder lacks, in their order, until they end or the test settles."""
    names = plan.names  # a folder may have begun under others
    out = None if options.out is None else check_path("out", options.out).absolute()
    with ExitStack() as stack:
        table = stack.enter_context(closing(Table(plan)))
        table.check()  # before a folder is made
        tally = Tally.empty(len(names), judged=bool(plan.judge))
        folder = None
        if out:
            folder = stack.enter_context(Folder.open(out, plan, test))
            tally = folder.tally
            plan = table.plan = folder.plan
            if tally.games:
                message = f"{options.out} has {tally.games:,} games already"
                logging.getLogger("otonakodomo").warning(message)
        if not _is_settled(test, tally) and tally.chunks < plan.chunks:
            _play_the_rest(table, tally, test, folder, options)
        if folder:
            folder.finish()
    return summarise(plan, tally, test, names)


def _play_the_rest(
    table: Table, tally: Tally, test: SequentialTest | None, folder: Folder | None, options: Options
) -> None:
    plan = table.plan
    numbers = range(tally.chunks, plan.chunks)
    workers = min(options.workers, len(numbers))
    bar = tqdm(total=plan.games, initial=tally.games, unit=" games", disable=not options.progress)
    with bar, start_workers(table, workers, options.ray) as play_chunks:
        for report in play_chunks(numbers):
            chunk = plan.chunk(report.number)
            if test:
                games = _games_needed(test, tally, deals_of(chunk, report.codes))
                report = report.first(games, chunk.first_game)
            tally.add(chunk, report)
            if folder:
                folder.add(chunk, report)
            bar.update(len(report.codes))
            if _is_settled(test, tally):
                break


def _is_settled(test: SequentialTest | None, tally: Tally) -> bool:
    return test is not None and test.verdict(*tally.leads()) is not None


def _games_needed(test: SequentialTest, tally: Tally, deals: Deals) -> int:
    """How many games of these further deals it takes to settle the test, or else all of them."""
    players = deals.circle.shape[1]
    won, lost = tally.leads()
    for played, lead in enumerate(deals.leads.tolist(), 1):
        if lead > 0:
            won += 1
        elif lead < 0:
            lost += 1
        if test.verdict(won, lost):
            return played * players
    return deals.codes.size
