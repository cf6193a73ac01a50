"""The ways a function gets compiled, and a disk cache that cannot go stale."""

import functools
import hashlib
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching
from numba.extending import intrinsic, register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_ENGINE = Path(__file__).parent


def compiled(function: F) -> F:
    """Mark a function that kernels call. It is compiled for its caller's target, CPU or CUDA."""
    return register_jitable(error_model="numpy")(function)


def inlined(function: F) -> F:
    """As `compiled`, for a function whose many array arguments would cost more to pass."""
    return register_jitable(error_model="numpy", forceinline=True)(function)


def vectorised(function: F) -> F:
    """As `compiled`, for float arithmetic whose sums may be taken in any order."""
    return register_jitable(error_model="numpy", fastmath={"reassoc", "contract", "nsz"})(function)


def instruction(generator: Callable[..., Any]) -> Callable[[Any], int]:
    """A function of one integer, given as the LLVM code to emit."""
    return intrinsic(generator)  # type: ignore[return-value]


def kernel(**options: Any) -> Callable[[F], F]:
    """Compile a function that Python calls. It releases the GIL and is cached on disk.

    Reference counting is off, as it would cost more than the rules do, so a kernel cannot
    allocate. Parallel kernels need it, and should only hand ranges to a serial one.
    """

    def decorate(function: F) -> F:
        flags = {"nogil": True, "_nrt": options.get("parallel", False), **options}
        dispatcher: Any = numba.njit(**flags)(function)
        try:
            dispatcher._cache = _DiskCache(function)
        except RuntimeError:  # Numba found no folder that it can write to
            dispatcher._cache = _NoCache()
        return dispatcher

    return decorate


@functools.cache
def _announce(reason: str) -> None:
    logging.getLogger("otonakodomo").warning("otonakodomo: compiling with Numba, %s", reason)


@functools.cache
def _digest(package: Path) -> str:
    """A hash of the engine and of all compiled code in `package`."""
    sources = [path.read_bytes() for path in sorted(_ENGINE.glob("*.py"))]
    if package != _ENGINE.parent:
        others = (path.read_bytes() for path in sorted(package.rglob("*.py")))
        sources += [source for source in others if b"_engine.jit import" in source]
    return hashlib.sha256(b"".join(sources)).hexdigest()


class _DiskCache(caching.FunctionCache):
    """Numba's cache watches only a kernel's own file. This one also watches what it calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        package = Path(inspect.getfile(function)).parents[function.__module__.count(".") - 1]
        self._sources = _digest(package)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        checked = bool(numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]
        return super()._index_key(sig, codegen), self._sources, checked

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        found = super().load_overload(sig, target_context)
        if found is None:
            _announce("which takes some seconds once; later runs load the result from disk")
        return found


class _NoCache(caching.NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _announce("as on every run until NUMBA_CACHE_DIR names a writable folder")
