"""Compiles each `compiled` function once, and leaves the optimising to the kernel that calls it.

Left alone, Numba compiles a function anew for each type of integer and each constant that it is
given. It also optimises it, with all that it calls, and makes machine code for it that never runs.
That takes several times as long.
"""

import gc
import inspect
import re
import secrets
from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from numba.core import codegen, compiler, errors, targetconfig, types
from numba.core.datamodel import default_manager
from numba.core.registry import cpu_target
from numba.core.typing import templates

from .signs import warn_of_mixed_signs

#: For each `compiled` function: its options, and its code by the types of its arguments.
OPTIONS: dict[Callable[..., Any], dict[str, Any]] = {}
COMPILED: dict[Callable[..., Any], dict[Any, Any]] = {}


def check_internals() -> None:
    """Raise AttributeError if Numba lacks a hook, for an override of it would just never run."""
    hooks = "_optimize_functions", "_optimize_final_module", "_finalize_specific", "finalize"
    attrgetter(*hooks, "_get_module_for_linking")(codegen.JITCodeLibrary)
    attrgetter("define_pipelines", "compile_extra")(compiler.Compiler)


class _Part(codegen.CPUCodeLibrary):
    """LLVM code as Numba wrote it, with all that it calls."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        for callee in dict.fromkeys(self._linking_libraries):
            self._final_module.link_in(callee._get_module_for_linking(), preserve=True)
        self._finalized = True

    def _finalize_specific(self) -> None:
        """There is no machine code to make."""


class _Whole(codegen.JITCodeLibrary):
    """A kernel's code. Its parts are private to it, so LLVM is free to reshape their calls."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr" and function.name.startswith("_ZN"):
                function.linkage = "internal"
        super()._optimize_final_module()


class _UncountedError(Exception):
    """An array passes between code that counts references and code that does not."""


def _is_counted(kind: Any) -> bool:
    return default_manager[kind].contains_nrt_meminfo()


def _check_counting(state: Any) -> None:
    """An `njit` function takes after its first caller; a later one could free an array twice."""
    for call, signature in state.calltypes.items():
        callee = getattr(call, "op", "") == "call" and state.typemap[call.func.name]
        if isinstance(callee, types.Dispatcher) and _is_counted(signature.return_type):
            if not all(c.target_context.enable_nrt for c in callee.dispatcher.overloads.values()):
                callee.dispatcher._reset_overloads()
            raise _UncountedError


class _PartCompiler(compiler.Compiler):
    library: Any = _Part

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = self.library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        # Numba numbers symbols from 0 in each process, so one from the disk could stand in for
        # another function of the same name, such as its own earlier version in a notebook.
        state.func_id.unique_id = secrets.randbits(62)
        return super().define_pipelines()

    def compile_extra(self, function: Any) -> Any:
        """Numba makes many objects, and little garbage: collecting takes a fifth of its time."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            made = super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()
        if self.state.typemap:  # it has none if `objmode` has split the function
            warn_of_mixed_signs(self.state)
            if not self.state.flags.nrt:
                _check_counting(self.state)
        return made


class KernelCompiler(_PartCompiler):
    library = _Whole

    def compile_extra(self, function: Any) -> Any:
        flags = self.state.flags.copy()
        arguments = self.state.args
        try:
            made = super().compile_extra(function)
            if flags.nrt or function in OPTIONS or not _is_counted(made.signature.return_type):
                return made
        except _UncountedError:
            pass
        except errors.NumbaError as error:
            if flags.nrt or not re.search("NRT|returning of array", str(error)):
                raise
            raise errors.TypingError(
                f"{function.__name__} makes or returns an array or a container, so the kernel "
                "needs @kernel(allocates=True)"
            ) from error
        flags.nrt = True
        return KernelCompiler(*_contexts(), None, arguments, None, flags, {}).compile_extra(
            function
        )


def _contexts() -> tuple[Any, Any]:
    return cpu_target.typing_context, cpu_target.target_context


def _build(function: Any, arguments: tuple[Any, ...], counted: bool, pipeline: type) -> Any:
    flags: Any = compiler.Flags()
    options = OPTIONS[function] | {"nopython": True, "_nrt": counted}
    cpu_target.options.parse_as_flags(flags, options)
    flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.no_compile = pipeline is _PartCompiler
    return compiler.compile_extra(
        *_contexts(), function, arguments, None, flags, {}, pipeline_class=pipeline
    )


def _compile(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Code that calls back into Python, as `print` and `objmode` do, has to be loaded by itself."""
    caller = targetconfig.ConfigStack.top_or_none()
    key = arguments, caller is None or caller.nrt
    if key not in COMPILED[function]:
        frames = cpu_target.typing_context.callstack
        if any((frame.func_id.func, frame.args) == (function, arguments) for frame in frames):
            raise TypeError(
                f"{function.__name__} is recursive, which a `compiled` function cannot be: "
                "make it a `kernel`, and likewise any function through which it calls itself"
            )
        blocks = function.__code__.co_exceptiontable  # a `with`, perhaps
        made = None if blocks else _build(function, *key, _PartCompiler)
        if made is None or made.library.get_llvm_str().count(made.fndesc.env_name) > 1:
            made = _build(function, *key, KernelCompiler)
        cpu_target.target_context.insert_user_function(made.fndesc, made.fndesc, [made.library])
        COMPILED[function][key] = made
    return COMPILED[function][key]


def _widened(kind: Any) -> Any:
    """Numba offers constants only after the plain types have failed, as for `record[name]`."""
    plain = isinstance(kind, types.Integer) and not isinstance(kind, types.Literal)
    return types.int64 if plain else kind


class _Registration(NamedTuple):
    """Kept on a function, which then stays `compiled` when a notebook sends it to a worker."""

    function: Callable[..., Any]
    options: dict[str, Any]

    def __reduce__(self) -> Any:
        return register, tuple(self)


def register(function: Callable[..., Any], options: dict[str, Any]) -> _Registration:
    """Let compiled code call `function`. For any target but the CPU, Numba's own way is used."""
    OPTIONS[function] = options
    COMPILED[function] = {}
    usual: Any = templates.make_overload_template(
        function, lambda *args, **kwargs: function, options, strict=False, inline="never"
    )

    class Template(usual):
        def generic(self, args: Any, kws: Any) -> Any:
            parameters = inspect.signature(function)
            kinds = templates.fold_arguments(
                parameters,
                args,
                kws,
                lambda _, __, kind: _widened(kind),
                lambda _, __, default: _widened(self.context.resolve_value_type(default)),
                lambda _, __, rest: types.StarArgTuple(rest),
            )
            if self.context is not cpu_target.typing_context:
                return super().generic(kinds, {})
            made = _compile(function, kinds)
            self._compiled_overloads[kinds] = made.fndesc
            return made.signature.replace(pysig=parameters)

    templates.infer_global(function, types.Function(Template))
    return _Registration(function, options)
