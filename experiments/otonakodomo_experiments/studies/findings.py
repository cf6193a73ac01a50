"""What a study yields, and how it is shown."""

import io
import math
from typing import Any, NamedTuple

from ..statistics import Rate

ELO, PERCENT, ROUNDS = "Elo", "%", "rounds"


class Size(NamedTuple):
    scale: float
    seed: int
    agent: str | None = None  # who is studied, in place of the usual agents

    def __call__(self, games: int) -> int:
        return max(4, round(games * self.scale))


class Finding(NamedTuple):
    """One cell of a table: an estimate with its 95% interval."""

    table: str
    row: str
    column: str
    estimate: Rate
    unit: str = PERCENT

    def __str__(self) -> str:
        value, low, high = self.estimate
        if self.unit == ELO:
            return f"{value:+.0f} ({low:+.0f} to {high:+.0f})" if low < high else "0"
        if self.unit == ROUNDS:
            return f"{value:.1f} ({low:.1f}–{high:.1f})"
        return (
            str(self.estimate) if low >= 0 else f"{value:.1%} ({100 * low:.1f} to {100 * high:.1f})"
        )


def _tables(findings: list[Finding]) -> dict[str, list[Finding]]:
    return {f.table: [other for other in findings if other.table == f.table] for f in findings}


def _axes(table: list[Finding]) -> tuple[list[str], list[str]]:
    return list({f.row: 0 for f in table}), list({f.column: 0 for f in table})


def to_markdown(findings: list[Finding]) -> str:
    parts = []
    for title, table in _tables(findings).items():
        (rows, columns), cells = _axes(table), {(f.row, f.column): str(f) for f in table}
        lines = [[title, *columns], ["---"] * (1 + len(columns))]
        lines += [[row, *(cells.get((row, column), "") for column in columns)] for row in rows]
        parts.append("".join(f"| {' | '.join(line)} |\n" for line in lines))
    return "\n".join(parts)


def figure(findings: list[Finding]) -> bytes:
    """A panel of dots and intervals for each table."""
    from matplotlib.figure import Figure

    tables = _tables(findings)
    across = min(2, len(tables))
    down, longest = math.ceil(len(tables) / across), max(len(_axes(t)[0]) for t in tables.values())
    page = Figure(figsize=(5.5 * across, down * (1.4 + 0.4 * longest)), layout="constrained")
    legend: dict[str, Any] = {}
    for number, (title, table) in enumerate(tables.items(), 1):
        axes, (rows, columns) = page.add_subplot(down, across, number), _axes(table)
        factor = 100 if table[0].unit == PERCENT else 1
        for index, column in enumerate(columns):
            cells = [finding for finding in table if finding.column == column]
            value, low, high = (
                [factor * finding.estimate[part] for finding in cells] for part in range(3)
            )
            y = [rows.index(f.row) + 0.22 * (index - (len(columns) - 1) / 2) for f in cells]
            axes.hlines(y, low, high, f"C{index}")
            axes.plot(value, y, "os^D"[index % 4], color=f"C{index}", markersize=4, label=column)
        axes.set(yticks=range(len(rows)), yticklabels=rows, ylim=(len(rows) - 0.5, -0.5))
        axes.set_xlabel(table[0].unit)
        axes.set_title(title, fontsize=10, loc="right")
        axes.grid(axis="x", alpha=0.3)
        legend |= {
            label: mark for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
    page.legend(legend.values(), legend.keys(), loc="outside upper center", ncols=len(legend))
    picture = io.BytesIO()
    page.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
