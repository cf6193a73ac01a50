"""A mixture: a dict from agents to weights, from which one agent is drawn for each game."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from .checks import brief, check_float


def check_mixture(mixture: Mapping[Any, Any]) -> tuple[list[Any], np.ndarray[Any, Any]]:
    """Its members, and each one's share of the games."""
    if not mixture:
        raise ValueError('the mixture is empty: give agents and weights, as in {"td": 1}')
    weights = []
    for member, weight in mixture.items():
        try:
            weights.append(check_float("a weight", weight, low=1e-300))
        except ValueError:
            raise ValueError(
                f"a mixture's weights must be positive numbers, and that of {brief(member)} is "
                f"{brief(weight)}"
            ) from None
    return list(mixture), np.divide(weights, sum(weights))


def agent_names(agents: list[Any]) -> list[str]:
    """A spec is its own name, and an object has its class's. Repeats get "#2" and so on."""
    names: list[str] = []
    for agent in agents:
        is_spec = isinstance(agent, str | os.PathLike)
        base = name = os.fspath(agent) if is_spec else type(agent).__name__
        repeat = 1
        while name in names:
            name = f"{base}#{(repeat := repeat + 1)}"
        names.append(name)
    return names
