"""One gradient step of the negative-sampling loss, as SIMD code.

A step pairs every input row with every output row of a small group, so it is three small matrix
products: the logits, the change of the inputs and the change of the outputs.
"""

from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.polynomial import Chebyshev, Polynomial

from fastemb._kernels.emitter import FLOAT, INT, LANES, LONG, Emitter, Value
from fastemb._kernels.intrinsics import emitted

# Six outputs and their six changes, plus three temporaries, fill AVX2's sixteen registers.
MAX_GROUP = 6
# Scratch floats for each input row: its gradients, with its address in the two spare lanes.
ROW_SLOTS = 8
# A logit that is wrong by more than this has overshot, and a full step back would overshoot further.
# Its gradient is scaled by DAMPED_LOGIT / logit.
DAMPED_LOGIT = 8
_ADDRESS_SLOT = 4 * MAX_GROUP
_VECTOR_BYTES = 4 * LANES
_ROUNDER = 1.5 * 2**23  # adding this leaves the nearest integer in a float32's low bits


def _fit(function: Callable[[np.ndarray], np.ndarray], degree: int, low: float, high: float) -> list[float]:
    return list(Chebyshev.interpolate(function, degree, [low, high]).convert(kind=Polynomial).coef)


_EXP2 = _fit(np.exp2, 4, -0.5, 0.5)
_LOG1P_OVER_X = _fit(lambda x: np.log1p(x) / x, 5, 0, 1)


def _sigmoid_and_softplus(emit: Emitter, z: Value) -> tuple[Value, Value]:
    """σ(z), damped, and log(1 + e^z), both within 2e-5, from one e^−|z|."""
    b, zero, one = emit.ir, emit.constant(0, 8), emit.constant(1, 8)
    whole_type = ir.VectorType(INT, 8)
    magnitude = emit.call("llvm.fabs.v8f32", z.type, z)
    # The floor keeps gradients clear of denormals, which are slow.
    power = emit.maximum(emit.constant(-30, 8), b.fmul(magnitude, emit.constant(-np.log2(np.e), 8)))
    rounded = b.fadd(power, emit.constant(_ROUNDER, 8))
    fraction = b.fsub(power, b.fsub(rounded, emit.constant(_ROUNDER, 8)))
    exponent = b.shl(b.bitcast(rounded, whole_type), whole_type([23] * 8))
    small = b.bitcast(b.add(b.bitcast(emit.polynomial(_EXP2, fraction), whole_type), exponent), z.type)
    damping = emit.maximum(one, b.fmul(z, emit.constant(1 / DAMPED_LOGIT, 8)))
    numerator = b.select(b.fcmp_ordered(">", z, zero), one, small)
    sigmoid = b.fdiv(numerator, emit.fma(small, damping, damping))
    return sigmoid, emit.fma(small, emit.polynomial(_LOG1P_OVER_X, small), emit.maximum(zero, z))


