"""This module copies rows, and merges the changes that several copies of them have undergone.

With d the change of each copy, a row moves by

    sum(d) * min(1, sum(norm(d) ** 2) / norm(sum(d)) ** 2)

So unrelated changes add, and equal ones, whose sum would overshoot, are averaged.
Shares of 1.2 to 1.5 times this one scored lower.
"""

import numpy as np

from fastemb._kernels.arrays import LongRows, OutFloatRows, OutLongRows
from fastemb._kernels.emitter import FLOAT, INT, VECTOR_BYTES, Emitter
from fastemb._kernels.intrinsics import (
    Address,
    Count,
    address,
    count_ones,
    emitted,
    empty,
    least,
    read_eight_bytes,
    trailing_zeros,
    zeros,
)
from fastemb._kernels.jit import allocating_helper, allocating_kernel, helper
from fastemb._kernels.training.marks import address_in
from fastemb._kernels.training.records import BITS, PLACE, MarkedRows, View

_ROWS_AHEAD = 4
_ROWS_IN_THE_CACHE = 2048


@emitted
def _copy(
    emit: Emitter, source: Address, later: Address, target: Address, row_bytes: Count, streams: Count
) -> None:
    for is_streamed in emit.cases(streams, (0, 1)):
        store, b = emit.stream if is_streamed else emit.store, emit.ir
        with emit.loop(row_bytes, 64) as line:
            emit.prefetch(b.add(later, line), write=False)
            for column in (emit.offset(line, start) for start in range(0, 64, VECTOR_BYTES)):
                store(b.add(target, column), emit.load(b.add(source, column)))


@allocating_helper
def _copy_rows(source: MarkedRows, target: MarkedRows) -> None:
    pairs = empty((least(len(source.values), len(target.values)) + _ROWS_AHEAD, 2), np.int64)
    count, row_bytes = 0, 4 * source.values.shape[1]
    for block in range(least(len(source.marks), len(target.marks))):
        bits = source.marks[block, BITS] & target.marks[block, BITS]
        while bits:
            bit, bits = trailing_zeros(bits), bits & (bits - 1)
            pairs[count, 0], pairs[count, 1] = address_in(source, block, bit), address_in(target, block, bit)
            count += 1
    for i in range(count):
        _copy(pairs[i, 0], pairs[i + _ROWS_AHEAD, 0], pairs[i, 1], row_bytes, count > _ROWS_IN_THE_CACHE)


@allocating_kernel
def copy_rows(source: MarkedRows, target: MarkedRows) -> None:
    """Copy the rows that are marked in both `source` and `target`.

    `target` must be aligned. If the rows are many, they are written past the CPU's cache.
    """
    _copy_rows(source, target)


@emitted
def _add_change(emit: Emitter, rows: Address, row_bytes: Count) -> None:
    """Add `after - before` to `total`, where `rows` points to the addresses of the three.

    The vector past the end of `total` sums the squares of the changes.
    """
    b, (squares,) = emit.ir, emit.accumulators(1)
    after, before, total = (emit.entry(rows, i) for i in range(3))
    upcoming = [emit.entry(rows, 3 * _ROWS_AHEAD + i) for i in range(2)]
    with emit.loop(row_bytes, VECTOR_BYTES) as column:
        for row in upcoming:
            emit.prefetch(b.add(row, column), write=False)
        change = b.fsub(emit.load(b.add(after, column)), emit.load(b.add(before, column)))
        emit.add_to(b.add(total, column), change)
        emit.accumulate(squares, change, change)
    emit.add_to(b.add(total, row_bytes), b.load(squares))


@emitted
def _move(emit: Emitter, before: Address, total: Address, out: Address, row_bytes: Count) -> None:
    """Write `before` plus the merging rule's share of `total` to `out`, and then clear `total`."""
    b, (squares,), zero = emit.ir, emit.accumulators(1), emit.constant(0)
    with emit.loop(row_bytes, VECTOR_BYTES) as column:
        emit.accumulate(squares, piece := emit.load(b.add(total, column)), piece)
    sums = emit.lane_sums([emit.load(b.add(total, row_bytes)), b.load(squares)])
    apart, joint = (b.extract_element(sums, INT(lane)) for lane in (0, 1))
    share = emit.splat(b.select(b.fcmp_ordered("<", apart, joint), b.fdiv(apart, joint), FLOAT(1)))
    with emit.loop(row_bytes, VECTOR_BYTES) as column:
        moved = emit.fma(share, emit.load(b.add(total, column)), emit.load(b.add(before, column)))
        emit.store(b.add(out, column), moved)
        emit.store(b.add(total, column), zero)
    emit.store(b.add(total, row_bytes), zero)


@helper
def _merge_block(
    start: MarkedRows,
    copies: LongRows,
    out: MarkedRows,
    block: int,
    totals: OutFloatRows,
    listed: OutLongRows,
) -> None:
    row_bytes, changed, count = 4 * start.values.shape[1], 0, 0
    first_total, stride = address(totals), row_bytes + 64
    for copy in range(len(copies)):
        marks = copies[copy, 1] + 16 * block
        bits = np.int64(read_eight_bytes(marks + 8 * BITS))
        place = np.int64(read_eight_bytes(marks + 8 * PLACE))
        wanted = bits & start.marks[block, BITS]
        changed |= wanted
        while wanted:
            bit, wanted = trailing_zeros(wanted), wanted & (wanted - 1)
            listed[count, 0] = copies[copy, 0] + (place + count_ones(bits & ((1 << bit) - 1))) * row_bytes
            listed[count, 1], listed[count, 2] = address_in(start, block, bit), first_total + bit * stride
            count += 1
    for i in range(count):
        _add_change(address(listed) + 24 * i, row_bytes)
    while changed:
        bit, changed = trailing_zeros(changed), changed & (changed - 1)
        total = first_total + bit * stride
        _move(address_in(start, block, bit), total, address_in(out, block, bit), row_bytes)


@allocating_helper
def _merge(start: MarkedRows, copies: LongRows, out: MarkedRows, first_block: int, stop_block: int) -> None:
    totals = zeros((64, start.values.shape[1] + 16), np.float32)
    listed = zeros((64 * len(copies) + _ROWS_AHEAD, 3), np.int64)
    for block in range(first_block, stop_block):
        _merge_block(start, copies, out, block, totals, listed)


@allocating_kernel
def merge(start: MarkedRows, copies: LongRows, out: MarkedRows, first_block: int, stop_block: int) -> None:
    """Merge the rows of `start` in these blocks of marks into `out`, which may be `start` or a copy.

    A row of `copies` has the addresses of a copy's values and marks.
    """
    _merge(start, copies, out, first_block, stop_block)


@allocating_kernel
def exchange(views: tuple[View, View], starts: tuple[OutFloatRows, OutFloatRows]) -> None:
    """Merge private rows, which began as `starts`, into the shared ones, and begin again from the result.

    The shared rows hold what other threads have changed meanwhile, and count as a second copy.
    """
    copies = empty((2, 2), np.int64)
    for side in range(2):
        (private, shared, _), start = views[side], MarkedRows(starts[side], views[side].private.marks, False)
        copies[0, 0], copies[0, 1] = address(shared.values), address(shared.marks)
        copies[1, 0], copies[1, 1] = address(private.values), address(private.marks)
        _merge(start, copies, shared, 0, len(start.marks))
        for source, target in ((shared, start), (start, private)):
            _copy_rows(source, target)
