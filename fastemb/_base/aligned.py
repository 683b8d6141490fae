"""Matrices laid out for SIMD kernels."""

import numpy as np
from numpy.typing import NDArray

_CACHE_LINE_FLOATS = 16


def aligned_zeros(rows: int, dim: int) -> NDArray[np.float32]:
    """Rows padded to whole cache lines. NumPy asks the system for huge pages for large arrays."""
    stride = -(-dim // _CACHE_LINE_FLOATS) * _CACHE_LINE_FLOATS
    flat = np.zeros(rows * stride + _CACHE_LINE_FLOATS, np.float32)
    skipped = -flat.ctypes.data % (4 * _CACHE_LINE_FLOATS) // 4
    return flat[skipped : skipped + rows * stride].reshape(rows, stride)
