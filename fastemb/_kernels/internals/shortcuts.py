"""These tricks only save time, mostly in compiling. Where Numba differs, they fall back to plain `njit`.

They are off for a version that is not tested, since a mistake inside LLVM is no exception but a crash.
"""

import copy
import functools
import zlib
from collections.abc import Callable
from typing import Any

import numba

from fastemb._kernels import versions

# An edit to this file changes the machine code, and so the kernels' names in the cache.
SOURCE_STAMP = zlib.crc32(__loader__.get_data(__file__))  # type: ignore[name-defined]

# No kernel has an inner function or an expression of whole arrays, for which these would search.
_UNUSED_PASSES = ("inline_closure_likes", "nopython_rewrites")
_signatures: dict[Any, Any] = {}


def _if_known(**options: bool) -> dict[str, Any]:
    """Return those of the options that this Numba has, because it would refuse the others."""
    try:
        known = numba.core.cpu.CPUTargetOptions
    except AttributeError:
        return {}
    return {name: value for name, value in options.items() if hasattr(known, name)}


# Without Numba's runtime, passing an array to a helper counts no references.
BORROWING_OPTIONS = _if_known(_nrt=False)


def _kernel_library() -> type:
    class KernelLibrary(numba.core.codegen.JITCodeLibrary):
        def _optimize_functions(self, module: Any) -> None:
            """Skip the passes over each function, as those over the whole module repeat their work."""
            module.data_layout = self._codegen._data_layout

    return KernelLibrary


def _helper_library() -> type:
    class HelperLibrary(_kernel_library()):  # type: ignore[misc]
        def _optimize_final_module(self) -> None:
            """Keep the helper's code for its callers, without optimising or assembling it.

            Numba would optimise and assemble a helper by itself, and then again within each caller.
            """
            if not hasattr(self, "_finalized"):  # copying would call this again until the stack overflows
                raise AttributeError("_finalized")
            self._finalized = True
            self._get_module_for_linking()  # keeps a copy for the callers
            for function in self._final_module.functions:
                if not function.is_declaration:
                    function.linkage = "available_externally"

    return HelperLibrary


def _remembering(typing_context: Any) -> Any:
    """Return a copy of the typing context that remembers the signatures of calls on scalars.

    Numba would try every rule for an operator anew at each use, and in each round of its inference.
    """
    scalar = numba.types.Number | numba.types.Boolean

    def resolve(function: Any, arguments: Any, named: Any) -> Any:
        if named or not all(isinstance(argument, scalar) for argument in arguments):
            return typing_context.resolve_function_type(function, arguments, named)
        key = (function, *arguments)
        if key not in _signatures:
            _signatures[key] = typing_context.resolve_function_type(function, arguments, named)
        return _signatures[key]

    remembering = copy.copy(typing_context)
    remembering.resolve_function_type = resolve
    return remembering


def _short_compiler(library: type) -> type:
    class ShortCompiler(numba.core.compiler.Compiler):
        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            super().__init__(*arguments, **keywords)
            self._plain_compiler = functools.partial(numba.core.compiler.Compiler, *arguments, **keywords)

        def define_pipelines(self) -> Any:
            self.state.library = library(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
            self.state.library.enable_object_caching()
            self.state.typingctx = _remembering(self.state.typingctx)
            (pipeline,) = super().define_pipelines()
            pipeline.passes = [step for step in pipeline.passes if step[0].name() not in _UNUSED_PASSES]
            return [pipeline]

        def compile_extra(self, *arguments: Any, **keywords: Any) -> Any:
            try:
                return super().compile_extra(*arguments, **keywords)
            except Exception:  # if the fault is the function's own, it is raised again
                return self._plain_compiler().compile_extra(*arguments, **keywords)

    return ShortCompiler


@functools.cache
def _short_options(make_library: Callable[[], type]) -> dict[str, Any]:
    """Return the options of `njit` that turn the tricks on, or an empty dict if the tricks are off."""
    if not versions.is_tested(numba.__version__):
        return {}
    try:
        is_guarded = hasattr(numba.core.compiler.Compiler, "compile_extra")
        compiler = _short_compiler(make_library())
    except AttributeError:
        return {}
    return {"pipeline_class": compiler, **_if_known(no_cfunc_wrapper=True)} if is_guarded else {}


def entry_point(function: Any, options: dict[str, Any]) -> Any:
    return numba.njit(**options, **_short_options(_kernel_library))(function)


def for_kernels_alone(function: Any, options: dict[str, Any]) -> Any:
    """Wrap a function so that it is compiled for kernels to call. Python must not call it.

    LLVM folds the function's constant arguments, so Numba need not.
    """
    short = _short_options(_helper_library)
    dispatcher = numba.njit(**options, **short, **_if_known(no_cpython_wrapper=True))(function)
    if short and hasattr(dispatcher, "get_call_template"):
        template = dispatcher.get_call_template

        def without_literals(arguments: Any, *more: Any, **keywords: Any) -> Any:
            return template([*map(numba.types.unliteral, arguments)], *more, **keywords)

        dispatcher.get_call_template = without_literals
    return dispatcher
