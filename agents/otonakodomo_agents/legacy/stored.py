"""Turns what release 0.1 stored into today's: weights, runs and pickles."""

import dataclasses
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from otonakodomo_env import Rules


def algorithm(algo: str, notes: dict[str, Any]) -> str:
    """Its `ppo` is now `distilled`. Today's `ppo` always notes its network."""
    return "distilled" if algo == "ppo" and "network" not in notes else algo


def run_settings(folder: Path, rules: Rules, width: int) -> dict[str, Any]:
    """Its checkpoints hold no settings, so these few are all that is known of a run."""
    known = dataclasses.asdict(rules) | {"width": width}
    with suppress(OSError, ValueError, LookupError, TypeError):
        known["seed"] = json.loads((folder / "run.json").read_bytes())["seed"]
    return known


def drop_event_files(folder: Path, notes: dict[str, Any]) -> None:
    """It named TensorBoard's files by the clock, so a resumed run would show each row twice."""
    for path in (
        () if "settings" in notes else folder.glob("tensorboard/events.out.tfevents.[0-9]*")
    ):
        path.unlink()


def mcts_attributes(state: dict[str, Any]) -> dict[str, Any]:
    """It pickled the tree, whose size gives the simulations."""
    if "_tree" in state:
        state["_simulations"] = len(state.pop("_tree")) - 2
    return state
