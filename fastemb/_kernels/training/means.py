"""This module emits SIMD code that averages several rows, and adds the mean's change back to them.

`rows` points to the rows' addresses. A block of columns stays in registers while the rows pass.
"""

from collections.abc import Iterator

from fastemb._kernels.emitter import FLOAT, LONG, VECTOR_BYTES, Emitter, Value
from fastemb._kernels.intrinsics import Address, Count, Float

_VECTORS_IN_REGISTERS = 13


def _column_blocks(emit: Emitter, row_bytes: Value) -> Iterator[tuple[Value, int]]:
    """Emit the caller's loop body for each column block, yielding its first byte and number of vectors."""
    b, block_bytes = emit.ir, _VECTORS_IN_REGISTERS * VECTOR_BYTES
    with emit.loop(row_bytes, block_bytes) as first:
        vectors = b.udiv(emit.least(b.sub(row_bytes, first), LONG(block_bytes)), LONG(VECTOR_BYTES))
        for size in emit.cases(vectors, range(1, _VECTORS_IN_REGISTERS + 1)):
            yield first, size


def _block_of_row(
    emit: Emitter, rows: Value, i: Value, first: Value, size: int, ahead: int, write: bool
) -> list[Value]:
    """Return the addresses of the vectors in one block of row `i`.

    Unless `ahead` is 0, the same block of a later row is prefetched.
    """
    if ahead:
        later = emit.ir.add(emit.entry(emit.offset(rows, ahead, 8), i), first)
        for line in range(0, size * VECTOR_BYTES, 64):
            emit.prefetch(emit.offset(later, line), write=write)
    row = emit.ir.add(emit.entry(rows, i), first)
    return [emit.offset(row, j, VECTOR_BYTES) for j in range(size)]


def write_mean(
    emit: Emitter,
    rows: Address,
    weights: Address,
    weight_stride: Count,
    count: Count,
    row_bytes: Count,
    out: Address,
    copy: Address,
    *,
    ahead: int,
) -> None:
    """Write `weights @ rows` to both `out` and `copy`. With a stride of 0, one weight serves all rows."""
    for first, size in _column_blocks(emit, row_bytes):
        sums = emit.accumulators(size)
        with emit.loop(count) as i:
            weight = emit.splat(emit.read(emit.ir.add(weights, emit.ir.mul(i, weight_stride)), FLOAT))
            for total, where in zip(
                sums, _block_of_row(emit, rows, i, first, size, ahead, False), strict=True
            ):
                emit.accumulate(total, weight, emit.load(where))
        for j, total in enumerate(sums):
            for target in (out, copy):
                emit.store(emit.offset(emit.ir.add(target, first), j, VECTOR_BYTES), emit.ir.load(total))


def add_change(
    emit: Emitter,
    rows: Address,
    count: Count,
    row_bytes: Count,
    after: Address,
    before: Address,
    scale: Float,
    *,
    ahead: int,
) -> None:
    """Add `scale * (after - before)` to each of the rows."""
    b = emit.ir
    for first, size in _column_blocks(emit, row_bytes):
        columns = [emit.offset(first, j, VECTOR_BYTES) for j in range(size)]
        changes = [b.fsub(emit.load(b.add(after, c)), emit.load(b.add(before, c))) for c in columns]
        changes = [b.fmul(change, emit.splat(scale)) for change in changes]
        with emit.loop(count) as i:
            for change, where in zip(
                changes, _block_of_row(emit, rows, i, first, size, ahead, True), strict=True
            ):
                emit.add_to(where, change)
