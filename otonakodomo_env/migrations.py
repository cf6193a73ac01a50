"""The module names that release 0.1 left in users' pickles and Gymnasium specs.

Later releases' files name the modules of today. Importing the package registers these.
"""

import functools
import importlib
import sys
from types import ModuleType

_MOVED = {
    "_aec": "envs.aec",
    "_env_options": "envs.options",
    "_game": "core.game",
    "_gym": "envs.single_seat",
    "_record": "core.record",
    "_render": "envs.renderer",
    "_rules": "core.rules",
    "_vector": "envs.vector",
}


def _look_up(home: str, name: str) -> object:
    if name.startswith("__"):  # tools ask every module for such names, and must import nothing
        raise AttributeError(name)
    return getattr(importlib.import_module(f".{home}", __package__), name)


for _old, _home in _MOVED.items():
    _module = ModuleType(f"{__package__}.{_old}")
    vars(_module)["__getattr__"] = functools.partial(_look_up, _home)
    sys.modules[_module.__name__] = _module
