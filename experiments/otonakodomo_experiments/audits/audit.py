"""`audit`: what an agent's decisions cost, in its own games and in a frozen suite of positions."""

import math
import os
from contextlib import closing, nullcontext
from typing import Any, Unpack

from tqdm import tqdm

from otonakodomo_env import RuleOptions, Rules
from otonakodomo_env._util.checks import check_bool, check_int, check_path

from ..pages.text import printable
from ..runner.entrants import by_name, entrants_from
from ..runner.options import Options, planned
from ..runner.plan import CHUNK_GAMES
from ..runner.table import Table
from ..storage.games import json_lines
from .asking import ask_suite
from .findings import Findings, result_of
from .folder import AuditFolder, Work, open_folder
from .losses import Losses
from .playing import own_games, plan_of
from .result import Audit
from .suite import shipped_suite, suite_name

GAMES = 200
OPPONENT = "greedy"


def audit(
    agent: Any,
    *,
    games: int | None = None,
    opponent: Any = None,
    against: Any = None,
    positions: int | None = None,
    rules: Rules | None = None,
    seed: int = 0,
    workers: int = 1,
    ray: str | None = None,
    time_limit: float | None = Options.time_limit,
    trust_pickle: bool = False,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    **rule_options: Unpack[RuleOptions],
) -> Audit:
    """Say why an agent loses: what its decisions cost in its own games, by kind of decision.

    It is also asked for a choice in each position of a frozen suite, which gives a cheap rating.

    Args:
        agent: what `otonakodomo_agents.make` takes, or an agent.
        games: how many to play, rounded up so that the agent takes each seat equally often. By
            default 200, but none if `positions` is given or the agent is a language model.
        opponent: who takes the other seats; "greedy" by default.
        against: a second agent, to audit on the same dice and to compare with, kind by kind.
        positions: ask only this many of the suite, balanced over the kinds. By default all, but 0
            under other than the default rules, or of a language model that plays games.
        rules: a `Rules`. Its keywords, such as `players=3`, may be given in its place.
        seed: decides the dice, and the agents' own random choices.
        workers: as for `tournament`, and so are `ray`, `time_limit`, `trust_pickle` and `progress`.
        out: a folder for the games, the result and its page. The same call resumes from it.

    Examples:
        >>> result = audit("td", against="greedy", games=8, positions=14)
        >>> result.lost.mean < result.against.lost.mean, result.differences["all"].settled
        (True, True)
    """
    rules = Rules.of(rules, **rule_options)
    work = _work(agent, against, opponent, rules, games, positions, seed)
    if not work.games and (opponent is not None or workers != 1 or ray is not None):
        raise ValueError("opponent, workers and ray are for games, and none is played: give games")
    options = Options(
        seed=work.seed,
        workers=check_int("workers", workers, 1, 1024),
        ray=ray,
        time_limit=time_limit,
        trust_pickle=trust_pickle,
        progress=check_bool("progress", progress),
    )
    _check_agents(work, options)

    with nullcontext() if out is None else open_folder(check_path("out", out), work) as folder:
        findings = [_findings(work, index, options, folder) for index in range(len(work.agents))]
        result = result_of(work, findings)
        if folder:
            _publish(folder, result, findings)
    return result


def _work(
    agent: Any,
    against: Any,
    opponent: Any,
    rules: Rules,
    games: int | None,
    positions: int | None,
    seed: int,
) -> Work:
    """Fill in the defaults, which depend on each other, and check what was given."""
    specs = by_name([agent] if against is None else [agent, against], least=1)
    agents = entrants_from(specs, rules)
    chats = any(entrant.chats for entrant in agents)

    if games is None:
        games = 0 if chats or positions is not None else GAMES
    games = math.ceil(check_int("games", games, 0, 10**6) / rules.players) * rules.players

    if positions is not None:
        positions = check_int("positions", positions, low=0 if games else 1)
    elif games and (chats or rules != Rules(rules.players)):
        positions = 0
    if positions != 0:
        positions = _positions_in_suite(positions, rules)

    rival = None
    if games:
        (rival,) = entrants_from(by_name([OPPONENT if opponent is None else opponent], 1), rules)
    return Work(agents, rival, rules, games, positions, check_int("seed", seed, 0, 2**63 - 1))


def _positions_in_suite(positions: int | None, rules: Rules) -> int:
    """None stands for all of them."""
    usual = Rules(rules.players).to_text().split()
    if changed := [option for option in rules.to_text().split() if option not in usual]:
        raise ValueError(
            f"the suite is of the published game alone, and not of {' '.join(changed)}; to audit "
            "the agent's own games under those rules, give games and no positions"
        )
    size = len(shipped_suite(rules.players).kinds)
    count = positions or size
    if count > size:
        raise ValueError(f"{suite_name(rules.players)} has {size:,} positions, and not {count:,}")
    return count


def _check_agents(work: Work, options: Options) -> None:
    """Raise now, before a folder is made, if one of them cannot be made or cannot play."""
    entrants = (*work.agents, work.opponent) if work.opponent else work.agents
    with closing(Table(planned(entrants, (), work.rules, options, CHUNK_GAMES))) as table:
        table.check()


def _findings(work: Work, index: int, options: Options, folder: AuditFolder | None) -> Findings:
    losses = None
    if work.games:
        losses = Losses()
        name = printable(work.agents[index].name)
        chunks = own_games(plan_of(work, index, options), index * work.games, options, folder)
        bar = tqdm(desc=name, total=work.games, unit=" games", disable=not options.progress)
        with bar, closing(chunks):
            for games in chunks:
                losses.add(games)
                bar.update(len(games))
    asked = ask_suite(work, index, options, folder) if work.positions else None
    return Findings(losses, asked)


def _publish(folder: AuditFolder, result: Audit, findings: list[Findings]) -> None:
    files: dict[str, str | None] = {
        "audit.json": result.to_json() + "\n",
        "audit.html": result.to_html(),
    }
    if replies := [reply for found in findings if found.asked for reply in found.asked.replies]:
        name = "suite-replies.jsonl" if result.games else "replies.jsonl"  # games have their own
        files[name] = json_lines(replies)
    folder.publish_all(files)
