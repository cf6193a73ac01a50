"""Results as one HTML page, with no script and nothing to load."""

from collections import Counter
from html import escape

from .results import Results
from .text import Rows, remarks, standings, title

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #22252b; background: #faf8f3;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin: 2rem 0 0; font-size: 1.15rem } h2 + p { margin-top: 0; color: #5d5a53 }
.wide { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; text-align: right; border-bottom: 1px solid #d5d0c4;
         white-space: nowrap }
th:first-child, td:first-child { text-align: left } code { overflow-wrap: anywhere }
svg { width: 100%; max-width: 40rem; font-size: 12px }
"""


def _table(rows: Rows) -> str:
    lines = (
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for row, tag in zip(rows, ["th"] + ["td"] * len(rows), strict=False)
    )
    return f'<div class="wide"><table><tr>{"</tr><tr>".join(lines)}</tr></table></div>'


def _intervals(results: Results) -> str:
    low, high = min(s.low for s in results.ratings), max(s.high for s in results.ratings)
    marks = []
    for row, s in enumerate(results.ratings):
        left, x, right = (170 + 420 * (v - low) / (high - low or 1) for v in (s.low, s.elo, s.high))
        y = 16 + 24 * row
        marks.append(
            f'<text x="160" y="{y + 4}" text-anchor="end">{escape(s.agent[-24:])}</text>'
            f'<path d="M170 {y}H590" stroke="#e4e0d5"/>'
            f'<path d="M{left:.1f} {y}H{right:.1f}" stroke="#2f76c4" stroke-width="3"/>'
            f'<circle cx="{x:.1f}" cy="{y}" r="4"/><text x="600" y="{y + 4}">{s.elo:+.0f}</text>'
        )
    return f'<svg viewBox="0 0 640 {24 * len(marks) + 8}" role="img">{"".join(marks)}</svg>'


def _matrix(results: Results) -> str:
    names = [standing.agent for standing in results.ratings]
    lines = ["<th></th>" + "".join(f"<th>{escape(name)}</th>" for name in names)]
    for name in names:
        cells = (
            f'<td title="{wins}" style="background:rgb(47 118 196/{wins.rate / 2:.2f})">'
            f"{wins.rate:.1%}</td>"
            if (wins := results.win_matrix[name].get(rival))
            else "<td></td>"
            for rival in names
        )
        lines.append(f"<th>{escape(name)}</th>{''.join(cells)}")
    return f'<div class="wide"><table><tr>{"</tr><tr>".join(lines)}</tr></table></div>'


def _lengths(results: Results) -> str:
    size, bins = max(results.lengths) // 120 + 1, Counter[int]()
    for rounds, games in results.lengths.items():
        bins[rounds // size] += games
    width, most, marks = 620 / (max(bins) + 1), max(bins.values()), []
    for index in range(max(bins) + 1):
        x, height = 10 + index * width, 120 * bins[index] / most
        marks.append(
            f'<rect x="{x:.1f}" y="{125 - height:.1f}" width="{0.9 * width:.1f}" fill="#2f76c4" '
            f'height="{height:.1f}"><title>{bins[index]:,} games</title></rect>'
        )
        if index % (5 if max(bins) < 50 else 10) == 0:
            marks.append(
                f'<text x="{x + 0.45 * width:.1f}" y="141" text-anchor="middle">'
                f"{index * size}</text>"
            )
    return f'<svg viewBox="0 0 640 146" role="img">{"".join(marks)}</svg>'


def to_html(results: Results) -> str:
    seats = [[f"player {seat}", str(wins)] for seat, wins in enumerate(results.seat_wins)]
    sections = [
        (
            "Ratings",
            "Elo with 95% intervals, and the time for each step; an action takes a few steps.",
            _intervals(results) + _table(standings(results)),
        ),
        ("Win matrix", "How often a row's agent won where the column's played.", _matrix(results)),
        ("Seat effects", "Player 0 deals first.", _table([["seat", "wins (95%)"], *seats])),
        ("Game lengths", "Games, by completed rounds.", _lengths(results)),
    ]
    if results.faults:
        items = "".join(
            f"<li>{escape(fault.agent)}, game {fault.game}: {escape(fault.cause)}<br>"
            f"<code>{escape(fault.position)}</code></li>"
            for fault in results.faults
        )
        sections.append(("Forfeits", "The first few, with their positions.", f"<ul>{items}</ul>"))
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Dicemond tournament</title>'
        f'<meta name="viewport" content="width=device-width"><style>{STYLE}</style>'
        f"<h1>Dicemond tournament</h1><p>{escape(title(results))}</p>"
        f"<p>{escape(' '.join(remarks(results)))}</p>"
        + "".join(f"<h2>{name}</h2><p>{note}</p>{body}" for name, note, body in sections)
        + "</html>\n"
    )
