"""These kernels count windows.

Rows are independent and summed as integers, so any division of the work is exact.

A row is gathered in a dense scratch array, and a two-level bitmap gives its columns in order. The
kernels leave both zeroed.
"""

import numpy as np

from fastemb._kernels.arrays import Ints, LongRows, Longs, OutInts, OutLongRows, OutLongs
from fastemb._kernels.intrinsics import address, least, prefetch, trailing_zeros
from fastemb._kernels.jit import helper, kernel
from fastemb._kernels.sampling import LINE_END

_LOOKAHEAD = 8
Scratch = tuple[OutLongs, OutInts, OutLongs]  # a dense row, the columns that it has, and their bitmap
Cells = tuple[OutLongs, OutInts, OutLongs]  # the lengths of the rows, their columns and their values


@kernel
def tally(ids: Ints, totals: OutLongs) -> None:
    for word in ids:
        if word >= 0:
            totals[np.uint64(word)] += 1


@kernel
def run_down(tallies: OutLongRows, start: int, stop: int, totals: OutLongs) -> None:
    """Turn the columns from `start` to `stop` into running sums, which continue from `totals`.

    Each row is replaced with `totals`, and its old values are added to `totals`.
    """
    for row in range(len(tallies)):
        for word in range(start, stop):
            at = np.uint64(word)
            tallies[row, at], totals[at] = totals[at], totals[at] + tallies[row, at]


@kernel
def index_positions(ids: Ints, start: int, stop: int, cursors: OutLongs, positions: OutInts) -> None:
    """List each position at its word's cursor, which is the scatter step of a counting sort."""
    for position in range(start, stop):
        word = ids[np.uint64(position)]
        if word != LINE_END:
            positions[np.uint64(cursors[np.uint64(word)])] = position
            cursors[np.uint64(word)] += 1


@helper
def _add(column: int, amount: int, scratch: OutLongs, touched: OutInts, count: int) -> int:
    touched[np.uint64(count)] = column
    count += scratch[np.uint64(column)] == 0
    scratch[np.uint64(column)] += amount
    return count


@helper
def _flush(work: Scratch, count: int, out: Cells, at: int) -> int:
    (scratch, touched, bitmap), (_, columns, values) = work, out
    summary = (len(scratch) >> 6) + 1  # the second level starts here, with a bit for each word of the first
    for i in range(count):
        column = np.int64(touched[i])
        bitmap[np.uint64(column >> 6)] |= 1 << (column & 63)
        bitmap[np.uint64(summary + (column >> 12))] |= 1 << (column >> 6 & 63)
    for group in range(len(bitmap) - summary if count else 0):
        filled, bitmap[summary + group] = bitmap[summary + group], 0
        while filled:
            word = group << 6 | trailing_zeros(filled)
            filled &= filled - 1
            bits, bitmap[np.uint64(word)] = bitmap[np.uint64(word)], 0
            while bits:
                column = word << 6 | trailing_zeros(bits)
                bits &= bits - 1
                columns[np.uint64(at)], values[np.uint64(at)] = column, scratch[np.uint64(column)]
                scratch[np.uint64(column)] = 0
                at += 1
    return at


@kernel
def count_rows(
    ids: Ints,
    carried: int,
    index: tuple[Ints, Longs],
    weights: Longs,
    sides: tuple[bool, bool],
    work: Scratch,
    out: Cells,
) -> int:
    """Count the contexts of some words, a row for each, and return the number of cells.

    `index` has the words' positions, and where those of each word start. Distance d has weights[d − 1]. The
    first `carried` ids repeat the end of the block before, which counted the pairs among them. `ids` has a
    LINE_END at both ends.
    """
    (positions, starts), (left, right), (scratch, touched, _), lengths = index, sides, work, out[0]
    cells, last = 0, len(positions) - 1
    for row in range(len(lengths)):
        count = 0
        for i in range(starts[row], starts[row + 1]):
            ahead = address(ids) + 4 * positions[np.uint64(least(i + _LOOKAHEAD, last))]
            prefetch(ahead - 20)
            prefetch(ahead + 20)
            position = np.int64(positions[np.uint64(i)])
            if left and position >= carried:
                for d in range(len(weights)):
                    column = ids[np.uint64(position - 1 - d)]
                    if column == LINE_END:
                        break
                    count = _add(column, weights[d], scratch, touched, count)
            if right:
                for d in range(len(weights)):
                    column = ids[np.uint64(position + 1 + d)]
                    if column == LINE_END:
                        break
                    if position + 1 + d >= carried:
                        count = _add(column, weights[d], scratch, touched, count)
        lengths[row] = count
        cells = _flush(work, count, out, cells)
    return cells


@kernel
def merge_rows(runs: tuple[LongRows, Ints, Longs], first_row: int, work: Scratch, out: Cells) -> int:
    """Add up some rows of several matrices that are stored back to back. Returns the number of cells."""
    (run_offsets, run_columns, run_values), (scratch, touched, _), lengths = runs, work, out[0]
    cells = 0
    for row in range(len(lengths)):
        count = 0
        for run in range(len(run_offsets)):
            for i in range(run_offsets[run, first_row + row], run_offsets[run, first_row + row + 1]):
                count = _add(run_columns[np.uint64(i)], run_values[np.uint64(i)], scratch, touched, count)
        lengths[row] = count
        cells = _flush(work, count, out, cells)
    return cells
