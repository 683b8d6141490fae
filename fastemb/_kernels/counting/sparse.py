"""These kernels multiply compressed sparse rows by a dense matrix, and transpose such rows."""

import numpy as np

from fastemb._kernels.arrays import (
    FloatRows,
    Floats,
    IntRows,
    Ints,
    Longs,
    OutFloatRows,
    OutIntRows,
    OutInts,
    OutLongs,
)
from fastemb._kernels.intrinsics import address
from fastemb._kernels.jit import kernel
from fastemb._kernels.queries.row_sums import PANEL, sum_panel


@kernel
def multiply_panel(rows: tuple[Longs, Ints, Floats], panel: FloatRows, out: OutFloatRows) -> None:
    """Write the product of the sparse rows and `panel` to `out`. Both dense matrices are PANEL wide."""
    offsets, columns, values = rows
    for row in range(len(out)):
        start, count = offsets[row], offsets[row + 1] - offsets[row]
        if count:
            last = len(columns) - 1 - start
            terms = (address(columns) + 4 * start, address(values) + 4 * start, count, last)
            place = (address(panel), 4 * PANEL, 4, address(out) + 4 * PANEL * row)
            sum_panel(*(terms + place))
        else:
            for j in range(PANEL):
                out[row, j] = 0


@kernel
def scatter_columns(
    rows: tuple[Longs, Ints, IntRows], first: int, stop: int, out: tuple[OutLongs, OutInts, OutIntRows]
) -> None:
    """Write the columns from `first` to `stop` as rows of the transpose. Values are moved as raw words."""
    (offsets, columns, values), (cursors, new_columns, new_values) = rows, out
    for row in range(len(offsets) - 1):
        i, high = offsets[row], offsets[row + 1]
        while i < high:
            middle = (i + high) >> 1
            before = columns[np.uint64(middle)] < first
            i, high = (middle + 1 if before else i), (high if before else middle)
        while i < offsets[row + 1] and columns[np.uint64(i)] < stop:
            column = np.uint64(columns[np.uint64(i)])
            place = np.uint64(cursors[column])
            cursors[column] += 1
            new_columns[place] = row
            new_values[place, 0] = values[np.uint64(i), 0]
            if values.shape[1] == 2:
                new_values[place, 1] = values[np.uint64(i), 1]
            i += 1
