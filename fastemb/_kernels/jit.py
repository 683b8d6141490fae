"""The decorators that compile kernels."""

import functools
import gc
import importlib
import inspect
import logging
import os
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar, cast, get_args, get_origin

import numba
import numpy as np

from fastemb._base.errors import OptionError
from fastemb._base.progress import bars_paused
from fastemb._base.threads import ForkSafeLock
from fastemb._base.version import VERSION
from fastemb._kernels import internals
from fastemb._kernels.digest import digest_of

Function = TypeVar("Function", bound=Callable[..., Any])

# Without nnan and ninf, so that a diverged run still shows as NaN.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, "boundscheck": False}
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_dispatchers: dict[Callable[..., Any], Callable[[], Any]] = {}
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


def _compile(function: Any, options: dict[str, Any]) -> Any:
    if internals.is_jit_disabled():
        raise OptionError("fastemb's kernels cannot run as plain Python; unset NUMBA_DISABLE_JIT")
    parameters = inspect.signature(function).parameters.values()
    signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
    name = f"{function.__name__}_{digest_of(function, signature, options, VERSION)}"

    def compiled(choose_cache: Callable[[Any], object]) -> Any:
        choose_cache(dispatcher := internals.entry_point(function, options))

        def announce() -> None:
            _log.info("compiling the kernel %s", function.__name__)
            until_done.enter_context(bars_paused("compiling"))

        with ExitStack() as until_done, internals.on_compiling(dispatcher, announce):
            internals.compile_only(dispatcher, signature)
        return dispatcher

    def emptied_cache(dispatcher: Any) -> None:
        internals.cache_by_name(dispatcher, name)
        dispatcher.recompile()

    for choose_cache in (
        lambda dispatcher: internals.read_only_cache(dispatcher, name, signature),
        lambda dispatcher: internals.cache_by_name(dispatcher, name),
        emptied_cache,
    ):
        with suppress(Exception):  # unpickling a damaged file can raise anything, and a disk may be full
            return compiled(choose_cache)
    return compiled(lambda _: None)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Python's search for cycles among Numba's many objects would take a tenth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _lazily_compiled(function: Function, options: dict[str, Any]) -> Function:
    compiled = None

    def dispatcher() -> Any:
        nonlocal compiled
        with _compile_lock, _without_collecting():
            compiled = compiled or _compile(function, options)
        return compiled

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return (dispatcher() if compiled is None else compiled)(*arguments)

    _dispatchers[call] = dispatcher
    return cast(Function, call)


def kernel(function: Function) -> Function:
    """An entry point, compiled at its first call for the types in its annotations, and cached."""
    return _lazily_compiled(function, internals.BORROWING_OPTIONS | _OPTIONS)


def allocating_kernel(function: Function) -> Function:
    """A kernel that may allocate, itself or in a helper. Counting references makes it slower to compile."""
    return _lazily_compiled(function, _OPTIONS)


def every_kernel() -> list[Callable[..., Any]]:
    for module in pkgutil.walk_packages([os.path.dirname(__file__)], f"{__package__}."):
        importlib.import_module(module.name)
    return [*_dispatchers]


def load(*kernels: Callable[..., Any]) -> set[str | None]:
    """Without calling them. Returns the folders where they are cached, or None for one that is not."""
    return {internals.cache_folder(_dispatchers[kernel]()) for kernel in kernels}


def _helper(function: Function, **options: Any) -> Function:
    return cast(Function, internals.for_kernels_alone(function, _OPTIONS | options))


def helper(function: Function) -> Function:
    """A function for kernels to call. It borrows its arrays, so it cannot allocate any."""
    return _helper(function, forceinline=True, **internals.BORROWING_OPTIONS)


def large_helper(function: Function) -> Function:
    """A helper that need not be inlined, and so is compiled once for all its calls."""
    return _helper(function, forceinline=False, **internals.BORROWING_OPTIONS)


def allocating_helper(function: Function) -> Function:
    """A helper that may allocate, and so pays for counting references: not for hot loops."""
    return _helper(function)


def summing_helper(function: Function) -> Function:
    """A helper whose sums may be reordered, so that they vectorise."""
    return _helper(
        function, forceinline=True, fastmath={"contract", "reassoc"}, **internals.BORROWING_OPTIONS
    )
