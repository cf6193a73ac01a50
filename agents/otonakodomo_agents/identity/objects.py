"""A digest of any object that is the same in every process, as its pickle is not."""

import dis
import functools
import hashlib
import inspect
import random
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from otonakodomo_env import Rules

from .sources import OURS, file_digest, is_library, sources_of

_BOOKKEEPING = ("__module__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl")
_PASSING = re.compile(r"(^|_)(cached?|caches|memo)($|_)", re.IGNORECASE)  # attributes


class Digester:
    """Data counts by value, the user's code by its source, and a library's by its bare name.

    A cache does not count, nor how far a random generator has got. `known(value)` may describe a
    value, or give None. `modules` gathers the source files that were met. What cannot be read
    raises an error.
    """

    def __init__(self, known: Callable[[Any], Any]) -> None:
        self.modules: dict[str, Path] = {}
        self._known, self._is_library = known, functools.cache(is_library)
        self._sources = functools.cache(sources_of)
        self._seen: dict[int, tuple[str, Any]] = {}  # the value is kept, so that its id stays its

    def digest(self, value: Any) -> str:
        if value is None or type(value) in (bool, int, float, complex, str):
            return ascii(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = "itself", value
            data = value
            if not isinstance(value, bytes | bytearray):
                data = " ".join(map(self.digest, self._known(value) or self._parts(value))).encode()
            self._seen[id(value)] = hashlib.sha256(data).hexdigest()[:32], value
        return self._seen[id(value)][0]

    def module(self, name: str) -> list[str]:
        """The digests of a module's sources."""
        self.modules |= self._sources(name)
        return sorted(map(file_digest, self._sources(name).values()))

    def _parts(self, value: Any) -> Any:
        kind, torch = type(value), sys.modules.get("torch")
        if kind in (list, tuple):
            return value
        if kind in (dict, set, frozenset):
            return sorted(map(self.digest, value.items() if kind is dict else value))
        if torch and isinstance(value, torch.Tensor):
            data = value.detach().cpu().to_dense().contiguous().view(-1).view(torch.uint8).numpy()
            return str(value.dtype), tuple(value.shape), data.tobytes()
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return str(value.dtype), value.shape, value.tobytes()
        if isinstance(value, random.Random | np.random.Generator | np.random.RandomState):
            return kind, *self._seed(value)
        if callable(getattr(kind, "fingerprint", None)):
            return kind, value.fingerprint()
        if hasattr(kind, "base_url") and hasattr(value, "api_key"):  # a client: its key is secret
            return kind, str(value.base_url)
        if isinstance(value, Rules):  # its text leaves out options that were added later
            return (value.to_text(),)
        if isinstance(value, ModuleType):
            return (
                [value.__name__]
                if self._is_library(value.__name__)
                else self.module(value.__name__)
            )
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, type | FunctionType):
            return self._definition(value)
        if hasattr(kind, "get_call_template"):  # a Numba function, whose pickle has a random id
            return (value.py_func,)
        if isinstance(value, staticmethod | classmethod | property):
            return (value.fget if isinstance(value, property) else value.__func__,)
        return self._state(value)

    def _definition(self, value: type | FunctionType) -> list[Any]:
        module, parts = value.__module__ or "builtins", list[Any]([value.__qualname__])
        if isinstance(value, FunctionType):
            parts += [cell.cell_contents for cell in value.__closure__ or ()]
        if self._is_library(module):
            return parts
        sources = [] if module == "__main__" else self.module(module)
        if isinstance(value, type):
            members = {k: v for k, v in vars(value).items() if k not in _BOOKKEEPING}
            return [*parts, *sources] if sources else [*parts, value.__bases__, members]
        parts += [value.__defaults__, value.__kwdefaults__, *sources]
        if not sources or value.__name__ == "<lambda>":
            parts.append(self._code(value))
        if not sources:  # in a script or a notebook, where only what it uses counts
            parts += [value.__globals__.get(name) for name in _names(value.__code__)]
        return parts

    def _code(self, function: FunctionType) -> str | CodeType:
        """Its text, unless it was typed at a prompt, or may share its line with another."""
        with suppress(OSError):
            if function.__name__ != "<lambda>":
                return inspect.getsource(function.__code__)
        return function.__code__

    def _seed(self, generator: Any) -> list[Any]:
        sequence = getattr(getattr(generator, "bit_generator", None), "seed_seq", None)
        entropy = getattr(sequence, "entropy", None)
        unseeded = isinstance(entropy, int) and entropy >= 2**96  # 128 bits from the system
        return [None if unseeded else entropy]

    def _attributes(self, state: Any, ours: bool) -> Any:
        if type(state) is not dict:
            return state
        passing = ("_seed", "_rng", "_concurrency") if ours else ()
        kept = {k: v for k, v in state.items() if k not in passing and not _PASSING.search(str(k))}
        return kept | {"_samples": True} if ours and state.get("_rng") else kept

    def _state(self, value: Any) -> list[Any]:
        kind, package = type(value), type(value).__module__.partition(".")[0]
        if package in OURS[1:] and hasattr(value, "__dict__"):
            return [kind, self._attributes(vars(value), ours=True)]
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:  # a lock or a file is nothing; a library's handle may be anything
            if package not in sys.stdlib_module_names and not hasattr(value, "__dict__"):
                raise
            return [kind, self._attributes(getattr(value, "__dict__", None), ours=False)]
        if isinstance(reduced, str):
            return [reduced, getattr(value, "__wrapped__", None)]
        state = (self._attributes(part, ours=False) for part in reduced[1:3])
        return [kind, *state, *(list(items or ()) for items in reduced[3:5])]


def _names(code: CodeType) -> list[str]:
    """Those that a function looks up as globals."""
    inner = (name for c in code.co_consts if isinstance(c, CodeType) for name in _names(c))
    return [*(i.argval for i in dis.get_instructions(code) if i.opname == "LOAD_GLOBAL"), *inner]
