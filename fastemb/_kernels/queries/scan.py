"""These kernels find the nearest rows exactly, and read only those that their small copies allow to win.

The copy of a unit row has one of 16 levels for each column. It differs from the row by an error of known
length, and by Cauchy and Schwarz no cosine is off by more than that.
"""

import numpy as np

from fastemb._kernels.arrays import (
    ByteRows,
    Bytes,
    FloatRows,
    Floats,
    OutByteRows,
    OutBytes,
    OutFloatRows,
    OutFloats,
    OutIntRows,
    OutLongs,
)
from fastemb._kernels.intrinsics import (
    address,
    count_ones,
    greatest,
    least,
    prefetch,
    read_eight_bytes,
    trailing_zeros,
)
from fastemb._kernels.jit import helper, kernel, large_helper, summing_helper
from fastemb._kernels.queries.best import OutBest, is_worse, replace_worst
from fastemb._kernels.queries.products import (
    BLOCK_ROWS,
    BYTES_AHEAD,
    CHUNK,
    DOUBT,
    FACTOR,
    FACTS,
    GROUP_COLUMNS,
    GROWTH,
    QUERIES_TOGETHER,
    SHIFT,
    THRESHOLD,
    may_win_for_four,
    may_win_for_one,
    multiply_four,
    multiply_one,
    multiply_short,
)

# The scans' room for floats has some products, the bounds of a block, and the sizes of unweighted rows.
_BOUNDS, _ONES, FLOATS = BLOCK_ROWS, 2 * BLOCK_ROWS, 3 * BLOCK_ROWS
_ROWS_IN_A_TILE = 256  # which stay in the CPU's cache for all the queries
_LOOKAHEAD = 3
_STEP = 0.335  # between levels, in standard deviations, which is best for normal values
_LEVELS = 16
_MIDDLE = (_LEVELS - 1) / 2
_ROUNDING = 1e-4  # more than float32 loses in any product
_FIRST_OF_EACH_QUERY = 0x0001_0001_0001_0001
_EIGHT_BARRED = 0x0101_0101_0101_0101
Copies = tuple[ByteRows, Floats]  # the blocks, and the length of each row's error
# The stored rows, their dim, what makes each a unit row, any sizes that weight them, and the barred ones.
StoredRows = tuple[ByteRows, int, Floats, Floats, Bytes]
OutQueries = tuple[OutFloatRows, OutByteRows, OutFloatRows]  # padded, rounded, and their facts
OutWaiting = tuple[OutLongs, OutFloats]  # rows, and their bounds


