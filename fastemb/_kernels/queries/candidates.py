"""This kernel scores a few chosen rows for each query."""

import numpy as np

from fastemb._kernels.arrays import FloatRows, LongRows, OutFloatRows
from fastemb._kernels.intrinsics import address, least, prefetch
from fastemb._kernels.jit import kernel, summing_helper

_LOOKAHEAD = 4


@summing_helper
def _product(rows: FloatRows, row: int, queries: FloatRows, query: int) -> np.float32:
    total = np.float32(0)
    for d in range(rows.shape[1]):
        total += rows[np.uint64(row), d] * queries[np.uint64(query), d]
    return total


@kernel
def write_products(
    rows: FloatRows, first_row: int, chosen: LongRows, queries: FloatRows, out: OutFloatRows
) -> None:
    """Write each query's products with those of its `chosen` rows that are among `rows`."""
    row_bytes = 4 * rows.shape[1]
    for query in range(len(queries)):
        for i in range(chosen.shape[1]):
            upcoming = chosen[query, least(i + _LOOKAHEAD, chosen.shape[1] - 1)] - first_row
            for line in range(0, row_bytes, 64):
                prefetch(address(rows) + row_bytes * upcoming + line)
            row = chosen[query, i] - first_row
            if 0 <= row < len(rows):
                out[query, i] = _product(rows, row, queries, query)
