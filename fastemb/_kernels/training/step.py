"""This module emits SIMD code for one gradient step of the logistic loss.

A step pairs each of a few input rows W with each of up to MAX_GROUP output rows C. With a target of 1 or
0 for each output, it is three small matrix products:

    G = rate * (targets - sigmoid(W @ C.T + biases))        # write_gradients
    W, C = W + G @ C, C + G.T @ W                           # apply_gradients

G lies in `slots`: ROW_SLOTS floats for each input.

In the paired form, the inputs share only their noise. Each has an observed output of its own, which
comes first in its slots, and whose address stands MOST_PAIRED entries after the input's.

In the classic form, each input has outputs of its own, whose addresses are `stride` bytes after the last's.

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
_PAIRS_AHEAD = 8
BIASES, SLOTS = 16, 32  # where these start in `floats`, which begins with a vector of losses


def _outputs_of(emit: Emitter, listed: Value, count: int) -> list[Value]:
    return [emit.entry(listed, j) for j in range(count)]


def _own_output(emit: Emitter, inputs: Value, i: Value) -> Value:
    return emit.entry(emit.offset(inputs, MOST_PAIRED, 8), i)


def _gradient(emit: Emitter, slots: Value, i: Value, j: int) -> Value:
    return emit.splat(emit.read(emit.offset(emit.offset(slots, i, 4 * ROW_SLOTS), j, 4), FLOAT))


def _logits(emit: Emitter, terms: list[tuple[Value, list[Value]]], row_bytes: Value) -> list[Value]:
    """Return the logits W[i] @ C[j] of one or two inputs, each with its own outputs, as vectors of slots."""
    b, dots = emit.ir, [emit.accumulators(len(outputs)) for _, outputs in terms]
    with emit.loop(row_bytes, VECTOR_BYTES) as column:
        pieces = [emit.load(b.add(row, column)) for row, _ in terms]
        for j in range(len(dots[0])):  # LLVM loads an output that both have only once
            for piece, sums, (_, outputs) in zip(pieces, dots, terms, strict=True):
                emit.accumulate(sums[j], piece, emit.load(b.add(outputs[j], column)))
    totals = [total for sums in dots for total in [*map(b.load, sums), *[None] * (ROW_SLOTS - len(sums))]]
    return [emit.lane_sums(totals[lane : lane + LANES]) for lane in range(0, len(totals), LANES)]


def _to_gradients(
    emit: Emitter, inputs: Value, outputs: Value, signs: Value, rate: Value, floats: Value
) -> None:
    """Turn the logits in the slots into the gradients G.

    `inputs` and `outputs` are counts. A vector of sixteen lanes takes two inputs at once.
    """
    b, whole_type = emit.ir, ir.VectorType(INT, LANES)
    rows, columns = zip(*(divmod(lane, ROW_SLOTS) for lane in range(LANES)), strict=True)

    def lanes_below(numbers: tuple[int, ...], limit: Value) -> Value:
        return b.icmp_signed("<", whole_type(list(numbers)), emit.splat(b.trunc(limit, INT)))

    places = (signs, emit.offset(floats, BIASES, 4))
    signs, biases = (emit.shuffle(row := emit.load(at, ROW_SLOTS), row, columns) for at in places)
    scale, shifts = b.fmul(signs, emit.splat(b.fneg(rate))), b.fmul(biases, signs)
    total = emit.variable(emit.constant(0))
    with emit.loop(inputs, LANES // ROW_SLOTS) as i:
        place = emit.offset(emit.offset(floats, SLOTS, 4), i, 4 * ROW_SLOTS)
        sigmoid, softplus = sigmoid_and_softplus(emit, emit.fma(emit.load(place), signs, shifts))
        if LANES > ROW_SLOTS:
            softplus = b.select(lanes_below(rows, b.sub(inputs, i)), softplus, emit.constant(0))
        b.store(b.fadd(b.load(total), softplus), total)  # loss += log(1 + exp(z))
        emit.store(place, b.fmul(sigmoid, scale))  # G[i] = -rate * signs * sigmoid(z)
    emit.add_to(floats, b.select(lanes_below(columns, outputs), b.load(total), emit.constant(0)))


def _write_gradients(
    emit: Emitter,
    inputs: Address,
    input_count: Count,
    outputs: Address,
    output_count: Count,
    stride: Count,
    row_bytes: Count,
    signs: Address,
    rate: Float,
    floats: Address,
    *,
    paired: bool = False,
    classic: bool = False,
) -> None:
    """Write the gradients G into the slots of `floats`, and add the losses to its first vector.

    `inputs` and `outputs` point to the addresses of the rows. `signs` holds 1 - 2 * targets, so that z =
    signs * logits says how wrong each logit is.
    """
    b, slots = emit.ir, emit.offset(floats, SLOTS, 4)
    for size in emit.cases(output_count, range(1, MAX_GROUP + 1 - paired)):
        shared = [] if classic else _outputs_of(emit, outputs, size)
        with emit.loop(input_count, 2) as first:
            for taken in emit.cases(emit.least(b.sub(input_count, first), LONG(2)), (1, 2)):
                terms = []
                for i in (emit.offset(first, i) for i in range(taken)):
                    own = _outputs_of(emit, b.add(outputs, b.mul(i, stride)), size) if classic else []
                    own += [_own_output(emit, inputs, i)] if paired else []
                    terms.append((emit.entry(inputs, i), own + shared))
                for i, vector in enumerate(_logits(emit, terms, row_bytes)):
                    emit.store(emit.offset(slots, emit.offset(first, i), 4 * ROW_SLOTS), vector)
    _to_gradients(emit, input_count, emit.offset(output_count, int(paired)), signs, rate, floats)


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
    """Prefetch one cache line of each row that later steps need.

    Fetching all their lines at once would fill the CPU's miss queue and stall it.
    """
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
    """Apply W += G @ C and C += G.T @ W, a block of columns at a time, while prefetching upcoming rows."""
    b = emit.ir
    for size in emit.cases(output_count, range(GROUP_NOISE if recycled else 1, MAX_GROUP + 1 - paired)):
        output_rows, upcoming = _outputs_of(emit, outputs, size), _outputs_of(emit, upcoming_outputs, size)
        weights = [1.0] * size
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


def _move_output(emit: Emitter, where: Value, gradient: Value, before: Value, moved: Value) -> Value:
    """Apply C[j] += G[i, j] * W[i], and return moved + G[i, j] * C[j] with C[j] as it was before."""
    output = emit.load(where)
    emit.store(where, emit.fma(gradient, before, output))
    return emit.fma(gradient, output, moved)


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
        moved = _move_output(emit, emit.ir.add(own_output, column), gradients[0], before, moved)
        gradients = gradients[1:]
    for gradient, piece, change in zip_longest(gradients, pieces, changes):
        if change:
            emit.accumulate(change, gradient, before)  # changes[j] += G[i, j] * W[i]
        moved = emit.fma(gradient, piece, moved)  # W[i] += G[i, j] * C[j]
    emit.store(where, moved)


@emitted
def apply_classic_gradients(
    emit: Emitter,
    inputs: Address,
    input_count: Count,
    outputs: Address,
    output_count: Count,
    stride: Count,
    upcoming_inputs: Address,
    row_bytes: Count,
    slots: Address,
) -> None:
    """Apply the gradients of the classic form one input at a time, so that they stay in registers.

    Each output moves as soon as it is read.
    """
    b = emit.ir
    for size in emit.cases(output_count, range(1, MAX_GROUP + 1)):
        with emit.loop(input_count) as i:
            row, own = emit.entry(inputs, i), b.add(outputs, b.mul(i, stride))
            gradients, rows = (
                [_gradient(emit, slots, i, j) for j in range(size)],
                _outputs_of(emit, own, size),
            )
            upcoming = _outputs_of(emit, emit.offset(own, stride, _PAIRS_AHEAD), size)
            upcoming.append(emit.entry(upcoming_inputs, b.and_(i, LONG(1))))
            with emit.loop(row_bytes, VECTOR_BYTES) as column:
                _fetch_line(emit, column, upcoming, None)
                moved = before = emit.load(b.add(row, column))
                for gradient, output in zip(gradients, rows, strict=True):
                    moved = _move_output(emit, b.add(output, column), gradient, before, moved)
                emit.store(b.add(row, column), moved)


write_gradients = emitted(_write_gradients)
write_paired_gradients = emitted(_write_gradients, paired=True)
write_classic_gradients = emitted(_write_gradients, classic=True)
apply_gradients = emitted(_apply_gradients)
apply_paired_gradients = emitted(_apply_gradients, paired=True)
apply_recycled_gradients = emitted(_apply_gradients, recycled=True)
