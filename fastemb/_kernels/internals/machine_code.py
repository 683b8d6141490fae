"""This module provides what the cache needs of Numba.

Names are looked up at each call, so that the cache can catch the error if one is missing.
"""

import pickle
from typing import Any

import numba


def definition_of(value: Any) -> Any:
    """Return what a compiled function or an intrinsic is made from, and any other value unchanged."""
    if numba.extending.is_jitted(value):
        return value.py_func, value.targetoptions
    return value._defn if isinstance(value, numba.core.extending._Intrinsic) else value


def processor_of(dispatcher: Any) -> tuple[str, ...]:
    """Return the system, the CPU's model and the features that the dispatcher compiles for."""
    return dispatcher.targetctx.codegen().magic_tuple()


def serialised(dispatcher: Any) -> bytes:
    """Return the dispatcher's one compiled form as bytes."""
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
