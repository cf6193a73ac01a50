"""A score card as one page, made of the parts of a tournament's report."""

import base64
import math
from collections.abc import Sequence

from ..pages import charts
from ..pages.render import render
from ..pages.text import Rows
from . import tables
from .card import MethodCard
from .curves import units_of
from .figure import Style, curves_figure, figure_file
from .protocol import RUNGS, Protocol
from .rating import Rating

PALE = "70"  # the opacity that makes the colour of a method's seeds from its own
RUNG_COLOUR = "#77736a"


def card_page(
    protocol: Protocol,
    methods: Sequence[MethodCard],
    summary: Sequence[str],
    overview: Rows,
    notes: Sequence[str],
) -> str:
    """`overview` is the table of the methods, if there are several."""
    ladder, legend = _ladder(protocol, methods)
    units = units_of(methods)
    curves = figure_file(curves_figure(methods), "svg") if units else b""
    return render(
        "card.html",
        summary=summary,
        overview=overview,
        notes=notes,
        ladder=ladder,
        legend=legend,
        units=units,
        curves=base64.b64encode(curves).decode(),
        agents=[agent for method in methods for agent in method.agents],
        tables=tables,
    )


def _ladder(
    protocol: Protocol, methods: Sequence[MethodCard]
) -> tuple[charts.Intervals, dict[str, str]]:
    """The methods and their seeds among the nearest rungs; and what each colour stands for."""
    rows = []
    legend = {}
    for number, method in enumerate(methods):
        colour = Style.of(number).color
        label = method.name
        if len(method.agents) > 1:
            rows += [_interval(seed.agent, seed.rating, colour + PALE) for seed in method.agents]
            legend[f"the seeds of {method.name}"] = colour + PALE
            label += " (interquartile mean)"
        rows.append(_interval(label, method.rating, colour))
        legend[label] = colour
    legend["rungs"] = RUNG_COLOUR

    elos = [row.value for row in rows]
    below = max((elo for elo in protocol.ratings if elo < min(elos)), default=-math.inf)
    above = min((elo for elo in protocol.ratings if elo > max(elos)), default=math.inf)
    rows += [
        charts.Interval(f"rung {rung}", elo, elo, elo, RUNG_COLOUR)
        for rung, elo in zip(RUNGS, protocol.ratings, strict=True)
        if below <= elo <= above
    ]
    return charts.Intervals(sorted(rows, key=lambda row: -row.value)), legend


def _interval(label: str, rating: Rating, colour: str) -> charts.Interval:
    """A bound is placed at the end that is known."""
    low = -math.inf if rating.is_open_below else rating.low
    high = math.inf if rating.is_open_above else rating.high
    value = {"below": high, "above": low}.get(rating.bound or "", rating.elo)
    return charts.Interval(label, value, low, high, colour)
