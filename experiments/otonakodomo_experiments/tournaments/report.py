"""Results as one HTML page, with no script and nothing to load."""

from collections import Counter
from html import escape

from ..statistics import Rate
from . import text
from .standings import Fault, Standing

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


def page(paragraphs: list[str], sections: list[str]) -> str:
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Dicemond tournament</title>'
        f'<meta name="viewport" content="width=device-width"><style>{STYLE}</style>'
        "<h1>Dicemond tournament</h1>"
        + "".join([*(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs), *sections])
        + "</html>\n"
    )


def _section(name: str, note: str, body: str) -> str:
    return f"<h2>{name}</h2><p>{note}</p>{body}"


def _table(rows: text.Rows) -> str:
    lines = (
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for row, tag in zip(rows, ["th"] + ["td"] * len(rows), strict=False)
    )
    return _rows(list(lines))


def _rows(lines: list[str]) -> str:
    return f'<div class="wide"><table><tr>{"</tr><tr>".join(lines)}</tr></table></div>'


def ratings(standings: list[Standing], seconds_a_step: dict[str, float]) -> str:
    low, high = min(s.low for s in standings), max(s.high for s in standings)
    marks = []
    for row, s in enumerate(standings):
        left, x, right = (170 + 420 * (v - low) / (high - low or 1) for v in (s.low, s.elo, s.high))
        y = 16 + 24 * row
        marks.append(
            f'<text x="160" y="{y + 4}" text-anchor="end">{escape(s.agent[-24:])}</text>'
            f'<path d="M170 {y}H590" stroke="#e4e0d5"/>'
            f'<path d="M{left:.1f} {y}H{right:.1f}" stroke="#2f76c4" stroke-width="3"/>'
            f'<circle cx="{x:.1f}" cy="{y}" r="4"/><text x="600" y="{y + 4}">{s.elo:+.0f}</text>'
        )
    figure = f'<svg viewBox="0 0 640 {24 * len(marks) + 8}" role="img">{"".join(marks)}</svg>'
    note = "Elo with 95% intervals, and the time for each step; an action takes a few steps."
    return _section("Ratings", note, figure + _table(text.standings(standings, seconds_a_step)))


def progress(standings: list[Standing]) -> str:
    rows = text.progress(standings)
    return _section("Progress", "Means over each agent's games.", _table(rows)) if rows else ""


def win_matrix(names: list[str], matrix: dict[str, dict[str, Rate]]) -> str:
    lines = ["<th></th>" + "".join(f"<th>{escape(name)}</th>" for name in names)]
    for name in names:
        cells = (
            f'<td title="{wins}" style="background:rgb(47 118 196/{wins.rate / 2:.2f})">'
            f"{wins.rate:.1%}</td>"
            if (wins := matrix[name].get(rival))
            else "<td></td>"
            for rival in names
        )
        lines.append(f"<th>{escape(name)}</th>{''.join(cells)}")
    note = "How often a row's agent won where the column's played."
    return _section("Win matrix", note, _rows(lines))


def seats(seat_wins: list[Rate]) -> str:
    rows = [[f"player {seat}", str(wins)] for seat, wins in enumerate(seat_wins)]
    return _section(
        "Seat effects", "Player 0 deals first.", _table([["seat", "wins (95%)"], *rows])
    )


def lengths(by_rounds: dict[int, int]) -> str:
    size, bins = max(by_rounds) // 120 + 1, Counter[int]()
    for rounds, games in by_rounds.items():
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
    figure = f'<svg viewBox="0 0 640 146" role="img">{"".join(marks)}</svg>'
    return _section("Game lengths", "Games, by completed rounds.", figure)


def faults(forfeits: list[Fault]) -> str:
    items = "".join(
        f"<li>{escape(fault.agent)}, game {fault.game}: {escape(fault.cause)}<br>"
        f"<code>{escape(fault.position)}</code></li>"
        for fault in forfeits
    )
    return items and _section(
        "Forfeits", "The first few, with their positions.", f"<ul>{items}</ul>"
    )
