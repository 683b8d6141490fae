"""This module emits SIMD code for the sigmoid and the logistic loss."""

from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numpy.polynomial import Chebyshev, Polynomial

from fastemb._kernels.emitter import INT, LANES, Emitter, Value

# A logit that is wrong by more than this has overshot, and a full step back would overshoot further.
# Its gradient is scaled by DAMPED_LOGIT / logit.
DAMPED_LOGIT = 8
_ROUNDER = 1.5 * 2**23  # adding this leaves the nearest integer in a float32's low bits


def _fit(function: Callable[[np.ndarray], np.ndarray], degree: int, low: float, high: float) -> list[float]:
    return list(Chebyshev.interpolate(function, degree, [low, high]).convert(kind=Polynomial).coef)


_EXP2 = _fit(np.exp2, 4, -0.5, 0.5)
_LOG1P_OVER_X = _fit(lambda x: np.log1p(x) / x, 5, 0, 1)


def sigmoid_and_softplus(emit: Emitter, z: Value) -> tuple[Value, Value]:
    """Return the damped σ(z) and log(1 + e^z). Both are computed from one e^−|z|, to within 2e-5."""
    b, zero, one = emit.ir, emit.constant(0), emit.constant(1)
    whole_type = ir.VectorType(INT, LANES)
    # small = exp(-abs(z)), as 2**rounded * 2**fraction. The floor keeps clear of denormals, which are slow.
    magnitude = emit.call(f"llvm.fabs.v{LANES}f32", z.type, z)
    power = emit.maximum(emit.constant(-30), b.fmul(magnitude, emit.constant(-np.log2(np.e))))
    rounded = b.fadd(power, emit.constant(_ROUNDER))
    fraction = b.fsub(power, b.fsub(rounded, emit.constant(_ROUNDER)))
    exponent = b.shl(b.bitcast(rounded, whole_type), whole_type([23] * LANES))
    small = b.bitcast(b.add(b.bitcast(emit.polynomial(_EXP2, fraction), whole_type), exponent), z.type)
    # sigmoid = where(z > 0, 1, small) / (1 + small) / maximum(1, z / DAMPED_LOGIT)
    damping = emit.maximum(one, b.fmul(z, emit.constant(1 / DAMPED_LOGIT)))
    numerator = b.select(b.fcmp_ordered(">", z, zero), one, small)
    sigmoid = b.fdiv(numerator, emit.fma(small, damping, damping))
    # softplus = maximum(0, z) + log1p(small)
    return sigmoid, emit.fma(small, emit.polynomial(_LOG1P_OVER_X, small), emit.maximum(zero, z))
