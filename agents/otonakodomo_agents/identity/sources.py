"""Finds the source files of a user's module, without running any of them."""

import ast
import functools
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

OURS = ("otonakodomo_env", "otonakodomo_agents", "otonakodomo_experiments")


@functools.cache
def is_library_file(path: str) -> bool:
    """Whether a file belongs to Python, to this project or to an installed package."""
    if path.startswith("<") or path in ("built-in", "frozen"):
        return True
    if {"site-packages", *OURS} & set(Path(path).parts):
        return True
    roots = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(map(Path(path).is_relative_to, roots))


def is_library(module: str) -> bool:
    """Whether a module is Python's, ours or installed, and so not the user's own work."""
    package = module.partition(".")[0]
    if package in OURS:
        return True
    found = None if package == "__main__" else _find(package, Path())
    if found is None:
        return False
    places = [found.origin or "", *(found.submodule_search_locations or ())]
    return any(map(is_library_file, places))


def loaded_files() -> set[Path]:
    """Those of the modules that this process has imported."""
    variables = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
    files = [each.get("__file__") for each in variables]
    return {Path(file).absolute() for file in files if isinstance(file, str)}


def sources_of(module: str, folder: Path) -> dict[str, Path]:
    """The files of a module and of the user's modules that it imports, by their import paths.

    Of installed packages, only the module's own is followed. A module that is not on the import
    path is looked for in `folder`.
    """
    own_packages = {module.partition(".")[0]} - {*OURS, *sys.stdlib_module_names}
    files = {}
    seen = {""}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        if name.partition(".")[0] not in own_packages and is_library(name):
            continue
        parent = name.rpartition(".")[0]
        waiting.append(parent)
        found = _find(name, folder)
        if found and found.origin and (path := Path(found.origin)).is_file():
            package = parent if found.submodule_search_locations is None else name
            import_path = Path(*package.split("."), path.name).as_posix()
            files[import_path] = path.absolute()
            waiting += _imports(path, package)
    return files


def _find(module: str, folder: Path) -> ModuleSpec | None:
    """Unlike `find_spec` alone, it does not import a module's packages."""
    parent, _, name = module.rpartition(".")
    if parent:
        package = _find(parent, folder)
        places = package and package.submodule_search_locations
        return PathFinder.find_spec(name, list(places)) if places else None
    with suppress(ValueError, ImportError):  # a module that has no spec
        found = importlib.util.find_spec(name)
        return found or PathFinder.find_spec(name, [str(folder.absolute())])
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
