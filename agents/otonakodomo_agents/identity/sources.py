"""Finds the source files of a user's module, without running any of them."""

import ast
import hashlib
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

OURS = ("otonakodomo_env", "otonakodomo_agents", "otonakodomo_experiments")


def file_digest(path: Path) -> str:
    """Line ends make no difference to source code."""
    if path.suffix == ".py":
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_library(module: str) -> bool:
    """Whether a module is Python's, ours or installed, and so not the user's own work."""
    package = module.partition(".")[0]
    if package in OURS:
        return True
    found = None if package == "__main__" else _find(package)
    places = [found.origin or "", *(found.submodule_search_locations or ())] if found else []
    roots = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(
        place in ("built-in", "frozen")
        or "site-packages" in Path(place).parts
        or any(map(Path(place).is_relative_to, roots))
        for place in places
    )


def sources_of(module: str) -> dict[str, Path]:
    """The files of a module and of the user's modules that it imports, by their import paths.

    Of installed packages, only the module's own is followed.
    """
    files, seen, waiting = {}, set(), [module]
    own = {module.partition(".")[0]} - {*OURS, *sys.stdlib_module_names}
    while waiting:
        name = waiting.pop()
        if not name or name in seen or (name.partition(".")[0] not in own and is_library(name)):
            continue
        seen.add(name)
        parent, found = name.rpartition(".")[0], _find(name)
        waiting.append(parent)
        if found and found.origin and (path := Path(found.origin)).is_file():
            package = parent if found.submodule_search_locations is None else name
            files["/".join([*filter(None, package.split(".")), path.name])] = path.absolute()
            waiting += _imports(path, package)
    return files


def _find(module: str) -> ModuleSpec | None:
    parent, _, name = module.rpartition(".")
    if parent:
        places = (found := _find(parent)) and found.submodule_search_locations
        return PathFinder.find_spec(name, list(places)) if places else None
    with suppress(ValueError, ImportError):  # a module that has no spec
        return importlib.util.find_spec(name) or PathFinder.find_spec(name, [str(Path.cwd())])
    return None


def _imports(path: Path, package: str) -> Iterator[str]:
    """Every name that a file imports. Some are no modules, and will not be found."""
    with suppress(SyntaxError, ValueError, ImportError, RecursionError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)
