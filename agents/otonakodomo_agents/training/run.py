"""A run's folder. docs/formats.md lists its files."""

import contextlib
import csv
import io
import json
import platform
import time
import tomllib
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from otonakodomo_env._util.extras import versions
from otonakodomo_env._util.files import naming, set_aside, warn_if_busy, write_atomically
from otonakodomo_env._util.folder import FORMAT, OtherWorkError, WorkFolder

from ..legacy import stored as legacy
from .learner import Row
from .settings import Settings
from .settings_file import read_settings
from .weights import Weights, load_weights, save_weights, stored_tensors

ADVICE = "choose another, or continue that run with --resume"
#: What may be edited in settings.toml before a run is resumed: how long, where and how watched.
ADJUSTABLE = (
    "steps",
    "games",
    "minutes",
    "intervals",
    "checkpoints",
    "eval_games",
    "threads",
    "device",
)


class Run:
    """The newest checkpoint is the truth: the other files are written from it."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder, self.settings = folder, settings
        self.rows: list[Row] = []
        self._model, self._table = folder / "model.safetensors", folder / "metrics.csv"
        self._resumed = False  # until the first model is published
        self._events: Any = None

    @property
    def unit(self) -> str:
        return "games" if self.settings.games else "steps"

    @contextlib.contextmanager
    def open(self) -> Iterator[None]:
        """Claim and lock the folder."""
        with WorkFolder.open(self._settings_file, "run", ADVICE):
            try:
                yield
            finally:
                if self._events:
                    with naming(Path(self._events.path)):
                        self._events.close()

    def create(self) -> None:
        """The same run may start again in a folder where it has saved nothing yet."""
        path, text = self._settings_file, self.settings.to_toml()
        if self._checkpoints() or self._model.exists() or self._table.exists():
            raise OtherWorkError(f"{self.folder} holds a run already; {ADVICE}")
        if path.exists() and path.read_bytes() != text.encode():
            raise OtherWorkError(f"{self.folder} holds other settings; {ADVICE}")
        write_atomically(path, text)
        self._describe()

    def latest(self) -> Weights | None:
        """The newest checkpoint that is whole, or None if the run has saved nothing yet."""
        checkpoint, errors = None, []
        for path in reversed(self._checkpoints()):
            try:
                checkpoint = _load_checkpoint(path)
                break
            except ValueError as error:
                errors.append(str(error))
        if not checkpoint and (errors or self._model.exists()):
            cause = errors[0] if errors else f"{self.folder / 'checkpoints'} has no checkpoint"
            raise ValueError(f"the run cannot be continued, and is left as it is: {cause}")
        self._check_settings(checkpoint)
        for cause in errors:
            warnings.warn(f"{cause}; continuing from the checkpoint before", stacklevel=1)
        self._describe()
        if checkpoint:
            self.rows, self._resumed = checkpoint.notes["metrics"], True
            legacy.drop_event_files(self.folder, checkpoint.notes)
            for row in self.rows:
                self._log(row)
        return checkpoint

    def save(self, row: Row, checkpoint: Weights) -> None:
        self.rows.append(row)
        path = self._checkpoint(len(self.rows))
        path.parent.mkdir(exist_ok=True)
        notes = {"metrics": self.rows, "settings": self.settings.to_toml()}
        save_weights(path, checkpoint._replace(notes=checkpoint.notes | notes))
        with contextlib.suppress(FileNotFoundError, PermissionError):
            self._checkpoint(len(self.rows) - self.settings.checkpoints).unlink()
        self._log(row)

    def publish(self, model: Weights, last: bool) -> None:
        """Write the model, the metrics and the curve. Only the `last` model cannot wait."""
        later = "the next interval, or --resume, brings it up to date"
        with contextlib.nullcontext() if last else warn_if_busy(self._model, later):
            if self._resumed and self._model.exists() and not _holds(self._model, model):
                set_aside(self._model)  # the user's own, or that of a checkpoint since lost
            save_weights(self._model, model, "float16")
            self._resumed = False
        with warn_if_busy(self._table, later):
            if self._table.exists():
                found = self._table.read_bytes()
                if found != _csv(self.rows[: max(0, found.count(b"\n") - 1)]):
                    set_aside(self._table)
            write_atomically(self._table, _csv(self.rows))
        with warn_if_busy(self.folder / "curve.png", later):
            write_atomically(self.folder / "curve.png", self._curve())

    @property
    def _settings_file(self) -> Path:
        return self.folder / "settings.toml"

    def _checkpoint(self, number: int) -> Path:
        return self.folder / "checkpoints" / f"{number:06}.safetensors"

    def _checkpoints(self) -> list[Path]:
        return sorted(self.folder.glob(f"checkpoints/{'[0-9]' * 6}.safetensors"))

    def _describe(self) -> None:
        about = {
            "format": FORMAT,
            "seed": self.settings.seed,
            "versions": versions("torch", "stable-baselines3", "sb3-contrib"),
            "platform": f"{platform.system()} {platform.machine()}",
        }
        if not (self.folder / "run.json").exists():
            write_atomically(self.folder / "run.json", json.dumps(about, indent=2) + "\n")

    def _check_settings(self, checkpoint: Weights | None) -> None:
        """settings.toml must be whole, and still describe the run that made the checkpoint."""
        path, now = self._settings_file, tomllib.loads(self.settings.to_toml())
        then = tomllib.loads(checkpoint.notes.get("settings", "")) if checkpoint else {}
        if checkpoint and not then:
            then = legacy.run_settings(self.folder, checkpoint.rules, checkpoint.width)
        written = read_settings(path, vars(self.settings))
        for name in ("algo", "seed", self.unit):
            if name not in written:
                raise ValueError(f"{path} is damaged: it has no {name}")
        for name, value in then.items():
            if now.get(name, value) != value and name not in ADJUSTABLE:
                raise ValueError(
                    f"{path} has been changed: the run was trained with {name} = {value!r}, "
                    f"not {now[name]!r}. Put that back, or start a new run"
                )
        if checkpoint and self.unit not in checkpoint.notes["metrics"][0]:
            raise ValueError(f"{path} has been changed: the checkpoint is of {checkpoint.algo}")

    def _log(self, row: Row) -> None:
        """Write straight to TensorBoard's file: a SummaryWriter's thread would lag behind."""
        from tensorboardX.proto.event_pb2 import Event
        from tensorboardX.proto.summary_pb2 import Summary
        from tensorboardX.record_writer import RecordWriter

        path = self.folder / "tensorboard" / "events.out.tfevents.metrics"
        values = [Summary.Value(tag=name, simple_value=value) for name, value in row.items()]
        event = Event(
            wall_time=time.time(), step=int(row[self.unit]), summary=Summary(value=values)
        )
        with warn_if_busy(path, "--resume writes it afresh"), naming(path):
            if not self._events:
                path.parent.mkdir(exist_ok=True)
                self._events = RecordWriter(str(path))
                self._events.write(Event(file_version="brain.Event:2").SerializeToString())
            self._events.write(event.SerializeToString())
            self._events.flush()

    def _curve(self) -> bytes:
        from matplotlib.figure import Figure

        settings, done = self.settings, [row[self.unit] for row in self.rows]
        players = settings.rules.players
        figure = Figure(figsize=(6, 3.6), layout="constrained")
        axes = figure.subplots()
        for rival, style in (("greedy", "o-"), ("random", "s--")):
            wins = [100 * row[f"wins_against_{rival}"] for row in self.rows]
            axes.plot(done, wins, style, markersize=3, label=f"against {rival}")
        covered = [100 * row.get("distance_covered", np.nan) for row in self.rows]
        if not np.isnan(covered).all():
            axes.plot(done, covered, ":", label="distance covered, against greedy")
        axes.axhline(100 / players, color="grey", linewidth=0.8, label="par")
        axes.set(xlabel=f"training {self.unit}", ylabel="games won (%)", ylim=(0, 102), xlim=0)
        axes.set_title(f"{settings.algo}, {players} players, seed {settings.seed}")
        axes.legend(loc="lower right")
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=120)
        return picture.getvalue()


def _load_checkpoint(path: Path) -> Weights:
    checkpoint = load_weights(path)
    rows = checkpoint.notes.get("metrics")
    if not isinstance(rows, list) or not 0 < len(rows) == int(path.stem):
        raise ValueError(f"{path} is not the checkpoint of interval {int(path.stem)}")
    return checkpoint


def _holds(path: Path, model: Weights) -> bool:
    """Whether a published file has this model."""
    try:
        found = load_weights(path).tensors
    except ValueError:
        return False
    tensors = stored_tensors(model, "float16").items()
    return all(np.array_equal(found.get(name, ()), array) for name, array in tensors)


def _csv(rows: list[Row]) -> bytes:
    table = io.StringIO()
    writer = csv.DictWriter(table, list({key: 0 for row in rows for key in row}))
    writer.writeheader()
    writer.writerows(rows)
    return table.getvalue().encode()
