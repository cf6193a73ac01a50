"""A tournament's results: shown as text or a page, and stored as JSON."""

import dataclasses
import json
import os
from collections.abc import Iterator
from typing import Any, Self

import msgspec

from otonakodomo_env import Rules
from otonakodomo_env._util.checks import check_path
from otonakodomo_env._util.folder import FORMAT, reading

from ..pages import charts, text
from ..pages.render import render
from ..runner.table import Fault
from ..statistics import Rate
from . import tables
from .losses import Section
from .standings import Lead, Standing, TableWins
from .summary import Matrix, Summary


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
    # Older files lack these.
    lead: Lead | None = dataclasses.field(default=None, compare=False)
    draw_matrix: Matrix | None = dataclasses.field(default=None, compare=False)
    tables: list[TableWins] = dataclasses.field(default_factory=list, compare=False)
    #: `[a][b][k]` is the win rate of `a` where it sits `k + 1` seats after `b`; with 3 or 4 players
    wins_after: dict[str, dict[str, list[Rate | None]]] = dataclasses.field(
        default_factory=dict, compare=False
    )
    #: by language model: "replies", "illegal", "cut_off", "retries", "replaced" (moves that were
    #: played at random for it), "prompt_tokens" and "reply_tokens"
    replies: dict[str, dict[str, int]] = dataclasses.field(default_factory=dict, compare=False)
    boards: str | None = None  # the range that was played, of which `rules` has the first

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"tables": [], "wins_after": {}, "replies": {}} | state)

    def __getitem__(self, agent: str) -> Standing:
        for standing in self.ratings:
            if standing.agent == agent:
                return standing
        raise KeyError(f"{agent!r} did not play; the agents are {', '.join(self)}")

    def __iter__(self) -> Iterator[str]:
        return (standing.agent for standing in self.ratings)

    def __str__(self) -> str:
        summary = self._summary()
        both = self._standings(summary), tables.progress(self.ratings, self.rules)
        remarks = [summary.leader(self.lead), *summary.scale(), *self._remarks()]
        lines = [self._title(), *(text.aligned(rows) for rows in both if rows)]
        return "\n".join(
            [*lines, *map(text.printable, remarks), *map(tables.fault, self.faults[:3])]
        )

    def to_html(self) -> str:
        """A self-contained report. That in a folder also lists the games, and shows a sample."""
        return self._page(None)

    def _page(self, losses: Section | None) -> str:
        summary = self._summary()
        ratings = [charts.Interval(s.agent, s.elo, *summary.ranges[s.agent]) for s in self.ratings]
        tables_differ = len(self.tables) > 1 and self.rules.players > 2
        return render(
            "report.html",
            results=self,
            summary=summary,
            about=self._title(),
            ratings=charts.Intervals(ratings),
            standings=self._standings(summary),
            remarks=self._remarks(),
            by_table=tables.by_table(self.tables) if tables_differ else [],
            by_seat=tables.by_relative_seat(self.wins_after),
            losses=losses,
            progress=tables.progress(self.ratings, self.rules),
            seats=tables.seats(self.seat_wins, self.draw_rate),
            lengths=charts.Histogram(self.lengths),
        )

    def _summary(self) -> Summary:
        return Summary(self.ratings, self.win_matrix, self.draw_matrix)

    def _shares_seats(self) -> bool:
        """With fewer agents than seats, every agent is in every game, some in several seats."""
        return len(self.ratings) < self.rules.players

    def _standings(self, summary: Summary) -> text.Rows:
        shared = (self.games, self.draws) if self._shares_seats() else None
        return tables.standings(self.ratings, summary, self.seconds_a_step, shared)

    def _title(self) -> str:
        rules = self.rules.to_text()
        if self.boards:
            rules = rules.replace(f"board={self.rules.board}", f"board={self.boards}")
        return f"{self.games:,} games, seats rotated; {rules} seed={self.seed}"

    def _remarks(self) -> Iterator[str]:
        if self._shares_seats():
            yield (
                "An agent can have several seats in a game, so compare win rates for a seat, "
                f"where par is {1 / self.rules.players:.0%}."
            )
        if len(self.ratings) > 2 and self.rules.players > 2 and self.faults:
            yield "After a forfeit the other agents share the win, so wins can be fractions."
        yield f"Draws: {self.draws:,}, {self.draw_rate}."
        if self.variance_removed is not None:
            # Where the rotations of a deal are independent, its error is about 1 / sqrt(deals).
            if self.variance_removed > 2 * (self.rules.players / self.games) ** 0.5:
                yield f"Duplicate play removed about {self.variance_removed:.0%} of the variance."
            else:
                yield "Duplicate play made no measurable difference to the variance."
        if gains := [standing.luck_gain for standing in self.ratings if standing.luck_gain]:
            times = " to ".join(dict.fromkeys(f"{gain:.1f}" for gain in (min(gains), max(gains))))
            yield f"Luck-adjusted rates are worth {times} times the games."
        yield from tables.seating_effects(self.wins_after)
        yield from (tables.replies(name, counts) for name, counts in self.replies.items())
        if self.verdict:
            yield f"Sequential test, the first agent against the second: {self.verdict}."

    def to_json(self) -> str:
        """What `--json` prints, and results.json holds."""
        fields = _with_names(dataclasses.asdict(self)) | {"rules": self.rules.to_dict()}
        return json.dumps({"format": FORMAT} | fields, indent=1)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `to_json` wrote, or the results.json in a folder."""
        path = check_path("the results", path)
        with reading(path / "results.json" if path.is_dir() else path, _as_tuple) as stored:
            stored["rules"] = Rules.from_dict(stored.get("rules"))
            results = msgspec.convert(stored, cls, str_keys=True)
            agents = set(results)
            if not agents or not agents == set(results.win_matrix) == set(results.seconds_a_step):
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
