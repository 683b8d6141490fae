"""One gradient step of the logistic loss, as SIMD code.

A step pairs each of a few input rows W with each of up to MAX_GROUP output rows C. With a target of 1 or
0 for each output, it is three small matrix products:

    logits = W @ C.T + biases                       # write_logits
    G = rate * (targets - sigmoid(logits))          # write_gradients
    W, C = W + G @ C, C + G.T @ W                   # apply_gradients

The logits, and then G, lie in `slots`: ROW_SLOTS floats for each input.

In the paired form, the inputs share only their noise. Each has an observed output of its own, which
comes first in its slots, and whose address stands MOST_PAIRED entries after the input's.

In the recycled form, the last GROUP_NOISE outputs are noise rows that pass through a column each in as
many steps. Every visit moves W, but only the first MOVING_NOISE move the noise row, and by so much more.
"""

from collections.abc import Iterator
from itertools import zip_longest

from llvmlite import ir

from fastemb._kernels.emitter import FLOAT, INT, LANES, LONG, VECTOR_BYTES, Emitter, Value
from fastemb._kernels.intrinsics import Address, Count, Float, emitted
from fastemb._kernels.training.sigmoid import sigmoid_and_softplus

# Six outputs and their six changes, plus three temporaries, fill AVX2's sixteen registers.
MAX_GROUP = 6
GROUP_NOISE = MAX_GROUP - 1
MOVING_NOISE = 3  # two would cost 0.01 to 0.02 on analogies
ROW_SLOTS = 8
MOST_PAIRED = 8


def _own_output(emit: Emitter, inputs: Value, i: Value) -> Value:
    return emit.entry(emit.offset(inputs, MOST_PAIRED, 8), i)


def _gradient(emit: Emitter, slots: Value, i: Value, j: int) -> Value:
    return emit.splat(emit.read(emit.offset(emit.offset(slots, i, 4 * ROW_SLOTS), j, 4), FLOAT))


def _write_logits(
    emit: Emitter,
    inputs: Address,
    input_count: Count,
    outputs: Address,
    output_count: Count,
    row_bytes: Count,
    slots: Address,
    *,
    paired: bool,
) -> None:
    """slots[i, j] = W[i] @ C[j]. `inputs` and `outputs` point to the addresses of the rows."""
    b = emit.ir
    last = b.sub(input_count, LONG(1))
    for size in emit.cases(output_count, range(1, MAX_GROUP + 1 - paired)):
        output_rows = [emit.entry(outputs, j) for j in range(size)]
        # Two inputs at a time share the loads of C. An odd count takes its last row twice.
        with emit.loop(input_count, 2) as first:
            both = (first, emit.least(b.add(first, LONG(1)), last))
            input_rows = [emit.entry(inputs, i) for i in both]
            own_rows = [_own_output(emit, inputs, i) for i in both] if paired else []
            dots = [emit.accumulators(paired + size) for _ in both]
            with emit.loop(row_bytes, VECTOR_BYTES) as column:
                pieces = [emit.load(b.add(row, column)) for row in input_rows]
                for piece, sums, row in zip(pieces, dots, own_rows, strict=False):
                    emit.accumulate(sums[0], piece, emit.load(b.add(row, column)))
                for j, row in enumerate(output_rows, paired):
                    output = emit.load(b.add(row, column))
                    for piece, sums in zip(pieces, dots, strict=True):
                        emit.accumulate(sums[j], piece, output)  # dots[i][j] += W[i, column] * C[j, column]
            padded = [[*map(b.load, sums), *[None] * (ROW_SLOTS - len(sums))] for sums in dots]
            place, totals = emit.offset(slots, first, 4 * ROW_SLOTS), padded[0] + padded[1]
            for lane in range(0, len(totals), LANES):
                emit.store(emit.offset(place, lane, 4), emit.lane_sums(totals[lane : lane + LANES]))


