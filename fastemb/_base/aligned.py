"""This module allocates matrices that are laid out for SIMD kernels."""

import numpy as np
from numpy.typing import NDArray

_CACHE_LINE_FLOATS, _HUGE_PAGE_FLOATS = 16, 1 << 19


def aligned_zeros(rows: int, dim: int) -> NDArray[np.float32]:
    """Return zeros whose rows are padded to whole cache lines.

    A large matrix starts on a huge page: NumPy asks for those, and the busy first rows should get one.
    """
    stride = -(-dim // _CACHE_LINE_FLOATS) * _CACHE_LINE_FLOATS
    unit = _HUGE_PAGE_FLOATS if rows * stride >= _HUGE_PAGE_FLOATS else _CACHE_LINE_FLOATS
    flat = np.zeros(rows * stride + 2 * unit, np.float32)
    skipped = -flat.ctypes.data % (4 * unit) // 4
    return flat[skipped : skipped + rows * stride].reshape(rows, stride)


def aligned_empty(rows: int, dim: int) -> NDArray[np.float32]:
    """Return an uninitialised matrix that starts on a cache line and is not padded."""
    flat = np.empty(rows * dim + _CACHE_LINE_FLOATS, np.float32)
    skipped = -flat.ctypes.data // 4 % _CACHE_LINE_FLOATS
    return flat[skipped : skipped + rows * dim].reshape(rows, dim)
