"""The suite's part of an audit: an agent is asked for one whole option in each position."""

import logging
from collections import defaultdict
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from otonakodomo_env import States
from otonakodomo_env.engine import Array

from ..judge.kinds import KINDS, whole_options
from ..judge.values import best_option
from ..runner.answers import ReplyLog
from ..runner.guarded import GuardedAgent
from ..runner.options import Options, planned
from ..runner.plan import CHUNK_GAMES, agent_seed
from .figures import WORST, Decision
from .folder import Answer, AuditFolder, Work
from .suite import Suite, shipped_suite

AT_ONCE = 4 * len(KINDS)  # positions, for an agent that takes batches
BLOCK = 5 * AT_ONCE  # positions, after which a user's agent is made afresh and its answers are kept
REPLY_LOGS = ".answers", ".answers-against"

Replies = dict[int, list[dict[str, Any]]]  # a language model's exchanges, by position


class Asked(NamedTuple):
    costs: Array  # float64 (positions,)
    kinds: Array  # text (positions,)
    illegal: int
    worst: list[Decision]
    replies: list[dict[str, Any]]


def ask_suite(work: Work, index: int, options: Options, folder: AuditFolder | None) -> Asked:
    """Ask `work.agents[index]`."""
    suite = shipped_suite(work.rules.players)
    replies: Replies = defaultdict(list)
    answers = _answers(work, index, options, folder, replies)
    costs = np.array([suite.cost(number, answer.steps) for number, answer in enumerate(answers)])
    worst = [
        number for number in np.argsort(-costs, kind="stable")[:WORST].tolist() if costs[number]
    ]
    name = work.agents[index].name
    return Asked(
        costs=costs,
        kinds=suite.kinds[: len(costs)],
        illegal=sum(answer.fault is not None for answer in answers),
        worst=[_decision(suite, number, answers[number], replies[number]) for number in worst],
        replies=[
            {"position": number, "agent": name} | exchange
            for number in sorted(replies)
            for exchange in replies[number]
        ],
    )


def _answers(
    work: Work, index: int, options: Options, folder: AuditFolder | None, replies: Replies
) -> list[Answer]:
    """A resumed audit must give what an unbroken one does, even if the agent draws random numbers.

    So a user's agent starts each block anew, with that block's seed, and only whole blocks are
    kept. The others go through the suite from its start: a built-in agent is quick, and a language
    model is given its earlier replies.
    """
    entrant = work.agents[index]
    suite = shipped_suite(work.rules.players)
    in_blocks = not entrant.is_trusted
    answers = folder.manifest.answers.setdefault(index, []) if folder and in_blocks else []
    plan = planned((entrant,), (), work.rules, options, CHUNK_GAMES)

    bar = tqdm(
        total=work.positions, initial=len(answers), unit=" positions", disable=not options.progress
    )
    with bar, closing(GuardedAgent(entrant, plan)) as agent:
        if entrant.chats:
            agent.log = ReplyLog(folder.path / REPLY_LOGS[index]) if folder else None
            kept = ", less those that the folder has" if agent.log and agent.log.has_any else ""
            logging.getLogger("otonakodomo").warning(
                f"This makes {work.positions:,} calls to {entrant.name}, "
                f"and one more for each retry{kept}."
            )
        for start in range(len(answers), work.positions, BLOCK):
            if not start:
                agent.begin(agent_seed(work.seed))
            elif in_blocks:
                agent.begin(agent_seed(work.seed, start))
            block = range(start, min(start + BLOCK, work.positions))
            size = AT_ONCE if agent.batched else 1
            new: list[Answer] = []
            for first in range(0, len(block), size):
                numbers = block[first : first + size]
                new += _ask(agent, suite, numbers, replies)
                bar.update(len(numbers))
            answers += new
            if folder and in_blocks:
                folder.save()
    return answers


def _ask(agent: GuardedAgent, suite: Suite, numbers: range, replies: Replies) -> list[Answer]:
    """What a language model says is added to `replies`."""
    faults: dict[int, str] = {}

    def act(states: States, rows: Array) -> Array:
        actions = agent.act_many(states)
        is_legal = states.action_mask()[np.arange(len(rows)), actions]
        for row, legal in zip(rows, is_legal, strict=True):
            if not legal:
                faults[numbers[row]] = agent.causes.popleft()
            if agent.exchanges:
                replies[numbers[row]] += agent.exchanges.popleft()
        return actions

    played = whole_options(act, suite.positions[numbers])
    return [
        Answer(steps[steps >= 0].tolist(), faults.get(number))
        for number, steps in zip(numbers, played, strict=True)
    ]


def _decision(suite: Suite, number: int, answer: Answer, replies: list[dict[str, Any]]) -> Decision:
    best = best_option(suite.positions[number], suite.values[number])
    return Decision(
        number=number,
        kind=str(suite.kinds[number]),
        position=suite.positions.game(number).to_text(),
        played=answer.steps,
        best=best[best >= 0].tolist(),
        value=float(suite.values[number].max()),
        cost=suite.cost(number, answer.steps),
        fault=answer.fault,
        reply=replies[-1]["reply"] if replies else None,
        replaced=bool(replies and replies[-1]["refusal"] and not answer.fault),
    )
