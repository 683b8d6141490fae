"""The decorators that compile kernels, and the array types of their signatures."""

import functools
import hashlib
import importlib
import inspect
import logging
import os
import pkgutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OptionError
from fastemb._base.threads import ForkSafeLock
from fastemb._kernels import internals
from fastemb._kernels.emitter import LANES

Function = TypeVar("Function", bound=Callable[..., Any])

# Without nnan and ninf, so that a diverged run still shows as NaN.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, "boundscheck": False}
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_kernels: list[Callable[[], str | None]] = []
_compile_lock = ForkSafeLock()
_log = logging.getLogger("fastemb.compile")


def _array(dtype: Any, ndim: int = 1, *, writable: bool = False) -> Any:
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), ndim, "C", readonly=not writable)


# Inputs are declared read-only, so one compiled version serves both mapped files and plain arrays.
Bytes = Annotated[NDArray[np.uint8], _array(np.uint8)]
Ints = Annotated[NDArray[np.int32], _array(np.int32)]
Longs = Annotated[NDArray[np.int64], _array(np.int64)]
Floats = Annotated[NDArray[np.float32], _array(np.float32)]
Doubles = Annotated[NDArray[np.float64], _array(np.float64)]
ByteRows = Annotated[NDArray[np.uint8], _array(np.uint8, 2)]
IntRows = Annotated[NDArray[np.int32], _array(np.int32, 2)]
LongRows = Annotated[NDArray[np.int64], _array(np.int64, 2)]
FloatRows = Annotated[NDArray[np.float32], _array(np.float32, 2)]
OutBytes = Annotated[NDArray[np.uint8], _array(np.uint8, writable=True)]
OutInts = Annotated[NDArray[np.int32], _array(np.int32, writable=True)]
OutLongs = Annotated[NDArray[np.int64], _array(np.int64, writable=True)]
OutFloats = Annotated[NDArray[np.float32], _array(np.float32, writable=True)]
OutDoubles = Annotated[NDArray[np.float64], _array(np.float64, writable=True)]
OutIntRows = Annotated[NDArray[np.int32], _array(np.int32, 2, writable=True)]
OutLongRows = Annotated[NDArray[np.int64], _array(np.int64, 2, writable=True)]
OutFloatRows = Annotated[NDArray[np.float32], _array(np.float32, 2, writable=True)]


@functools.cache
def _sources_digest() -> str:
    digest = hashlib.sha256(str(LANES).encode())
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def _compile(function: Any) -> Any:
    if internals.is_jit_disabled():
        raise OptionError("fastemb's kernels cannot run as plain Python; unset NUMBA_DISABLE_JIT")
    parameters = inspect.signature(function).parameters.values()
    signature = tuple(_SCALARS.get(p.annotation) or p.annotation.__metadata__[0] for p in parameters)
    internals.tag_cache_files(function, _sources_digest())  # Numba misses edits to helpers in other files

    def compiled(*, cache: bool, afresh: bool = False) -> Any:
        dispatcher = numba.njit(cache=cache, **_OPTIONS)(function)
        if afresh:
            dispatcher.recompile()  # empties its cache
        with internals.on_compiling(
            dispatcher, lambda: _log.info("compiling the kernel %s", function.__name__)
        ):
            internals.compile_only(dispatcher, signature)
        return dispatcher

    for afresh in (False, True):
        with suppress(Exception):  # unpickling a damaged file can raise anything, and a disk may be full
            return compiled(cache=True, afresh=afresh)
    return compiled(cache=False)


def kernel(function: Function) -> Function:
    """An entry point, compiled at its first call for the types in its annotations, and cached."""
    compiled = None

    def dispatcher() -> Any:
        nonlocal compiled
        with _compile_lock:
            compiled = compiled or _compile(function)
        return compiled

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return (dispatcher() if compiled is None else compiled)(*arguments)

    _kernels.append(lambda: internals.cache_folder(dispatcher()))
    return cast(Function, call)


def every_kernel() -> list[Callable[[], str | None]]:
    """For each kernel, a function that compiles it and names the folder where it is cached, if it is."""
    for module in pkgutil.walk_packages([os.path.dirname(__file__)], f"{__package__}."):
        importlib.import_module(module.name)
    return _kernels


def helper(function: Function) -> Function:
    """A function for kernels to call. It borrows its arrays, so it cannot allocate any."""
    return cast(Function, numba.njit(**internals.BORROWING_OPTIONS, **_OPTIONS)(function))


def allocating_helper(function: Function) -> Function:
    """A helper that may allocate, and so pays for counting references: not for hot loops."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def summing_helper(function: Function) -> Function:
    """A helper whose sums may be reordered, so that they vectorise."""
    options = _OPTIONS | {"fastmath": {"contract", "reassoc"}}
    return cast(Function, numba.njit(**internals.BORROWING_OPTIONS, **options)(function))
