"""Sends an agent to another process so that it arrives as the user holds it.

A pickle only names a class, and the other process imports it afresh. That loses whatever the
user's script has done to the class's module, such as training a `MODEL` in it. Sending code by
value loses nothing, but is not always possible, and throws away compiled kernels. So a parcel
holds both forms, and the receiver takes the first only if its imports give the sender's digest.
"""

import functools
import importlib
import io
import pickle
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from otonakodomo_agents.internal import CachedFunction, Hasher, module_of, module_state, new_hasher
from otonakodomo_env import Rules


class UnsendableModuleError(Exception):
    """An object can be pickled, but not all that its code refers to."""


class Parcel(NamedTuple):
    """What `pack` makes of an object."""

    by_name: bytes
    by_value: bytes | str  # or why it could not be made
    code: bytes  # a pickle of the user's classes, functions and modules that `by_name` names
    packages: tuple[str, ...]  # those that the code is in
    digest: str  # of that code, with all that it refers to

    def open(self) -> Any:
        """A new copy of the object."""
        if _digest_here(self.code, self.packages, self.digest) == self.digest:
            return pickle.loads(self.by_name)
        if isinstance(self.by_value, str):
            raise ValueError(
                f"{', '.join(self.packages)} has changed since it was imported, and cannot be sent "
                f"to another process ({self.by_value}); use workers=1 and time_limit=None"
            )
        content, _ = pickle.loads(self.by_value)
        return content


def pack(content: object, packages: Iterable[str] = ()) -> Parcel:
    """`packages` are the user's own even if they are installed. Pickling's errors are raised."""
    hasher = _hasher_for(packages)
    by_name = _ByName(hasher)
    by_name.dump(content)
    packages = tuple(sorted({module_of(code).partition(".")[0] for code in by_name.named}))

    hasher = _hasher_for(packages)
    try:
        digest = hasher.digest(by_name.named)
    except Exception as error:
        raise UnsendableModuleError(str(error)) from None
    imported_late = list(hasher.imported_late.values())
    code = cloudpickle.dumps((by_name.named, imported_late))

    by_value: bytes | str = b""  # never needed if no code of the user's is named
    if by_name.named:
        try:
            by_value = _by_value((content, imported_late), hasher)
        except Exception as error:
            by_value = str(error)
    return Parcel(by_name.file.getvalue(), by_value, code, packages, digest)


def module_called(name: str) -> ModuleType:
    """The module as importing gives it, or an empty one if this process cannot import it."""
    with suppress(Exception):
        return importlib.import_module(name)
    return sys.modules.setdefault(name, ModuleType(name))


def _hasher_for(packages: Iterable[str]) -> Hasher:
    hasher = new_hasher(Rules())
    for package in packages:
        hasher.adopt(package)
    return hasher


@functools.lru_cache(maxsize=256)
def _digest_here(code: bytes, packages: tuple[str, ...], senders: str) -> str | None:
    """Found once for each sender's digest, before any game can have changed a module."""
    try:
        named, _ = pickle.loads(code)
    except Exception:
        return None
    return _hasher_for(packages).digest_or_none(named)


class _ByName(cloudpickle.Pickler):
    """Pickles as usual, and lists the user's code that it only names."""

    def __init__(self, hasher: Hasher) -> None:
        self.file = io.BytesIO()
        super().__init__(self.file)
        self._hasher = hasher
        self.named: list[object] = []

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        is_code = isinstance(value, type | FunctionType | ModuleType | CachedFunction)
        if is_code and reduced is NotImplemented and self._hasher.is_own(value):
            self.named.append(value)
        return reduced


def _by_value(content: object, hasher: Hasher) -> bytes:
    file = io.BytesIO()
    with _registered(hasher.own_modules):
        _ByValue(file, hasher).dump(content)
    return file.getvalue()


@contextmanager
def _registered(names: Iterable[str]) -> Iterator[None]:
    """Within the block, cloudpickle sends these modules' classes and functions by value."""
    new = set(names) - cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in new if name in sys.modules]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


class _ByValue(cloudpickle.Pickler):
    """Also sends what cloudpickle would still name, or cannot send."""

    def __init__(self, file: io.BytesIO, hasher: Hasher) -> None:
        super().__init__(file)
        self._hasher = hasher

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and self._hasher.is_own(value):
            # Into the receiver's own module, where a later `import` finds the variables too.
            return module_called, (value.__name__,), module_state(value), None, None, _update
        if isinstance(value, CachedFunction) and self._hasher.is_own(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, functools.cached_property):
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def _update(module: ModuleType, variables: dict[str, object]) -> None:
    vars(module).update(variables)


def _cached(function: FunctionType, parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)
