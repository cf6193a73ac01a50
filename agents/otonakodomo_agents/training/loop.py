"""The loop around a learner: progress, evaluation and checkpoints."""

import os
import time
from pathlib import Path
from typing import Protocol

import numba
from tqdm import tqdm

from otonakodomo_env._util.checks import brief, check_path
from otonakodomo_env._util.extras import require
from otonakodomo_env._util.files import locked

from ..lookahead import AGENT_STREAM
from ..playing import win_and_draw_rates
from ..registry import make
from ..weights import Weights
from .run import Row, Run
from .settings import Settings


class Learner(Protocol):
    done: int  # games or steps

    def advance(self, progress: float, most: int) -> None:
        """Learn for a moment, from about `most` or fewer. `progress` runs from 0 to 1."""

    def metrics(self) -> Row:
        """Since the last call."""

    def model(self) -> Weights:
        """What it takes to play."""

    def checkpoint(self) -> Weights:
        """What it takes to go on learning."""

    def restore(self, checkpoint: Weights) -> None: ...


def train(settings: Settings, out: str | os.PathLike[str], *, progress: bool = True) -> Path:
    """Train into the new folder `out`, and return the path of the model."""
    if not isinstance(settings, Settings):
        raise ValueError(f"expected Settings, such as Settings(algo='td'), not {brief(settings)}")
    run, learner = Run(check_path("out", out), settings), _learner(settings)
    run.create()
    with locked(run.folder):
        return _drive(run, learner, progress)


def resume(folder: str | os.PathLike[str], *, progress: bool = True) -> Path:
    """Continue a run from its last checkpoint, and return the path of the model."""
    path = check_path("the run", folder) / "settings.toml"
    if not path.is_file():
        raise FileNotFoundError(f"there is no run to resume in {folder}: it has no settings.toml")
    run = Run(Path(folder), Settings.from_toml(path))
    learner = _learner(run.settings)
    with locked(run.folder):
        if checkpoint := run.latest():
            learner.restore(checkpoint)
            run.publish(learner.model())
        return _drive(run, learner, progress)


def _learner(settings: Settings) -> Learner:
    threads = settings.threads or numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    if settings.algo == "td":
        from ..td.learner import TDLearner

        return TDLearner(settings, threads)
    require("sb3_contrib", "train")
    from ..distilled.learner import PPOLearner

    return PPOLearner(settings, threads)


def _drive(run: Run, learner: Learner, show: bool) -> Path:
    settings = run.settings
    total = settings.games or settings.steps
    began = time.monotonic() - (run.rows[-1]["seconds"] if run.rows else 0)

    def progress() -> float:
        by_clock = (time.monotonic() - began) / (60 * settings.minutes) if settings.minutes else 0
        return min(1.0, max(learner.done / total, by_clock))

    bar = tqdm(
        total=total, initial=learner.done, unit=f" {run.unit}", unit_scale=True, disable=not show
    )
    try:
        while not run.rows or progress() < 1:
            goal = (int(progress() * settings.intervals + 1e-9) + 1) / settings.intervals
            while not learner.done or progress() < min(goal, 1):
                learner.advance(progress(), max(1, round(goal * total) - learner.done))
                bar.update(min(learner.done, total) - bar.n)
            row = {run.unit: learner.done, **_evaluate(learner.model(), settings)}
            row |= learner.metrics() | {"seconds": round(time.monotonic() - began, 1)}
            run.save(row, learner.checkpoint())
            run.publish(learner.model())
            bar.set_postfix({r: f"{row[f'wins_against_{r}']:.0%}" for r in ("random", "greedy")})
    finally:
        bar.close()
        run.close()
    return run.folder / "model.safetensors"


def _evaluate(model: Weights, settings: Settings) -> Row:
    """On dice that the training never sees."""
    agent, row = make(model.algo, weights=model), {}
    seed = settings.seed ^ (AGENT_STREAM << 60)
    for rival in ("random", "greedy"):
        rates = win_and_draw_rates(agent, make(rival, seed), model.rules, settings.eval_games, seed)
        row[f"wins_against_{rival}"], row[f"draws_against_{rival}"] = rates
    return row
