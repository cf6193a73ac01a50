"""Release 0.1 kept no moves, so a game of its folders is played again."""

import bisect
import dataclasses
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from otonakodomo_agents import names, split_spec
from otonakodomo_env import Record

from ..runner.plan import (
    CHUNK_GAMES,
    SEQUENTIAL_CHUNK_GAMES,
    Chunk,
    Entrant,
    Plan,
    balanced_tables,
    entrants_from,
    one_table,
)
from ..runner.table import Table
from ..storage.archive import Archive
from ..storage.rows import Row
from ..tournaments.folder import Work
from . import agent_difference, released_spec

#: These choose by the position and their seed alone, so one game can be played by itself.
MEMORYLESS = {"greedy", "blocker", "mcts", "td", "search"}


@dataclasses.dataclass(frozen=True)
class _Again(Plan):
    """As release 0.1 played: one copy of an agent met all the rotations of a deal."""

    shared_dice: bool = True
    only: int | None = None  # the one game of a chunk to play

    def chunk(self, number: int) -> Chunk:
        chunk = super().chunk(number)
        games = chunk.deals if self.only is None else np.array([self.only])
        return chunk._replace(
            first_game=int(games[0]),
            deals=games // self.rules.players if self.shared_dice else games,
            seating=chunk.seating[games - chunk.first_game],
        )


def played_again(
    archive: Archive, work: Work, row: Row, agents: Sequence[str] | None, trust_pickle: bool
) -> Record:
    """An agent's play may depend on its other games, so the whole chunk is played again.

    Each of its games must end as it did. A user's agent must also play them the same way twice.
    """
    entrants = _entrants(work, row, agents)
    plan = _plan(archive, work, entrants, trust_pickle)
    if row.game >= plan.games:
        raise ValueError(f"the tournament had only {plan.games:,} games")
    number = bisect.bisect(range(plan.chunks), row.game, key=lambda n: plan.chunk(n).first_game) - 1
    kinds = {entrant.identity.built_in for entrant in entrants}
    if kinds <= MEMORYLESS:
        plan = dataclasses.replace(plan, only=row.game)
    with closing(Table(plan)) as table:
        plays = [
            [ids.tolist() for ids in table.play(number).moves] for _ in range(1 + ("" in kinds))
        ]
    if plays[0] != plays[-1]:
        raise ValueError("the agents do not play the same way twice")
    moves = dict(enumerate(plays[0], plan.chunk(number).first_game))
    try:
        played = (other for other in archive.rows() if other.game in moves)
        return {r.game: archive.record(r, moves[r.game]) for r in played}[row.game]
    except ValueError:
        raise ValueError("the agents did not play as games.csv says that they did") from None


def _entrants(work: Work, row: Row, agents: Sequence[str] | None) -> tuple[Entrant, ...]:
    """The folder's agents, checked to be the same. `greedy` stands for those at other tables."""
    if agents and len(agents) != len(work.agents):
        raise ValueError(f"--agents must give all of {', '.join(name for name, _ in work.agents)}")
    specs = {
        name: "greedy" if name not in row.players else agents[i] if agents else _spec(name, stored)
        for i, (name, stored) in enumerate(work.agents)
    }
    entrants = entrants_from(specs, work.rules)
    for entrant, (name, stored) in zip(entrants, work.agents, strict=True):
        if name in row.players and agent_difference(name, stored, entrant, work.rules):
            raise ValueError(
                f"{entrant.spec} is not the agent that played as {name}, or has changed"
            )
    return entrants


def _spec(name: str, stored: str) -> str:
    """A built-in agent's, as the folder has it. No file decides which code is imported."""
    spec = released_spec(stored) or re.sub(r"#\d+$", "", name)
    agent, parameters = split_spec(spec)
    is_ours = agent in names() or Path(agent).is_dir() or agent.endswith(".safetensors")
    if not is_ours or any(":" in str(value) for value in parameters.values()):
        raise ValueError(
            f"{name} is no built-in agent or weights that are found from here; give all the "
            "agents in their order, as in --agents mine:Agent greedy"
        )
    return spec


def _plan(
    archive: Archive, work: Work, entrants: tuple[Entrant, ...], trust_pickle: bool
) -> _Again:
    """Release 0.1 did not say which tables it played, but its rows show if there were several."""
    players, met = work.rules.players, {tuple(sorted(row.players)) for row in archive.rows()}
    if len(entrants) < players and (work.tables or len(met)) == 1:
        tables: tuple[tuple[int, ...], ...] = (one_table(len(entrants), players),)
    else:
        tables = balanced_tables(len(entrants), players)
    return _Again(
        entrants,
        tables,
        work.rules,
        deals=max(1, work.games // (len(tables) * players)),
        seed=work.seed,
        time_limit=work.time_limit,
        trust_pickle=trust_pickle,
        records=False,
        duplicate=False,
        chunk_games=SEQUENTIAL_CHUNK_GAMES if work.sequential else CHUNK_GAMES,
        shared_dice=work.duplicate,
    )