@summing_helper
def _write_levels(rows: FloatRows, row: int, scale: np.float32, levels: OutBytes) -> np.float32:
    """Round a row, of which `scale` makes a step 1, and return the squared length of the error in steps."""
    total = np.float32(0)
    for d in range(rows.shape[1]):
        value = rows[np.uint64(row), d] * scale + np.float32(_LEVELS // 2)
        level = np.int32(least(greatest(value, np.float32(0)), np.float32(_LEVELS - 1)))
        levels[d] = level
        error = value - np.float32(0.5) - np.float32(level)
        total += error * error
    return total


@kernel
def make_copies(units: FloatRows, levels: OutBytes, blocks: OutIntRows, errors: OutFloats) -> None:
    """Write the copies of unit rows. `levels` is zeroed room for one row, up to a whole group of columns."""
    step = np.float32(_STEP / np.sqrt(units.shape[1]))
    for row in range(len(units)):
        errors[row] = step * np.sqrt(_write_levels(units, row, np.float32(1) / step, levels))
        block = np.uint64(row // BLOCK_ROWS)
        for group in range(len(levels) // GROUP_COLUMNS):
            eight = read_eight_bytes(address(levels) + GROUP_COLUMNS * group)
            blocks[block, np.uint64(BLOCK_ROWS * group + row % BLOCK_ROWS)] = eight | eight >> np.uint64(28)


@kernel
def prepare_queries(units: FloatRows, out: OutQueries) -> None:
    """Lay unit queries out for both kinds of products. `out` is zeroed, but for the doubts and thresholds."""
    padded, rounded, facts = out
    dim = units.shape[1]
    whole_chunks = dim if dim < CHUNK else dim - dim % CHUNK
    for query in range(len(units)):
        largest = np.float32(1e-30)
        for d in range(dim):
            padded[query, d if d < whole_chunks else d + padded.shape[1] - dim] = units[query, d]
            largest = greatest(largest, abs(units[query, d]))
        unit = largest / 127
        total = squared_error = 0.0
        for d in range(dim):
            level = np.rint(units[query, d] / unit)
            rounded[query, d] = np.int64(level) & 0xFF
            total += level
            squared_error += (units[query, d] - level * unit) ** 2
        # The query's own error counts times the copy's length, which is at most 1 plus the row's error.
        slack = np.sqrt(squared_error) + _ROUNDING
        factor = unit * _STEP / np.sqrt(dim)
        facts[query, FACTOR] = factor
        facts[query, SHIFT] = slack - factor * _MIDDLE * total
        facts[query, GROWTH] = 1 + slack


@helper
def _allowed_in(barred: Bytes, first: int, rows: int) -> np.uint64:
    """Return a bit for each row of a block that exists and is not barred."""
    count = least(rows - first, BLOCK_ROWS)
    if not len(barred):
        return np.uint64((1 << count) - 1)
    if count == BLOCK_ROWS:
        low = read_eight_bytes(address(barred) + first)
        high = read_eight_bytes(address(barred) + first + 8)
        if low | high == 0:
            return np.uint64((1 << BLOCK_ROWS) - 1)
        if low & high == np.uint64(_EIGHT_BARRED):
            return np.uint64(0)
    bits = 0
    for place in range(count):
        bits |= (barred[first + place] == 0) << place
    return np.uint64(bits)


@helper
def _score_of(product: np.float32, scales: Floats, sizes: Floats, row: int, doubt: np.float32) -> np.float32:
    place = np.uint64(row)
    score = product * scales[place]
    return score * (sizes[place] / (sizes[place] + doubt)) if len(sizes) else score


@large_helper
def _winning_in(
    rows: StoredRows, first_row: int, count: int, first: int, queries: OutQueries, room: OutFloats
) -> np.uint64:
    """Mark the rows of a whole block that beat the thresholds of one query or four, by their plain products.

    This takes the place of bounds that rule out too little, as among near-equal rows.
    """
    stored, dim, scales, sizes, _ = rows
    padded, _, facts = queries
    value_bytes = stored.shape[1] // dim
    stride = 4 * padded.shape[1]
    bits = np.uint64(0)
    for place in range(BLOCK_ROWS):
        row = first_row + place
        values = address(stored) + row * stored.shape[1]
        arguments = (values, value_bytes, dim, address(padded) + first * stride, stride, address(room))
        if count == 1:
            for line in range(0, stored.shape[1], 64):
                prefetch(values + BYTES_AHEAD + line)
            multiply_one(*arguments)
        else:
            multiply_four(*arguments)
        for own in range(count):
            query = np.uint64(first + own)
            score = _score_of(room[own], scales, sizes, row, facts[query, DOUBT])
            bits |= np.uint64(score > facts[query, THRESHOLD]) << np.uint64(BLOCK_ROWS * own + place)
    return bits


@helper
def _is_crowded(bits: np.uint64, queries: int, rows: StoredRows, first_row: int) -> bool:
    is_whole = first_row + BLOCK_ROWS <= len(rows[0]) and rows[1] >= CHUNK
    return bool(is_whole and count_ones(bits) > queries * BLOCK_ROWS // 2)


@large_helper
def _settle(
    rows: StoredRows,
    row: int,
    asking: np.uint64,
    first: int,
    queries: OutQueries,
    best: OutBest,
    room: OutFloats,
) -> None:
    """Multiply a row with those of the queries from `first` on that have a bit in `asking`."""
    stored, dim, scales, sizes, _ = rows
    padded, _, facts = queries
    scores, found = best
    values = address(stored) + row * stored.shape[1]
    value_bytes = stored.shape[1] // dim
    stride = 4 * padded.shape[1]
    is_shared = count_ones(asking) > 1 and dim >= CHUNK
    if is_shared:
        multiply_four(values, value_bytes, dim, address(padded) + first * stride, stride, address(room))
    while asking:
        own = trailing_zeros(asking) // BLOCK_ROWS
        asking &= asking - np.uint64(1)
        query = first + own
        arguments = (
            values,
            value_bytes,
            dim,
            address(padded) + query * stride,
            stride,
            address(room) + 4 * own,
        )
        if dim < CHUNK:
            multiply_short(*arguments)
        elif not is_shared:
            multiply_one(*arguments)
        score = _score_of(room[own], scales, sizes, row, facts[query, DOUBT])
        if is_worse(scores[query, 0], found[query, 0], score, row):
            replace_worst(scores, found, query, score, row)
            facts[query, THRESHOLD] = scores[query, 0]


@helper
def _arguments_at(
    copies: Copies, sizes: Floats, row: int, queries: OutQueries, first: int, floats: Floats
) -> tuple[int, int, int, int, int, int, int]:
    """Return what the bounds need for the block that starts at a row, and the queries from `first` on."""
    blocks, errors = copies
    _, rounded, facts = queries
    return (
        address(blocks) + row // BLOCK_ROWS * blocks.shape[1],
        rounded.shape[1] // GROUP_COLUMNS,
        address(errors) + 4 * row,
        address(sizes) + 4 * row if len(sizes) else address(floats) + 4 * _ONES,
        address(rounded) + first * rounded.shape[1],
        address(facts) + 4 * FACTS * first,
        address(floats) + 4 * _BOUNDS,
    )


@kernel
def scan_for_many(
    copies: Copies,
    rows: StoredRows,
    span: tuple[int, int],
    queries: OutQueries,
    best: OutBest,
    floats: OutFloats,
) -> None:
    """Improve each query's heap with a span of rows, which starts a block.

    The `queries` are filled up to a multiple of four. `floats` are FLOATS ones.
    """
    start, stop = span
    count = len(best[0])
    for tile in range(start, stop, _ROWS_IN_A_TILE):
        for first in range(0, count, QUERIES_TOGETHER):
            absent = greatest(0, first + QUERIES_TOGETHER - count)
            spread = np.uint64(_FIRST_OF_EACH_QUERY >> BLOCK_ROWS * absent)
            for row in range(tile, least(tile + _ROWS_IN_A_TILE, stop), BLOCK_ROWS):
                bits = _allowed_in(rows[4], row, stop) * spread
                if bits:
                    bits &= may_win_for_four(*_arguments_at(copies, rows[3], row, queries, first, floats))
                if _is_crowded(bits, QUERIES_TOGETHER - absent, rows, row):
                    bits &= _winning_in(rows, row, QUERIES_TOGETHER, first, queries, floats)
                while bits:
                    place = trailing_zeros(bits) % BLOCK_ROWS
                    asking = bits >> np.uint64(place) & np.uint64(_FIRST_OF_EACH_QUERY)
                    bits ^= asking << np.uint64(place)
                    _settle(rows, row + place, asking, first, queries, best, floats)


@large_helper
def _settle_waiting(
    rows: StoredRows, waiting: OutWaiting, count: int, queries: OutQueries, best: OutBest, floats: OutFloats
) -> None:
    """Read those of the waiting rows that may still win."""
    stored, _, scales, _, _ = rows
    waiting_rows, bounds = waiting
    kept = 0
    for i in range(count):
        waiting_rows[kept] = waiting_rows[i]
        kept += bounds[i] >= best[0][0, 0]
    for i in range(kept):
        upcoming = waiting_rows[least(i + _LOOKAHEAD, kept - 1)]
        prefetch(address(scales) + 4 * upcoming)
        for line in range(0, stored.shape[1], 64):
            prefetch(address(stored) + upcoming * stored.shape[1] + line)
        _settle(rows, waiting_rows[i], np.uint64(1), 0, queries, best, floats)


@kernel
def scan_for_one(
    copies: Copies,
    rows: StoredRows,
    span: tuple[int, int],
    queries: OutQueries,
    best: OutBest,
    floats: OutFloats,
    waiting: OutWaiting,
) -> None:
    """Do as `scan_for_many` for a single query, which spends most of its time in fetching rows.

    So a row that is unlikely to win waits with its bound, until most such rows are ruled out.
    """
    start, stop = span
    waiting_rows, bounds = waiting
    count = 0
    for first in range(start, stop, BLOCK_ROWS):
        bits = _allowed_in(rows[4], first, stop)
        if bits:
            bits &= may_win_for_one(*_arguments_at(copies, rows[3], first, queries, 0, floats))
        is_crowded = _is_crowded(bits, 1, rows, first)
        if is_crowded:
            bits &= _winning_in(rows, first, 1, 0, queries, floats)
        while bits:
            place = trailing_zeros(bits)
            bits &= bits - np.uint64(1)
            row = first + place
            bound = floats[_BOUNDS + place]
            if is_crowded or bound - copies[1][row] >= best[0][0, 0]:
                _settle(rows, row, np.uint64(1), 0, queries, best, floats)
            else:
                waiting_rows[count] = row
                bounds[count] = bound
                count += 1
        if count > len(bounds) - BLOCK_ROWS:
            _settle_waiting(rows, waiting, count, queries, best, floats)
            count = 0
    _settle_waiting(rows, waiting, count, queries, best, floats)
