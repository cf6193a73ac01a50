"""A run's metrics as people look at them: a table, a curve and TensorBoard."""

import csv
import io
import math
from collections.abc import Sequence
from pathlib import Path

from .learner import Row
from .settings import Settings

#: It ends the names of the run's own event files, and so tells them from a user's.
EVENTS_SUFFIX = ".otonakodomo"


def table(rows: Sequence[Row]) -> bytes:
    """As CSV. A metric that has no value is an empty cell."""
    columns = dict.fromkeys(name for row in rows for name in row)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(columns))
    writer.writeheader()
    writer.writerows(known(row) for row in rows)
    return text.getvalue().encode()


def known(row: Row) -> Row:
    """The metrics that have a value."""
    return {name: value for name, value in row.items() if not math.isnan(value)}


def log_events(folder: Path, rows: Sequence[Row], unit: str, interval: int) -> None:
    """Write rows to a new event file, which TensorBoard reads after those of earlier intervals.

    The writer is closed each time, because only that waits for its thread to have written them.
    """
    from tensorboardX import SummaryWriter

    suffix = f".{interval:06}{EVENTS_SUFFIX}"
    with SummaryWriter(str(folder), max_queue=0, filename_suffix=suffix) as writer:
        for row in rows:
            for name, value in known(row).items():
                writer.add_scalar(name, value, int(row[unit]))


def curve(rows: Sequence[Row], settings: Settings, unit: str) -> bytes:
    """Wins against each baseline during the run, as a PNG."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    done = [row[unit] for row in rows]
    for rival, style in (("greedy", "o-"), ("random", "s--")):
        wins = [100 * row[f"wins_against_{rival}"] for row in rows]
        axes.plot(done, wins, style, markersize=3, label=f"against {rival}")
    if any("distance_covered" in row for row in rows):  # the rows of release 0.1 lack it
        covered = [100 * row.get("distance_covered", math.nan) for row in rows]
        axes.plot(done, covered, ":", label="distance covered, against greedy")
    axes.axhline(100 / settings.players, color="grey", linewidth=0.8, label="par")
    axes.set(xlabel=f"training {unit}", ylabel="games won (%)", ylim=(0, 102), xlim=0)
    axes.set_title(f"{settings.algo}, {settings.players} players, seed {settings.seed}")
    axes.legend(loc="lower right")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()
