"""`evaluate`: ratings that mean the same wherever they were measured."""

import dataclasses
import os
import warnings
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from otonakodomo_agents import split_spec
from otonakodomo_env import __version__
from otonakodomo_env._util.checks import check_bool, check_float, check_int, check_path
from otonakodomo_env._util.files import unless_held, write_keeping

from ..tournaments.plan import Entrant, Plan, by_name, entrants_from
from ..tournaments.run import Options, planned
from ..tournaments.table import Table
from .card import AgentCard, MethodCard
from .climb import climb
from .ledger import Ledger
from .protocol import CHUNK_GAMES, RUNGS, Protocol, protocol_for
from .score_card import ScoreCard
from .seeds import across_seeds, compare


def evaluate(
    agents: Any,
    *,
    against: Any = None,
    players: int = 2,
    margin: float = 25.0,
    games: int = 10_000,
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
            one method; a dict gives them names.
        against: a second method, given likewise, to compare the first with.
        players: 2, 3 or 4; each has a protocol of its own.
        margin: play until each agent's 95% interval is within about this many Elo each way.
        games: the most to play for each agent, rounded up to a multiple of 48.
        checkpoints: also rate every checkpoint in each agent's run, for a curve.
        luck_adjusted: take the luck out against every rung, and not only against `search`. That
            saves time if the agent takes more than about half a millisecond a step.
        workers: as for `tournament`, and so are `ray`, `time_limit`, `trust_pickle` and `progress`.
        out: a folder for the score card. No game that it holds is played again.

    Examples:
        >>> card = evaluate("greedy:epsilon=0.1", margin=50)
        >>> card.protocol, -200 < card.rating.elo < 0
        ('ladder-2p-v1', True)
    """
    protocol, margin = protocol_for(players), check_float("margin", margin, 1, 1000)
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
    methods = [_seeds(given, protocol) for given in (agents, against)[: 1 + (against is not None)]]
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
            return climb(protocol, _plan(agent, protocol, options), margin, options, ledger)

        def method(seeds: tuple[Entrant, ...]) -> MethodCard:
            cards = [rated(agent) for agent in seeds]
            for card in cards:
                card.checkpoints.extend(map(rated, curves.get(card.digest, ())))
            return MethodCard(_name(seeds), across_seeds([card.rating for card in cards]), cards)

        first, *second = cards = [method(seeds) for seeds in methods]
        ratings = [[agent.rating for agent in each.agents] for each in cards]
        card = ScoreCard(
            **vars(first),
            protocol=protocol.name,
            version=__version__,
            players=protocol.rules.players,
            margin=margin,
            against=second[0] if second else None,
            comparison=compare(*ratings) if second else None,
        )
        if folder:
            _write(card, folder)
    return card


def _write(card: ScoreCard, folder: Path) -> None:
    forms = card.to_json(), str(card), card.to_html(), card.to_markdown(), card.to_latex()
    for suffix, content in zip(("json", "txt", "html", "md", "tex"), forms, strict=True):
        with unless_held(
            path := folder / f"card.{suffix}", "once it is free, the same command writes it"
        ):
            write_keeping(path, f"{content.rstrip()}\n".encode(errors="replace"))


def _seeds(given: Any, protocol: Protocol) -> tuple[Entrant, ...]:
    several = isinstance(given, Mapping | list | tuple)
    return entrants_from(by_name(given if several else [given], least=1), protocol.rules)


def _name(seeds: tuple[Entrant, ...]) -> str:
    """Of a method: such as runs/seed*, for runs/seed1 and runs/seed2."""
    names = [seed.name for seed in seeds]
    shared = names[0]
    while not all(name.startswith(shared) for name in names):
        shared = shared[:-1]
    return f"{shared}*" if len(names) > 1 and len(shared) > 2 else ", ".join(names)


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
