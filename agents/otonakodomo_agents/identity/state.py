"""The digest of an object: a hash of its pickle, in which the user's own code goes by value.

A plain pickle names a class, and so would miss a model that its methods find in their module. It
also holds things that differ between runs and mean nothing: a tensor's address, the order of a set,
the name of a notebook's cell. Those are written in a fixed form. The pickle is never loaded.
"""

import dis
import functools
import hashlib
import importlib.util
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
from numba.extending import is_jitted

from ..common.digests import file_digest
from .sources import OURS, is_library, sources_of

#: The type of a function under `functools.cache`, which a pickle would only name.
CachedFunction = type(functools.cache(len))

# What Python writes into a class by itself, some of it only when it is first asked for.
_BOOKKEEPING = {
    "__annotate_func__",
    "__annotations__",
    "__annotations_cache__",
    "__dict__",
    "__doc__",
    "__firstlineno__",
    "__slotnames__",
    "__weakref__",
    "_abc_impl",
}


class Hasher:
    """Digests objects, and notes which of the user's modules they reach.

    Args:
        describe: may give a text that stands for an object.

    Attributes:
        source_files: those of the user's modules, by their import paths.
        own_modules: the names of the user's modules whose classes or functions were met.
        imported_late: those that a function imports as it runs, and that are loaded already.
    """

    def __init__(self, describe: Callable[[object], str | None]) -> None:
        self.describe = describe
        self.source_files: dict[str, Path] = {}
        self.own_modules: set[str] = set()
        self.imported_late: dict[str, ModuleType] = {}
        self._is_library = functools.cache(is_library)
        self._agents_packages: set[str] = set()
        self._sources: dict[str, list[str]] = {}

    def digest(self, value: object) -> str:
        """What cannot be pickled raises an error."""
        hashed = hashlib.sha256()
        _Pickler(self, hashed.update).dump(value)
        return hashed.hexdigest()[:32]

    def digest_or_none(self, value: object) -> str | None:
        try:
            return self.digest(value)
        except Exception:
            return None

    def is_own(self, code: object) -> bool:
        """Whether a module, a class or a function is the user's, and not a library's.

        A package that defines an agent is the user's, even if it is installed.
        """
        module = module_of(code)
        package = module.partition(".")[0]
        if package in OURS or package in sys.stdlib_module_names:
            return False
        if isinstance(code, type) and callable(getattr(code, "act", None)):
            self._agents_packages.add(package)
        return package in self._agents_packages or not self._is_library(package)

    def adopt(self, module: str) -> None:
        """Take a module's package for the user's own, as that of a spec is."""
        self._agents_packages.add(module.partition(".")[0])

    def sources(self, code: object) -> list[str]:
        """The digests of the files that some code comes from. A script's is left out."""
        module = module_of(code)
        if module not in self._sources:
            self._sources[module] = sorted(map(file_digest, self._files(code)))
        return self._sources[module]

    def _files(self, code: object) -> list[Path]:
        module = module_of(code)
        package = module.partition(".")[0]
        if module == "__main__" or package in OURS or package in sys.stdlib_module_names:
            return []
        if self.is_own(code):
            sources = sources_of(module, Path())
            self.own_modules.add(module)
            self.source_files |= sources
            return list(sources.values())
        file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
        return [file] if file.suffix == ".py" and file.is_file() else []


def module_of(code: object) -> str:
    """The name of a module, or of the one in which a class or a function was defined."""
    if isinstance(code, ModuleType):
        return code.__name__
    return getattr(code, "__module__", None) or "builtins"


def module_state(module: ModuleType) -> dict[str, object]:
    """Its variables, but for those that importing sets."""
    return {name: value for name, value in vars(module).items() if not name.startswith("__")}


