"""A score card as one page, made of the parts of a tournament's report."""

import itertools
import math
from collections.abc import Sequence
from html import escape

from ...reports import charts, page
from . import tables
from .card import AgentCard, MethodCard
from .protocol import RUNGS, Protocol
from .rating import OPEN, Rating

COLOURS = ("#2f76c4", "#d1682a", "#2e8b57", "#a347a3", "#8a7a1e", "#22252b")
METHOD_COLOURS = ("#1f5ca3", "#8dbbec"), ("#b84f12", "#f0ad7e")  # for its mean, and its seeds
RUNG_COLOUR = "#77736a"
RUNGS_NOTE = (
    "A tie is shared equally in the score. Each rung alone also gives a rating: where those agree, "
    "one number describes the agent well. Games at the limit went to the player nearest its goal."
)


def card_page(
    protocol: Protocol, methods: Sequence[MethodCard], summary: Sequence[str], notes: Sequence[str]
) -> str:
    agents = [agent for method in methods for agent in method.agents]
    faults = (f"<p><code>{escape(fault)}</code></p>" for agent in agents for fault in agent.faults)
    parts = [
        *(page.paragraph(line, "answer") for line in summary),
        *(page.paragraph(line, "note") for line in notes),
        page.section(
            "On the ladder",
            "Among the nearest rungs, whose ratings are fixed.",
            _ladder(protocol, methods) + page.table(tables.agents(agents)),
        ),
        page.section(
            "During training",
            "Each checkpoint's rating; a hollow dot is only a bound.",
            _checkpoints(agents),
        ),
        *(
            page.section(
                f"The games of {a.agent}",
                RUNGS_NOTE * (a is agents[0]),
                page.table(tables.rungs(a)),
            )
            for a in agents
        ),
        page.section("Forfeits", "The first few, with their positions.", "".join(faults)),
    ]
    return page.page("Dicemond score card", parts)


def _ladder(protocol: Protocol, methods: Sequence[MethodCard]) -> str:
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
    chart = charts.intervals(sorted(rows, key=lambda row: -row.value), "Elo")
    return chart + _key([*legend.items(), (RUNG_COLOUR, "rungs")])


def _interval(label: str, rating: Rating, colour: str = "") -> charts.Interval:
    """A bound is placed at the end that is known."""
    low = -math.inf if rating.low == -OPEN else rating.low
    high = math.inf if rating.high == OPEN else rating.high
    value = {"below": high, "above": low}.get(rating.bound or "", rating.elo)
    return charts.Interval(label, value, low, high, colour)


def _key(entries: Sequence[tuple[str, str]]) -> str:
    names = [name for _, name in entries]
    lines = (f'<b style="color:{colour}">●</b> {page.name(n, names)}' for colour, n in entries)
    return f"<p>{'<br>'.join(lines)}</p>"


def _checkpoints(agents: Sequence[AgentCard]) -> str:
    points = [point for agent in agents for point in agent.checkpoints]
    units = sorted({unit for point in points for unit in point.trained})
    curves = "".join(_curves(agents, unit) for unit in units)
    return curves and curves + page.table(tables.agents(points, "checkpoint"))


def _curves(agents: Sequence[AgentCard], unit: str) -> str:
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
    y, marks, legend = charts.Axis(min(ends), max(ends)), [], []
    for (name, line), colour in zip(lines.items(), itertools.cycle(COLOURS)):
        places = [
            (x.place(count / size), *(round(100 - y.place(end), 2) for end in rating[1:4]))
            for count, rating in line
        ]
        strokes = [(*one[:2], *two[:2]) for one, two in itertools.pairwise(places)]
        strokes += [(left, low, left, high) for left, _, low, high in places]
        shapes = ['<line x1="{}%" y1="{}%" x2="{}%" y2="{}%"/>'.format(*ends) for ends in strokes]
        for (left, top, *_), (_, rating) in zip(places, line, strict=True):
            hollow = ' fill="white"' * math.isinf(rating.high - rating.low)
            shapes.append(f'<circle cx="{left}%" cy="{top}%" r="2.5"{hollow}/>')
        marks.append(f'<g stroke="{colour}" fill="{colour}">{"".join(shapes)}</g>')
        legend.append((colour, name))
    style = "position:absolute;width:100%;height:100%;overflow:visible"
    figure = f'<svg style="{style}" stroke-width="1.5">{"".join(marks)}</svg>'
    return charts.plot(x, y, f"training {unit}{words}", "Elo", figure) + _key(legend)
