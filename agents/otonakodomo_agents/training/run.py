"""A run's folder. docs/formats.md lists its files."""

import contextlib
import csv
import io
import json
import platform
import shutil
from importlib import metadata
from pathlib import Path
from typing import Any

from otonakodomo_env._util.files import require_unused, write_atomically

from ..weights import Weights, load_weights, save_weights
from .settings import Settings

FORMAT = 1
CHECKPOINTS_KEPT = 2
Row = dict[str, float]


def versions(*packages: str) -> dict[str, str]:
    """Of Python, the core packages, and those of `packages` that are installed."""
    found = {"python": platform.python_version()}
    for package in ("otonakodomo-env", "numpy", "numba", *packages):
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


class Run:
    """The newest checkpoint is the truth: the other files are written from it."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder, self.settings = folder, settings
        self.rows: list[Row] = []
        self._board: Any = None

    def create(self) -> None:
        require_unused(self.folder, "choose another, or continue that run with --resume")
        (self.folder / "checkpoints").mkdir(parents=True)
        about = {
            "format": FORMAT,
            "seed": self.settings.seed,
            "versions": versions("torch", "stable-baselines3", "sb3-contrib"),
            "platform": f"{platform.system()} {platform.machine()}",
        }
        write_atomically(self.folder / "run.json", json.dumps(about, indent=2) + "\n")
        write_atomically(self.folder / "settings.toml", self.settings.to_toml())

    def latest(self) -> Weights | None:
        """The newest checkpoint. Metrics from after it are dropped."""
        saved = self._checkpoints()
        checkpoint = load_weights(saved[-1]) if saved else None
        self.rows = checkpoint.notes["metrics"] if checkpoint else []
        shutil.rmtree(self.folder / "tensorboard", ignore_errors=True)
        for row in self.rows:
            self._log(row)
        return checkpoint

    def save(self, row: Row, checkpoint: Weights) -> None:
        self.rows.append(row)
        path = self.folder / "checkpoints" / f"{len(self.rows):06}.safetensors"
        path.parent.mkdir(exist_ok=True)
        save_weights(path, checkpoint._replace(notes=checkpoint.notes | {"metrics": self.rows}))
        for old in self._checkpoints()[:-CHECKPOINTS_KEPT]:
            old.unlink()
        self._log(row)

    def publish(self, model: Weights) -> None:
        """Write the model, the table of metrics and the learning curve."""
        save_weights(self.folder / "model.safetensors", model, "float16")
        table = io.StringIO()
        writer = csv.DictWriter(table, list({key: 0 for row in self.rows for key in row}))
        writer.writeheader()
        writer.writerows(self.rows)
        write_atomically(self.folder / "metrics.csv", table.getvalue())
        write_atomically(self.folder / "curve.png", self._curve())

    def close(self) -> None:
        if self._board:
            self._board.close()

    def _checkpoints(self) -> list[Path]:
        return sorted((self.folder / "checkpoints").glob("[0-9]*.safetensors"))

    @property
    def unit(self) -> str:
        return "games" if self.settings.algo == "td" else "steps"

    def _log(self, row: Row) -> None:
        from tensorboardX import SummaryWriter

        self._board = self._board or SummaryWriter(str(self.folder / "tensorboard"))
        for name, value in row.items():
            self._board.add_scalar(name, value, int(row[self.unit]))
        self._board.flush()

    def _curve(self) -> bytes:
        from matplotlib.figure import Figure

        settings, done = self.settings, [row[self.unit] for row in self.rows]
        figure = Figure(figsize=(6, 3.6), layout="constrained")
        axes = figure.subplots()
        for rival, style in (("greedy", "o-"), ("random", "s--")):
            wins = [100 * row[f"wins_against_{rival}"] for row in self.rows]
            axes.plot(done, wins, style, markersize=3, label=f"against {rival}")
        axes.axhline(100 / settings.players, color="grey", linewidth=0.8, label="par")
        axes.set(xlabel=f"training {self.unit}", ylabel="games won (%)", ylim=(0, 102), xlim=0)
        axes.set_title(f"{settings.algo}, {settings.players} players, seed {settings.seed}")
        axes.legend(loc="lower right")
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=120)
        return picture.getvalue()
