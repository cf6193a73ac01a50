"""The sections of a tournament's report, as HTML."""

from collections.abc import Iterable
from html import escape

from ..reports import charts, page, text
from ..runner.table import Fault
from . import tables
from .standings import Standing
from .statistics import Rate
from .summary import Matrix, Summary


def ratings(
    standings: list[Standing], summary: Summary, table: text.Rows, remarks: Iterable[str]
) -> str:
    rows = [charts.Interval(s.agent, s.elo, *summary.ranges[s.agent]) for s in standings]
    chart = charts.intervals(rows, "Elo, with 95% intervals")
    notes = page.paragraph(
        " ".join([*remarks, "Times are for a step; an action takes a few."]), "note"
    )
    return page.section("Ratings", "", chart + page.table(table) + notes)


def win_matrix(
    standings: list[Standing], wins: Matrix, draws: Matrix | None, games: int, players: int
) -> str:
    """Columns go by rank, since names can be long."""
    names = [s.agent for s in standings]
    if 2 < len(names) <= players:
        why = "Every agent played in every game, so each pair's shares are those in the ratings."
        return page.section("Win matrix", "", page.paragraph(why, "note"))
    shared = len(names) < players  # `wins` are then for a seat, and agents have several
    heads = [f"against {rank}" for rank in range(1, len(names) + 1)]
    lines = ["<th></th>" + "".join(f"<th>{head}</th>" for head in heads)]
    for rank, standing in enumerate(standings, 1):
        cells = []
        for rival, head in zip(names, heads, strict=True):
            won, drawn = (m.get(standing.agent, {}).get(rival) for m in (wins, draws or {}))
            share = won and (standing.wins / games if shared else won.rate)
            interval = f' title="won {won}"' if won and not shared else ""
            cell = "" if share is None else _shares(share, drawn)
            cells.append(f'<td data-label="{head}"{interval}>{cell}</td>')
        lines.append(f"<th>{rank}.&nbsp;{page.name(standing.agent, names)}</th>{''.join(cells)}")
    note = "Of the games that both played in, the share that a row's agent won (blue)"
    note += "." if draws is None else " and the share that was drawn (grey)."
    return page.section("Win matrix", note, page.grid(lines, "matrix cards"))


def _shares(won: float, drawn: Rate | None) -> str:
    words = f"{won:.1%}" + (f"<small>{drawn.rate:.1%} drawn</small>" if drawn else "")
    parts = {"won": won, "drawn": drawn.rate if drawn else 0}
    bars = (f'<i class="{kind}" style="width:{share:.1%}"></i>' for kind, share in parts.items())
    return f'{words}<div class="shares">{"".join(bars)}</div>'


def progress(standings: list[Standing]) -> str:
    note = "How far each agent got: means over the seats that it had."
    return page.section("Progress", note, page.table(tables.progress(standings)))


def seats(seat_wins: list[Rate], draws: Rate) -> str:
    rows = [[f"player {seat}", str(wins)] for seat, wins in enumerate(seat_wins)]
    table = page.table([["seat", "wins (95%)"], *rows, ["nobody", str(draws)]])
    return page.section("Seat effects", "Player 0 deals first.", table)


def lengths(by_rounds: dict[int, int]) -> str:
    chart = charts.histogram(by_rounds, "completed rounds", "games")
    return page.section("Game lengths", "A game that is won in round 10 has completed 9.", chart)


def faults(forfeits: list[Fault]) -> str:
    items = "".join(
        f"<li>Game {fault.game}, <bdi>{escape(fault.agent)}</bdi>: {escape(fault.cause)}<br>"
        f"<code>{escape(fault.position)}</code></li>"
        for fault in forfeits[:5]
    )
    note = (
        "The first few, with their positions, in which c1:4n1 is a die on c1 with 4 on top and 1 "
        "to the north. In a folder, faults.jsonl has them all."
    )
    return page.section("Forfeits", note, items and f"<ul>{items}</ul>")
