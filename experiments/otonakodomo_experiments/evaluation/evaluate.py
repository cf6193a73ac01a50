"""`evaluate`: ratings that mean the same wherever they were measured."""

import dataclasses
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import Any

from otonakodomo_env import Rules, __version__
from otonakodomo_env._util.checks import (
    check_bool,
    check_choice,
    check_float,
    check_int,
    check_path,
)

from ..runner.entrants import Entrant, by_name, entrants_from
from ..runner.options import Options, planned
from ..runner.plan import Plan
from ..runner.table import Table
from .card import AgentCard
from .curves import units_of
from .figure import figure_file
from .ledger import Ledger
from .methods import checkpoints_of, methods_from, twin_among
from .placement import place_on_ladder
from .protocol import CHUNK_GAMES, RUNGS, Protocol, protocol_for
from .score_card import ScoreCard


def evaluate(
    agents: Any,
    *,
    against: Any = None,
    players: int = 2,
    without: str | Iterable[str] = (),
    margin: float = 25.0,
    games: int = 10_000,
    first_rung: str = "greedy",
    checkpoints: bool = False,
    luck_adjusted: bool = False,
    workers: int = 1,
    ray: str | None = None,
    time_limit: float | None = Options.time_limit,
    trust_pickle: bool = False,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> ScoreCard:
    """Rate an agent, or the seeds of some methods, on the frozen ladder, where `greedy` is at 0.

    Args:
        agents: what `otonakodomo_agents.make` takes, or an agent. Or a list of such, as the seeds
            of one method; a dict gives them names. Or a dict of such lists, as named methods, each
            of which is compared with the first. Seeds that are the same agent count once.
        against: the seeds of a second method, to compare the first with.
        players: 2, 3 or 4; each has a protocol of its own.
        without: must be empty, as the ladder is rated for the whole game alone.
        margin: play until each agent's 95% interval is within about this many Elo each way.
        games: the most to play for each agent. They are played 48 at a time.
        first_rung: the rung to meet first. One near the agent's strength saves games.
        checkpoints: also rate every checkpoint in each agent's run, for a curve.
        luck_adjusted: take the luck out against every rung, and not only against `search`. That
            saves time if the agent takes more than about half a millisecond a step.
        workers: as for `tournament`, and so are `ray`, `time_limit`, `trust_pickle` and `progress`.
        out: a folder for the score card, ratings.csv and the curves. It keeps the games, and none
            is played again.

    Examples:
        >>> card = evaluate("greedy:epsilon=0.1", margin=50)
        >>> card.protocol, -200 < card.rating.elo < 0
        ('ladder-2p-v1', True)
    """
    protocol = protocol_for(players)
    if parts := Rules(without=without).without:
        raise ValueError(
            f"the ladder is rated for the published game alone, and not without={','.join(parts)}; "
            "under other rules, use match, tournament or audit"
        )
    margin = check_float("margin", margin, 1, 1000)
    first = RUNGS.index(check_choice("first_rung", first_rung, RUNGS))
    checkpoints = check_bool("checkpoints", checkpoints)
    folder = None if out is None else check_path("out", out)
    options = Options(
        games=_checked_games(games),
        workers=check_int("workers", workers, 1, 1024),
        ray=ray,
        time_limit=time_limit,
        trust_pickle=trust_pickle,
        progress=check_bool("progress", progress),
        luck_adjusted=check_bool("luck_adjusted", luck_adjusted),
    )

    methods = methods_from(agents, against, protocol.rules)
    rungs = entrants_from(by_name(RUNGS), protocol.rules)
    earlier: dict[str, tuple[Entrant, ...]] = {}  # each seed's checkpoints, by its name
    for method in methods:
        for seed in method.seeds:
            plan = _plan(seed, rungs, protocol, options)
            with closing(Table(plan)) as table:
                table.check()
            earlier[seed.name] = checkpoints_of(seed, protocol.rules) if checkpoints else ()
    if checkpoints and not any(earlier.values()):
        raise ValueError("there are no checkpoints to rate: give an agent as the path of its run")

    work = {
        "protocol": protocol.name,
        "luck_adjusted": options.luck_adjusted,
        "time_limit": plan.time_limit,
    }
    with Ledger.open(folder, work) as ledger:

        def rated(agent: Entrant) -> AgentCard:
            plan = _plan(agent, rungs, protocol, options)
            return place_on_ladder(protocol, plan, margin, options, ledger, first)

        cards = [(method.name, _distinct(method.seeds, earlier, rated)) for method in methods]
        card = ScoreCard._of(cards, protocol.rules.players, __version__, margin)
        if ledger.folder:
            ledger.folder.publish_all(_files(card))
    return card


def _checked_games(games: int) -> int:
    games = check_int("games", games, 1, 10**6)
    if games < CHUNK_GAMES:
        raise ValueError(
            f"games must be at least {CHUNK_GAMES}, as the ladder is played that many at a time, "
            f"and not {games}; for less play than that, use audit with positions"
        )
    return games


def _plan(agent: Entrant, rungs: Sequence[Entrant], protocol: Protocol, options: Options) -> Plan:
    """Table `k` has the agent, and rung `k` in every other seat."""
    rules = protocol.rules
    tables = tuple((0, *[1 + rung] * (rules.players - 1)) for rung in range(len(rungs)))
    frozen = dataclasses.replace(
        options, seed=protocol.seed, duplicate=False, games=10**9, luck_adjusted=True
    )
    plan = planned((agent, *rungs), tables, rules, frozen, CHUNK_GAMES)
    if options.luck_adjusted:
        return plan
    quick_rungs = frozenset(range(RUNGS.index("search")))
    return dataclasses.replace(plan, unjudged=quick_rungs)


def _distinct(
    seeds: Sequence[Entrant],
    checkpoints: dict[str, tuple[Entrant, ...]],
    rated: Callable[[Entrant], AgentCard],
) -> list[AgentCard]:
    """The cards of a method's seeds, with their checkpoints. One agent is one seed."""
    cards: list[AgentCard] = []
    for seed in seeds:
        card = rated(seed)
        if twin := twin_among(cards, card):
            message = f"{card.agent} plays just as {twin.agent} does, so they count as one seed"
            warnings.warn(message, stacklevel=3)
        else:
            card.checkpoints.extend(map(rated, checkpoints[seed.name]))
            cards.append(card)
    return cards


def _files(card: ScoreCard) -> dict[str, str | bytes | None]:
    """None stands for a file that an earlier card may have had, and this one lacks."""
    texts = {
        "card.json": card.to_json(),
        "card.txt": str(card),
        "card.html": card.to_html(),
        "card.md": card.to_markdown(),
        "card.tex": card.to_latex(),
        "ratings.csv": card.to_csv(),
    }
    files: dict[str, str | bytes | None] = {
        name: f"{content.rstrip()}\n" for name, content in texts.items()
    }
    has_curves = bool(units_of(card.methods))
    for suffix in ("pdf", "png"):
        files[f"curves.{suffix}"] = figure_file(card.to_figure(), suffix) if has_curves else None
    return files
