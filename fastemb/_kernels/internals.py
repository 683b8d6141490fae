"""Every use of what Numba and llvmlite do not document. tests/test_numba_internals.py has a test for each."""

import copy
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from llvmlite import binding, ir
from numba import njit
from numba.core import caching, cgutils, codegen, compiler, config, event, extending
from numba.core.dispatcher import Dispatcher
from numba.core.types.abstract import Number
from numba.core.types.misc import unliteral
from numba.core.types.scalars import Boolean
from numba.np.arrayobj import populate_array

# Without Numba's runtime, passing an array to a helper counts no references.
BORROWING_OPTIONS = {"_nrt": False}
# Older Numbas go by the file's time, which the layers of an image round.
_STAMP = zlib.crc32(__loader__.get_data(__file__))  # type: ignore[name-defined]


def cpu_features() -> str:
    """Those that Numba compiles for, such as "+avx2,-avx512f"."""
    if config.CPU_FEATURES is not None:
        return config.CPU_FEATURES
    try:
        return binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on this system
        return ""


def is_jit_disabled() -> bool:
    return bool(config.DISABLE_JIT)


def has_a_name_but_no_features() -> bool:
    """Numba then compiles for the named CPU with the features of this one."""
    return config.CPU_NAME is not None and config.CPU_FEATURES is None


def _cache(name: str, kind: type = caching.FunctionCache) -> Any:
    def stand_in() -> None: ...

    stand_in.__qualname__ = name
    cache = kind(stand_in)
    cache._cache_file._source_stamp = _STAMP
    return cache


def cache_by_name(dispatcher: Any, name: str) -> None:
    """Numba would drop the cache at any edit to the function's file, and miss those to other files."""
    dispatcher._cache = _cache(name)


def read_only_cache(dispatcher: Any, name: str, signature: tuple[Any, ...]) -> None:
    """A folder that Numba passes over as it cannot write there. LookupError if none has the kernel."""
    for locator in caching.CacheImpl._locator_classes[:3]:
        if locator.from_function(read_only_cache, __file__):
            break
        lenient = type("Locator", (locator,), {"ensure_cache_path": lambda _: None})
        reader = type("Reader", (caching.CompileResultCacheImpl,), {"_locator_classes": [lenient]})
        with suppress(RuntimeError, OSError):  # no such folder is set, or it cannot be read
            cache = _cache(name, type("Cache", (caching.FunctionCache,), {"_impl_class": reader}))
            if cache._index_key(signature, dispatcher.targetctx.codegen()) in cache._cache_file._load_index():
                dispatcher._cache = cache
                return
    raise LookupError(name)


class _KernelLibrary(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module repeat all that these would do."""
        module.data_layout = self._codegen._data_layout


class _HelperLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        """Numba would optimise and assemble a helper by itself, and then again within each of its callers."""
        self._finalized = True
        self._get_module_for_linking()  # keeps a copy for the callers
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"


# No kernel has an inner function or an expression of whole arrays, for which these would search.
_UNUSED_PASSES = ("inline_closure_likes", "nopython_rewrites")
_signatures: dict[Any, Any] = {}


def _remembering(typing_context: Any) -> Any:
    """Numba would try every rule for an operator anew at each use, and in each round of its inference."""

    def resolve(function: Any, arguments: Any, named: Any) -> Any:
        if named or not all(isinstance(argument, Number | Boolean) for argument in arguments):
            return typing_context.resolve_function_type(function, arguments, named)
        if (key := (function, *arguments)) not in _signatures:
            _signatures[key] = typing_context.resolve_function_type(function, arguments, named)
        return _signatures[key]

    (remembering := copy.copy(typing_context)).resolve_function_type = resolve
    return remembering


def _compiled_into(library: type, function: Any, options: dict[str, Any]) -> Any:
    class Compiler(compiler.Compiler):
        def define_pipelines(self) -> Any:
            self.state.library = library(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
            self.state.library.enable_object_caching()
            self.state.typingctx = _remembering(self.state.typingctx)
            (pipeline,) = super().define_pipelines()
            pipeline.passes = [step for step in pipeline.passes if step[0].name() not in _UNUSED_PASSES]
            return [pipeline]

    return njit(pipeline_class=Compiler, no_cfunc_wrapper=True, **options)(function)


def entry_point(function: Any, options: dict[str, Any]) -> Any:
    return _compiled_into(_KernelLibrary, function, options)


def for_kernels_alone(function: Any, options: dict[str, Any]) -> Any:
    """A compiled function that Python cannot call. LLVM folds its constant arguments, and Numba need not."""
    dispatcher = _compiled_into(_HelperLibrary, function, options | {"no_cpython_wrapper": True})
    if is_jit_disabled():
        return dispatcher
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, named: template([*map(unliteral, args)], named)
    return dispatcher


def definition_of(value: Any) -> Any:
    """What a compiled function or an intrinsic is made from. Anything else stays as it is."""
    if isinstance(value, Dispatcher):
        return value.py_func, value.targetoptions
    return value._defn if isinstance(value, extending._Intrinsic) else value


def cache_folder(dispatcher: Any) -> str | None:
    return dispatcher.stats.cache_path


def compile_only(dispatcher: Any, signature: tuple[Any, ...]) -> None:
    """Later calls convert their arguments to this signature, and never compile another."""
    dispatcher.compile(signature)
    dispatcher.disable_compile()


@contextmanager
def on_compiling(dispatcher: Any, notify: Callable[[], object]) -> Iterator[None]:
    """Calls `notify` if the dispatcher really compiles, and not if it loads from the cache."""

    class Listener(event.Listener):
        def on_start(self, compilation: Any) -> None:
            if compilation.data["dispatcher"] is dispatcher:
                notify()

        def on_end(self, compilation: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def array_pointer(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    return context.make_array(array_type)(context, builder, array).data


def new_array(context: Any, builder: Any, array_type: Any, shape: list[Any], *, zeroed: bool) -> Any:
    """It starts on a cache line. A failed allocation raises MemoryError."""
    item = context.get_data_type(array_type.dtype)
    strides = [item_size := shape[0].type(context.get_abi_sizeof(item))]
    for length in reversed(shape):
        strides.insert(0, builder.mul(strides[0], length))
    memory = context.nrt.meminfo_alloc_aligned(builder, strides[0], 64)
    data, array = context.nrt.meminfo_data(builder, memory), context.make_array(array_type)(context, builder)
    if zeroed:
        cgutils.memset(builder, data, strides[0], 0)
    populate_array(array, builder.bitcast(data, item.as_pointer()), shape, strides[1:], item_size, memory)
    return array._getvalue()


def no_value(context: Any) -> Any:
    """What an intrinsic without a result returns."""
    return context.get_dummy_value()


def variable(builder: Any, initial: Any) -> Any:
    """A slot in the function's entry block, which LLVM turns into a register. It is set here."""
    return cgutils.alloca_once_value(builder, initial)


def declared_function(module: Any, name: str, signature: Any) -> Any:
    return cgutils.get_or_insert_function(module, signature, name)


def forbid_unrolling(module: Any, back_branch: Any) -> None:
    """A loop's metadata must name itself first, for which llvmlite has no constructor."""
    hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
    identity = ir.MDValue(module, [], name=str(len(module.metadata)))
    identity.operands = (identity, hint)
    back_branch.set_metadata("llvm.loop", identity)
