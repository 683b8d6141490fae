"""These kernels compute weighted sums of rows that are stored as float32, float16 or int8.

A stored matrix comes as bytes, a row of them for each row; its dim tells the size of a value.
"""

import numpy as np
from llvmlite import ir

from fastemb._kernels.arrays import ByteRows, FloatRows, Floats, Ints, Longs, OutFloatRows
from fastemb._kernels.emitter import FLOAT, INT, LANES, LONG, Emitter, Value
from fastemb._kernels.intrinsics import Address, Count, address, emitted, least
from fastemb._kernels.jit import kernel, large_helper, summing_helper

PANEL = 64  # columns whose sums fit in registers
_NARROW_PANEL = 8
_LOOKAHEAD = 12


def load_floats(emit: Emitter, where: Value, value_bytes: int, lanes: int) -> Value:
    if value_bytes == 4:
        return emit.load(where, lanes)
    b, wide, floats = emit.ir, ir.VectorType(INT, lanes), ir.VectorType(FLOAT, lanes)
    stored = b.load(
        b.inttoptr(where, ir.VectorType(ir.IntType(8 * value_bytes), lanes).as_pointer()), align=1
    )
    if value_bytes == 1:
        return b.sitofp(stored, floats)
    # Move a float16's fields to a float32's places and correct the exponent. LLVM's own conversion
    # would call a library function on CPUs without F16C.
    bits = b.and_(b.shl(b.sext(stored, wide), wide([13] * lanes)), wide([~0x7000_0000] * lanes))
    return b.fmul(b.bitcast(bits, floats), emit.constant(2.0**112, lanes))


def _sum_panel(
    emit: Emitter,
    rows: Address,
    weights: Address,
    count: Count,
    last: Count,
    panel: Address,
    stride: Count,
    value_bytes: Count,
    out: Address,
    *,
    width: int,
) -> None:
    """Write weights[:count] @ panel[rows[:count], :width] to `out`.

    `last` bounds the index that is prefetched.
    """
    b, lanes = emit.ir, min(width, LANES)

    def panel_row(index: Value) -> Value:
        return b.add(panel, b.mul(b.zext(emit.read(emit.offset(rows, index, 4), INT), LONG), stride))

    for size in emit.cases(value_bytes, (4, 2, 1)):
        sums = [emit.variable(emit.constant(0, lanes)) for _ in range(width // lanes)]
        with emit.loop(count) as i:
            upcoming = panel_row(emit.least(b.add(i, LONG(_LOOKAHEAD)), last))
            for line in range(0, size * width, 64):
                emit.prefetch(emit.offset(upcoming, line), write=False)
            row, weight = panel_row(i), emit.splat(emit.read(emit.offset(weights, i, 4), FLOAT), lanes)
            for j, total in enumerate(sums):
                emit.accumulate(
                    total, weight, load_floats(emit, emit.offset(row, j, size * lanes), size, lanes)
                )
        for j, total in enumerate(sums):
            emit.store(emit.offset(out, j, 4 * lanes), b.load(total))


sum_panel, _sum_narrow_panel, _sum_column = (emitted(_sum_panel, width=n) for n in (PANEL, _NARROW_PANEL, 1))


@summing_helper
def dot(a: FloatRows, i: int, b: FloatRows, j: int) -> np.float32:
    total = np.float32(0)
    for d in range(a.shape[1]):
        total += a[np.uint64(i), d] * b[np.uint64(j), d]
    return total


@large_helper
def weighted_sum(
    rows: Ints,
    weights: Floats,
    span: tuple[int, int],
    last: int,
    stored: ByteRows,
    out: OutFloatRows,
    line: int,
) -> None:
    """Write weights[span] @ stored[rows[span]] to out[line].

    `last` is the last index of `rows` that is set.
    """
    (start, stop), dim, stride = span, out.shape[1], stored.shape[1]
    if start == stop:
        for d in range(dim):
            out[line, d] = 0
        return
    width, size = PANEL if dim >= PANEL else _NARROW_PANEL if dim >= _NARROW_PANEL else 1, stride // dim
    terms = (address(rows) + 4 * start, address(weights) + 4 * start, stop - start, last - start)
    for column in range(0, dim, width):
        first = least(column, dim - width)  # the last panel overlaps the one before
        place = (address(stored) + size * first, stride, size, address(out) + 4 * (dim * line + first))
        if width == PANEL:
            sum_panel(*(terms + place))
        elif width == _NARROW_PANEL:
            _sum_narrow_panel(*(terms + place))
        else:
            _sum_column(*(terms + place))


@kernel
def sum_rows(offsets: Longs, rows: Ints, weights: Floats, stored: ByteRows, out: OutFloatRows) -> None:
    """Write a weighted sum of rows to `out` for each span of `offsets`."""
    for line in range(len(out)):
        weighted_sum(rows, weights, (offsets[line], offsets[line + 1]), len(rows) - 1, stored, out, line)
