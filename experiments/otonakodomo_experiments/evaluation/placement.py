"""One agent's games against the ladder, which the tournaments' workers play."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing

import numpy as np
from tqdm import tqdm

from ..pages import text
from ..runner.entrants import Entrant
from ..runner.options import Options
from ..runner.plan import Plan
from ..runner.table import Fault, Report, Table
from ..runner.tally import FAULTS_KEPT
from ..runner.workers import Play, start_workers
from ..statistics import luck_sums, without_luck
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
    agent = plan.entrants[0]
    plan = ledger.logging(plan)
    chunks_left = options.games // CHUNK_GAMES
    numbers_by_rung: dict[int, list[int]] = defaultdict(list)
    scores: dict[int, Score] = {}
    with ExitStack() as stack:
        bar = tqdm(desc=text.printable(agent.name), unit=" games", disable=not options.progress)
        stack.enter_context(bar)

        @functools.cache  # they start only when there is something to play
        def workers() -> Play:
            table = stack.enter_context(closing(Table(plan)))
            return stack.enter_context(start_workers(table, options.workers, options.ray))

        def play(numbers: list[int]) -> Iterator[Report]:
            return workers()(numbers) if numbers else iter(())

        known = ledger.chunks(plan, play)
        rungs = [first_rung]
        while rungs:
            numbers = []
            for rung in rungs:
                lap = len(numbers_by_rung[rung])  # the tables take turns in a plan's chunks
                numbers.append(lap * len(RUNGS) + rung)
                numbers_by_rung[rung].append(numbers[-1])
            missing = [number for number in numbers if number not in known]
            bar.update((len(numbers) - len(missing)) * CHUNK_GAMES)
            for report in play(missing):
                ledger.add(plan, report)
                bar.update(CHUNK_GAMES)
            for rung in set(rungs):
                scores[rung] = _score([known[number] for number in numbers_by_rung[rung]])
            bar.set_postfix_str(str(rating_from(protocol, scores)))
            chunks_left -= len(rungs)
            rungs = next_rungs(protocol, scores, margin)[:chunks_left]

    played = {rung: [known[n] for n in numbers_by_rung[rung]] for rung in sorted(numbers_by_rung)}
    return _agent_card(protocol, agent, scores, played)


def _score(chunks: Sequence[Games]) -> Score:
    scores = np.concatenate([chunk.scores for chunk in chunks])
    luck = np.concatenate([chunk.luck for chunk in chunks])
    mean, size, _ = without_luck(luck_sums(scores, np.ones(len(scores)), luck))
    return Score(len(scores), mean, size)


def _agent_card(
    protocol: Protocol,
    agent: Entrant,
    scores: Mapping[int, Score],
    played: Mapping[int, Sequence[Games]],
) -> AgentCard:
    chunks = [chunk for against_rung in played.values() for chunk in against_rung]
    faults = [fault for chunk in chunks for fault in chunk.faults]
    replies = Counter[str]()
    for chunk in chunks:
        replies.update(chunk.replies)
    cpu_seconds = sum(chunk.cpu_seconds for chunk in chunks)
    return AgentCard(
        agent=agent.name,
        digest=agent.identity.digest,
        rating=rating_from(protocol, scores),
        games=len(chunks) * CHUNK_GAMES,
        forfeits=len(faults),
        faults=[_in_words(agent.name, fault) for fault in faults[:FAULTS_KEPT]],
        trained=agent.identity.trained,
        cpu_seconds_a_step=cpu_seconds / sum(chunk.steps for chunk in chunks),
        rungs=[_rung_card(protocol, rung, scores[rung], played[rung]) for rung in played],
        checkpoints=[],
        replies=dict(replies),
    )


def _in_words(agent: str, fault: Fault) -> str:
    """A game has a number only where a folder keeps it, so that every number can be replayed."""
    game = "a game" if fault.game < 0 else f"game {fault.game}"
    cause = text.printable(f"{agent} forfeited {game}: {fault.cause}")
    return f"{cause}\n  {text.printable(fault.position)}"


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