@emitted
def write_gradients(
    emit: Emitter,
    input_count: Count,
    output_count: Count,
    signs: Address,
    biases: Address,
    rate: Float,
    slots: Address,
    losses: Address,
) -> None:
    """Turn the logits in `slots` into G, and add the losses to a vector. Sixteen lanes take two inputs.

    `signs` holds 1 - 2 * targets, so that z = signs * logits says how wrong each logit is.
    """
    b, whole_type = emit.ir, ir.VectorType(INT, LANES)
    rows, columns = zip(*(divmod(lane, ROW_SLOTS) for lane in range(LANES)), strict=True)

    def lanes_below(numbers: tuple[int, ...], limit: Value) -> Value:
        return b.icmp_signed("<", whole_type(list(numbers)), emit.splat(b.trunc(limit, INT)))

    signs, biases = (emit.shuffle(row := emit.load(at, ROW_SLOTS), row, columns) for at in (signs, biases))
    scale, shifts = b.fmul(signs, emit.splat(b.fneg(rate))), b.fmul(biases, signs)
    total = emit.variable(emit.constant(0))
    with emit.loop(input_count, LANES // ROW_SLOTS) as i:
        place = emit.offset(slots, i, 4 * ROW_SLOTS)
        sigmoid, softplus = sigmoid_and_softplus(emit, emit.fma(emit.load(place), signs, shifts))
        if LANES > ROW_SLOTS:
            softplus = b.select(lanes_below(rows, b.sub(input_count, i)), softplus, emit.constant(0))
        b.store(b.fadd(b.load(total), softplus), total)  # loss += log(1 + exp(z))
        emit.store(place, b.fmul(sigmoid, scale))  # G[i] = -rate * signs * sigmoid(z)
    emit.add_to(losses, b.select(lanes_below(columns, output_count), b.load(total), emit.constant(0)))


def _column_blocks(emit: Emitter, row_bytes: Value, *, doubled: bool) -> Iterator[list[Value]]:
    """Emit the caller's loop body for each vector of a row, or for each two and then an odd last one."""
    b, size = emit.ir, (1 + doubled) * VECTOR_BYTES
    whole = b.and_(row_bytes, LONG(-size))
    with b.if_then(b.icmp_signed(">", whole, LONG(0))), emit.loop(whole, size) as column:
        yield [emit.offset(column, start) for start in range(0, size, VECTOR_BYTES)]
    if doubled:
        with b.if_then(b.icmp_signed(">", row_bytes, whole)):
            yield [whole]


def _fetch_line(emit: Emitter, column: Value, rows: list[Value], more: tuple[Value, Value] | None) -> None:
    """Of rows that later steps need. All their lines at once would fill the CPU's miss queue and stall it."""
    b = emit.ir
    with b.if_then(b.icmp_signed("==", b.and_(column, LONG(63)), LONG(0))):
        for row in rows:
            emit.prefetch(b.add(row, column), write=True)
        if more:
            with emit.loop(more[1]) as i:
                emit.prefetch(b.add(emit.entry(more[0], i), column), write=True)


def _apply_gradients(
    emit: Emitter,
    inputs: Address,
    input_count: Count,
    outputs: Address,
    output_count: Count,
    upcoming_outputs: Address,
    upcoming_inputs: Address,
    upcoming_count: Count,
    row_bytes: Count,
    slots: Address,
    *,
    paired: bool = False,
    recycled: bool = False,
) -> None:
    """W += G @ C and C += G.T @ W, a block of columns at a time, while upcoming rows are fetched."""
    b = emit.ir
    for size in emit.cases(output_count, range(GROUP_NOISE if recycled else 1, MAX_GROUP + 1 - paired)):
        output_rows = [emit.entry(outputs, j) for j in range(size)]
        weights, upcoming = [1.0] * size, [emit.entry(upcoming_outputs, j) for j in range(size)]
        if recycled:
            weights[-GROUP_NOISE:] = [GROUP_NOISE / MOVING_NOISE] * MOVING_NOISE
            # Only the first noise row is new to the cache. Two inputs take the place of the others.
            upcoming[1 - GROUP_NOISE :] = [emit.entry(upcoming_inputs, i) for i in (0, 1)]
        # AVX-512 has the registers for two vectors of each row, which then share the loads of G.
        for columns in _column_blocks(emit, row_bytes, doubled=recycled and LANES == 16):
            for column in columns:
                _fetch_line(emit, column, upcoming, None if recycled else (upcoming_inputs, upcoming_count))
            pieces = [[emit.load(b.add(row, column)) for row in output_rows] for column in columns]
            changes = [emit.accumulators(len(weights)) for _ in columns]
            with emit.loop(input_count) as i:
                own = _own_output(emit, inputs, i) if paired else None
                row = emit.entry(inputs, i)
                gradients = [_gradient(emit, slots, i, j) for j in range(paired + size)]
                for block in zip(columns, pieces, changes, strict=True):
                    _move_input(emit, row, own, gradients, *block)
            for column, sums in zip(columns, changes, strict=True):
                for row, change, weight in zip(output_rows, sums, weights, strict=False):
                    where = b.add(row, column)  # read again, so that a row drawn twice gets both changes
                    emit.store(where, emit.fma(b.load(change), emit.constant(weight), emit.load(where)))


def _move_input(
    emit: Emitter,
    row: Value,
    own_output: Value | None,
    gradients: list[Value],
    column: Value,
    pieces: list[Value],
    changes: list[Value],
) -> None:
    where = emit.ir.add(row, column)
    moved = before = emit.load(where)
    if own_output:
        (gradient, *gradients), own = gradients, emit.ir.add(own_output, column)
        output = emit.load(own)
        emit.store(own, emit.fma(gradient, before, output))
        moved = emit.fma(gradient, output, moved)
    for gradient, piece, change in zip_longest(gradients, pieces, changes):
        if change:
            emit.accumulate(change, gradient, before)  # changes[j] += G[i, j] * W[i]
        moved = emit.fma(gradient, piece, moved)  # W[i] += G[i, j] * C[j]
    emit.store(where, moved)


write_logits, write_paired_logits = (emitted(_write_logits, paired=paired) for paired in (False, True))
apply_gradients = emitted(_apply_gradients)
apply_paired_gradients = emitted(_apply_gradients, paired=True)
apply_recycled_gradients = emitted(_apply_gradients, recycled=True)
