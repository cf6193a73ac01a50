"""A run's folder. docs/formats.md lists its files.

The newest checkpoint is the truth. It holds the settings and all metrics so far, and is written
first; the model, the table and the rest are written from it. So whenever a run is killed, resuming
can bring them up to date.
"""

import contextlib
import dataclasses
import json
import math
import platform
import tomllib
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from otonakodomo_env._util.claims import RUN, OtherWorkError, claimed
from otonakodomo_env._util.extras import versions
from otonakodomo_env._util.files import holds, naming, set_aside, warn_if_busy, write_atomically
from otonakodomo_env._util.folder import FORMAT, difference, require_same, unchecked

from ..migrations import stored as migrations
from . import reports
from .learner import Row
from .settings import ADJUSTABLE, SETTING_NAMES, Settings
from .settings_file import edited_text, read_settings
from .weights import Weights, load_weights, save_weights, stored_tensors

SETTINGS_FILE = RUN.manifest
_ADVICE = "choose another, or continue that run with --resume"
_LATER = "the next interval, or --resume, brings it up to date"


def adjusted(folder: Path, asked: Settings) -> Settings:
    """The settings of the run in `folder`, with those of `asked` that may change."""
    kept = Settings.from_toml(folder / SETTINGS_FILE)
    advice = f"a run keeps its settings, but for {', '.join(ADJUSTABLE)}"
    # A network is judged by what it computes, and not by its name.
    require_same(folder, RUN, _fixed(kept), _fixed(asked) | {"network": unchecked}, advice)
    return dataclasses.replace(kept, **{name: getattr(asked, name) for name in ADJUSTABLE})


def _fixed(settings: Settings) -> dict[str, Any]:
    """The settings that make a run the same work."""
    return {name: getattr(settings, name) for name in SETTING_NAMES if name not in ADJUSTABLE}


