"""These emitted loops multiply queries with one stored row, or with the small copies of a block of rows.

A block has 16 rows. For each 8 columns it has 64 bytes, which are 4 for each row: the low halves of those are
the levels of the first 4 columns, and the high halves those of the others. Saved indexes hold such blocks.
"""

from llvmlite import ir

from fastemb._kernels.emitter import BYTE_PRODUCTS, FLOAT, INT, LONG, Emitter, Value
from fastemb._kernels.intrinsics import Address, Bits, Count, emitted
from fastemb._kernels.queries.row_sums import load_floats

BLOCK_ROWS = 16
GROUP_COLUMNS = 8
QUERIES_TOGETHER = 4
CHUNK = 16  # columns of a plain product, whose order of sums is then the same on any CPU
# What a scan knows of a query. The copy's product is FACTOR × that of the integers, plus SHIFT.
FACTOR, SHIFT, GROWTH, DOUBT, THRESHOLD = range(5)
FACTS = 8
_ROWS_IN_A_VECTOR = 8 if BYTE_PRODUCTS == "avx2" else 16
_GROUP_BYTES = 4 * BLOCK_ROWS
BYTES_AHEAD = 8192  # a single query is bound by memory, and this was the best distance


def _integer_sums(
    emit: Emitter, block: Value, groups: Value, rounded: Value, queries: int
) -> list[list[Value]]:
    """Return for each query the products of its rounded columns with the levels, in vectors of rows."""
    b = emit.ir
    vector = ir.VectorType(INT, _ROWS_IN_A_VECTOR)
    halves = range(BLOCK_ROWS // _ROWS_IN_A_VECTOR)
    chains = 2 if BYTE_PRODUCTS == "vnni" else 1  # its sums wait longer for each other
    sums = [[[emit.variable(vector(None)) for _ in range(chains)] for _ in halves] for _ in range(queries)]
    low_bits = vector([0x0F0F_0F0F] * _ROWS_IN_A_VECTOR)
    with emit.loop(groups) as group:
        packed_at = emit.offset(block, group, _GROUP_BYTES)
        if queries == 1:
            emit.prefetch(emit.offset(packed_at, BYTES_AHEAD), write=False)
        for half in halves:
            packed = emit.read(emit.offset(packed_at, half, 4 * _ROWS_IN_A_VECTOR), vector)
            shifted = b.lshr(packed, vector([4] * _ROWS_IN_A_VECTOR))
            for side, levels in enumerate((b.and_(packed, low_bits), b.and_(shifted, low_bits))):
                for query in range(queries):
                    own = emit.offset(rounded, b.add(b.mul(groups, LONG(query)), group), GROUP_COLUMNS)
                    columns = emit.splat(emit.read(emit.offset(own, side, 4), INT), _ROWS_IN_A_VECTOR)
                    total = sums[query][half][side % chains]
                    b.store(emit.add_byte_products(b.load(total), levels, columns), total)
    return [[b.add(*map(b.load, own)) if chains > 1 else b.load(own[0]) for own in query] for query in sums]


def _may_win(
    emit: Emitter,
    block: Address,
    groups: Count,
    errors: Address,
    sizes: Address,
    rounded: Address,
    facts: Address,
    bounds: Address,
    *,
    queries: int,
) -> Bits:
    """Return 16 bits for each query, which mark the rows whose bound reaches its threshold.

    A row's weight is size / (size + the query's doubt). A single query's bounds are written to `bounds`.
    """
    b = emit.ir
    lanes = _ROWS_IN_A_VECTOR
    bits = LONG(0)
    for query, halves in enumerate(_integer_sums(emit, block, groups, rounded, queries)):
        factor, shift, growth, doubt, threshold = (
            emit.splat(emit.read(emit.offset(facts, query * FACTS + fact, 4), FLOAT), lanes)
            for fact in (FACTOR, SHIFT, GROWTH, DOUBT, THRESHOLD)
        )
        for half, sums in enumerate(halves):
            error, size = (emit.load(emit.offset(own, half, 4 * lanes), lanes) for own in (errors, sizes))
            estimate = emit.fma(b.sitofp(sums, ir.VectorType(FLOAT, lanes)), factor, shift)
            bound = b.fmul(emit.fma(error, growth, estimate), size)
            reaches = b.fcmp_ordered(">=", bound, b.fmul(threshold, b.fadd(size, doubt)))
            if queries == 1:
                emit.store(emit.offset(bounds, half, 4 * lanes), b.fdiv(bound, b.fadd(size, doubt)))
            own_bits = b.zext(b.bitcast(reaches, ir.IntType(lanes)), LONG)
            bits = b.or_(bits, b.shl(own_bits, LONG(query * BLOCK_ROWS + half * lanes)))
    return bits


def _total(emit: Emitter, vector: Value) -> Value:
    while vector.type.count > 1:
        half = vector.type.count // 2
        halves = (emit.shuffle(vector, vector, range(first, first + half)) for first in (0, half))
        vector = emit.ir.fadd(*halves)
    return vector


def _multiply(
    emit: Emitter,
    row: Address,
    value_bytes: Count,
    dim: Count,
    padded: Address,
    stride: Count,
    out: Address,
    *,
    queries: int,
    lanes: int,
) -> None:
    """Write a row's products with some queries, which lie `stride` bytes apart.

    The last chunk of the row overlaps the one before, and the queries have zeros there.
    """
    b = emit.ir
    for size in emit.cases(value_bytes, (4, 2, 1)):
        sums = [emit.variable(emit.constant(0, lanes)) for _ in range(queries)]
        with emit.loop(dim, lanes) as column:
            first = emit.least(column, b.sub(dim, LONG(lanes)))
            values = load_floats(emit, emit.offset(row, first, size), size, lanes)
            for query, total in enumerate(sums):
                own = emit.offset(emit.offset(padded, stride, query), column, 4)
                emit.accumulate(total, values, emit.load(own, lanes))
        for query, total in enumerate(sums):
            emit.store(emit.offset(out, query, 4), _total(emit, b.load(total)))


may_win_for_one = emitted(_may_win, queries=1)
may_win_for_four = emitted(_may_win, queries=QUERIES_TOGETHER)
multiply_one = emitted(_multiply, queries=1, lanes=CHUNK)
multiply_four = emitted(_multiply, queries=QUERIES_TOGETHER, lanes=CHUNK)
multiply_short = emitted(_multiply, queries=1, lanes=1)
