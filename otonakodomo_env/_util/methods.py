"""Which of an agent's methods is to be asked about many games."""

_METHODS = ("act_many", "act_batch", "act")  # the fastest first


def fastest_method(agent: object) -> str:
    """A method of its own comes before a faster one that it only inherits or passes on.

    So a subclass that changes only `act` is not played by its parent's `act_many`.
    """
    namespaces = [getattr(agent, "__dict__", {}), *map(vars, type(agent).__mro__)]
    for namespace in namespaces:
        for name in _METHODS:
            if name in namespace:
                return name
    for name in _METHODS:  # a wrapper that passes everything on, by `__getattr__`
        if hasattr(agent, name):
            return name
    return "act"


def is_batched(agent: object) -> bool:
    """Whether it may meet several games at once, and so remembers nothing between its steps."""
    return getattr(agent, "batched", fastest_method(agent) != "act")
