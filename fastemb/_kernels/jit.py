"""The decorators that compile kernels."""

import functools
import importlib
import inspect
import logging
import os
import pkgutil
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast, get_args, get_origin

import numba
import numpy as np

from fastemb._base.errors import OptionError
from fastemb._base.threads import ForkSafeLock
from fastemb._base.version import VERSION
from fastemb._kernels import internals
from fastemb._kernels.digest import digest_of

Function = TypeVar("Function", bound=Callable[..., Any])

# Without nnan and ninf, so that a diverged run still shows as NaN.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, "boundscheck": False}
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_kernels: list[Callable[[], str | None]] = []
_compile_lock = ForkSafeLock()
_log = logging.getLogger("fastemb.compile")


def _numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if get_origin(annotation) is tuple:
        return numba.types.Tuple([*map(_numba_type, get_args(annotation))])
    if hasattr(annotation, "_fields"):
        return numba.types.NamedTuple([*map(_numba_type, annotation.__annotations__.values())], annotation)
    dtype, ndim, writable = annotation.__metadata__[0]
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), ndim, "C", readonly=not writable)


def _compile(function: Any) -> Any:
    if internals.is_jit_disabled():
        raise OptionError("fastemb's kernels cannot run as plain Python; unset NUMBA_DISABLE_JIT")
    parameters = inspect.signature(function).parameters.values()
    signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
    name = f"{function.__name__}_{digest_of(function, signature, _OPTIONS, VERSION)}"

    def compiled(*, cache: bool, afresh: bool = False) -> Any:
        dispatcher = numba.njit(**_OPTIONS)(function)
        if cache:
            internals.cache_by_name(dispatcher, name)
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
