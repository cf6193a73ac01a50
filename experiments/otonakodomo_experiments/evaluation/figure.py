"""The learning curves as a figure for a paper: one column wide, and legible in grey."""

import io
import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ..pages.text import printable
from .card import MethodCard
from .curves import Point, curve_of, units_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH = 3.25  # inches: a column of a two-column paper
PANEL_HEIGHT = 2.1
LEGEND_LINE = 0.16  # inches
FONT = 8  # points
LABEL_LETTERS = 42  # that fit in a line of the legend
MOST_MARKERS = 8  # on a line

# In grey, methods differ by their dashes and markers. The three lists have lengths with no common
# factor, so no two methods look alike.
COLOURS = "#0b4f8a", "#d55e00", "#009e73", "#a0459b", "#22252b", "#b08a00", "#3f9fd8"
DASHES = "-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2))
MARKERS = "o", "s", "D", "P", "X"

#: No date and no random ids, so that the same card gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
    "png": {},
}


class Style(NamedTuple):
    color: str
    linestyle: Any
    marker: str

    @classmethod
    def of(cls, method: int) -> "Style":
        return cls(
            COLOURS[method % len(COLOURS)],
            DASHES[method % len(DASHES)],
            MARKERS[method % len(MARKERS)],
        )


def curves_figure(methods: Sequence[MethodCard]) -> "Figure":
    """A panel for each unit of training. A method with no checkpoints is a level line."""
    from matplotlib.figure import Figure  # slow to import
    from matplotlib.lines import Line2D

    units = units_of(methods)
    if not units:
        raise ValueError("the card has no curves to draw: evaluate runs with checkpoints=True")
    labels = [textwrap.fill(printable(method.name), LABEL_LETTERS) for method in methods]
    columns = 2 if max(map(len, labels)) < LABEL_LETTERS // 2 - 4 else 1
    legend_lines = math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
    height = PANEL_HEIGHT * len(units) + LEGEND_LINE * legend_lines
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    for unit, axes in zip(units, figure.subplots(len(units), squeeze=False)[:, 0], strict=True):
        _draw_panel(axes, methods, unit)

    styles = [_style(methods, number) for number in range(len(methods))]
    handles = [Line2D([], [], linewidth=1.2, markersize=3, **style._asdict()) for style in styles]
    legend = figure.legend(
        handles,
        ["method"] * len(labels),
        loc="outside lower center",
        ncols=columns,
        fontsize=FONT,
        frameon=False,
        handlelength=3.2,
        labelspacing=0.3,
        borderpad=0,
    )
    # Set afterwards, since a legend drops a name that starts with "_", and takes "$" for maths.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
    return figure


def _style(methods: Sequence[MethodCard], number: int) -> Style:
    style = Style.of(number)
    return style if units_of([methods[number]]) else style._replace(marker="")


def _draw_panel(axes: "Axes", methods: Sequence[MethodCard], unit: str) -> None:
    from matplotlib.ticker import EngFormatter, MaxNLocator

    curves = [curve_of(method, unit) for method in methods]
    most = max(point.trained for curve in curves for point in curve)
    for number, (method, curve) in enumerate(zip(methods, curves, strict=True)):
        if not units_of([method]):
            curve = [Point(0, method.rating), Point(most, method.rating)]
        if curve:
            _draw_curve(axes, curve, _style(methods, number))
    axes.set_xlim(left=0)
    axes.set_xlabel(f"training {unit}", fontsize=FONT)
    axes.set_ylabel("Elo (greedy = 0)", fontsize=FONT)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.tick_params(labelsize=FONT - 1)
    axes.grid(linewidth=0.4, color="0.88")
    axes.spines[["top", "right"]].set_visible(False)


def _draw_curve(axes: "Axes", curve: Sequence[Point], style: Style) -> None:
    """A bound is no estimate. It breaks the line, and is a triangle that points the open way."""
    counts = [point.trained for point in curve]
    ratings = [point.rating for point in curve]
    elos = [math.nan if rating.bound else rating.elo for rating in ratings]
    lows = [math.nan if rating.bound else rating.low for rating in ratings]
    highs = [math.nan if rating.bound else rating.high for rating in ratings]
    every = math.ceil(len(curve) / MOST_MARKERS)
    axes.fill_between(counts, lows, highs, color=style.color, alpha=0.2, linewidth=0.6)
    axes.plot(counts, elos, linewidth=1.2, markersize=3, markevery=every, **style._asdict())
    for count, rating in curve:
        if rating.bound == "below":
            axes.plot(count, rating.high, "v", color=style.color, markersize=4, fillstyle="none")
        elif rating.bound == "above":
            axes.plot(count, rating.low, "^", color=style.color, markersize=4, fillstyle="none")


def figure_file(figure: "Figure", suffix: str) -> bytes:
    """As "pdf", "png" or "svg". A PDF has TrueType fonts, as publishers refuse those of Type 3."""
    import matplotlib

    file = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "curves"}):
        figure.savefig(file, format=suffix, dpi=300, metadata=_METADATA[suffix])
    return file.getvalue()
