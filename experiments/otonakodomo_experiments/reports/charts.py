"""Charts made of HTML boxes, so that their text keeps its size and wraps at any width."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

from .page import name

BARS = 60  # at most


class Axis:
    """A range that is widened to round numbers, which are its ticks."""

    def __init__(self, low: float, high: float, least_step: int = 1) -> None:
        rough = max((high - low) / 6, least_step)
        unit = 10 ** math.floor(math.log10(rough))
        step = next(unit * n for n in (1, 2, 5, 10) if unit * n >= rough)
        first = math.floor(low / step)
        self.ticks = [step * n for n in range(first, max(first + 1, math.ceil(high / step)) + 1)]

    def place(self, value: float) -> float:
        """How far along the axis a value lies, in per cent. One beyond an end lies at that end."""
        low, high = self.ticks[0], self.ticks[-1]
        return round(100 * (min(max(value, low), high) - low) / (high - low), 2)

    def lines(self, side: str = "left") -> str:
        """The grid. `side` is "bottom" for an upright axis."""
        return "".join(
            f'<i class="grid {side}{" zero" * (tick == 0)}" style="{side}:{self.place(tick)}%"></i>'
            for tick in self.ticks
        )

    def labels(self, side: str = "left") -> str:
        spans = (f'<span style="{side}:{self.place(t)}%">{t:,}</span>' for t in self.ticks)
        return f'<div class="ticks {side}">{"".join(spans)}</div>'


class Interval(NamedTuple):
    """A row of `intervals`. An end that is not known is infinite, and then no value is drawn."""

    label: str
    value: float
    low: float
    high: float
    colour: str = ""


def intervals(rows: Sequence[Interval], title: str) -> str:
    """A dot and a bar for each row, over one axis with that title."""
    ends = [end for row in rows for end in (row.low, row.high) if math.isfinite(end)] or [0]
    margin = (max(ends) - min(ends)) / 10  # room for a bar that runs off the axis
    axis = Axis(
        min(ends) - margin * any(row.low == -math.inf for row in rows),
        max(ends) + margin * any(row.high == math.inf for row in rows),
    )
    labels, lines = [row.label for row in rows], []
    for label, value, low, high, colour in rows:
        left, right = axis.place(low), axis.place(high)
        open_ends = " below" * (low == -math.inf) + " above" * (high == math.inf)
        bar = f'<i class="bar{open_ends}" style="left:{left}%;right:{100 - right:.2f}%"></i>'
        dot = "" if open_ends else f'<i class="dot" style="left:{axis.place(value)}%"></i>'
        if colour:
            bar, dot = f'<span style="--blue:{colour};--ink:{colour}">{bar}{dot}</span>', ""
        lines.append(f'{name(label, labels)}<div class="track">{axis.lines()}{bar}{dot}</div>')
    foot = f'<div class="foot">{axis.labels()}<div class="title">{escape(title)}</div></div>'
    return f'<figure class="intervals">{"".join(lines)}{foot}</figure>'


def histogram(counts: Mapping[int, int], across: str, up: str) -> str:
    """How often each whole number from 0 up occurred. `across` and `up` are the axes' titles."""
    size, bins = max(counts) // BARS + 1, Counter[int]()
    for value, count in counts.items():
        bins[value - value % size] += count
    x, y, bars = Axis(0, max(bins) + size), Axis(0, max(bins.values())), []
    for start, count in sorted(bins.items()):
        left, right = (x.place(start + end - 0.5) for end in (0, size))
        values = f"{start}–{start + size - 1}" if size > 1 else start
        bars.append(
            f'<i class="column" style="left:{left}%;right:{100 - right:.2f}%;'
            f'height:{y.place(count)}%" title="{escape(f"{across} {values}: {count:,} {up}")}"></i>'
        )
    return plot(x, y, across, up, "".join(bars))


def plot(x: Axis, y: Axis, across: str, up: str, marks: str) -> str:
    """Two axes with their titles, round `marks`: HTML that is placed in per cent of the area."""
    return (
        f'<figure class="plot"><div class="up">{escape(up)}</div>'
        f'<div class="area">{y.lines("bottom")}{y.labels("bottom")}{marks}</div>'
        f'{x.labels()}<div class="title">{escape(across)}</div></figure>'
    )
