"""This kernel scores a few chosen rows for each query."""

from fastemb._kernels.arrays import FloatRows, LongRows, OutFloatRows
from fastemb._kernels.intrinsics import address, least, prefetch
from fastemb._kernels.jit import kernel
from fastemb._kernels.queries.row_sums import dot

_LOOKAHEAD = 4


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
                out[query, i] = dot(rows, row, queries, query)
