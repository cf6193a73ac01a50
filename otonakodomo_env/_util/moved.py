"""Keeps a module's old name working after the module has moved."""

import importlib
import sys
from types import ModuleType
from typing import Any


class _Moved(ModuleType):
    def __init__(self, name: str, homes: list[str]) -> None:
        super().__init__(name)
        self.__homes = homes

    def __getattr__(self, name: str) -> Any:
        for home in [] if name.startswith("__") else self.__homes:
            if hasattr(module := importlib.import_module(home), name):
                return getattr(module, name)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


def keep_importable(package: str, moves: dict[str, str]) -> None:
    """`moves` gives, for each old module of `package`, the modules that now have its names.

    Those are imported only when a name is asked for.
    """
    for old, new in moves.items():
        homes = [f"{package}.{home}" for home in new.split()]
        module = sys.modules[f"{package}.{old}"] = _Moved(f"{package}.{old}", homes)
        parent, _, child = module.__name__.rpartition(".")
        setattr(importlib.import_module(parent), child, module)
