"""What a study is asked, what it yields, and how that is shown."""

import io
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from otonakodomo_env import Rules

from ..statistics import Rate

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

PLAYERS = (2, 3, 4)
ELO = "Elo"
PERCENT = "%"
ROUNDS = "rounds"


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
        if low < 0:  # a dash would read as a minus
            return f"{value:.1%} ({100 * low:.1f} to {100 * high:.1f})"
        return str(self.estimate)


Job = Callable[[], list[Finding]]
Jobs = list[Job]  # a study's parts, which can run side by side


class Scope(NamedTuple):
    """The options of a study."""

    scale: float
    seed: int
    agent: str | None = None  # who is studied, in place of the usual agents
    without: tuple[str, ...] = ()

    @property
    def strong(self) -> str:
        """The agent of a study that has only one."""
        return self.agent or "td"

    def games(self, usual: int) -> int:
        return max(4, round(usual * self.scale))

    def rules(self, players: int) -> Rules:
        return Rules(players, without=self.without)

    def titled(self, finding: Finding) -> Finding:
        """With the parts that were left out in its table's title."""
        if not self.without:
            return finding
        return finding._replace(table=f"{finding.table} (no {', '.join(self.without)})")


class _Table:
    def __init__(self, title: str, findings: list[Finding]) -> None:
        self.title = title
        self.cells = [finding for finding in findings if finding.table == title]
        self.rows = list(dict.fromkeys(cell.row for cell in self.cells))
        self.columns = list(dict.fromkeys(cell.column for cell in self.cells))

    def to_markdown(self) -> str:
        texts = {(cell.row, cell.column): str(cell) for cell in self.cells}
        lines = [[self.title, *self.columns], ["---"] * (1 + len(self.columns))]
        for row in self.rows:
            lines.append([row, *(texts.get((row, column), "") for column in self.columns)])
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def draw(self, axes: "Axes") -> None:
        """A dot and its interval for each cell, with the columns of a row close together."""
        unit = self.cells[0].unit
        factor = 100 if unit == PERCENT else 1
        for index, column in enumerate(self.columns):
            cells = [cell for cell in self.cells if cell.column == column]
            value, low, high = factor * np.array([cell.estimate for cell in cells]).T
            offset = 0.22 * (index - (len(self.columns) - 1) / 2)
            y = [self.rows.index(cell.row) + offset for cell in cells]
            axes.hlines(y, low, high, f"C{index}")
            axes.plot(value, y, "os^D"[index % 4], color=f"C{index}", markersize=4, label=column)
        axes.set_yticks(range(len(self.rows)), self.rows)
        axes.set_ylim(len(self.rows) - 0.5, -0.5)
        axes.set_xlabel(unit)
        axes.set_title(self.title, fontsize=10, loc="right")
        axes.grid(axis="x", alpha=0.3)


def _tables(findings: list[Finding]) -> list[_Table]:
    titles = dict.fromkeys(finding.table for finding in findings)
    return [_Table(title, findings) for title in titles]


def to_markdown(findings: list[Finding]) -> str:
    return "\n".join(table.to_markdown() for table in _tables(findings))


def figure(findings: list[Finding]) -> bytes:
    """A PNG with a panel for each table."""
    from matplotlib.figure import Figure

    tables = _tables(findings)
    across = min(2, len(tables))
    down = math.ceil(len(tables) / across)
    panel_height = 1.4 + 0.4 * max(len(table.rows) for table in tables)
    page = Figure(figsize=(5.5 * across, down * panel_height), layout="constrained")
    legend: dict[str, Artist] = {}
    for number, table in enumerate(tables, 1):
        axes = page.add_subplot(down, across, number)
        table.draw(axes)
        marks, labels = axes.get_legend_handles_labels()
        legend.update(zip(labels, marks, strict=True))
    page.legend(legend.values(), legend, loc="outside upper center", ncols=len(legend))
    picture = io.BytesIO()
    page.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
