"""These decorators compile kernels and their helpers."""

import functools
import gc
import importlib
import inspect
import logging
import os
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar, cast, get_args, get_origin

import numba
import numpy as np

from fastemb._base.errors import OptionError, warn
from fastemb._base.progress import bars_paused
from fastemb._base.threads import ForkSafeLock
from fastemb._kernels import cache
from fastemb._kernels.internals import calling, settings, shortcuts
from fastemb._kernels.interrupts import uninterrupted
from fastemb._kernels.versions import needs_a_known_numba

Function = TypeVar("Function", bound=Callable[..., Any])


class _Compiled(NamedTuple):
    dispatcher: Any
    cache_folder: str | None
    cache_obstacle: str | None


# Without nnan and ninf, so that a diverged run still shows as NaN.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, "boundscheck": False}
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_dispatchers: dict[Callable[..., Any], Callable[[], _Compiled]] = {}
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


def _is_boxed_in_c(result: Any) -> bool:
    """Return whether Numba hands a result of this type to Python without running Python code.

    For an array or a named tuple Numba does run Python code, and crashes if Ctrl-C stops it.
    """
    if isinstance(result, numba.types.BaseAnonymousTuple):
        return all(map(_is_boxed_in_c, result))
    return isinstance(result, numba.types.Number | numba.types.Boolean | numba.types.NoneType)


def _compile(function: Any, options: dict[str, Any]) -> _Compiled:
    """Compile the kernel, or load it from the cache."""
    parameters = inspect.signature(function).parameters.values()
    with needs_a_known_numba():
        if settings.is_jit_disabled():
            raise OptionError("fastemb's kernels cannot run as plain Python; unset NUMBA_DISABLE_JIT")
        signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
        dispatcher = shortcuts.entry_point(function, options)
        entry = cache.Entry(function, signature, options)
        if not entry.load_into(dispatcher):
            _log.info("compiling the kernel %s", function.__name__)
            with bars_paused("compiling"):
                dispatcher.compile(signature)
            entry.save_from(dispatcher)
        calling.fix_signature(dispatcher)
        result = dispatcher.nopython_signatures[0].return_type
    if not _is_boxed_in_c(result):
        raise TypeError(f"the kernel {function.__name__} may return only numbers, and not {result}")
    return _Compiled(dispatcher, entry.folder, entry.obstacle)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Turn the garbage collector off for the duration of the block.

    Python's search for cycles among Numba's many objects would take a tenth of the time.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@functools.cache
def _warn_once(message: str) -> None:
    warn(message)


def _lazily_compiled(function: Function, options: dict[str, Any]) -> Function:
    compiled: _Compiled | None = None

    def compile_once() -> _Compiled:
        nonlocal compiled
        with _compile_lock, _without_collecting():
            if compiled is None:
                compiled = _compile(function, options)
        return compiled

    def loader() -> _Compiled:
        loaded = compiled or uninterrupted(compile_once)
        if loaded.cache_obstacle:
            _warn_once(f"each process compiles the kernels anew, as {loaded.cache_obstacle}")
        return loaded

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return (compiled or loader()).dispatcher(*arguments)

    _dispatchers[call] = loader
    return cast(Function, call)


def kernel(function: Function) -> Function:
    """Make a function an entry point, compiled at its first call for its annotated types, and cached.

    A kernel returns nothing, a number or a tuple of numbers, and fills any arrays that its caller hands it.
    """
    return _lazily_compiled(function, shortcuts.BORROWING_OPTIONS | _OPTIONS)


def allocating_kernel(function: Function) -> Function:
    """Make a kernel that may allocate, itself or in a helper.

    Counting references makes such a kernel slower to compile.
    """
    return _lazily_compiled(function, _OPTIONS)


def _import_every_module() -> None:
    with needs_a_known_numba():
        for module in pkgutil.walk_packages([os.path.dirname(__file__)], f"{__package__}."):
            importlib.import_module(module.name)


def every_kernel() -> list[Callable[..., Any]]:
    uninterrupted(_import_every_module)
    return [*_dispatchers]


def load(*kernels: Callable[..., Any]) -> set[str | None]:
    """Load or compile the kernels without calling them, and return the folders where they are cached.

    None stands for a kernel that is not cached.
    """
    return {_dispatchers[kernel]().cache_folder for kernel in kernels}


def _helper(function: Function, **options: Any) -> Function:
    return cast(Function, shortcuts.for_kernels_alone(function, _OPTIONS | options))


def helper(function: Function) -> Function:
    """Make a function callable from kernels. A helper borrows its arrays, so it cannot allocate any."""
    return _helper(function, forceinline=True, **shortcuts.BORROWING_OPTIONS)


def large_helper(function: Function) -> Function:
    """Make a helper that need not be inlined, and so is compiled once for all its calls."""
    return _helper(function, forceinline=False, **shortcuts.BORROWING_OPTIONS)


def allocating_helper(function: Function) -> Function:
    """Make a helper that may allocate. It pays for counting references, so it is not for hot loops."""
    return _helper(function)


def summing_helper(function: Function) -> Function:
    """Make a helper whose sums may be reordered, so that they vectorise."""
    return _helper(
        function, forceinline=True, fastmath={"contract", "reassoc"}, **shortcuts.BORROWING_OPTIONS
    )
