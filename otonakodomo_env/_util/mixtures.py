"""A mixture: a mapping from agents to weights, from which one agent is drawn for each game."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .checks import brief, check_float


def check_mixture(mixture: Mapping[Any, Any]) -> tuple[list[Any], NDArray[np.float64]]:
    """The members that can be drawn, and each one's share of the games.

    A member with a weight of 0 is left out, so that a sweep over weights may reach 0.
    """
    if not mixture:
        raise ValueError('the mixture is empty: give agents and weights, as in {"td": 1}')
    members = []
    weights = []
    for member, given in mixture.items():
        weight = check_float(f"in a mixture, the weight of {brief(member)}", given)
        if weight > 0:
            members.append(member)
            weights.append(weight)
    if not members:
        raise ValueError("a mixture needs a weight above 0, and all of these are 0")
    return members, np.divide(weights, sum(weights))


def agent_names(agents: Iterable[object]) -> list[str]:
    """A spec is its own name, and an object has its class's. Repeats get "#2" and so on."""
    names: list[str] = []
    for agent in agents:
        if isinstance(agent, str | os.PathLike):
            base = str(os.fspath(agent))  # plain text, without the files that a `Spec` carries
        else:
            base = agent.__class__.__name__  # through a wrapper, which `type` would name
        name = base
        repeat = 1
        while name in names:
            repeat += 1
            name = f"{base}#{repeat}"
        names.append(name)
    return names