@emitted(types.void, *[types.int64] * 7, types.float32, *[types.int64] * 3)
def score_group(
    emit: Emitter,
    inputs: Value,
    input_count: Value,
    skipped: Value,
    outputs: Value,
    output_count: Value,
    positives: Value,
    biases: Value,
    rate: Value,
    row_bytes: Value,
    scratch: Value,
    losses: Value,
) -> None:
    """Write rate × the gradient of each logit to `scratch`, and add the losses to eight lanes.

    `inputs` and `outputs` point to row addresses. The input at index `skipped` is passed over and
    not counted. If `positives` is 1 the first output is the observed one; the others are noise.
    """
    b = emit.ir
    is_first_group = b.icmp_signed(">", positives, LONG(0))
    signs = b.select(is_first_group, emit.constant([-1] + [1] * 7), emit.constant(1, 8))
    scale = b.fmul(signs, emit.splat(b.fneg(rate), 8))
    last = b.sub(input_count, LONG(1))
    for size in emit.cases(output_count, range(1, MAX_GROUP + 1)):
        output_rows = [emit.read(emit.offset(outputs, j, 8)) for j in range(size)]
        with emit.loop(input_count, 2) as first:
            # An odd count scores its last row twice; the copy is never used.
            indices = [first, b.select(b.icmp_signed("<", first, last), b.add(first, LONG(1)), first)]
            indices = [b.add(i, b.zext(b.icmp_signed(">=", i, skipped), LONG)) for i in indices]
            input_rows = [emit.read(emit.offset(inputs, i, 8)) for i in indices]
            dots = [emit.accumulators(size) for _ in input_rows]
            with emit.loop(row_bytes, _VECTOR_BYTES) as column:
                pieces = [emit.load(b.add(row, column)) for row in input_rows]
                for j, row in enumerate(output_rows):
                    output = emit.load(b.add(row, column))
                    for piece, sums in zip(pieces, dots, strict=True):
                        emit.accumulate(sums[j], piece, output)
            for i, sums in enumerate(dots):
                slots = emit.offset(scratch, b.add(first, LONG(i)), 4 * ROW_SLOTS)
                emit.store(slots, emit.lane_sums([b.load(total) for total in sums]))
    lane_numbers = ir.VectorType(INT, 8)(list(range(8)))
    used = b.icmp_signed("<", lane_numbers, emit.splat(b.trunc(output_count, INT), 8))
    total = cgutils.alloca_once_value(b, emit.constant(0, 8))
    with emit.loop(input_count) as i:
        slots = emit.offset(scratch, i, 4 * ROW_SLOTS)
        logits = b.fadd(emit.load(slots, 8), emit.load(biases, 8))
        sigmoid, loss = _sigmoid_and_softplus(emit, b.fmul(logits, signs))
        b.store(b.fadd(b.load(total), loss), total)
        emit.store(slots, b.fmul(sigmoid, scale))
        index = b.add(i, b.zext(b.icmp_signed(">=", i, skipped), LONG))
        emit.store(emit.offset(slots, _ADDRESS_SLOT), emit.read(emit.offset(inputs, index, 8)))
    emit.store(losses, b.fadd(emit.load(losses, 8), b.select(used, b.load(total), emit.constant(0, 8))))


@emitted(types.void, *[types.int64] * 8)
def update_group(
    emit: Emitter,
    input_count: Value,
    outputs: Value,
    output_count: Value,
    upcoming_outputs: Value,
    upcoming_inputs: Value,
    upcoming_count: Value,
    row_bytes: Value,
    scratch: Value,
) -> None:
    """Apply the gradients that `score_group` left in `scratch`.

    Rows that later steps need are fetched a piece at a time in between: all at once they would fill
    the CPU's miss queue and stall it.
    """
    b = emit.ir
    scratch_bytes = b.mul(input_count, LONG(4 * ROW_SLOTS))
    for size in emit.cases(output_count, range(1, MAX_GROUP + 1)):
        output_rows = [emit.read(emit.offset(outputs, j, 8)) for j in range(size)]
        with emit.loop(row_bytes, _VECTOR_BYTES) as column:
            for j in range(size):
                emit.prefetch(b.add(emit.read(emit.offset(upcoming_outputs, j, 8)), column), write=True)
            with emit.loop(upcoming_count) as i:
                emit.prefetch(b.add(emit.read(emit.offset(upcoming_inputs, i, 8)), column), write=True)
            pieces = [emit.load(b.add(row, column)) for row in output_rows]
            changes = emit.accumulators(size)
            with emit.loop(scratch_bytes, 4 * ROW_SLOTS) as position:
                slots = b.add(scratch, position)
                where = b.add(emit.read(emit.offset(slots, _ADDRESS_SLOT)), column)
                moved = before = emit.load(where)
                for j in range(size):
                    gradient = emit.splat(emit.read(emit.offset(slots, j, 4), FLOAT))
                    emit.accumulate(changes[j], gradient, before)
                    moved = emit.fma(gradient, pieces[j], moved)
                emit.store(where, moved)
            # Load again before adding, so that a row drawn twice gets both changes.
            for row, change in zip(output_rows, changes, strict=True):
                where = b.add(row, column)
                emit.store(where, b.fadd(emit.load(where), b.load(change)))
