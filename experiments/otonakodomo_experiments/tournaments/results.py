"""What a tournament shows."""

import dataclasses
import json
import os
from dataclasses import dataclass
from types import UnionType
from typing import Any, Self, get_args, get_origin, get_type_hints

import numpy as np

from otonakodomo_agents.registry import split_spec
from otonakodomo_agents.scripted.greedy import GreedyAgent
from otonakodomo_env import Rules
from otonakodomo_env._util.checks import brief, check_path
from otonakodomo_env._util.text import read_text
from otonakodomo_env.engine.state import Array

from ..statistics import Rate, rate, ratings
from .plan import Plan
from .table import Fault
from .tally import Deals, Tally

FORMAT = 1
MAX_FILE = 50_000_000  # bytes


@dataclass(frozen=True)
class Standing:
    """One agent's results. `games` counts each seat that it had."""

    agent: str
    elo: float
    low: float
    high: float
    games: int
    wins: float
    draws: int
    forfeits: int
    win_rate: Rate


@dataclass(frozen=True)
class Results:
    """Of `match` or `tournament`. Printing it gives the table; docs/formats.md has the fields."""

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
        return {standing.agent: standing for standing in self.ratings}[agent]

    def __str__(self) -> str:
        from .text import to_text

        return to_text(self)

    def to_html(self) -> str:
        """A self-contained report."""
        from .report import to_html

        return to_html(self)

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT} | _plain(self), indent=1)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `to_json` wrote, or the results.json in a folder."""
        path = check_path("the results", path)
        path = path / "results.json" if path.is_dir() else path
        text = read_text(path, MAX_FILE)
        try:
            stored = dict(json.loads(text))
            if (version := stored.pop("format")) != FORMAT:
                raise ValueError(f"it has format {brief(version)}; a later release may read it")
            results = _typed(cls, stored)
            names = {standing.agent for standing in results.ratings}
            if not names == set(results.win_matrix) == set(results.seconds_a_step):
                raise ValueError("its parts name different agents")
            if not 0 < results.games == sum(results.lengths.values()):
                raise ValueError("its game lengths do not add up to its games")
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise ValueError(f"{path} cannot be read as results: {error!r}") from None
        return results


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _typed(kind: Any, value: Any) -> Any:
    """The inverse of `_plain`, by the annotations, which every value must fit."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind is Rules:
        return Rules.from_dict(value)
    if origin is UnionType:
        return None if value is None else _typed(parts[0], value)
    if origin is list and isinstance(value, list):
        return [_typed(parts[0], item) for item in value]
    if origin is dict and isinstance(value, dict):
        return {parts[0](key): _typed(parts[1], item) for key, item in value.items()}
    if not origin and isinstance(value, dict) and (fields := get_type_hints(kind)):
        return kind(**{name: _typed(fields[name], item) for name, item in value.items()})
    if type(value) is kind or (kind is float and type(value) is int):
        return value
    raise ValueError(f"expected {kind.__name__}, not {brief(value)}")


def _is_greedy(spec: Any) -> bool:
    return split_spec(spec)[0] == "greedy" if isinstance(spec, str) else type(spec) is GreedyAgent


def summarise(plan: Plan, tally: Tally, verdict: str | None) -> Results:
    deals, names, players = tally.deals(), plan.names, plan.rules.players
    counts, wins, draws = deals.counts, deals.by_place.sum(1), deals.drawn.sum(1)
    anchor = next((i for i, e in enumerate(plan.entrants) if _is_greedy(e.spec)), None)
    elos = ratings(deals.circle, wins + draws[:, None] / players, counts, anchor).round(1) + 0.0
    seated = [deals.circle == entrant for entrant in range(len(names))]
    standings, matrix = [], {}
    for name, places, (elo, low, high) in zip(names, seated, elos.tolist(), strict=True):
        won, seats = (wins * places).sum(1), places.sum(1)
        forfeits = int(counts @ (deals.forfeits.sum(1) * places).sum(1))
        totals = int(counts @ seats) * players, float(counts @ won), int(counts @ (seats * draws))
        win_rate = rate(won, seats * players, counts)
        standings.append(Standing(name, elo, low, high, *totals, forfeits, win_rate))
        matrix[name] = {
            rival: rate(won, seats * players, counts * theirs.any(1))
            for rival, theirs in zip(names, seated, strict=True)
            if rival != name and (seats * theirs.any(1)).any()
        }
    return Results(
        rules=plan.rules,
        seed=plan.seed,
        games=tally.games,
        draws=int(counts @ draws),
        draw_rate=rate(draws, players, counts),
        ratings=sorted(standings, key=lambda standing: -standing.elo),
        win_matrix=matrix,
        seat_wins=[rate(won, players, counts) for won in deals.by_seat.sum(1).T],
        lengths=dict(sorted(tally.lengths.items())),
        variance_removed=_variance_removed(deals),
        verdict=verdict,
        faults=tally.faults,
        seconds_a_step={
            name: seconds / max(1, steps)
            for name, seconds, steps in zip(names, tally.seconds, tally.steps, strict=True)
        },
    )


def _variance_removed(deals: Deals) -> float | None:
    """The variance of a place's wins in a deal, against that if each rotation had its own dice."""

    def squares(values: Array, weights: Array) -> float:
        return float((weights @ (values - weights @ values / weights.sum()) ** 2).sum())

    together = apart = 0.0
    groups, wins = np.unique(deals.circle, axis=0, return_inverse=True)[1].ravel(), deals.by_place
    for rows in np.split(np.arange(len(groups)), np.flatnonzero(np.diff(groups)) + 1):
        together += squares(wins[rows].sum(1), deals.counts[rows])
        apart += squares(wins[rows].reshape(len(rows), -1), deals.counts[rows])
    return round(1 - together / apart, 4) if apart > 1e-9 else None
