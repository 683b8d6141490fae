"""This module checks the arrays that callers and files hand in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import ArgumentTypeError, DataError


def finite_floats(values: object, name: str, ndim: int, width: int | None = None) -> NDArray[np.float32]:
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "fiub":
            raise TypeError
    except (TypeError, ValueError):
        raise ArgumentTypeError(f"{name} must be an array of real numbers, not {values!r:.60}") from None
    if array.ndim != ndim or (width is not None and array.shape[-1] != width):
        wanted = f"({'n, ' * (ndim - 1)}{'dim' if width is None else width}{',' * (ndim == 1)})"
        raise DataError(f"{name} must have the shape {wanted}, not {array.shape}")
    with np.errstate(over="ignore"):
        array = np.ascontiguousarray(array, np.float32)
    if not all_finite(array):
        row = int(np.argwhere(~np.isfinite(array))[0, 0])
        raise DataError(f"{name} holds NaN or infinity (as float32) at index {row}")
    return array


def all_finite(array: NDArray[np.floating]) -> bool:
    """Tell whether all values are finite.

    NaN and infinity show in the extremes, so this needs no temporary of the array's size.
    """
    return array.size == 0 or bool(np.isfinite(array.min()) and np.isfinite(array.max()))


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view
