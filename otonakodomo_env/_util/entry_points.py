"""Finds agents through entry points, since the environment never imports the agents' package."""

import functools
import importlib
import os
import sys
from collections.abc import Callable
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from typing import Any

from .checks import check_choice

GROUP = "otonakodomo.agents"  # a factory for each agent's name; other packages may add theirs
_SPECS_GROUP = "otonakodomo.specs"


@functools.lru_cache(maxsize=2)
def _read_group(group: str, import_path: tuple[str, ...]) -> EntryPoints:
    """Reading every package's metadata is slow, so it is done once for each import path."""
    return entry_points(group=group)


def _group(group: str) -> EntryPoints:
    return _read_group(group, tuple(sys.path))


def registered_names() -> list[str]:
    """Those of the built-in agents, and of any that other packages add."""
    return sorted(_group(GROUP).names)


def registered_factory(name: str) -> Callable[..., Any]:
    """What makes the agent of that name; it takes `seed` and the agent's own parameters."""
    return _group(GROUP)[check_choice("an agent's name", name, registered_names())].load()


def _make() -> EntryPoint:
    found = _group(_SPECS_GROUP)
    if "make" not in found.names:
        raise ImportError("otonakodomo-env's entry points are missing; install it again with pip")
    return found["make"]


def make_agent(spec: str | os.PathLike[str], seed: int, trust_pickle: bool) -> Any:
    """`otonakodomo_agents.make`."""
    return _make().load()(spec, seed, trust_pickle=trust_pickle)


def read_spec(spec: str | os.PathLike[str]) -> str:
    """`otonakodomo_agents.registry.Spec`: the text, with the files that it names read once."""
    return importlib.import_module(_make().module).Spec(spec)
