"""What the cache needs of Numba. Names are looked up at each call, where the cache can catch their lack."""

import pickle
from typing import Any

import numba


def definition_of(value: Any) -> Any:
    """What a compiled function or an intrinsic is made from. Anything else stays as it is."""
    if numba.extending.is_jitted(value):
        return value.py_func, value.targetoptions
    return value._defn if isinstance(value, numba.core.extending._Intrinsic) else value


def processor_of(dispatcher: Any) -> tuple[str, ...]:
    """The system, the CPU's model and the features that it compiles for."""
    return dispatcher.targetctx.codegen().magic_tuple()


def serialised(dispatcher: Any) -> bytes:
    """Its one compiled form."""
    (compiled,) = dispatcher.overloads.values()
    with numba.core.compiler_lock.global_compiler_lock:
        if compiled.library.has_dynamic_globals:
            raise ValueError("the code holds addresses that are valid in this process alone")
        return numba.core.serialize.dumps(compiled._reduce())


def restore(dispatcher: Any, code: bytes) -> None:
    with numba.core.compiler_lock.global_compiler_lock:
        dispatcher.targetctx.refresh()  # defines the functions of Numba's runtime, which the code calls
        compiled = numba.core.compiler.CompileResult._rebuild(dispatcher.targetctx, *pickle.loads(code))
        dispatcher.add_overload(compiled)
