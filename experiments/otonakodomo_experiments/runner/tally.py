"""Counts that stand for any number of games in bounded memory."""

import itertools
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NotRequired, Self, TypedDict

import msgspec
import numpy as np

from otonakodomo_env.engine import Array

from ..statistics import luck_sums
from .answers import count_replies
from .plan import Chunk
from .table import DRAW, FORFEIT, Fault, Report

FAULTS_KEPT = 20  # a results folder lists them all


class Deals(NamedTuple):
    """Each kind of deal that occurred, in a fixed order.

    In each rotation of a deal every place of its circle moves on by one seat.
    """

    counts: Array  # (kinds,)
    circle: Array  # (kinds, players): who sits at each place; place 0 deals in rotation 0
    codes: Array  # (kinds, rotations), as `Report.codes`

    @property
    def by_seat(self) -> Array:
        """Who won, (kinds, rotations, seats). After a forfeit the other agents share the win."""
        seats = np.arange(self.codes.shape[1])
        codes = self.codes[..., None]
        seating = self.circle[:, (seats - seats[:, None]) % len(seats)]
        offender = np.take_along_axis(seating, np.maximum(0, FORFEIT - codes), 2)
        innocent = seating != offender
        shared_win = innocent / innocent.sum(2, keepdims=True)
        return np.where(codes <= FORFEIT, shared_win, codes == seats)

    @property
    def by_place(self) -> Array:
        """The same, (kinds, rotations, places)."""
        return self._to_places(self.by_seat)

    @property
    def forfeits(self) -> Array:
        """Who forfeited, bool (kinds, rotations, places)."""
        return self._to_places(FORFEIT - self.codes[..., None] == np.arange(self.codes.shape[1]))

    @property
    def drawn(self) -> Array:
        """Which games were drawn, bool (kinds, rotations)."""
        return self.codes == DRAW

    @property
    def leads(self) -> Array:
        """Whether the first agent won more (1), as many (0) or fewer (-1) than the second."""
        wins = self.by_place.sum(1)
        first = np.mean(wins, 1, where=self.circle == 0)
        second = np.mean(wins, 1, where=self.circle == 1)
        return np.sign((first - second).round(9)).astype(int)  # shared wins are thirds

    def _to_places(self, by_seat: Array) -> Array:
        places = np.arange(self.codes.shape[1])
        rotations = places[:, None]
        return by_seat[:, rotations, (rotations + places) % len(places)]


def deals_of(chunk: Chunk, codes: Array) -> Deals:
    """A chunk's deals, one by one."""
    players = chunk.seating.shape[1]
    circle = chunk.seating[: len(codes) : players]
    return Deals(np.ones(len(circle), int), circle, codes.reshape(-1, players))


def _luck_sums(chunk: Chunk, report: Report, seats: Array) -> Array:
    """Of the entrant that had `seats`, bool (games, players), with a sample for each deal."""
    wins = deals_of(chunk, report.codes).by_seat
    own = seats.reshape(wins.shape)
    return luck_sums(
        hits=(own * wins).sum((1, 2)),
        trials=own.sum((1, 2)),
        luck=(own * report.luck.reshape(wins.shape)).sum((1, 2)),
        first=chunk.first_game // seats.shape[1],
    )


class _Stored(TypedDict):
    """A tally as JSON, in which a counter is a list of pairs."""

    steps: list[int]
    seconds: list[float]
    progress: NotRequired[list[list[float]] | None]
    chunks: int
    kinds: list[tuple[tuple[int, ...], int]]
    lengths: list[tuple[int, int]]
    faults: list[Fault]
    luck: NotRequired[list[Any] | None]
    replies: NotRequired[dict[str, dict[str, int]]]


@dataclass
class Tally:
    """All that the results of a tournament are computed from."""

    steps: list[int]  # by entrant
    seconds: list[float]
    progress: list[list[float]] | None = None  # sums of `Report.progress` by entrant
    chunks: int = 0
    kinds: Counter[tuple[int, ...]] = field(default_factory=Counter)  # circle, then codes
    lengths: Counter[int] = field(default_factory=Counter)  # games, by rounds
    faults: list[Fault] = field(default_factory=list)
    luck: list[Any] | None = None  # `luck_sums` by entrant, if luck is judged
    replies: dict[str, dict[str, int]] = field(default_factory=dict)  # by language model

    @property
    def games(self) -> int:
        return self.lengths.total()

    @classmethod
    def empty(cls, entrants: int, judged: bool = False) -> Self:
        progress = [[0.0, 0.0, 0.0] for _ in range(entrants)]
        luck = [0.0] * entrants if judged else None
        return cls([0] * entrants, [0.0] * entrants, progress, luck=luck)

    def count(self, chunk: Chunk, codes: Array, rounds: Array) -> None:
        """Add a chunk's outcomes."""
        deals = deals_of(chunk, codes)
        self.kinds.update(map(tuple, np.hstack([deals.circle, deals.codes]).tolist()))
        self.lengths.update(rounds.tolist())
        self.chunks += 1

    def add(self, chunk: Chunk, report: Report) -> None:
        """Add all that is known of a chunk."""
        self.count(chunk, report.codes, report.rounds)
        seating = chunk.seating[: len(report.codes)]
        for entrant in np.unique(seating).tolist():
            seats = seating == entrant
            self.steps[entrant] += int(report.steps[seats].sum())
            self.seconds[entrant] += float(report.seconds[seats].sum())
            if self.progress:
                sums = report.progress[seats].sum(0) + self.progress[entrant]
                self.progress[entrant] = sums.tolist()
            if self.luck:
                sums = _luck_sums(chunk, report, seats) + self.luck[entrant]
                self.luck[entrant] = sums.tolist()
        lines: Any = itertools.chain.from_iterable(report.replies)
        for line in lines:
            counts = self.replies.setdefault(line["agent"], {})
            for name, count in count_replies([line]).items():
                counts[name] = counts.get(name, 0) + count
        self.faults = (self.faults + report.faults)[:FAULTS_KEPT]

    def deals(self) -> Deals:
        kinds = sorted(self.kinds)
        circle, codes = np.hsplit(np.array(kinds), 2)
        return Deals(np.array([self.kinds[kind] for kind in kinds]), circle, codes)

    def leads(self) -> tuple[int, int]:
        """In how many deals the first agent did better than the second, and in how many worse."""
        if not self.kinds:
            return 0, 0
        deals = self.deals()
        return int(deals.counts @ (deals.leads > 0)), int(deals.counts @ (deals.leads < 0))

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"kinds": [*self.kinds.items()], "lengths": [*self.lengths.items()]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        fields: Any = msgspec.convert(stored, _Stored)
        for name in ("kinds", "lengths"):
            fields[name] = Counter(dict(fields[name]))
        return cls(**fields)
