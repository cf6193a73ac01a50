"""Notes which files a user's code reads. It is only for a process that is thrown away."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

from ..specs import MODEL_SUFFIXES
from .sources import OURS, is_library_file, loaded_files

_COMPILED = (".pyc", ".nbc", ".nbi")  # Python's and Numba's caches, which come and go
_SYSTEM = ("/proc", "/sys", "/dev", "/etc")


class Reads:
    """Listens within its block.

    Python reports each file that it opens. Libraries such as safetensors and ONNX Runtime open
    theirs unseen, so a model also counts when the user's code hands its path to such a library.

    Args:
        packages: those that are the user's own even if they are installed.
    """

    def __init__(self, packages: Collection[str]) -> None:
        self._packages = packages
        self._paths: list[Path] = []
        self._is_listening = False
        sys.addaudithook(self._on_event)  # which cannot be taken back

    def __enter__(self) -> None:
        self._is_listening = True
        sys.settrace(self._on_call)

    def __exit__(self, *error: object) -> None:
        sys.settrace(None)
        self._is_listening = False

    def files(self) -> list[Path]:
        """The user's data in the order of reading, and then the user's modules.

        Whether importing opens a module's source depends on Python's cache, so those are sorted.
        """
        data = [path for path in self._paths if path.suffix != ".py"]
        sources = {path for path in [*self._paths, *loaded_files()] if path.suffix == ".py"}
        files = dict.fromkeys([*data, *sorted(sources)])
        return [path for path in files if self._is_users(str(path)) and path.is_file()]

    def _is_users(self, file: str) -> bool:
        installed = file.partition(f"-packages{os.sep}")[2]
        package = installed.partition(os.sep)[0].removesuffix(".py")
        return package in self._packages or not is_library_file(file)

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not self._is_listening:
            return
        file, _, flags = arguments
        is_written = flags & (os.O_WRONLY | os.O_CREAT)
        if is_written or isinstance(file, int) or self._a_library_is_loading():
            return
        path = Path(os.fsdecode(file)).absolute()
        if path.suffix not in _COMPILED and not any(map(path.is_relative_to, _SYSTEM)):
            self._paths.append(path)

    def _a_library_is_loading(self) -> bool:
        """A library reads its own settings and caches when it is imported."""
        frame = sys._getframe()
        while frame.f_back:
            if frame.f_code.co_name == "<module>":
                return not self._is_users(frame.f_code.co_filename)
            frame = frame.f_back
        return False

    def _on_call(self, frame: FrameType, event: str, argument: object) -> None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in sys.stdlib_module_names or package in OURS or not frame.f_back:
            return
        caller = frame.f_back.f_code.co_filename
        if self._is_users(caller) and not self._is_users(frame.f_code.co_filename):
            for value in frame.f_locals.values():
                if type(value) is str or issubclass(type(value), Path):
                    self._note_models(Path(value))

    def _note_models(self, path: Path) -> None:
        """The model at a path, or those in a folder."""
        with suppress(OSError, ValueError):  # most texts are no paths
            files = sorted(path.iterdir()) if path.name and path.is_dir() else [path]
            self._paths += [f.absolute() for f in files if f.suffix.lower() in MODEL_SUFFIXES]
