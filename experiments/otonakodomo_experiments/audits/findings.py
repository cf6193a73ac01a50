"""From what was found of each agent, in its games and in the suite, to the audit's result."""

import dataclasses
from typing import NamedTuple

import numpy as np

from ..judge.kinds import KINDS
from ..runner.answers import count_replies
from ..statistics import rate
from .asking import Asked
from .comparing import lost_differences, share_difference
from .estimates import Difference, Error, share_of_stakes
from .figures import ALL
from .folder import Work
from .losses import Losses
from .result import Audit


class Findings(NamedTuple):
    """Of one agent. Each is None if that part was left out."""

    losses: Losses | None
    asked: Asked | None


def result_of(work: Work, findings: list[Findings]) -> Audit:
    """The first agent's audit, which holds the second's and their differences."""
    audits = [
        _audit_of(entrant.name, work, found)
        for entrant, found in zip(work.agents, findings, strict=True)
    ]
    if len(audits) == 1:
        return audits[0]
    first, second = findings
    result = dataclasses.replace(audits[0], against=audits[1])
    if first.losses and second.losses:
        return dataclasses.replace(
            result,
            differences=lost_differences(first.losses, second.losses, work.rules.players),
            share_difference=share_difference(first.losses, second.losses),
        )
    assert first.asked and second.asked
    gaps = first.asked.costs - second.asked.costs
    by_kind = {kind: gaps[first.asked.kinds == kind] for kind in result.by_kind} | {ALL: gaps}
    differences = {kind: Difference.of_pairs(each) for kind, each in by_kind.items()}
    return dataclasses.replace(result, differences=differences)


def _audit_of(name: str, work: Work, findings: Findings) -> Audit:
    losses, asked = findings
    replies = [reply for part in (losses, asked) if part for reply in part.replies]
    result = Audit(name, replies=count_replies(replies))
    if asked:
        by_kind = {kind: asked.kinds == kind for kind in KINDS[: work.positions]}
        result = dataclasses.replace(
            result,
            suite=work.suite,
            positions=work.positions,
            error=Error.of_positions(asked.costs, asked.kinds),
            by_kind={
                kind: Error.of_positions(asked.costs[rows], asked.kinds[rows])
                for kind, rows in by_kind.items()
            },
            costs=asked.costs.tolist(),
            illegal=asked.illegal,
            worst=asked.worst,
        )
    if losses and work.opponent:
        result = dataclasses.replace(
            result,
            lost=Error.of_games(losses.of_kind(ALL)),
            lost_by_kind={kind: Error.of_games(losses.of_kind(kind)) for kind in KINDS},
            lost_share=share_of_stakes(losses.ordinary, losses.stakes),
            games=work.games,
            opponent=work.opponent.name,
            rules=work.rules.to_dict(),
            wins=rate(np.array(losses.won, float)),
            forfeits=losses.forfeits,
            unjudged=round(losses.unjudged / max(1, losses.decisions), 6),
            worst=[slip.in_full() for slip in losses.worst],
            kept_games=losses.kept_games(),
        )
    return result
