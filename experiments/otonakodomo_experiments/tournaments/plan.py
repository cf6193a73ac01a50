"""Who plays whom on which dice, cut into chunks that can be played anywhere, in any order.

A deal is one dice sequence, played once for each rotation of the seats.
"""

import contextlib
import dataclasses
import functools
import hashlib
import itertools
import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from otonakodomo_agents.registry import names, split_spec
from otonakodomo_env import Agent, Rules
from otonakodomo_env._util.checks import brief
from otonakodomo_env.engine.state import Array

MAX_AGENTS = 100
MAX_TABLES = 100_000
CHUNK_GAMES = 480  # at most; a short tournament has smaller chunks, to keep its workers busy


class Entrant(NamedTuple):
    name: str
    spec: Any  # what `otonakodomo_agents.make` takes, or an agent
    identity: str  # what must stay the same for a tournament to be resumed


def identify(spec: Any) -> str:
    """A spec with a hash of the files that it names, or a hash of an object."""
    digest = hashlib.sha256()
    if not isinstance(spec, str):
        with contextlib.suppress(Exception):
            digest.update(cloudpickle.dumps(spec))
        return f"{type(spec).__qualname__} ({digest.hexdigest()[:12]})"
    name, parameters = split_spec(spec)
    paths = [value for value in parameters.values() if isinstance(value, str)]
    if name not in names():
        paths += [name, name.partition(":")[0].replace(".", "/") + ".py"]
    files = [f for p in paths for f in (p, f"{p}/model.safetensors") if os.path.isfile(f)]  # noqa: PTH113
    for file in files:
        with Path(file).open("rb") as opened:
            digest.update(hashlib.file_digest(opened, "sha256").digest())
    return f"{spec} ({digest.hexdigest()[:12]})" if files else spec


def entrants_from(agents: Sequence[Any] | Mapping[str, Any], least: int = 2) -> tuple[Entrant, ...]:
    """Names are the specs themselves, or a mapping's keys. Repeats get "#2" and so on."""
    if not isinstance(agents, Mapping | list | tuple) or not least <= len(agents) <= MAX_AGENTS:
        raise ValueError(f"expected a list of {least} to {MAX_AGENTS} agents, not {brief(agents)}")
    entrants: dict[str, Entrant] = {}
    pairs = agents.items() if isinstance(agents, Mapping) else ((None, agent) for agent in agents)
    for given, agent in pairs:
        spec = os.fspath(agent) if isinstance(agent, os.PathLike) else agent
        if not isinstance(spec, str | Agent) or isinstance(spec, type):
            raise ValueError(f"an agent is a name, a path or has act(game), not {brief(agent)}")
        base = spec if isinstance(spec, str) else type(spec).__name__
        base = name = base if given is None else str(given)
        for repeat in itertools.count(2):
            if name not in entrants:
                break
            name = f"{base}#{repeat}"
        entrants[name] = Entrant(name, spec, identify(spec))
    return tuple(entrants.values())


def one_table(agents: int, players: int) -> tuple[int, ...]:
    """The last agent fills the seats that are left."""
    if agents > players:
        raise ValueError(f"{agents} agents cannot share {players} seats")
    return tuple(min(seat, agents - 1) for seat in range(players))


def balanced_tables(agents: int, players: int) -> tuple[tuple[int, ...], ...]:
    """Every set of different agents or, where there are too few, every mix that has them all."""
    if agents < players:
        mixes = itertools.combinations_with_replacement(range(agents), players)
        return tuple(mix for mix in mixes if len(Counter(mix)) == agents)
    if math.comb(agents, players) > MAX_TABLES:
        raise ValueError(f"{agents} agents would need more than {MAX_TABLES:,} tables")
    return tuple(itertools.combinations(range(agents), players))


class Chunk(NamedTuple):
    number: int
    first_game: int
    deals: Array  # int64 (games,): the game number of each game's dice
    seating: Array  # int64 (games, players): the entrant in each seat


@dataclass(frozen=True)
class Plan:
    entrants: tuple[Entrant, ...]
    tables: tuple[tuple[int, ...], ...]
    rules: Rules
    deals: int  # at each table
    seed: int
    time_limit: float | None
    trust_pickle: bool
    records: bool
    chunk_games: int = CHUNK_GAMES

    @property
    def names(self) -> list[str]:
        return [entrant.name for entrant in self.entrants]

    @property
    def games(self) -> int:
        return len(self.tables) * self.deals * self.rules.players

    @functools.cached_property
    def _chunk_deals(self) -> int:
        return min(self.chunk_games // self.rules.players, math.ceil(self.deals / 8))

    @property
    def chunks(self) -> int:
        return len(self.tables) * math.ceil(self.deals / self._chunk_deals)

    def chunk(self, number: int) -> Chunk:
        """The tables take turns, so that a tournament cut short is still balanced."""
        players, (lap, table) = self.rules.players, divmod(number, len(self.tables))
        start = lap * self._chunk_deals
        own = np.arange(start, min(start + self._chunk_deals, self.deals))
        first, *others = self.tables[table]
        circles = np.array([(first, *order) for order in itertools.permutations(others)])
        rotations = (np.arange(players) - np.arange(players)[:, None]) % players
        seating = circles[own % len(circles)][:, rotations].reshape(-1, players)
        before = start * len(self.tables) + table * len(own)
        deals = np.repeat(before + np.arange(len(own)), players)
        return Chunk(number, before * players, deals, seating)

    def agent_seed(self, chunk: int, entrant: int) -> int:
        return int(np.random.SeedSequence([self.seed, chunk, entrant]).generate_state(1)[0])

    def description(self) -> dict[str, Any]:
        return {
            "agents": [[entrant.name, entrant.identity] for entrant in self.entrants],
            "rules": dataclasses.asdict(self.rules),
            "games": self.games,
            "seed": self.seed,
            "time_limit": self.time_limit,
            "records": self.records,
        }
