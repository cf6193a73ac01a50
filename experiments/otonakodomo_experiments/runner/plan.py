"""Who plays whom on which dice, cut into chunks that can be played anywhere, in any order.

A deal is one dice sequence, played once for each rotation of the seats. A table is a set of
entrants that play together, and a circle is one order in which they can sit.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from otonakodomo_env import Rules, boards
from otonakodomo_env._util.text import range_name
from otonakodomo_env.engine import Array

from .entrants import Entrant

MAX_TABLES = 100_000
CHUNK_GAMES = 480  # at most
SEQUENTIAL_CHUNK_GAMES = 36  # few are then played after the test is settled
_LEAST_CHUNKS = 8  # at a table: a short tournament has smaller ones, to keep its workers busy


def rules_for(agents: int, rules: Rules | None = None, **options: Any) -> Rules:
    """From `rules` or its keywords. By default there is a seat for each agent."""
    if rules is None:
        options.setdefault("players", min(max(agents, 2), 4))
    return Rules.of(rules, **options)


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
        return tuple(mix for mix in mixes if len(set(mix)) == agents)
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
    """Some deals at one table."""

    number: int
    table: int
    first_game: int
    deals: Array  # int64 (games,): the game number of each game's dice
    seating: Array  # int64 (games, players): the entrant in each seat


@dataclass(frozen=True)
class Plan:
    """All that decides the games of a command."""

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
    answers: Path | None = None  # a folder for language models' calls while a chunk is under way
    boards: Boards | None = None  # in the place of the rules' own
    drawn: tuple[int, ...] = ()  # of a mixture: the entrant in all other seats, deal by deal

    @property
    def names(self) -> list[str]:
        return [entrant.name for entrant in self.entrants]

    @property
    def involved(self) -> tuple[Entrant, ...]:
        """The entrants, and then the judge if there is one."""
        return (*self.entrants, self.judge) if self.judge else self.entrants

    def with_involved(self, involved: Sequence[Entrant]) -> Self:
        """With others in the places of `involved`."""
        entrants = tuple(involved[: len(self.entrants)])
        return replace(self, entrants=entrants, judge=involved[-1] if self.judge else None)

    @property
    def chats(self) -> bool:
        """Whether a language model plays."""
        return any(entrant.chats for entrant in self.entrants)

    def answers_of(self, number: int) -> Path | None:
        """The file of a chunk's `ReplyLog`."""
        if not (self.answers and self.chats):
            return None
        first = self.entrants[0].identity
        return self.answers / f".{first.spec_digest or first.digest}-{number}.answers"

    def on_boards(self, name: str) -> Self:
        """With as many deals on each board of a range. A chunk is played on one board."""
        names = boards(name)
        players = self.rules.players
        deals_a_board = math.ceil(self.deals / len(names))
        chunks_a_board = math.ceil(deals_a_board / (self.chunk_games // players))
        chunk_deals = math.ceil(deals_a_board / chunks_a_board)
        return replace(
            self,
            deals=chunk_deals * chunks_a_board * len(names),
            boards=Boards(range_name(names), games=chunk_deals * len(self.tables) * players),
        )

    @property
    def games(self) -> int:
        return len(self.tables) * self.deals * self.rules.players

    @functools.cached_property
    def _chunk_deals(self) -> int:
        if self.boards:
            return self.boards.games // (len(self.tables) * self.rules.players)
        return min(self.chunk_games // self.rules.players, math.ceil(self.deals / _LEAST_CHUNKS))

    @property
    def chunks(self) -> int:
        return len(self.tables) * math.ceil(self.deals / self._chunk_deals)

    def chunk(self, number: int) -> Chunk:
        """The tables take turns, so that a tournament cut short is still balanced."""
        players = self.rules.players
        lap, table = divmod(number, len(self.tables))
        start = lap * self._chunk_deals
        tables_deals = np.arange(start, min(start + self._chunk_deals, self.deals))
        seating = self._seating(table, tables_deals)
        deals_before = start * len(self.tables) + table * len(tables_deals)
        first_game = deals_before * players
        games = first_game + np.arange(len(seating))
        deals = games // players if self.duplicate else games
        return Chunk(number, table, first_game, deals, seating)

    def _seating(self, table: int, deals: Array) -> Array:
        """For these of a table's deals, (games, players). Its circles take turns."""
        first, *others = self.tables[table]
        every_circle = np.array([(first, *order) for order in itertools.permutations(others)])
        circles = every_circle[deals % len(every_circle)]
        if self.drawn:
            circles[:, 1:] = np.take(self.drawn, deals, mode="wrap")[:, None]
        seats = np.arange(self.rules.players)
        rotations = (seats - seats[:, None]) % len(seats)  # the place in the circle of each seat
        return circles[:, rotations].reshape(-1, len(seats))
