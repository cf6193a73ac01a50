"""An agent's own games, which the runner plays and the folder keeps."""

import dataclasses
import logging
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from otonakodomo_env import Record
from otonakodomo_env._util.mixtures import agent_names

from ..runner.options import Options, planned
from ..runner.plan import Chunk, Plan, one_table
from ..runner.table import Report, Table
from ..runner.workers import start_workers
from ..storage.archive import Archive, cause_of, replies_of
from ..storage.games import GameLog
from ..storage.journal import whole_file
from .folder import AuditFolder, Work

CHUNK_GAMES = 48  # at most
CALLS_A_GAME = {2: 32, 3: 20, 4: 20}  # about, by players


class OwnGame(NamedTuple):
    number: int  # in the folder
    seat: int  # the agent's
    record: Record
    cause: str  # of its forfeit, if it had one
    replies: list[dict[str, Any]]  # of language models


def plan_of(work: Work, index: int, options: Options) -> Plan:
    """`work.agents[index]` takes each seat in turn, and the opponent all the others.

    Every game has dice of its own, so each is one sample. A second agent meets the same dice.
    """
    agent = work.agents[index]
    assert work.opponent
    opponent = work.opponent._replace(name=agent_names([agent.name, work.opponent.name])[-1])
    options = dataclasses.replace(options, games=work.games, duplicate=False)
    tables = (one_table(2, work.rules.players),)
    return planned((agent, opponent), tables, work.rules, options, CHUNK_GAMES)


def own_games(
    plan: Plan, first_number: int, options: Options, folder: AuditFolder | None
) -> Generator[list[OwnGame], None, None]:
    """The plan's games, chunk by chunk: first those that the folder has, and then new ones."""
    chunks = [plan.chunk(number) for number in range(plan.chunks)]
    stored = folder.manifest.played - first_number if folder else 0
    missing = [chunk.number for chunk in chunks if chunk.first_game >= stored]
    chats = [entrant.name for entrant in plan.entrants if entrant.chats]
    if chats and missing:
        logging.getLogger("otonakodomo").warning(
            f"This plays {plan.games - stored:,} games with {' and '.join(chats)}, at about "
            f"{CALLS_A_GAME[plan.rules.players]} calls for each seat of a game."
        )
    if folder:
        log = GameLog(folder.path, folder.manifest.sizes, bool(chats))
        plan = dataclasses.replace(plan, answers=folder.path.absolute())
        for chunk in chunks[: len(chunks) - len(missing)]:
            yield _stored(folder, plan, chunk, first_number + chunk.first_game)

    workers = max(1, min(options.workers, len(missing)))
    ray = options.ray if missing else None
    with closing(Table(plan)) as table, start_workers(table, workers, ray) as play:
        for report in play(missing):
            chunk = chunks[report.number]
            if folder:
                _keep(folder, log, plan, report, first_number + chunk.first_game)
            yield _reported(plan, chunk, report, first_number + chunk.first_game)
    if folder:
        log.show()


def _keep(folder: AuditFolder, log: GameLog, plan: Plan, report: Report, first: int) -> None:
    log.add(plan, plan.chunk(report.number), report, first)
    progress = folder.manifest
    progress.sizes = log.flush()
    progress.played = first + len(report.moves)
    progress.names = list(dict.fromkeys([*progress.names, *plan.names]))
    folder.save()
    log.show()
    if answers := plan.answers_of(report.number):
        answers.unlink(missing_ok=True)


def _reported(plan: Plan, chunk: Chunk, report: Report, first: int) -> list[OwnGame]:
    causes = {fault.game - chunk.first_game: fault.cause for fault in report.faults}
    games = []
    for row, ids in enumerate(report.moves):
        replies = [reply | {"game": first + row} for reply in report.replies[row]]
        seat, record = _replayed(plan, chunk, row, ids.tolist())
        games.append(OwnGame(first + row, seat, record, causes.get(row, ""), replies))
    return games


def _stored(folder: AuditFolder, plan: Plan, chunk: Chunk, first: int) -> list[OwnGame]:
    numbers = range(first, first + len(chunk.deals))
    moves = Archive(folder.path, plan.rules, plan.seed, plan.names).moves(numbers)
    games = []
    for row, number in enumerate(numbers):
        if number not in moves:
            raise ValueError(f"{folder.path} has lost game {number}, so the audit cannot resume")
        seat, record = _replayed(plan, chunk, row, moves[number])
        cause = cause_of(whole_file(folder.path / "faults.jsonl"), number)
        games.append(OwnGame(number, seat, record, cause, replies_of(folder.path, number)))
    return games


def _replayed(plan: Plan, chunk: Chunk, row: int, ids: Sequence[int]) -> tuple[int, Record]:
    """The agent's seat in one game of a chunk, and that game's record."""
    seating = chunk.seating[row].tolist()
    names = [plan.names[entrant] for entrant in seating]
    record = Record.from_seed(plan.rules, ids, plan.seed, int(chunk.deals[row]), names)
    return seating.index(0), record
