"""A score card as one page, made of the parts of a tournament's report."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from ..pages import charts
from ..pages.render import render
from . import tables
from .card import AgentCard, MethodCard
from .protocol import RUNGS, Protocol
from .rating import OPEN, Rating

COLOURS = ("#2f76c4", "#d1682a", "#2e8b57", "#a347a3", "#8a7a1e", "#22252b")
METHOD_COLOURS = ("#1f5ca3", "#8dbbec"), ("#b84f12", "#f0ad7e")  # for its mean, and its seeds
RUNG_COLOUR = "#77736a"


def card_page(
    protocol: Protocol, methods: Sequence[MethodCard], summary: Sequence[str], notes: Sequence[str]
) -> str:
    agents = [agent for method in methods for agent in method.agents]
    ladder, legend = _ladder(protocol, methods)
    units = sorted({unit for a in agents for point in a.checkpoints for unit in point.trained})
    words = {"summary": summary, "notes": notes, "legend": legend}
    curves = [_curves(agents, unit) for unit in units]
    return render("card.html", **words, agents=agents, ladder=ladder, curves=curves, tables=tables)


def _ladder(protocol: Protocol, methods: Sequence[MethodCard]) -> tuple[charts.Intervals, Any]:
    rows, legend = [], {}
    for method, (dark, pale) in zip(methods, METHOD_COLOURS, strict=False):
        if method.agents[1:]:
            rows += [_interval(agent.agent, agent.rating, pale) for agent in method.agents]
            legend[pale] = f"the seeds of {method.name}"
        legend[dark] = method.name + " (interquartile mean)" * (len(method.agents) > 1)
        rows.append(_interval(legend[dark], method.rating, dark))
    elos = [row.value for row in rows]
    below = max((elo for elo in protocol.ratings if elo < min(elos)), default=-math.inf)
    above = min((elo for elo in protocol.ratings if elo > max(elos)), default=math.inf)
    rows += [
        charts.Interval(f"rung {rung}", elo, elo, elo, RUNG_COLOUR)
        for rung, elo in zip(RUNGS, protocol.ratings, strict=True)
        if below <= elo <= above
    ]
    colours = {label: colour for colour, label in legend.items()} | {"rungs": RUNG_COLOUR}
    return charts.Intervals(sorted(rows, key=lambda row: -row.value)), colours


def _interval(label: str, rating: Rating, colour: str = "") -> charts.Interval:
    """A bound is placed at the end that is known."""
    low = -math.inf if rating.low == -OPEN else rating.low
    high = math.inf if rating.high == OPEN else rating.high
    value = {"below": high, "above": low}.get(rating.bound or "", rating.elo)
    return charts.Interval(label, value, low, high, colour)


def _curves(agents: Sequence[AgentCard], unit: str) -> dict[str, Any]:
    """A line for each agent whose training is counted in this unit."""
    lines = {
        agent.agent: [(p.trained[unit], _interval("", p.rating)) for p in points]
        for agent in agents
        if (points := [point for point in agent.checkpoints if unit in point.trained])
    }
    counts, ratings = zip(*itertools.chain(*lines.values()), strict=True)
    sizes = (10**6, ", in millions"), (1000, ", in thousands")
    size, words = next((each for each in sizes if max(counts) >= 5 * each[0]), (1, ""))
    x = charts.Axis(0, max(counts) / size)
    ends = [end for rating in ratings for end in rating[1:4] if math.isfinite(end)]
    y = charts.Axis(min(ends), max(ends))

    def point(count: int, rating: charts.Interval) -> tuple[Any, ...]:
        heights = (round(100 - y.place(end), 2) for end in rating[1:4])
        return x.place(count / size), *heights, bool(rating.open_ends)

    return {
        "x": x,
        "y": y,
        "title": f"training {unit}{words}",
        "lines": {name: [point(*each) for each in line] for name, line in lines.items()},
        "colours": dict(zip(lines, itertools.cycle(COLOURS))),
    }
