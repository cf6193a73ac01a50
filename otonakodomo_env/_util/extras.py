"""Optional dependencies."""

import importlib
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}, which the '{extra}' extra installs: "
            f"pip install 'otonakodomo-env[{extra}]' (in a clone: pip install '.[{extra}]')",
            name=error.name,
        ) from error
