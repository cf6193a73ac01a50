"""Counts that stand for any number of games in bounded memory."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from otonakodomo_env.engine.state import Array

from .plan import Chunk
from .table import DRAW, FORFEIT, Fault, Report

FAULTS_KEPT = 20  # a results folder lists them all


class Deals(NamedTuple):
    """Each kind of deal that occurred, in a fixed order."""

    counts: Array  # (kinds,)
    circle: Array  # (kinds, players): who sits at each place; place 0 deals in rotation 0
    codes: Array  # (kinds, rotations)

    @property
    def by_seat(self) -> Array:
        """Who won, (kinds, rotations, seats). After a forfeit the other agents share the win."""
        seats, codes = np.arange(self.codes.shape[1]), self.codes[..., None]
        seating = self.circle[:, (seats - seats[:, None]) % len(seats)]
        offender = np.take_along_axis(seating, np.maximum(0, FORFEIT - codes), 2)
        innocent = seating != offender
        return (codes == seats) + (codes <= FORFEIT) * innocent / innocent.sum(2, keepdims=True)

    @property
    def by_place(self) -> Array:
        """The same, (kinds, rotations, places)."""
        return self._to_places(self.by_seat)

    @property
    def forfeits(self) -> Array:
        """(kinds, rotations, places)."""
        return self._to_places(FORFEIT - self.codes[..., None] == np.arange(self.codes.shape[1]))

    @property
    def drawn(self) -> Array:
        """(kinds, rotations)."""
        return self.codes == DRAW

    def _to_places(self, by_seat: Array) -> Array:
        turns = np.arange(self.codes.shape[1])
        return by_seat[:, turns[:, None], (turns[:, None] + turns) % len(turns)]


def deals_of(chunk: Chunk, report: Report) -> Deals:
    """A chunk's deals, one by one."""
    players = chunk.seating.shape[1]
    codes = report.codes.reshape(-1, players)
    return Deals(np.ones(len(codes), int), chunk.seating[::players], codes)


@dataclass
class Tally:
    steps: list[int]  # by entrant
    seconds: list[float]
    chunks: int = 0
    kinds: Counter[tuple[int, ...]] = field(default_factory=Counter)  # circle, then codes
    lengths: Counter[int] = field(default_factory=Counter)  # games, by rounds
    faults: list[Fault] = field(default_factory=list)

    @property
    def games(self) -> int:
        return self.lengths.total()

    def add(self, chunk: Chunk, report: Report) -> None:
        deals = deals_of(chunk, report)
        self.kinds.update(map(tuple, np.hstack([deals.circle, deals.codes]).tolist()))
        self.lengths.update(report.rounds.tolist())
        for entrant in np.unique(chunk.seating).tolist():
            self.steps[entrant] += int(report.steps[chunk.seating == entrant].sum())
            self.seconds[entrant] += float(report.seconds[chunk.seating == entrant].sum())
        self.faults = (self.faults + report.faults)[:FAULTS_KEPT]
        self.chunks += 1

    def deals(self) -> Deals:
        kinds = sorted(self.kinds)
        return Deals(np.array([self.kinds[kind] for kind in kinds]), *np.hsplit(np.array(kinds), 2))

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {name: list(vars(self)[name].items()) for name in ("kinds", "lengths")}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        kinds = Counter({tuple(kind): count for kind, count in stored["kinds"]})
        lengths, faults = Counter(dict(stored["lengths"])), [Fault(*f) for f in stored["faults"]]
        return cls(stored["steps"], stored["seconds"], stored["chunks"], kinds, lengths, faults)
