"""Which of an agent's methods is to be asked about many games."""

from typing import Any

_METHODS = "act_many", "act_batch", "act"


def fastest_method(agent: Any) -> str:
    """A method of its own comes before a faster one that it only inherits or passes on."""
    spaces = getattr(agent, "__dict__", ()), *map(vars, type(agent).__mro__)
    defined = (name for space in spaces for name in _METHODS if name in space)
    return next(defined, None) or next((name for name in _METHODS if hasattr(agent, name)), "act")


def is_batched(agent: Any) -> bool:
    """Whether it may meet several games at once, and so remembers nothing between its steps."""
    return getattr(agent, "batched", fastest_method(agent) != "act")
