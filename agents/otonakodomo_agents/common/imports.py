"""Imports the code that a user names as `module:attribute`."""

import importlib
import re
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

#: How a user names a network: "module:attribute", a class or function that takes the rules, or a
#: torch module to copy. None is the built-in one.
NetworkSource: TypeAlias = str | Callable[..., Any] | None

#: "module:attribute", either of which may have dots.
IMPORTED = re.compile(r"([^\W\d][\w.]*):([^\W\d][\w.]*)")


def import_attribute(module: str, attribute: str) -> Any:
    if "" not in sys.path:  # as `python -m` would have it; an installed command does not
        sys.path.append("")
    try:
        found = importlib.import_module(module)
        for part in attribute.split("."):
            found = getattr(found, part)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"cannot import {module}:{attribute} ({cause})") from error
    return found


def name_of(code: object) -> str:
    """What a run records of a class, a function or an instance. It is shown, and never imported."""
    if isinstance(code, str):
        return code
    named: Any = code if hasattr(code, "__qualname__") else type(code)
    return f"{named.__module__}:{named.__qualname__}"
