"""Who plays whom on which dice, cut into chunks that can be played anywhere, in any order.

A deal is one dice sequence, played once for each rotation of the seats.
"""

import functools
import hashlib
import itertools
import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from otonakodomo_agents import Identity, identify
from otonakodomo_env import Agent, Rules, boards
from otonakodomo_env._util.checks import brief
from otonakodomo_env._util.mixtures import agent_names
from otonakodomo_env._util.text import range_name
from otonakodomo_env.engine import Array

MAX_AGENTS = 100
MAX_TABLES = 100_000
CHUNK_GAMES = 480  # at most; a short tournament has smaller chunks, to keep its workers busy
SEQUENTIAL_CHUNK_GAMES = 36  # few are then played after the test is settled
MODELS = (".safetensors", ".zip", ".pt", ".pth", ".onnx")  # an agent may write to other files
Agents = Sequence[Any] | Mapping[str, Any]


class Entrant(NamedTuple):
    name: str
    spec: Any  # what `otonakodomo_agents.make` takes, or an agent
    identity: Identity
    pinned: dict[Path, bytes]  # digests of the models and modules that must stay as they are

    @property
    def chats(self) -> bool:
        """Whether it is a language model."""
        return self.identity.built_in == "chat" or hasattr(self.spec, "converse")

    def check_unchanged(self, modules: bool) -> None:
        """Models are read for each chunk, but modules only once in each process."""
        for path, digest in self.pinned.items():
            if (modules or path.suffix in MODELS) and _digest(path) != digest:
                raise ValueError(f"{path} changed while it was in use; let {self.name} play a copy")


def by_name(agents: Agents, least: int = 2) -> dict[str, Any]:
    """Names are the specs themselves, or a mapping's keys. Repeats get "#2" and so on."""
    if not isinstance(agents, Mapping | list | tuple) or not least <= len(agents) <= MAX_AGENTS:
        raise ValueError(f"expected a list of {least} to {MAX_AGENTS} agents, not {brief(agents)}")
    specs: dict[str, Any] = {}
    pairs = agents.items() if isinstance(agents, Mapping) else ((None, agent) for agent in agents)
    for given, agent in pairs:
        spec = os.fspath(agent) if isinstance(agent, os.PathLike) else agent
        if not isinstance(spec, str | Agent) or isinstance(spec, type):
            raise ValueError(f"an agent is a name, a path or has act(game), not {brief(agent)}")
        specs[agent_names([*specs, spec if given is None else str(given)])[-1]] = spec
    return specs


def entrants_from(specs: Mapping[str, Any], rules: Rules) -> tuple[Entrant, ...]:
    entrants = []
    for name, spec in specs.items():
        identity = identify(spec, rules)
        models = [path for path in identity.files.values() if path.suffix in MODELS]
        pinned = {path: _digest(path) for path in [*models, *identity.modules.values()]}
        entrants.append(Entrant(name, spec, identity, pinned))
    return tuple(entrants)


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def rules_for(agents: int, rules: Rules | None = None, **options: Any) -> Rules:
    """From `rules` or its keywords. By default there is a seat for each agent."""
    usual: Any = {"players": min(max(agents, 2), 4)} if rules is None else {}
    return Rules.of(rules, **usual | options)


def agent_seed(seed: int, *place: int) -> int:
    """A seed to hand to an agent: a hash of the seed of the dice, and of where the agent plays."""
    return int(np.random.SeedSequence([seed, *place]).generate_state(1)[0])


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


class Boards(NamedTuple):
    """A range of boards, such as "random:0-99". Each in turn has `games` games."""

    name: str
    games: int

    def rules_of(self, game: int, rules: Rules) -> Rules:
        names = boards(self.name)
        return replace(rules, board=names[game // self.games % len(names)])


class Chunk(NamedTuple):
    number: int
    table: int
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
    duplicate: bool = True  # else every game has dice of its own
    chunk_games: int = CHUNK_GAMES
    judge: Entrant | None = None  # of luck
    unjudged: frozenset[int] = frozenset()  # tables whose luck is not worth its time
    answers: Path | None = None  # a folder that keeps those of `logged` while a chunk is under way
    logged: frozenset[int] = frozenset()  # entrants
    boards: Boards | None = None  # in the place of the rules' own
    drawn: tuple[int, ...] = ()  # of a mixture: the entrant in all other seats, deal by deal

    @property
    def names(self) -> list[str]:
        return [entrant.name for entrant in self.entrants]

    def on_boards(self, name: str) -> "Plan":
        """With as many deals on each board of a range."""
        count, players = len(boards(name)), self.rules.players
        each = math.ceil(self.deals / count)
        laps = math.ceil(each / (self.chunk_games // players))
        size = math.ceil(each / laps)
        span = Boards(range_name(boards(name)), size * len(self.tables) * players)
        return replace(self, deals=size * laps * count, boards=span)

    def answers_of(self, number: int) -> Path | None:
        """The file of a chunk's `AnswerLog`."""
        name = f".{self.entrants[0].identity.digest}-{number}.answers"
        return self.answers / name if self.answers and self.logged else None

    @property
    def involved(self) -> tuple[Entrant, ...]:
        """The entrants, and then the judge if there is one."""
        return (*self.entrants, self.judge) if self.judge else self.entrants

    @property
    def games(self) -> int:
        return len(self.tables) * self.deals * self.rules.players

    @functools.cached_property
    def _chunk_deals(self) -> int:
        if self.boards:
            return self.boards.games // (len(self.tables) * self.rules.players)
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
        circles = circles[own % len(circles)]
        if self.drawn:
            circles[:, 1:] = np.take(self.drawn, own, mode="wrap")[:, None]
        seating = circles[:, rotations].reshape(-1, players)
        before = start * len(self.tables) + table * len(own)
        games = before * players + np.arange(len(seating))
        deals = games // players if self.duplicate else games
        return Chunk(number, table, before * players, deals, seating)
