"""The two ways a function gets compiled: as a kernel, which Python calls, or as a part of one."""

import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba
from numba.extending import intrinsic, is_jitted

try:
    from numba.core.compiler_lock import global_compiler_lock

    from .cache import DiskCache
    from .linking import KernelCompiler, check_internals, register

    check_internals()
except (ImportError, AttributeError) as error:
    raise ImportError(
        f"otonakodomo-env cannot use Numba {numba.__version__} ({error}); "
        "`pip install otonakodomo-env` brings one that it can"
    ) from error

F = TypeVar("F", bound=Callable[..., Any])

if hasattr(os, "register_at_fork"):  # or a child could wait for a thread that it does not have
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


@overload
def compiled(function: F, /) -> F: ...
@overload
def compiled(*, fastmath: bool = False, inline: bool = False) -> Callable[[F], F]: ...
def compiled(function: Any = None, /, *, fastmath: bool = False, inline: bool = False) -> Any:
    """Mark a function that kernels call. It is compiled once, and gets each integer as an int64.

    Args:
        function: any that Numba can compile, and that is not recursive.
        fastmath: floats may be summed in any order, so that loops over them use vector code.
            The result then depends on the processor.
        inline: always put its code in its callers.

    Examples:
        >>> @compiled
        ... def colour_of(die):
        ...     return die // DICE
    """
    if function is None:
        return functools.partial(compiled, fastmath=fastmath, inline=inline)
    if is_jitted(function):
        raise TypeError(f"{function} has two decorators that compile it; keep one")
    options: dict[str, Any] = {"error_model": "numpy", "forceinline": inline}
    options["fastmath"] = fastmath and {"reassoc", "contract", "nsz"}
    function._registration = register(function, options)
    return function


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(*, allocates: bool = False, nogil: bool = True) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, *, allocates: bool = False, nogil: bool = True) -> Any:
    """Compile a function that Python calls, at its first call, and keep the result on disk.

    The stored code is found by a digest of all that the kernel uses, wherever that is defined, so
    it is never stale, in a package, a script or a notebook. A kernel that uses something whose
    meaning cannot be read, such as a `jitclass`, is compiled on every run instead.

    Args:
        function: any that Numba can compile.
        allocates: it makes or returns arrays. Reference counting then costs more than the rules.
        nogil: other Python threads may run meanwhile.

    Examples:
        >>> @kernel
        ... def count_options(records, tables, scratch, options, out):
        ...     for row in range(len(records)):
        ...         out[row] = list_options(records[row], tables[0], scratch[0], options)
    """
    if function is None:
        return functools.partial(kernel, allocates=allocates, nogil=nogil)
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return _refuse
    options: Any = {"nogil": nogil, "_nrt": allocates, "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(pipeline_class=KernelCompiler, **options)(function)
    dispatcher._cache = DiskCache(function, options)
    return dispatcher


def _refuse(*arguments: Any, **keywords: Any) -> None:
    raise ValueError(
        "the engine runs only as compiled code, so NUMBA_DISABLE_JIT must be unset. "
        "To debug a kernel, print from it, and set NUMBA_BOUNDSCHECK=1"
    )


def instruction(generator: Callable[..., Any]) -> Callable[[Any], int]:
    """A function of one integer, given as the LLVM code to emit."""
    return intrinsic(generator)  # type: ignore[return-value]
