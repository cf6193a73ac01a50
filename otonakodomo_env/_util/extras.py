"""Optional dependencies, and which versions are installed."""

import contextlib
import importlib
import platform
from importlib import metadata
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


def versions(*packages: str) -> dict[str, str]:
    """Of Python, the core packages, and those of `packages` that are installed."""
    found = {"python": platform.python_version()}
    for package in ("otonakodomo-env", "numpy", "numba", *packages):
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found
