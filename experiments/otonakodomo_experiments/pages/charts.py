"""Where the marks of a chart go. The templates draw them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

BARS = 60  # at most


class Axis:
    """A range that is widened to round numbers, which are its ticks."""

    def __init__(self, low: float, high: float) -> None:
        rough = max((high - low) / 6, 1)
        unit = 10 ** math.floor(math.log10(rough))
        step = next(unit * n for n in (1, 2, 5, 10) if unit * n >= rough)
        first = math.floor(low / step)
        self.ticks = [step * n for n in range(first, max(first + 1, math.ceil(high / step)) + 1)]

    def place(self, value: float) -> float:
        """How far along the axis a value lies, in per cent. One beyond an end lies at that end."""
        low = self.ticks[0]
        high = self.ticks[-1]
        return round(100 * (min(max(value, low), high) - low) / (high - low), 2)

    def span(self, low: float, high: float) -> str:
        """The style of a box from one value to another."""
        return f"left:{self.place(low)}%;right:{100 - self.place(high):.2f}%"


class Interval(NamedTuple):
    """An end that is not known is infinite, and then no value is drawn."""

    label: str
    value: float
    low: float
    high: float
    colour: str = ""

    @property
    def open_ends(self) -> str:
        """As classes of page.css."""
        below = " below" if self.low == -math.inf else ""
        above = " above" if self.high == math.inf else ""
        return below + above


class Intervals:
    """A dot and a bar for each row, over one axis."""

    def __init__(self, rows: Sequence[Interval]) -> None:
        ends = [end for row in rows for end in (row.low, row.high) if math.isfinite(end)] or [0]
        margin = (max(ends) - min(ends)) / 10  # room for a bar that runs off the axis
        low = min(ends)
        high = max(ends)
        if any(row.low == -math.inf for row in rows):
            low -= margin
        if any(row.high == math.inf for row in rows):
            high += margin
        self.rows = rows
        self.axis = Axis(low, high)


class Histogram:
    """How often each whole number from 0 up occurred. A bin has its first, its last and a count."""

    def __init__(self, counts: Mapping[int, int]) -> None:
        size = max(counts) // BARS + 1
        bins = Counter[int]()
        for value, count in counts.items():
            bins[value - value % size] += count
        self.x = Axis(0, max(bins) + size)
        self.y = Axis(0, max(bins.values()))
        self.bins = [(first, first + size - 1, count) for first, count in sorted(bins.items())]
