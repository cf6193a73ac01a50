"""`audit`: what an agent's decisions cost, in a frozen suite of positions."""

import logging
import os
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from otonakodomo_env import Rules, States
from otonakodomo_env._util.checks import check_int, check_path
from otonakodomo_env._util.folder import WorkFolder, difference, reading
from otonakodomo_env.engine import Array

from ..judge.values import best_option
from ..judge.kinds import KINDS, whole_options
from ..legacy import agent_difference
from ..runner.answers import AnswerLog
from ..runner.options import Options, planned
from ..runner.plan import CHUNK_GAMES, Entrant, agent_seed, by_name, entrants_from
from ..runner.referee import Referee
from ..runner.tally import count_replies
from ..storage.games import json_lines
from .result import Audit, Decision, Error
from .suite import Suite, shipped_suite, suite_name

AT_ONCE = 4 * len(KINDS)  # positions, for an agent that takes batches
WORST = 10


class _Answer(NamedTuple):
    number: int
    steps: Array
    cost: float
    fault: str | None
    reply: str | None


def audit(
    agent: Any,
    *,
    players: int = 2,
    positions: int | None = None,
    seed: int = 0,
    time_limit: float | None = Options.time_limit,
    trust_pickle: bool = False,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> Audit:
    """Ask an agent for one whole option in each position of a suite, and say what each cost.

    Args:
        agent: what `otonakodomo_agents.make` takes, or an agent.
        players: 2, 3 or 4; each has a suite of its own.
        positions: ask only this many, balanced over the kinds of decision. By default, all.
        seed: decides the agent's own random choices.
        time_limit: as for `tournament`, and so are `trust_pickle` and `progress`.
        out: a folder for the result and its page. The same call resumes from it.

    Examples:
        >>> audit("td", positions=70).error.mean < audit("random", positions=70).error.mean
        True
    """
    rules = Rules(players=players)
    suite, name = shipped_suite(rules.players), suite_name(rules.players)
    count = len(suite.kinds) if positions is None else check_int("positions", positions, 1)
    if count > len(suite.kinds):
        raise ValueError(f"{name} has {len(suite.kinds):,} positions, and not {count:,}")
    (entrant,) = entrants = entrants_from(by_name([agent], least=1), rules)
    options = Options(seed=seed, time_limit=time_limit, trust_pickle=trust_pickle)
    plan, folder, log = planned(entrants, (), rules, options, CHUNK_GAMES), None, None
    with ExitStack() as stack:
        referee = stack.enter_context(closing(Referee(entrant, plan)))
        referee.begin(agent_seed(plan.seed))
        if out is not None:
            manifest = check_path("out", out) / "progress.json"
            folder = stack.enter_context(WorkFolder.open(manifest, "audit"))
            _describe(folder, entrant, rules, {"suite": name, "positions": count, "seed": seed})
            if entrant.chats or not entrant.identity.built_in:
                log = AnswerLog(folder.path / ".answers")
        referee.log = log
        if entrant.chats:
            logging.getLogger("otonakodomo").warning(
                f"This makes {count:,} calls to {entrant.name}, and one more for each retry"
                + (", less those that the folder has." if log and log.has_any else ".")
            )
        decisions, said, size = list[_Answer](), list[Any](), AT_ONCE if referee.batched else 1
        with tqdm(total=count, unit=" positions", disable=not progress) as bar:
            for first in range(0, count, size):
                decisions += _decide(referee, suite, range(first, min(count, first + size)), said)
                bar.update(len(decisions) - first)
        costs, kinds = np.array([d.cost for d in decisions]), suite.kinds[:count]
        worst = sorted(decisions, key=lambda decision: -decision.cost)[:WORST]
        result = Audit(
            agent=entrant.name,
            suite=name,
            positions=count,
            error=Error.of(costs, kinds),
            by_kind={k: Error.of(costs[kinds == k], kinds[kinds == k]) for k in KINDS[:count]},
            worst=[_in_full(decision, suite) for decision in worst if decision.cost],
            costs=costs.tolist(),
            illegal=sum(decision.fault is not None for decision in decisions),
            replies=count_replies(said),
        )
        if folder:
            folder.publish("audit.json", result.to_json() + "\n")
            folder.publish("audit.html", result.to_html())
            if said:
                folder.publish("replies.jsonl", json_lines(said))
    return result


def _describe(folder: WorkFolder, entrant: Entrant, rules: Rules, work: dict[str, Any]) -> None:
    if folder.is_new:
        folder.save({"agent": entrant.name, "identity": entrant.identity.digest} | work, indent=1)
        return
    with reading(folder.manifest) as stored:
        if not stored.keys() >= {"agent", "identity", *work}:
            raise ValueError("it is not that of an audit")
    other = agent_difference(stored["agent"], stored["identity"], entrant, rules)
    folder.require_same(difference(stored, work), other)


def _decide(referee: Referee, suite: Suite, numbers: range, said: list[Any]) -> list[_Answer]:
    """What a language model says is added to `said`."""
    faults, replies = dict[int, str](), dict[int, str]()

    def act(states: States, rows: Array) -> Array:
        actions = referee.act_many(states)
        for row, legal in zip(rows, states.action_mask()[range(len(rows)), actions], strict=True):
            if not legal:
                faults[numbers[row]] = referee.causes.popleft()
            for exchange in referee.exchanges.popleft() if referee.exchanges else ():
                said.append({"position": numbers[row]} | exchange)
                replies[numbers[row]] = exchange["reply"]
        return actions

    played = zip(numbers, whole_options(act, suite.positions[numbers]), strict=True)
    return [_Answer(n, s, suite.cost(n, s), faults.get(n), replies.get(n)) for n, s in played]


def _in_full(answer: _Answer, suite: Suite) -> Decision:
    number, steps = answer.number, answer.steps
    best = best_option(suite.positions[number], suite.values[number])
    return Decision(
        number=number,
        kind=str(suite.kinds[number]),
        position=suite.positions.game(number).to_text(),
        played=steps[steps >= 0].tolist(),
        best=best[best >= 0].tolist(),
        value=float(suite.values[number].max()),
        cost=answer.cost,
        fault=answer.fault,
        reply=answer.reply,
    )
