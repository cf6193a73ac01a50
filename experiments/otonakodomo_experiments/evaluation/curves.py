"""Ratings against training: each seed's as a tidy table, and each method's as one curve."""

import bisect
import csv
import io
from collections.abc import Sequence
from typing import NamedTuple

from otonakodomo_env._util.text import spreadsheet_text

from .card import AgentCard, MethodCard
from .rating import Rating
from .seeds import across_seeds

COLUMNS = "method", "seed", "steps", "unit", "final", "rating", "low", "high", "bound", "games"


class Point(NamedTuple):
    trained: int  # in some unit
    rating: Rating


def stages(seed: AgentCard) -> list[AgentCard]:
    """Its checkpoints, and then itself. A checkpoint that is the final model is not repeated."""
    return [*(point for point in seed.checkpoints if point.trained != seed.trained), seed]


def ratings_csv(methods: Sequence[MethodCard]) -> str:
    """Where a rating is only a bound, its number and its open end are left empty."""
    table = io.StringIO()
    writer = csv.DictWriter(table, COLUMNS, lineterminator="\n")
    writer.writeheader()
    for method in methods:
        for seed in method.agents:
            for stage in stages(seed):
                unit, trained = next(iter(stage.trained.items()), (None, None))
                rating = stage.rating
                writer.writerow(
                    {
                        "method": spreadsheet_text(method.name),
                        "seed": spreadsheet_text(seed.agent),
                        "steps": trained,
                        "unit": unit,
                        "final": stage is seed,
                        "rating": None if rating.bound else rating.elo,
                        "low": None if rating.is_open_below else rating.low,
                        "high": None if rating.is_open_above else rating.high,
                        "bound": rating.bound,
                        "games": stage.games,
                    }
                )
    return table.getvalue()


def units_of(methods: Sequence[MethodCard]) -> list[str]:
    """Those in which the checkpoints' training is counted: "steps", "games", both or neither."""
    points = [point for method in methods for seed in method.agents for point in seed.checkpoints]
    return sorted({unit for point in points for unit in point.trained}, reverse=True)


def curve_of(method: MethodCard, unit: str) -> list[Point]:
    """The interquartile mean of its seeds, over the stretch of training that most of them cover.

    Seeds need not have their checkpoints at the same counts: each is interpolated between its own.
    """
    lines = [_line(seed, unit) for seed in method.agents if seed.checkpoints]
    by_count = {
        count: [rating for line in lines if (rating := _rating_at(line, count))]
        for count in sorted({point.trained for line in lines for point in line})
    }
    most = max(map(len, by_count.values()), default=0)
    return [
        Point(count, across_seeds(ratings))
        for count, ratings in by_count.items()
        if len(ratings) == most
    ]


def _line(seed: AgentCard, unit: str) -> list[Point]:
    points = [Point(s.trained[unit], s.rating) for s in stages(seed) if unit in s.trained]
    return sorted(points, key=lambda point: point.trained)


def _rating_at(line: Sequence[Point], count: int) -> Rating | None:
    """None outside the line. Next to a bound, it is a bound too."""
    if not line or not line[0].trained <= count <= line[-1].trained:
        return None
    index = bisect.bisect_left(line, count, key=lambda point: point.trained)
    if line[index].trained == count:
        return line[index].rating
    (start, early), (end, late) = line[index - 1 : index + 1]
    share = (count - start) / (end - start)
    between = Rating(
        early.elo + share * (late.elo - early.elo),
        early.low + share * (late.low - early.low),
        early.high + share * (late.high - early.high),
    )
    return between.opened(
        below=early.is_open_below or late.is_open_below,
        above=early.is_open_above or late.is_open_above,
    )
