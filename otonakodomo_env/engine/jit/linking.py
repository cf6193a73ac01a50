"""Compiles each `compiled` function once, and leaves the optimising to the kernel that calls it.

Left alone, Numba compiles a function anew for each type of integer and each constant that it is
given. It also optimises it, with all that it calls, and makes machine code for it that never runs.
That takes several times as long.
"""

import gc
import inspect
import secrets
from collections.abc import Callable
from typing import Any

from numba.core import codegen, compiler, targetconfig, types
from numba.core.registry import cpu_target
from numba.core.typing import templates

from .signs import warn_of_mixed_signs

#: For each `compiled` function: its options, and its code by the types of its arguments.
OPTIONS: dict[Callable[..., Any], dict[str, Any]] = {}
COMPILED: dict[Callable[..., Any], dict[Any, Any]] = {}


class _Part(codegen.CPUCodeLibrary):
    """LLVM code as Numba wrote it. What it calls is linked in by whatever it becomes a part of."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def _finalize_specific(self) -> None:
        """There is no machine code to make."""

    def with_callees(self, found: dict[Any, None]) -> dict[Any, None]:
        """Add this library to an ordered set, and all that it needs."""
        found[self] = None
        for callee in self._linking_libraries:
            if callee not in found:
                callee.with_callees(found) if isinstance(callee, _Part) else found.setdefault(
                    callee
                )
        return found


class _Whole(codegen.JITCodeLibrary):
    """A kernel's code. Its parts are private to it, so LLVM is free to reshape their calls."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr" and function.name.startswith("_ZN"):
                function.linkage = "internal"
        super()._optimize_final_module()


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
        warn_of_mixed_signs(self.state)
        return made


class KernelCompiler(_PartCompiler):
    library = _Whole


def _compile(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    caller = targetconfig.ConfigStack.top_or_none()
    key = arguments, caller is None or caller.nrt
    if key not in COMPILED[function]:
        flags: Any = compiler.Flags()
        context = cpu_target.target_context
        options = OPTIONS[function] | {"nopython": True, "_nrt": key[1]}
        cpu_target.options.parse_as_flags(flags, options)
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        contexts = cpu_target.typing_context, context
        made = compiler.compile_extra(
            *contexts, function, arguments, None, flags, {}, pipeline_class=_PartCompiler
        )
        context.insert_user_function(made.fndesc, made.fndesc, list(made.library.with_callees({})))
        COMPILED[function][key] = made
    return COMPILED[function][key]


def _widened(kind: Any) -> Any:
    return types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)


def register(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Let compiled code call `function`. For any target but the CPU, Numba's own way is used."""
    OPTIONS[function], COMPILED[function] = options, {}
    usual: Any = templates.make_overload_template(
        function, lambda *args, **kwargs: function, options, strict=False, inline="never"
    )

    class Template(usual):
        def generic(self, args: Any, kws: Any) -> Any:
            parameters = inspect.signature(function)
            given = parameters.bind(*args, **kws).arguments
            kinds = tuple(
                _widened(
                    given[name] if name in given else self.context.resolve_value_type(p.default)
                )
                for name, p in parameters.parameters.items()
            )
            if self.context is not cpu_target.typing_context:
                return super().generic(kinds, {})
            made = _compile(function, kinds)
            self._compiled_overloads[kinds] = made.fndesc
            return made.signature.replace(pysig=parameters)

    templates.infer_global(function, types.Function(Template))
