"""Turns the weights, runs and settings of earlier releases into today's as they are read."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from otonakodomo_env import Rules

#: The algorithm that release 0.1 called `ppo`. Its weights play, but it cannot be trained.
DISTILLED = "distilled"
DISTILLED_SETTINGS = ("imitate", "teacher")


def algorithm(algo: str, notes: Mapping[str, Any]) -> str:
    """The algorithm of a weights file. Since release 0.2, `ppo` always notes its network."""
    if algo == "ppo" and "network" not in notes:
        return DISTILLED
    return algo


def current_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Stored settings without those of `distilled`, which a pickle holds as None."""
    has_its_settings = any(stored.get(name) is not None for name in DISTILLED_SETTINGS)
    if has_its_settings or stored.get("algo") == DISTILLED:
        raise ValueError(
            "these are settings of distilled (the ppo of release 0.1), which can no longer be "
            "trained. Its weights still play, and release 0.3 can finish its runs"
        )
    return {name: value for name, value in stored.items() if name not in DISTILLED_SETTINGS}


def settings_in_0_1(folder: Path, rules: Rules, width: int) -> dict[str, Any]:
    """The checkpoints of release 0.1 hold no settings, so only these few are known of a run."""
    known = {"without": ()} | rules.to_dict() | {"width": width}
    with suppress(OSError, ValueError, LookupError, TypeError):
        known["seed"] = json.loads((folder / "run.json").read_bytes())["seed"]
    return known


def event_files(folder: Path, notes: Mapping[str, Any]) -> Iterable[Path]:
    """TensorBoard's files in `folder`, as the release that wrote a checkpoint named them."""
    if "settings" not in notes:  # release 0.1
        return folder.glob("events.out.tfevents.[0-9]*")
    return folder.glob("events.out.tfevents.metrics")


def is_same_network(recorded: str, names: Iterable[str]) -> bool:
    """Before release 0.4, a run knew a user's network only by its "module:Class".

    The module does not count, since a script is `__main__` only while it is the one that runs.
    """
    return any(name.rpartition(":")[2] == recorded.rpartition(":")[2] for name in names)
