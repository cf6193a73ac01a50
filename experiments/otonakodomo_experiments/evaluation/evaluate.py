"""`evaluate`: ratings that mean the same wherever they were measured."""

import dataclasses
import itertools
import os
import warnings
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from otonakodomo_agents import split_spec
from otonakodomo_env import __version__
from otonakodomo_env._util.checks import (
    check_bool,
    check_choice,
    check_float,
    check_int,
    check_path,
)
from otonakodomo_env._util.folder import WorkFolder

from ..runner.options import Options, planned
from ..runner.plan import Entrant, Plan, by_name, entrants_from
from ..runner.table import Table
from .card import AgentCard
from .ledger import Ledger
from .placement import place_on_ladder
from .protocol import CHUNK_GAMES, RUNGS, Protocol, protocol_for
from .score_card import ScoreCard


def evaluate(
    agents: Any,
    *,
    against: Any = None,
    players: int = 2,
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
    """Rate an agent, or the seeds of a method, on the frozen ladder, where `greedy` is at 0.

    Args:
        agents: what `otonakodomo_agents.make` takes, or an agent. Or a list of such, as seeds of
            one method; a dict gives them names. Those that are the same agent count once.
        against: a second method, given likewise, to compare the first with.
        players: 2, 3 or 4; each has a protocol of its own.
        margin: play until each agent's 95% interval is within about this many Elo each way.
        games: the most to play for each agent, rounded up to a multiple of 48.
        first_rung: the rung to meet first. One near the agent's strength saves games.
        checkpoints: also rate every checkpoint in each agent's run, for a curve.
        luck_adjusted: take the luck out against every rung, and not only against `search`. That
            saves time if the agent takes more than about half a millisecond a step.
        workers: as for `tournament`, and so are `ray`, `time_limit`, `trust_pickle` and `progress`.
        out: a folder for the score card. It keeps the games, and none is played again.

    Examples:
        >>> card = evaluate("greedy:epsilon=0.1", margin=50)
        >>> card.protocol, -200 < card.rating.elo < 0
        ('ladder-2p-v1', True)
    """
    protocol, margin = protocol_for(players), check_float("margin", margin, 1, 1000)
    first = RUNGS.index(check_choice("first_rung", first_rung, RUNGS))
    options = Options(
        games=check_int("games", games, 1, 10**6),
        workers=workers,
        ray=ray,
        time_limit=time_limit,
        trust_pickle=trust_pickle,
        progress=progress,
        luck_adjusted=check_bool("luck_adjusted", luck_adjusted),
    )
    folder, curves = None if out is None else check_path("out", out), {}
    methods = [_seeds(agents, protocol)]
    if against is not None:
        taken, others = {agent.name for agent in methods[0]}, _seeds(against, protocol)
        methods.append(
            tuple(a._replace(name=a.name + " (against)" * (a.name in taken)) for a in others)
        )
    for agent in (agent for seeds in methods for agent in seeds):
        with closing(Table(_plan(agent, protocol, options))) as table:
            table.check()
        if check_bool("checkpoints", checkpoints):
            curves[agent.identity.digest] = _checkpoints(agent, protocol)
    if checkpoints and not any(curves.values()):
        raise ValueError("there are no checkpoints to rate: give an agent as the path of its run")
    work = {
        "protocol": protocol.name,
        "luck_adjusted": luck_adjusted,
        "time_limit": options.time_limit,
    }

    with Ledger.open(folder, work) as ledger:

        def rated(agent: Entrant) -> AgentCard:
            return place_on_ladder(
                protocol, _plan(agent, protocol, options), margin, options, ledger, first
            )

        cards = [_distinct([rated(agent) for agent in seeds]) for seeds in methods]
        for each in itertools.chain(*cards):
            each.checkpoints.extend(map(rated, curves.get(each.digest, ())))
        named = list(zip(_names(cards), cards, strict=True))
        card = ScoreCard._of(named, protocol.rules.players, __version__, margin)
        if ledger.folder:
            _write(card, ledger.folder)
    return card


def _write(card: ScoreCard, folder: WorkFolder) -> None:
    forms = card.to_json(), str(card), card.to_html(), card.to_markdown(), card.to_latex()
    for suffix, content in zip(("json", "txt", "html", "md", "tex"), forms, strict=True):
        folder.publish(f"card.{suffix}", f"{content.rstrip()}\n")


def _seeds(given: Any, protocol: Protocol) -> tuple[Entrant, ...]:
    several = isinstance(given, Mapping | list | tuple)
    return entrants_from(by_name(given if several else [given], least=1), protocol.rules)


def _distinct(cards: list[AgentCard]) -> list[AgentCard]:
    """One agent is one seed, however it is named. Two that only ever lose may well be two."""
    kept: list[AgentCard] = []
    for card in cards:
        mixed = any(0 < rung.wins < rung.games for rung in card.rungs)
        twins = [k for k in kept if k.digest == card.digest or (mixed and k.rungs == card.rungs)]
        if twins:
            message = f"{card.agent} plays just as {twins[0].agent} does, so they count as one seed"
            warnings.warn(message, stacklevel=3)
        else:
            kept.append(card)
    return kept


def _names(methods: list[list[AgentCard]]) -> list[str]:
    """Such as runs/seed*, for runs/seed1 and runs/seed2, where that tells the methods apart."""
    seeds = [[card.agent for card in cards] for cards in methods]
    patterns = list(map(_pattern, seeds))
    return patterns if len(set(patterns)) == len(seeds) else list(map(", ".join, seeds))


def _pattern(names: list[str]) -> str:
    def shared(texts: list[str]) -> str:
        alike = itertools.takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False))
        return "".join(column[0] for column in alike)

    start = shared(names)
    end = shared([name[len(start) :][::-1] for name in names])[::-1]
    return f"{start}*{end}" if len(names) > 1 and len(start + end) > 2 else ", ".join(names)


def _plan(agent: Entrant, protocol: Protocol, options: Options) -> Plan:
    """Table `k` has the agent, and rung `k` in every other seat."""
    rules, rungs = protocol.rules, range(len(RUNGS))
    entrants = agent, *entrants_from(by_name(RUNGS), rules)
    tables = tuple((0, *[1 + rung] * (rules.players - 1)) for rung in rungs)
    fixed = Options(seed=protocol.seed, duplicate=False, games=10**9, luck_adjusted=True)
    given = {
        name: getattr(options, name) for name in ("workers", "ray", "time_limit", "trust_pickle")
    }
    plan = planned(entrants, tables, rules, dataclasses.replace(fixed, **given), CHUNK_GAMES)
    return dataclasses.replace(
        plan, unjudged=frozenset(() if options.luck_adjusted else rungs[:-1])
    )


def _checkpoints(agent: Entrant, protocol: Protocol) -> tuple[Entrant, ...]:
    """The agent with each checkpoint of its run in the place of the model; or none."""
    for text, model in agent.identity.files.items():
        paths = sorted(model.parent.glob(f"checkpoints/{'[0-9]' * 6}.safetensors"))
        if paths and isinstance(agent.spec, str):
            if int(paths[0].stem) > 1:
                warnings.warn(
                    f"{model.parent} has kept only its last {len(paths)} checkpoints; "
                    "for a whole curve, train with --checkpoints as large as --intervals",
                    stacklevel=3,
                )
            start = 0 if split_spec(agent.spec)[0] == text else agent.spec.rindex(text)
            specs = [f"{agent.spec[:start]}{p}{agent.spec[start + len(text) :]}" for p in paths]
            return entrants_from({spec: spec for spec in specs}, protocol.rules)
    return ()
