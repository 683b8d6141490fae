"""Every use of what Numba and llvmlite do not document. tests/test_numba_internals.py has a test for each."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import binding, ir
from numba.core import caching, cgutils, config, event, extending
from numba.core.dispatcher import Dispatcher

# Without Numba's runtime, passing an array to a helper counts no references.
BORROWING_OPTIONS = {"forceinline": True, "_nrt": False}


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


def cache_by_name(dispatcher: Any, name: str) -> None:
    """Numba would drop the cache at any edit to the function's file, and miss those to other files."""

    def stand_in() -> None: ...

    stand_in.__qualname__ = name
    dispatcher._cache = caching.FunctionCache(stand_in)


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
