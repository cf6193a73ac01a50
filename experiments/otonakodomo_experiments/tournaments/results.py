"""A tournament's results: shown as text or a page, and stored as JSON."""

import dataclasses
import json
import os
from collections.abc import Iterator
from typing import Any, Self

import msgspec

from otonakodomo_env import Rules
from otonakodomo_env._util.checks import check_path

from ..statistics import Rate
from ..stored import FORMAT, reading
from . import report, text
from .standings import Fault, Standing


@dataclasses.dataclass(frozen=True)
class Results:
    """Of `match` or `tournament`. Printing it gives the table; docs/formats.md has the fields.

    Indexing it by an agent's name gives that agent's `Standing`.

    Examples:
        >>> from otonakodomo_experiments import match
        >>> results = match(["greedy", "random"], games=10)
        >>> "greedy" in results, results["greedy"].win_rate.rate
        (True, 1.0)
    """

    rules: Rules
    seed: int
    games: int
    draws: int
    draw_rate: Rate
    ratings: list[Standing]  # the strongest first
    win_matrix: dict[str, dict[str, Rate]]  # how often the first wins where the second plays too
    seat_wins: list[Rate]
    lengths: dict[int, int]  # games, by completed rounds
    variance_removed: float | None  # by duplicate play
    verdict: str | None  # of the sequential test
    faults: list[Fault]  # the first few
    seconds_a_step: dict[str, float] = dataclasses.field(compare=False)

    def __getitem__(self, agent: str) -> Standing:
        for standing in self.ratings:
            if standing.agent == agent:
                return standing
        raise KeyError(f"{agent!r} did not play; the agents are {', '.join(self)}")

    def __iter__(self) -> Iterator[str]:
        return (standing.agent for standing in self.ratings)

    def __str__(self) -> str:
        tables = text.standings(self.ratings, self.seconds_a_step), text.progress(self.ratings)
        lines = [self._title(), *(text.aligned(rows) for rows in tables if rows), *self._remarks()]
        return "\n".join([*lines, *map(text.fault, self.faults[:3])])

    def to_html(self) -> str:
        """A self-contained report."""
        sections = [
            report.ratings(self.ratings, self.seconds_a_step),
            report.progress(self.ratings),
            report.win_matrix(list(self), self.win_matrix),
            report.seats(self.seat_wins),
            report.lengths(self.lengths),
            report.faults(self.faults),
        ]
        return report.page([self._title(), " ".join(self._remarks())], sections)

    def _title(self) -> str:
        return f"{self.games:,} games, seats rotated; {self.rules.to_text()} seed={self.seed}"

    def _remarks(self) -> Iterator[str]:
        yield f"Draws: {self.draws:,}, {self.draw_rate}."
        if self.variance_removed is not None:
            yield f"Duplicate play removed {self.variance_removed:.0%} of the variance."
        if self.verdict:
            yield f"Sequential test, the first agent against the second: {self.verdict}."

    def to_json(self) -> str:
        """What `--json` prints, and results.json holds."""
        return json.dumps({"format": FORMAT} | _with_names(dataclasses.asdict(self)), indent=1)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `to_json` wrote, or the results.json in a folder."""
        path = check_path("the results", path)
        with reading(path / "results.json" if path.is_dir() else path, _as_tuple) as stored:
            stored["rules"] = Rules.from_dict(stored.get("rules"))
            results = msgspec.convert(stored, cls, str_keys=True)
            if not set(results) == set(results.win_matrix) == set(results.seconds_a_step) != set():
                raise ValueError("its parts name different agents")
            if not 0 < results.games == sum(results.lengths.values()):
                raise ValueError("its game lengths do not add up to its games")
        return results


# The file has rates and faults as objects, where json and msgspec take named tuples as arrays.


def _with_names(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_names(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_names, value))
    return value._asdict() if isinstance(value, Rate | Fault) else value


def _as_tuple(fields: dict[str, Any]) -> Any:
    for kind, first in ((Rate, float | int), (Fault, int)):
        if fields.keys() == set(kind._fields) and isinstance(fields[kind._fields[0]], first):
            return kind(**fields)
    return fields