class Run:
    """Call `create` for a new run, or `load` and then `reopen`, while it is `open`.

    Attributes:
        rows: the metrics of each interval that has been saved.
    """

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder = folder
        self.settings = settings
        self.rows: list[Row] = []
        self.unit = "games" if settings.games else "steps"
        self.model_file = folder / "model.safetensors"
        self._settings_file = folder / SETTINGS_FILE
        self._table_file = folder / "metrics.csv"
        self._stopped_file = folder / "stopped.safetensors"
        self._events_folder = folder / "tensorboard"
        self._goes_on_from_stop = False

    def open(self) -> contextlib.AbstractContextManager[None]:
        """Claim and lock the folder."""
        return claimed(self.folder, RUN, _ADVICE)

    def create(self) -> None:
        """Start the run. It may start again in a folder where it has saved nothing yet."""
        saved = [self.model_file, self._table_file, self._stopped_file, *self._checkpoint_files()]
        if any(path.exists() for path in saved):
            raise OtherWorkError(f"{self.folder} holds a run already; {_ADVICE}")
        text = self.settings.to_toml()
        if self._settings_file.exists() and not holds(self._settings_file, text):
            raise OtherWorkError(f"{self.folder} holds other settings; {_ADVICE}")
        write_atomically(self._settings_file, text)
        self._describe()

    def load(self) -> tuple[Weights | None, Weights | None]:
        """The newest checkpoint that is whole, and the learner as it was stopped after that.

        Either may be None. Nothing is written.
        """
        checkpoint, errors = self._newest_checkpoint()
        if not checkpoint and (errors or self.model_file.exists()):
            cause = errors[0] if errors else f"{self.folder / 'checkpoints'} has no checkpoint"
            raise ValueError(f"the run cannot be continued, and is left as it is: {cause}")
        if checkpoint:
            self.rows = [_read_row(row) for row in checkpoint.notes["metrics"]]
        stopped = None
        try:
            stopped = self._load_stopped()
        except ValueError as error:
            errors.append(str(error))
        self._goes_on_from_stop = stopped is not None
        self._check_settings(stopped or checkpoint)
        for cause in errors:
            warnings.warn(f"{cause}; continuing from the checkpoint before", stacklevel=1)
        return checkpoint, stopped

    def reopen(self, checkpoint: Weights | None, model: Weights | None) -> None:
        """Bring all files up to date with the settings, the checkpoint and the model in it."""
        written = Settings.from_toml(self._settings_file)
        changes = {
            name: getattr(self.settings, name)
            for name in ADJUSTABLE
            if getattr(self.settings, name) != getattr(written, name)
        }
        if changes:
            write_atomically(self._settings_file, edited_text(self._settings_file, changes))
        self._describe()
        if checkpoint is None or model is None:
            return
        if self.model_file.exists() and not self._is_own_model(checkpoint):
            set_aside(self.model_file)  # the user's own, or that of a checkpoint since lost
        self.publish(model, is_last=True)
        self._remove_outdated(keep_stopped=self._goes_on_from_stop)

        # The events may lack the last row, or have rows of a checkpoint since lost.
        own_events = [
            *migrations.event_files(self._events_folder, checkpoint.notes),
            *self._events_folder.glob(f"events.*{reports.EVENTS_SUFFIX}"),
        ]
        with warn_if_busy(self._events_folder, "--resume writes it afresh"):
            for path in own_events:
                path.unlink(missing_ok=True)
        self._log(self.rows)

    def save(self, row: Row, checkpoint: Weights) -> None:
        """Keep an interval."""
        rows = [*self.rows, row]
        path = self._checkpoint_file(len(rows))
        path.parent.mkdir(exist_ok=True)
        save_weights(path, checkpoint.with_notes(**self._notes(rows)))
        self.rows = rows
        self._remove_outdated(keep_stopped=False)
        self._log([row])

    def save_stopped(self, checkpoint: Weights, seconds: float) -> None:
        """Keep what has been learned since the last interval ended."""
        notes = self._notes(self.rows) | {"seconds": seconds}
        save_weights(self._stopped_file, checkpoint.with_notes(**notes))

    def publish(self, model: Weights, is_last: bool) -> None:
        """Write the model, the table and the curve. Only the last model cannot wait."""
        if is_last:
            save_weights(self.model_file, model, "float16")
        else:
            with warn_if_busy(self.model_file, _LATER):
                save_weights(self.model_file, model, "float16")
        with warn_if_busy(self._table_file, _LATER):
            if self._table_file.exists() and not self._is_own_table():
                set_aside(self._table_file)
            write_atomically(self._table_file, reports.table(self.rows))
        curve_file = self.folder / "curve.png"
        with warn_if_busy(curve_file, _LATER):
            write_atomically(curve_file, reports.curve(self.rows, self.settings, self.unit))

    def _remove_outdated(self, keep_stopped: bool) -> None:
        newest_outdated = len(self.rows) - self.settings.checkpoints
        paths = [path for path in self._checkpoint_files() if int(path.stem) <= newest_outdated]
        if not keep_stopped:
            paths.append(self._stopped_file)
        for path in paths:
            with contextlib.suppress(PermissionError):  # Windows, while another program reads it
                path.unlink(missing_ok=True)

    def _notes(self, rows: list[Row]) -> dict[str, Any]:
        return {"metrics": [_stored_row(row) for row in rows], "settings": self.settings.to_toml()}

    def _log(self, rows: list[Row]) -> None:
        folder = self._events_folder
        with warn_if_busy(folder, "--resume writes it afresh"), naming(folder):
            reports.log_events(folder, rows, self.unit, len(self.rows))

    def _describe(self) -> None:
        path = self.folder / "run.json"
        if path.exists():
            return
        about = {
            "format": FORMAT,
            "seed": self.settings.seed,
            "versions": versions("torch"),
            "platform": f"{platform.system()} {platform.machine()}",
        }
        write_atomically(path, json.dumps(about, indent=2) + "\n")

    def _checkpoint_file(self, interval: int) -> Path:
        return self.folder / "checkpoints" / f"{interval:06}.safetensors"

    def _checkpoint_files(self) -> list[Path]:
        return sorted(self.folder.glob(f"checkpoints/{'[0-9]' * 6}.safetensors"))

    def _newest_checkpoint(self) -> tuple[Weights | None, list[str]]:
        """It, and what is wrong with each newer one."""
        errors: list[str] = []
        for path in reversed(self._checkpoint_files()):
            try:
                return _load_checkpoint(path, int(path.stem)), errors
            except ValueError as error:
                errors.append(str(error))
        return None, errors

    def _load_stopped(self) -> Weights | None:
        """None also if it does not follow on the rows, as when a kill came just after a save."""
        if not self._stopped_file.exists():
            return None
        stopped = load_weights(self._stopped_file)
        if stopped.notes.get("metrics") != [_stored_row(row) for row in self.rows]:
            return None
        return stopped if "seconds" in stopped.notes else None

    def _check_settings(self, checkpoint: Weights | None) -> None:
        """The settings' file must be whole, and still describe the run that made the checkpoint."""
        path = self._settings_file
        written = read_settings(path, SETTING_NAMES)
        for name in ("algo", "seed", self.unit):
            if name not in written:
                raise ValueError(f"{path} is damaged: it has no {name}")
        if checkpoint is None:
            return
        if checkpoint.algo != self.settings.algo:
            raise ValueError(f"{path} has been changed: the checkpoint is of {checkpoint.algo}")
        if "settings" in checkpoint.notes:
            trained = Settings(**tomllib.loads(checkpoint.notes["settings"]))
        else:
            known = migrations.settings_in_0_1(self.folder, checkpoint.rules, checkpoint.width)
            trained = dataclasses.replace(self.settings, **known)
        if found := difference(_fixed(trained), _fixed(self.settings)):
            raise ValueError(
                f"{path} has been changed: the run was trained with {found}. "
                "Put that back, or start a new run"
            )

    def _is_own_model(self, newest: Weights) -> bool:
        """Whether the run wrote the model. After a kill it may be one checkpoint behind."""
        try:
            model = load_weights(self.model_file)
            if _is_part_of(model, newest):
                return True
            return _is_part_of(model, load_weights(self._checkpoint_file(len(self.rows) - 1)))
        except (ValueError, FileNotFoundError):
            return False

    def _is_own_table(self) -> bool:
        """Whether the run wrote the table, though perhaps before its last rows."""
        found = self._table_file.read_bytes()
        row_count = max(0, found.count(b"\n") - 1)
        return found == reports.table(self.rows[:row_count])


def _load_checkpoint(path: Path, interval: int) -> Weights:
    checkpoint = load_weights(path)
    rows = checkpoint.notes.get("metrics")
    if not isinstance(rows, list) or not rows or len(rows) != interval:
        raise ValueError(f"{path} is not the checkpoint of interval {interval}")
    return checkpoint


def _is_part_of(model: Weights, checkpoint: Weights) -> bool:
    """Whether a published model has the checkpoint's tensors, rounded as they are to publish."""
    if not model.tensors.keys() <= checkpoint.tensors.keys():
        return False
    shared = {name: checkpoint.tensors[name] for name in model.tensors}
    rounded = stored_tensors(checkpoint._replace(tensors=shared), "float16")
    return all(np.array_equal(model.tensors[name], rounded[name]) for name in rounded)


def _stored_row(row: Row) -> dict[str, float | None]:
    """JSON has no NaN."""
    return {name: None if math.isnan(value) else value for name, value in row.items()}


def _read_row(stored: dict[str, float | None]) -> Row:
    return {name: math.nan if value is None else value for name, value in stored.items()}
