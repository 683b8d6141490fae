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
    OutLongRows,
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
from fastemb._kernels.queries.best import is_worse, replace_worst
from fastemb._kernels.queries.products import (
    BLOCK_ROWS,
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

BLOCKS_IN_A_TILE = 16  # whose rows stay in the CPU's cache for all the queries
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
OutBest = tuple[OutFloatRows, OutLongRows]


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
def _rows_among(bits: np.uint64) -> np.uint64:
    """Return the rows that any query has marked."""
    bits |= bits >> np.uint64(2 * BLOCK_ROWS)
    return (bits | bits >> np.uint64(BLOCK_ROWS)) & np.uint64((1 << BLOCK_ROWS) - 1)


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
    """Multiply a row with those of the queries from `first` on that have a bit in `asking`.

    Where several ask, as among near-equal rows, this is the plain product of all four.
    """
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
        score = room[own] * scales[row]
        if len(sizes):
            score *= sizes[row] / (sizes[row] + facts[query, DOUBT])
        if is_worse(scores[query, 0], found[query, 0], score, row):
            replace_worst(scores, found, query, score, row)
            facts[query, THRESHOLD] = scores[query, 0]


@kernel
def scan(
    copies: Copies,
    rows: StoredRows,
    span: tuple[int, int],
    queries: OutQueries,
    best: OutBest,
    room: tuple[OutLongs, OutFloats],
) -> None:
    """Improve each query's heap with a span of rows, which starts a block.

    The `queries` are filled up to a multiple of four. `room` has a mark for each block of a tile, and floats
    for two blocks, which are all 1.
    """
    blocks, errors = copies
    stored, _, _, sizes, barred = rows
    _, rounded, facts = queries
    marks, floats = room
    start, stop = span
    count = len(best[0])
    groups = rounded.shape[1] // GROUP_COLUMNS
    ones = address(floats) + 4 * BLOCK_ROWS
    for tile in range(start, stop, BLOCK_ROWS * BLOCKS_IN_A_TILE):
        tile_blocks = least(BLOCKS_IN_A_TILE, (stop - tile + BLOCK_ROWS - 1) // BLOCK_ROWS)
        for first in range(0, count, QUERIES_TOGETHER):
            present = least(count - first, QUERIES_TOGETHER)
            spread = np.uint64(_FIRST_OF_EACH_QUERY >> BLOCK_ROWS * (QUERIES_TOGETHER - present))
            own_rounded = address(rounded) + first * rounded.shape[1]
            own_facts = address(facts) + 4 * FACTS * first
            for block in range(tile_blocks):
                row = tile + BLOCK_ROWS * block
                bits = _allowed_in(barred, row, stop) * spread
                if bits:
                    weights = address(sizes) + 4 * row if len(sizes) else ones
                    packed = address(blocks) + row // BLOCK_ROWS * blocks.shape[1]
                    arguments = (packed, groups, address(errors) + 4 * row, weights, own_rounded, own_facts)
                    bits &= may_win_for_one(*arguments) if present == 1 else may_win_for_four(*arguments)
                marks[block] = bits
                # The rows arrive from memory while the rest of the tile is scanned.
                wanted = _rows_among(bits) if count == 1 else np.uint64(0)
                while wanted:
                    upcoming = address(stored) + (row + trailing_zeros(wanted)) * stored.shape[1]
                    wanted &= wanted - np.uint64(1)
                    for line in range(0, stored.shape[1], 64):
                        prefetch(upcoming + line)
            for block in range(tile_blocks):
                bits = np.uint64(marks[block])
                wanted = _rows_among(bits)
                while wanted:
                    place = trailing_zeros(wanted)
                    wanted &= wanted - np.uint64(1)
                    asking = bits >> np.uint64(place) & np.uint64(_FIRST_OF_EACH_QUERY)
                    _settle(rows, tile + BLOCK_ROWS * block + place, asking, first, queries, best, floats)