class _Pickler(cloudpickle.Pickler):
    def __init__(self, hasher: Hasher, write: Callable[[bytes], None]) -> None:
        super().__init__(SimpleNamespace(write=write), protocol=4)
        self._hasher = hasher

    def persistent_id(self, value: object) -> object:
        """Pickle asks this about every object, and `reducer_override` not about built-in ones."""
        if type(value) is str:  # else it would matter whether equal texts are one object
            return value.encode(errors="surrogatepass")
        if type(value) in (set, frozenset):
            return sorted(map(self._hasher.digest, value))  # type: ignore[call-overload]
        return None

    def reducer_override(self, value: Any) -> Any:
        content = self._content(value)
        if content is None:
            return super().reducer_override(value)
        return tuple, (), content  # as the state of an object, so that it may refer to itself

    def _content(self, value: Any) -> object:
        """What is written in the place of a value; None if its usual pickle will do."""
        if isinstance(value, type | FunctionType | ModuleType):
            return self._definition(value)
        if isinstance(value, CodeType):
            return _code(value)
        if isinstance(value, CachedFunction):
            return "cached", value.__wrapped__
        if isinstance(value, functools.cached_property):
            return "cached property", value.func
        if is_jitted(value):
            return "compiled", value.py_func, value.targetoptions
        if description := self._hasher.describe(value):
            return "made", description
        if callable(getattr(type(value), "fingerprint", None)):
            return "fingerprint", self._class_without_data(type(value)), value.fingerprint()
        torch = sys.modules.get("torch")
        if torch and isinstance(value, torch.Tensor):
            data = value.detach().cpu().to_dense().contiguous().view(-1).view(torch.uint8)
            layout = str(value.dtype), tuple(value.shape)
            return type(value), layout, data.numpy().tobytes(), vars(value)
        return None

    def _definition(self, code: type | FunctionType | ModuleType) -> object:
        is_own = self._hasher.is_own(code)
        name = module_of(code), getattr(code, "__qualname__", "")
        sources = self._hasher.sources(code)
        if not is_own:
            is_local = "<" in name[1]  # a library's closure, which holds what it was given
            return (name, sources) if sources and not is_local else None
        if isinstance(code, ModuleType):
            return name, sources, module_state(code)
        if isinstance(code, type):
            members = {key: value for key, value in vars(code).items() if key not in _BOOKKEEPING}
            return name, sources, type(code), code.__bases__, members
        return name, sources, self._function(code)

    def _function(self, function: FunctionType) -> object:
        """Its code, and all that it can reach."""
        variables = function.__globals__
        used = {name: variables[name] for name in _globals_of(function) if name in variables}
        imported = {}
        for name in _imports_of(function):
            if name in sys.modules and self._hasher.is_own(sys.modules[name]):
                imported[name] = sys.modules[name]
        self._hasher.imported_late |= imported
        defaults = function.__defaults__, function.__kwdefaults__
        return function.__code__, defaults, function.__closure__, vars(function), used, imported

    def _class_without_data(self, kind: type) -> object:
        """The code of a class whose `fingerprint()` stands for all that the code refers to."""
        parts: list[object] = [module_of(kind), kind.__qualname__]
        for base in kind.__mro__:
            if self._hasher.is_own(base):
                methods = [each for each in vars(base).values() if isinstance(each, FunctionType)]
                parts += [self._hasher.sources(base), [method.__code__ for method in methods]]
        return parts


def _code(code: CodeType) -> object:
    """What it does, and not in which file or line it stands."""
    names = code.co_names, code.co_varnames, code.co_freevars
    return code.co_code, code.co_exceptiontable, code.co_consts, names


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """With those of the functions inside it."""
    yield from (each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _globals_of(function: FunctionType) -> list[str]:
    instructions = _instructions(function.__code__)
    return [each.argval for each in instructions if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")]


def _imports_of(function: FunctionType) -> Iterator[str]:
    """The names that a function imports. Some are no modules."""
    instructions = list(_instructions(function.__code__))
    for index, instruction in enumerate(instructions):
        if instruction.opname == "IMPORT_NAME":
            # Python pushes the number of leading dots, and then the names after `import`.
            dots = "." * instructions[index - 2].argval
            members = instructions[index - 1].argval or ()
            package = function.__globals__.get("__package__")
            module = importlib.util.resolve_name(dots + instruction.argval, package)
            yield module
            yield from (f"{module}.{member}" for member in members)
