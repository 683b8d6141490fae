"""Every association measure is computed as log(count × a factor of the row × a factor of the column).

For PMI(w, c) = log(n(w, c) / (n(w) · P(c))) the factors are 1 / n(w) and 1 / P(c).
"""

import math

import numpy as np

from fastemb._kernels.arrays import Counts, Doubles, OutDoubles, OutFloats, OutInts, OutLongs
from fastemb._kernels.intrinsics import empty, least
from fastemb._kernels.jit import allocating_kernel, kernel

Factors = tuple[Doubles, Doubles]  # of the rows, and of the columns


@kernel
def add_marginals(counts: Counts, power: float, row_sums: OutDoubles, column_sums: OutDoubles) -> None:
    """Write each row's sum of value^power to `row_sums`, and add each column's sum to `column_sums`.

    `column_sums` may be empty if it is not wanted.
    """
    offsets, columns, values = counts
    for row in range(len(row_sums)):
        total = 0.0
        for i in range(offsets[row], offsets[row + 1]):
            value = values[np.uint64(i)] if power == 1 else values[np.uint64(i)] ** power
            total += value
            if len(column_sums):
                column_sums[np.uint64(columns[np.uint64(i)])] += value
        row_sums[row] = total


@kernel
def count_above(counts: Counts, factors: Factors, floor: float, lengths: OutLongs) -> None:
    (offsets, columns, values), (row_factors, column_factors) = counts, factors
    for row in range(len(lengths)):
        count, factor = 0, row_factors[row]
        for i in range(offsets[row], offsets[row + 1]):
            count += values[np.uint64(i)] * factor * column_factors[np.uint64(columns[np.uint64(i)])] > floor
        lengths[row] = count


@allocating_kernel
def write_logs_above(
    counts: Counts, factors: Factors, floor: float, kept_columns: OutInts, kept_values: OutFloats
) -> None:
    """Write the column and the logarithm of each cell whose scaled count is above `floor`.

    `count_above` gives the length of the outputs.
    """
    (offsets, columns, values), (row_factors, column_factors) = counts, factors
    ratios, labels = empty(1025, np.float64), empty(1025, np.int32)
    written = 0
    for row in range(len(row_factors)):
        factor = row_factors[row]
        for start in range(offsets[row], offsets[row + 1], 1024):
            count = 0
            for i in range(start, least(start + 1024, offsets[row + 1])):
                column = columns[np.uint64(i)]
                ratio = values[np.uint64(i)] * factor * column_factors[np.uint64(column)]
                ratios[np.uint64(count)], labels[np.uint64(count)] = ratio, column
                count += ratio > floor
            for i in range(count):
                kept_columns[np.uint64(written + i)] = labels[i]
                kept_values[np.uint64(written + i)] = math.log(ratios[i])
            written += count
