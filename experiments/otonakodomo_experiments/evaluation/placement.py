"""One agent's games against the ladder, which the tournaments' workers play."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing

import numpy as np
from tqdm import tqdm

from ..pages import text
from ..runner.options import Options
from ..runner.plan import Plan
from ..runner.table import Report, Table
from ..runner.tally import FAULTS_KEPT
from ..runner.workers import Play, start_workers
from ..statistics import luck_sums, without_luck
from ..tournaments import tables
from .card import AgentCard, RungCard
from .ledger import Games, Ledger
from .protocol import CHUNK_GAMES, RUNGS, Protocol
from .rating import Score, next_rungs, rating_from


def place_on_ladder(
    protocol: Protocol, plan: Plan, margin: float, options: Options, ledger: Ledger, first_rung: int
) -> AgentCard:
    """Rate entrant 0, which meets rung `k` at table `k`.

    Which chunks are played follows from the results alone, and never from the clock or the workers.
    So an evaluation resumes by starting again, and finding its chunks in the ledger.
    """
    agent, plan = plan.entrants[0], ledger.logging(plan)
    digest, by_rung, scores = agent.identity.digest, dict[int, list[int]](), dict[int, Score]()
    left = -(-options.games // CHUNK_GAMES)
    with ExitStack() as stack:
        bar = tqdm(desc=text.printable(agent.name), unit=" games", disable=not options.progress)
        stack.enter_context(bar)

        @functools.cache
        def workers() -> Play:
            table = stack.enter_context(closing(Table(plan)))
            return stack.enter_context(start_workers(table, options.workers, options.ray))

        def play(numbers: list[int]) -> Iterator[Report]:
            return workers()(numbers) if numbers else iter(())

        known = ledger.chunks(plan, play)
        while rungs := (next_rungs(protocol, scores, margin) if scores else [first_rung])[:left]:
            numbers, left = [], left - len(rungs)
            for rung in rungs:
                laps = by_rung.setdefault(rung, [])
                laps.append(len(laps) * len(RUNGS) + rung)
                numbers.append(laps[-1])
            missing = [number for number in numbers if number not in known]
            bar.update((len(numbers) - len(missing)) * CHUNK_GAMES)
            for report in play(missing):
                ledger.add(plan, report)
                bar.update(CHUNK_GAMES)
            scores |= {rung: _score([known[n] for n in by_rung[rung]]) for rung in set(rungs)}
            bar.set_postfix_str(str(rating_from(protocol, scores)))

    played = {rung: [known[number] for number in by_rung[rung]] for rung in sorted(by_rung)}
    chunks = [chunk for each in played.values() for chunk in each]
    faults = [fault._replace(agent=agent.name) for chunk in chunks for fault in chunk.faults]
    return AgentCard(
        agent=agent.name,
        digest=digest,
        rating=rating_from(protocol, scores),
        games=len(chunks) * CHUNK_GAMES,
        forfeits=len(faults),
        faults=[tables.fault(fault) for fault in faults[:FAULTS_KEPT]],
        trained=agent.identity.trained,
        cpu_seconds_a_step=sum(c.cpu_seconds for c in chunks) / sum(c.steps for c in chunks),
        rungs=[_rung_card(protocol, rung, scores[rung], played[rung]) for rung in played],
        checkpoints=[],
        replies={name: sum(c.replies.get(name, 0) for c in chunks) for name in chunks[0].replies},
    )


def _score(chunks: Sequence[Games]) -> Score:
    scores, luck = np.hstack([(chunk.scores, chunk.luck) for chunk in chunks])
    mean, size, _ = without_luck(luck_sums(scores, np.ones(len(scores)), luck))
    return Score(len(scores), mean, size)


def _rung_card(protocol: Protocol, rung: int, score: Score, chunks: Sequence[Games]) -> RungCard:
    return RungCard(
        rung=RUNGS[rung],
        elo=protocol.ratings[rung],
        games=score.games,
        wins=sum(chunk.wins for chunk in chunks),
        score=round(score.mean, 6),
        luck_adjusted=any(any(chunk.luck) for chunk in chunks),
        rating=rating_from(protocol, {rung: score}),
        at_limit=sum(chunk.at_limit for chunk in chunks),
        distance_covered=round(sum(chunk.distance_covered for chunk in chunks) / score.games, 6),
    )
