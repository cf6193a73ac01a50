"""The loop around a learner. Each interval it learns, is evaluated, and is saved."""

import dataclasses
import importlib
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numba
import numpy as np
from tqdm import tqdm

from otonakodomo_env._util.checks import brief, check_bool, check_path
from otonakodomo_env._util.extras import require

from ..common.imports import NetworkSource, name_of
from .algorithms import ALGORITHMS
from .learner import Learner, Row
from .run import SETTINGS_FILE, Run, adjusted
from .scores import RIVALS, scores
from .settings import Settings
from .signals import signals_held

Callback: TypeAlias = Callable[[Row], object]


def train(
    settings: Settings,
    out: str | os.PathLike[str],
    *,
    network: NetworkSource = None,
    callback: Callback | None = None,
    progress: bool = True,
    resume: bool = False,
) -> Path:
    """Train an agent by self-play, and return the path of the model.

    Args:
        settings: the algorithm, the rules and the rest.
        out: a new folder for the run.
        network: for `ppo` or `ppo-flat`, a torch module with a policy's signature, in place of the
            built-in one. Give its class, which is called with the `Rules`; "module:Class"; or an
            instance, which is copied, and left as it is.
        callback: gets each interval's row of metrics, once it is saved. If it returns False, or
            raises, the run stops; `resume` can continue it.
        progress: show a progress bar.
        resume: if `out` holds this run already, continue it. So a job that is stopped and started
            again can make the same call each time. Only the settings that say how long the run
            is, where it runs and how it is watched may differ from the run's own.

    Examples:
        >>> train(Settings(players=3), "runs/three", callback=print)  # doctest: +SKIP
    """
    if not isinstance(settings, Settings):
        raise ValueError(f"expected Settings, such as Settings(algo='td'), not {brief(settings)}")
    folder = check_path("out", out)
    if check_bool("resume", resume) and (folder / SETTINGS_FILE).is_file():
        run = Run(folder, adjusted(folder, settings))
        return _Training(run, network, callback, progress).resume()
    if network is not None:
        settings = dataclasses.replace(settings, network=name_of(network))
    return _Training(Run(folder, settings), network, callback, progress).start()


