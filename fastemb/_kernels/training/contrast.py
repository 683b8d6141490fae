"""These kernels train a sentence encoder: they build a batch's sparse matrices, and take its step.

The step consists of the softmax's gradient and AdaGrad. Pooling and its gradient are `row_sums.sum_rows`, on
those matrices and on their transposes.
"""

import numpy as np

from fastemb._kernels.arrays import (
    ByteRows,
    FloatRows,
    Floats,
    Ints,
    LongRows,
    Longs,
    OutFloatRows,
    OutFloats,
    OutInts,
    OutLongs,
)
from fastemb._kernels.intrinsics import address, greatest, least, prefetch
from fastemb._kernels.jit import kernel
from fastemb._kernels.queries.row_sums import dot, weighted_sum
from fastemb._kernels.sampling import below, random_bits

Sparse = tuple[Longs, Ints, Floats]  # offsets, columns and values
OutSparse = tuple[OutLongs, OutInts, OutFloats]
_PERCENT = 100
_SHORTEST = 0.05  # a sum that is shorter than this gets no larger a gradient


@kernel
def write_views(
    ids: Ints, views: LongRows, dropped_percent: int, key: int, weights: Floats, out: OutSparse
) -> None:
    """Write a sparse row of weighted words for each view of a text.

    A view is a start, a stop, and the start and stop of a hole. Words are dropped at random, but a view that
    would lose them all keeps its last one.
    """
    offsets, columns, values = out
    count = 0
    offsets[0] = 0
    for row in range(len(views)):
        last = -1
        for position in range(views[row, 0], views[row, 1]):
            if views[row, 2] <= position < views[row, 3]:
                continue
            last = ids[np.uint64(position)]
            columns[np.uint64(count)] = last
            count += below(random_bits(key + row, position), _PERCENT) >= dropped_percent
        count += count == offsets[row] and last >= 0
        offsets[row + 1] = count
    for i in range(count):
        values[i] = weights[np.uint64(columns[i])]


@kernel
def take_rows(rows: Sparse, chosen: Ints, out: OutSparse) -> None:
    offsets, columns, values = rows
    new_offsets, new_columns, new_values = out
    count = 0
    new_offsets[0] = 0
    for row in range(len(chosen)):
        for i in range(offsets[chosen[row]], offsets[chosen[row] + 1]):
            new_columns[np.uint64(count)] = columns[np.uint64(i)]
            new_values[np.uint64(count)] = values[np.uint64(i)]
            count += 1
        new_offsets[row + 1] = count


@kernel
def transpose_used(rows: Sparse, places: OutInts, used: OutInts, local: OutInts, out: OutSparse) -> int:
    """List the used columns in order of first occurrence, write a row for each, and return their number.

    `local` gets each cell's place in that list. `places` has room for every column, and may hold anything:
    an entry counts only if the list points back at it.
    """
    offsets, columns, values = rows
    new_offsets, new_columns, new_values = out
    count = 0
    new_offsets[0] = 0
    for i in range(offsets[-1]):
        column = columns[i]
        place = places[np.uint64(column)]
        if not (0 <= place < count and used[np.uint64(place)] == column):
            place = np.int32(count)
            places[np.uint64(column)] = place
            used[np.uint64(place)] = column
            new_offsets[count + 1] = 0
            count += 1
        local[i] = place
        new_offsets[np.uint64(place + 1)] += 1
    # Each row's entry becomes its start, and moves on to its end while the row is filled.
    start = 0
    for row in range(1, count + 1):
        length = new_offsets[row]
        new_offsets[row] = start
        start += length
    for row in range(len(offsets) - 1):
        for i in range(offsets[row], offsets[row + 1]):
            entry = np.uint64(local[np.uint64(i)] + 1)
            new_columns[np.uint64(new_offsets[entry])] = row
            new_values[np.uint64(new_offsets[entry])] = values[np.uint64(i)]
            new_offsets[entry] += 1
    return count


@kernel
def to_unit(rows: OutFloatRows, lengths: OutFloats) -> None:
    for row in range(len(rows)):
        lengths[row] = np.sqrt(dot(rows, row, rows, row))
        scale = np.float32(1) / greatest(lengths[row], np.float32(1e-12))
        for d in range(rows.shape[1]):
            rows[row, d] *= scale


@kernel
def through_unit(units: FloatRows, lengths: Floats, gradients: OutFloatRows) -> None:
    """Turn the gradients of unit rows into those of the rows before `to_unit`."""
    for row in range(len(units)):
        along = dot(units, row, gradients, row)
        scale = np.float32(1) / greatest(lengths[row], np.float32(_SHORTEST))
        for d in range(units.shape[1]):
            gradients[row, d] = (gradients[row, d] - along * units[row, d]) * scale


@kernel
def write_errors(by_row: Floats, by_column: Floats, groups: Ints, odds: OutFloatRows) -> None:
    """Turn the odds into the softmax of their row plus that of their column, each less its target.

    `by_row` and `by_column` hold the inverse sums of the odds. The pairs of a group share the target equally.
    """
    for row in range(len(odds)):
        group = groups[row]
        members = np.int32(0)
        for column in range(len(groups)):
            members = np.int32(members + np.int32(groups[column] == group))
        target = np.float32(2) / np.float32(members)
        own = by_row[row]
        for column in range(len(groups)):
            wanted = target if groups[column] == group else np.float32(0)
            odds[row, column] = odds[row, column] * (own + by_column[column]) - wanted


@kernel
def adagrad(
    rows: Sparse,
    gradients: ByteRows,
    used: Ints,
    rate: float,
    squares: OutFloats,
    parameters: OutFloatRows,
    total: OutFloatRows,
) -> None:
    """Take an AdaGrad step on each used row of `parameters`, with one sum of squares for each row.

    The gradient of parameters[used[i]] is rows[i] @ gradients. `total` is one spare row.
    """
    offsets, columns, values = rows
    row_bytes = 4 * parameters.shape[1]
    for i in range(len(used)):
        upcoming = address(parameters) + row_bytes * used[least(i + 2, len(used) - 1)]
        for line in range(0, row_bytes, 64):
            prefetch(upcoming + line)
        weighted_sum(columns, values, (offsets[i], offsets[i + 1]), offsets[-1] - 1, gradients, total, 0)
        row = np.uint64(used[i])
        squares[row] += dot(total, 0, total, 0)
        step = np.float32(rate) / np.sqrt(squares[row])
        for d in range(parameters.shape[1]):
            parameters[row, d] -= step * total[0, d]
