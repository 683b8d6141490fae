"""This module lets kernels call emitted code, and single machine operations that Numba does not offer."""

import inspect
import operator
from collections.abc import Callable
from typing import Annotated, Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastemb._kernels.emitter import LONG, Emitter, Value
from fastemb._kernels.internals import lowering

# The types in the signature of an emitted function.
Address = Annotated[Value, types.int64]
Count = Annotated[Value, types.int64]
Bits = Annotated[Value, types.uint64]
Float = Annotated[Value, types.float32]


def emitted(emit: Callable[..., Value], **settings: object) -> Any:
    """Make `emit(emitter, ...)` callable from kernels, with its other parameters by place or by name.

    `settings` are keyword-only parameters that shape the code, and so are fixed here.
    """
    signature = inspect.signature(emit)
    passed = [p for p in signature.parameters.values() if p.kind != p.KEYWORD_ONLY]
    signature = signature.replace(parameters=passed)
    parameters = [parameter.annotation.__metadata__[0] for parameter in passed[1:]]
    result = signature.return_annotation.__metadata__[0] if signature.return_annotation else types.void

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Value:
        value = emit(Emitter(builder), *values, **settings)
        return lowering.no_value(context) if result == types.void else value

    def typed(*_: Any, **__: Any) -> Any:
        return result(*parameters), generate

    typed.__name__, typed.__signature__ = emit.__name__, signature  # type: ignore[attr-defined]
    return intrinsic(typed)


@intrinsic
def address(typing_context: Any, array: Any) -> Any:
    """Return the address at which an array starts.

    Numba frees a local array after its last use, so pass only arrays that are arguments.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Value:
        return builder.ptrtoint(lowering.array_pointer(context, builder, array, values[0]), LONG)

    return types.int64(array), generate


def _allocator(*, zeroed: bool) -> Any:
    """Return an intrinsic like `np.zeros` or `np.empty`, whose arrays start on a cache line.

    Numba would compile NumPy's own functions anew for each type.
    """

    def allocate(typing_context: Any, shape: Any, dtype: Any) -> Any:
        ndim = len(shape) if isinstance(shape, types.BaseTuple) else 1
        result = types.Array(dtype.instance_type, ndim, "C")

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Value:
            lengths = [builder.extract_value(values[0], i) for i in range(ndim)] if ndim > 1 else [values[0]]
            return lowering.new_array(context, builder, result, lengths, zeroed=zeroed)

        return result(types.UniTuple(types.int64, ndim) if ndim > 1 else types.int64, dtype), generate

    return intrinsic(allocate)


empty, zeros = _allocator(zeroed=False), _allocator(zeroed=True)


def _chooser(comparison: Callable[[Any, Any], bool]) -> Any:
    """Return an intrinsic like `min` or `max` of two numbers.

    Numba would compile the built-in functions anew for each pair of types.
    """

    def choose(typing_context: Any, first: Any, second: Any) -> Any:
        kind = typing_context.unify_pairs(types.unliteral(first), types.unliteral(second))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Value:
            wins = context.get_function(comparison, types.boolean(kind, kind))(builder, values[::-1])
            return builder.select(wins, values[1], values[0])

        return kind(kind, kind), generate

    return intrinsic(choose)


least, greatest = _chooser(operator.lt), _chooser(operator.gt)


@emitted
def prefetch(emit: Emitter, where: Address) -> None:
    emit.prefetch(where, write=False)


@emitted
def read_eight_bytes(emit: Emitter, where: Address) -> Bits:
    return emit.ir.load(emit.ir.inttoptr(where, LONG.as_pointer()), align=1)


@emitted
def trailing_zeros(emit: Emitter, bits: Bits) -> Count:
    return emit.ir.cttz(bits, ir.IntType(1)(0))


@emitted
def count_ones(emit: Emitter, bits: Bits) -> Count:
    return emit.ir.ctpop(bits)


@emitted
def write_eight_bytes(emit: Emitter, where: Address, bits: Bits) -> None:
    emit.ir.store(bits, emit.ir.inttoptr(where, LONG.as_pointer()), align=1)


@emitted
def fetch_and_add(emit: Emitter, where: Address, amount: Count) -> Count:
    """Add `amount` atomically to the integer at `where`, and return the integer's old value.

    A thread that reads the sum also sees what the adding thread wrote before.
    """
    return emit.ir.atomic_rmw("add", emit.ir.inttoptr(where, LONG.as_pointer()), amount, "acq_rel")
