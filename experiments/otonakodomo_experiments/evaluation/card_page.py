"""A score card as one page, made of the parts of a tournament's report."""

import itertools
import math
from collections.abc import Sequence
from html import escape

from ..tournaments import charts, page
from . import tables
from .card import AgentCard, MethodCard
from .protocol import RUNGS, Protocol
from .rating import Rating, is_off_the_ladder

COLOURS = ("#2f76c4", "#d1682a", "#2e8b57", "#a347a3", "#8a7a1e", "#22252b")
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
        page.section("During training", "Each checkpoint's rating.", _checkpoints(agents)),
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
    def row(label: str, rating: Rating) -> charts.Interval:
        elo, low, high = rating.elo, rating.low, rating.high
        if is_off_the_ladder(protocol, rating):
            low, high = (low, math.inf) if elo > 0 else (-math.inf, high)
        return charts.Interval(label, elo, low, high)

    rows = [row(agent.agent, agent.rating) for method in methods for agent in method.agents]
    rows += [row(f"{m.name} (interquartile mean)", m.rating) for m in methods if m.agents[1:]]
    elos = [row.value for row in rows]
    below = max((elo for elo in protocol.ratings if elo < min(elos)), default=-math.inf)
    above = min((elo for elo in protocol.ratings if elo > max(elos)), default=math.inf)
    rows += [
        charts.Interval(f"rung {rung}", elo, elo, elo)
        for rung, elo in zip(RUNGS, protocol.ratings, strict=True)
        if below <= elo <= above
    ]
    return charts.intervals(sorted(rows, key=lambda row: -row.value), "Elo")


def _checkpoints(agents: Sequence[AgentCard]) -> str:
    points = [point for agent in agents for point in agent.checkpoints]
    units = sorted({unit for point in points for unit in point.trained})
    curves = "".join(_curves(agents, unit) for unit in units)
    return curves and curves + page.table(tables.agents(points, "checkpoint"))


def _curves(agents: Sequence[AgentCard], unit: str) -> str:
    """A line for each agent whose training is counted in this unit."""
    lines = {
        agent.agent: line
        for agent in agents
        if (line := [(p.trained[unit], p.rating) for p in agent.checkpoints if unit in p.trained])
    }
    counts, ratings = zip(*itertools.chain(*lines.values()), strict=True)
    sizes = (10**6, ", in millions"), (1000, ", in thousands")
    size, words = next((each for each in sizes if max(counts) >= 5 * each[0]), (1, ""))
    x = charts.Axis(0, max(counts) / size)
    y = charts.Axis(min(rating.low for rating in ratings), max(rating.high for rating in ratings))
    marks, legend = [], []
    for (name, line), colour in zip(lines.items(), itertools.cycle(COLOURS)):
        places = [
            (
                x.place(count / size),
                *(round(100 - y.place(end), 2) for end in vars(rating).values()),
            )
            for count, rating in line
        ]
        strokes = [(*one[:2], *two[:2]) for one, two in itertools.pairwise(places)]
        strokes += [(left, low, left, high) for left, _, low, high in places]
        shapes = ['<line x1="{}%" y1="{}%" x2="{}%" y2="{}%"/>'.format(*ends) for ends in strokes]
        shapes += [f'<circle cx="{left}%" cy="{top}%" r="2.5"/>' for left, top, *_ in places]
        marks.append(f'<g stroke="{colour}" fill="{colour}">{"".join(shapes)}</g>')
        legend.append(f'<b style="color:{colour}">●</b> {page.name(name, list(lines))}')
    style = "position:absolute;width:100%;height:100%;overflow:visible"
    figure = f'<svg style="{style}" stroke-width="1.5">{"".join(marks)}</svg>'
    key = f"<p>{'<br>'.join(legend)}</p>"
    return charts.plot(x, y, f"training {unit}{words}", "Elo", figure) + key
