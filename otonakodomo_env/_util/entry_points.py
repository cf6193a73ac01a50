"""Finds agents by name, without importing the agents' package."""

import functools
import sys
from importlib.metadata import EntryPoints, entry_points
from typing import Any

from .checks import check_choice

GROUP = "otonakodomo.agents"


@functools.lru_cache(maxsize=2)
def _registry(import_path: tuple[str, ...], group: str = GROUP) -> EntryPoints:
    """Reading every package's metadata is slow, so it is done once for each import path."""
    return entry_points(group=group)


def registered_names() -> list[str]:
    return sorted(_registry(tuple(sys.path)).names)


def registered_factory(name: str) -> Any:
    """What makes the agent of that name; it takes `seed` and the agent's own parameters."""
    return _registry(tuple(sys.path))[
        check_choice("an agent's name", name, registered_names())
    ].load()


def make_agent(spec: Any, seed: int, trust_pickle: bool) -> Any:
    """`otonakodomo_agents.make`."""
    found = _registry(tuple(sys.path), "otonakodomo.specs")
    if "make" not in found.names:  # an editable install from before that entry point
        return registered_factory(spec)(seed=seed)
    return found["make"].load()(spec, seed, trust_pickle=trust_pickle)
