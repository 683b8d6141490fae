"""The table in which kernels look up 64-bit keys."""

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels


def key_table(keys: NDArray[np.int64], values: NDArray[np.integer]) -> NDArray[np.int64]:
    """Of two equal keys the later one counts."""
    table = np.zeros((1 << (2 * len(keys)).bit_length(), 2), np.int64)
    _kernels.key_table.fill(np.ascontiguousarray(keys), values.astype(np.int64), table)
    return table