def resume(
    folder: str | os.PathLike[str],
    *,
    network: NetworkSource = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Path:
    """Continue a run from where it stopped, and return the path of the model.

    Args:
        folder: the run's.
        network: the one that `train` was given, if any. One that computes anything else from the
            run's weights is refused.
        callback: as for `train`.
        progress: show a progress bar.

    Examples:
        >>> resume("runs/three")  # doctest: +SKIP
    """
    path = check_path("the run", folder)
    if not (path / SETTINGS_FILE).is_file():
        raise FileNotFoundError(f"there is no run to resume in {path}: it has no {SETTINGS_FILE}")
    run = Run(path, Settings.from_toml(path / SETTINGS_FILE))
    return _Training(run, network, callback, progress).resume()


class _Training:
    """One process's part of a run. All is checked before anything is written."""

    def __init__(
        self, run: Run, network: NetworkSource, callback: Callback | None, show_bar: bool
    ) -> None:
        if callback is not None and not callable(callback):
            raise ValueError(
                f"callback must be a function of a row of metrics, not {brief(callback)}"
            )
        self._run = run
        self._settings = run.settings
        self._network = network
        self._callback = callback
        self._show_bar = check_bool("progress", show_bar)
        self._learner = _make_learner(run.settings, network)
        self._total = run.settings.games or run.settings.steps
        self._began = time.monotonic()
        self._is_updating = False

    def start(self) -> Path:
        with self._run.open():
            self._run.create()
            self._train(seconds_before=0)
        return self._run.model_file

    def resume(self) -> Path:
        run = self._run
        with run.open():
            checkpoint, stopped = run.load()
            model = None
            seconds = 0.0
            if checkpoint:
                self._learner.restore(checkpoint)
                model = self._learner.model()
                seconds = run.rows[-1]["seconds"]
            if stopped:
                self._learner.restore(stopped)
                seconds = stopped.notes["seconds"]
            run.reopen(checkpoint, model)
            self._train(seconds)
        return run.model_file

    def _train(self, seconds_before: float) -> None:
        self._began = time.monotonic() - seconds_before
        saved = self._learner.done
        try:
            self._run_intervals()
        except (KeyboardInterrupt, SystemExit):
            if self._run.rows:
                saved = max(saved, int(self._run.rows[-1][self._run.unit]))
            if self._learner.done > saved and not self._is_updating:
                with signals_held():
                    self._run.save_stopped(self._learner.checkpoint(), self._seconds())
            raise

    def _run_intervals(self) -> None:
        run = self._run
        reported = 0.0  # the share of the run that has its rows
        if run.rows:
            reported = self._share(run.rows[-1][run.unit], run.rows[-1]["seconds"])
        with tqdm(
            total=self._total,
            initial=self._learner.done,
            unit=f" {run.unit}",
            unit_scale=True,
            disable=not self._show_bar,
        ) as bar:
            while reported < 1:
                self._learn_until(self._end_of_interval(reported), bar)
                row = self._measure()
                run.save(row, self._learner.checkpoint())
                run.publish(self._learner.model(), is_last=self._progress() >= 1)
                bar.set_postfix({rival: f"{row[f'wins_against_{rival}']:.0%}" for rival in RIVALS})
                if self._callback_stops(row):
                    return
                reported = self._progress()

    def _learn_until(self, goal: float, bar: tqdm) -> None:
        learner = self._learner
        while learner.done == 0 or self._progress() < goal:
            remaining = max(1, round(goal * self._total) - learner.done)
            with signals_held():
                self._is_updating = True  # a checkpoint would hold half an update
                learner.advance(self._progress(), remaining)
                self._is_updating = False
            bar.update(min(learner.done, self._total) - bar.n)

    def _measure(self) -> Row:
        row: Row = {self._run.unit: self._learner.done}
        row |= scores(self._learner.model(), self._settings, self._network)
        row |= self._learner.metrics()
        row["seconds"] = round(self._seconds(), 1)
        return row

    def _callback_stops(self, row: Row) -> bool:
        """Only False stops the run. A callback such as `print` returns None."""
        if self._callback is None:
            return False
        answer = self._callback(dict(row))
        return isinstance(answer, bool | np.bool_) and not answer

    def _seconds(self) -> float:
        return time.monotonic() - self._began

    def _progress(self) -> float:
        return self._share(self._learner.done, self._seconds())

    def _share(self, done: float, seconds: float) -> float:
        """How much of the run is over, from 0 to 1: by its length, or sooner by the clock."""
        share = done / self._total
        if self._settings.minutes:
            share = max(share, seconds / (60 * self._settings.minutes))
        return min(1.0, share)

    def _end_of_interval(self, share: float) -> float:
        intervals = self._settings.intervals
        finished = int(share * intervals + 1e-9)  # the margin is for rounding
        return min(1.0, (finished + 1) / intervals)


def _make_learner(settings: Settings, network: NetworkSource) -> Learner:
    if settings.network and network is None:
        raise ValueError(
            f"the settings record the network {brief(settings.network)}, but settings never cause "
            "an import. Name it yourself: --network module:Class, or network= to train or resume"
        )
    if network is not None and not settings.network:
        raise ValueError("this run has the built-in network, and cannot be given another")
    algorithm = ALGORITHMS[settings.algo]
    if algorithm.needs:
        require(algorithm.needs, "train")
    module, name = algorithm.learner.split(":")
    learner_class = getattr(importlib.import_module(f"..{module}", __package__), name)
    threads = settings.threads or numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    if network is None:
        return learner_class(settings, threads)
    return learner_class(settings, threads, network=network)
