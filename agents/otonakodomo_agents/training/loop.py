"""The loop around a learner: progress, evaluation and checkpoints."""

import dataclasses
import importlib
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from tqdm import tqdm

from otonakodomo_env import Progress
from otonakodomo_env._util.checks import brief, check_path
from otonakodomo_env._util.entry_points import registered_factory
from otonakodomo_env._util.extras import require

from ..common.imports import name_of
from ..common.lookahead import AGENT_STREAM
from ..playing import play_games, rotating_seats
from .algorithms import ALGORITHMS
from .learner import Learner, Row
from .run import Run
from .settings import Settings
from .weights import Weights

Callback = Callable[[Row], Any]


def train(
    settings: Settings,
    out: str | os.PathLike[str],
    *,
    network: Any = None,
    callback: Callback | None = None,
    progress: bool = True,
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

    Examples:
        >>> train(Settings(players=3), "runs/three", callback=print)  # doctest: +SKIP
    """
    if not isinstance(settings, Settings):
        raise ValueError(f"expected Settings, such as Settings(algo='td'), not {brief(settings)}")
    if settings.teacher not in (None, "td") and not os.path.exists(settings.teacher):  # noqa: PTH110
        raise ValueError(
            f"teacher must be td or the path of td weights, not {brief(settings.teacher)}: "
            "its estimates of the outcome are imitated too, and no other agent has them"
        )
    if network is not None:
        settings = dataclasses.replace(settings, network=name_of(network))
    _check_hooks(settings, network, callback)
    run, learner = Run(check_path("out", out), settings), _learner(settings, network)
    with run.open():
        run.create()
        return _drive(run, learner, network, callback, progress)


def resume(
    folder: str | os.PathLike[str],
    *,
    network: Any = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Path:
    """Continue a run from its last checkpoint, and return the path of the model.

    Args:
        folder: the run's.
        network: the one that `train` was given, if any.
        callback: as for `train`.
        progress: show a progress bar.

    Examples:
        >>> resume("runs/three")  # doctest: +SKIP
    """
    path = check_path("the run", folder) / "settings.toml"
    if not path.is_file():
        raise FileNotFoundError(f"there is no run to resume in {folder}: it has no settings.toml")
    run = Run(Path(folder), Settings.from_toml(path))
    _check_hooks(run.settings, network, callback)
    learner = _learner(run.settings, network)
    with run.open():
        if checkpoint := run.latest():
            learner.restore(checkpoint)
            run.publish(learner.model(), last=True)
        return _drive(run, learner, network, callback, progress)


def _check_hooks(settings: Settings, network: Any, callback: Any) -> None:
    if settings.network and network is None:
        raise ValueError(
            f"the settings record the network {brief(settings.network)}, but settings never cause "
            "an import. Name it yourself: --network module:Class, or network= to train or resume"
        )
    if network is not None and not settings.network:
        raise ValueError("this run has the built-in network, and cannot be given another")
    if callback is not None and not callable(callback):
        raise ValueError(f"callback must be a function of a row of metrics, not {brief(callback)}")


def _learner(settings: Settings, network: Any) -> Learner:
    threads = settings.threads or numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    algorithm = ALGORITHMS[settings.algo]
    if algorithm.needs:
        require(algorithm.needs, "train")
    module, name = algorithm.learner.split(":")
    learner = getattr(importlib.import_module(f"..{module}", __package__), name)
    return learner(settings, threads, **_keywords(network))


def _keywords(network: Any) -> dict[str, Any]:
    return {} if network is None else {"network": network}


def _drive(run: Run, learner: Learner, network: Any, callback: Callback | None, show: bool) -> Path:
    settings = run.settings
    total = settings.games or settings.steps
    began = time.monotonic() - (run.rows[-1]["seconds"] if run.rows else 0)

    def progress() -> float:
        by_clock = (time.monotonic() - began) / (60 * settings.minutes) if settings.minutes else 0
        return min(1.0, max(learner.done / total, by_clock))

    bar = tqdm(
        total=total, initial=learner.done, unit=f" {run.unit}", unit_scale=True, disable=not show
    )
    with bar:
        while not run.rows or progress() < 1:
            goal = (int(progress() * settings.intervals + 1e-9) + 1) / settings.intervals
            while not learner.done or progress() < min(goal, 1):
                learner.advance(progress(), max(1, round(goal * total) - learner.done))
                bar.update(min(learner.done, total) - bar.n)
            row = {run.unit: learner.done, **_evaluate(learner.model(), settings, network)}
            row |= learner.metrics() | {"seconds": round(time.monotonic() - began, 1)}
            run.save(row, learner.checkpoint())
            run.publish(learner.model(), last=progress() >= 1)
            bar.set_postfix({r: f"{row[f'wins_against_{r}']:.0%}" for r in ("random", "greedy")})
            if callback and isinstance(go_on := callback(dict(row)), bool | np.bool_) and not go_on:
                break
    return run.folder / "model.safetensors"


def _evaluate(model: Weights, settings: Settings, network: Any) -> Row:
    """In each seat in turn, on dice that the training never sees."""
    quick = {"budget": 0} if model.algo == "expert" else _keywords(network)
    agent, rules, row = registered_factory(model.algo)(weights=model, **quick), model.rules, {}
    seed, games = settings.seed ^ (AGENT_STREAM << 60), np.arange(settings.eval_games)
    seats, seating = rotating_seats(len(games), rules.players)
    for rival in ("random", "greedy"):
        agents = agent, registered_factory(rival)(seed)
        final = play_games(agents, seating, rules, seed, games // rules.players).final
        row[f"wins_against_{rival}"] = float(np.mean(final.winner == seats))
        row[f"draws_against_{rival}"] = float(np.mean(final.winner < 0))
    for name, by_seat in Progress.of(final)._asdict().items():  # against greedy
        row[name] = float(by_seat[games, seats].mean())
    return row
