"""A digest of what a function means: its bytecode, and every function and constant that it uses."""

import builtins
import dis
import enum
import functools
import hashlib
import weakref
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core import types
from numba.core.datamodel import default_manager, models
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

from .linking import COMPILED, OPTIONS

# What these libraries define is settled by their versions, and Python's.
_LIBRARIES = {
    "builtins",
    "cmath",
    "llvmlite",
    "math",
    "numba",
    "numpy",
    "_operator",
    "operator",
    "typing",
}
_PLAIN_TYPES = types.Array, types.Boolean, types.NoneType, types.Number, types.Record
_last_seen: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()


class UnreadableError(Exception):
    """Something is used whose meaning could change unnoticed."""


def fingerprint(function: Any, argument_types: Any) -> str:
    reader = _Reader()
    return _hashed(reader.function(function), reader.value(tuple(argument_types)))


def _hashed(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@functools.cache
def _names_used(code: CodeType) -> list[list[str]]:
    """Each global or enclosed name that the code reads, with the attributes that follow it."""
    chains = list[list[str]]()
    chain = None
    for step in dis.get_instructions(code):
        enclosed = step.opname == "LOAD_DEREF" and step.argval in code.co_freevars
        if enclosed or step.opname == "LOAD_GLOBAL":
            chains.append(chain := [step.argval])
        elif chain and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            chain.append(step.argval)
        elif step.opname != "EXTENDED_ARG":
            chain = None
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return chains + [chain for nested in inner for chain in _names_used(nested)]


def _values_used(function: Any) -> Iterator[Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    enclosed = {name: cell.cell_contents for name, cell in cells}
    for name, *attributes in _names_used(function.__code__):
        spaces = enclosed, function.__globals__, vars(builtins)
        value = next((space[name] for space in spaces if name in space), None)
        while attributes and isinstance(value, ModuleType):
            value = getattr(value, attributes.pop(0), None)
        yield value


class _Reader:
    def __init__(self) -> None:
        self._known: dict[Any, str] = {}
        self._in_generator = False

    def function(self, function: Any) -> str:
        if function not in self._known:
            self._known[function] = function.__qualname__  # what a recursive call finds
            parts = function.__code__, function.__defaults__, *_values_used(function)
            self._known[function] = _hashed(function.__module__, self.value(parts))
        return self._known[function]

    def _generator(self, function: Any) -> str:
        """Of Python code that writes LLVM code. A function that it calls runs as it is written."""
        outer = self._in_generator
        self._in_generator = True
        digest = self.function(function)
        self._in_generator = outer
        return digest

    def _callee(self, owner: Any, function: Any, options: dict[str, Any]) -> tuple[str, bool]:
        """Its digest, and whether that is as when it was last read."""
        digest = _hashed(self.function(function), self.value(tuple(sorted(options.items()))))
        same = _last_seen.get(owner) == digest
        _last_seen[owner] = digest
        return digest, same

    def value(self, value: Any) -> Any:
        """Plain data that changes whenever the value's meaning does."""
        if isinstance(value, enum.Enum):
            return self.value(type(value)), value.name
        if value is None or value is ... or isinstance(value, int | float | complex | str | bytes):
            return repr(value)
        if isinstance(value, tuple):
            return getattr(value, "_fields", ()), [self.value(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(repr(self.value(item)) for item in value)
        if isinstance(value, np.ndarray | np.generic):
            return repr(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, np.dtype | np.ufunc | slice):
            return repr(value)
        if isinstance(value, CodeType):
            names = value.co_qualname, value.co_names, value.co_varnames, value.co_argcount
            return names, value.co_code, value.co_exceptiontable, self.value(value.co_consts)
        if isinstance(value, types.BaseTuple):
            return str(value), getattr(value, "fields", ()), self.value(tuple(value))  # type: ignore[arg-type]
        if isinstance(value, types.Omitted):
            return self.value(value.value)
        if isinstance(value, _PLAIN_TYPES):
            return str(value)
        if isinstance(value, enum.EnumType):
            return [(name, self.value(item.value)) for name, item in value.__members__.items()]  # type: ignore[var-annotated]
        if isinstance(value, type) and hasattr(value, "_field_defaults"):
            return value.__name__, value._fields, self.value(tuple(value._field_defaults.items()))  # type: ignore[attr-defined]
        return self._callable(value)

    def _callable(self, value: Any) -> Any:
        if isinstance(value, _Intrinsic):
            return self._generator(value._defn)
        if isinstance(value, Dispatcher):
            options = value.targetoptions | {"locals": tuple(value.locals.items())}
            digest, same = self._callee(value, value.py_func, options)
            if value.overloads and not same:  # its code holds constants that may have changed
                del _last_seen[value]
                raise UnreadableError(value.py_func.__name__)
            return digest
        if isinstance(value, FunctionType) and value in COMPILED:
            digest, same = self._callee(value, value, OPTIONS[value])
            if not same:
                COMPILED[value].clear()
            return digest
        name = getattr(value, "__qualname__", None)
        if name and str(getattr(value, "__module__", "")).partition(".")[0] in _LIBRARIES:
            return value.__module__, name
        if isinstance(value, type) and issubclass(value, types.Type | models.DataModel):
            model = default_manager._handlers.get(value)  # a new type means what its methods do
            methods = [m for m in vars(value).values() if isinstance(m, FunctionType)]
            return name, self.value((*value.__bases__, model)), [*map(self._generator, methods)]
        if isinstance(value, FunctionType) and self._in_generator:
            return self.function(value)
        raise UnreadableError(name or type(value).__name__)
