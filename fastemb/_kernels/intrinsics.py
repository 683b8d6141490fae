"""Single machine operations that Numba does not offer."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastemb._kernels.emitter import LONG, Emitter, Value


def emitted(result: Any, *parameters: Any) -> Callable[[Callable[..., Value]], Any]:
    """Make `emit(emitter, *values)` callable from kernels, with one tuple that holds the values."""

    def decorate(emit: Callable[..., Value]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Value:
            values = [
                context.cast(builder, builder.extract_value(packed[0], position), found, wanted)
                for position, (found, wanted) in enumerate(zip(signature.args[0], parameters, strict=True))
            ]
            value = emit(Emitter(builder), *values)
            return context.get_dummy_value() if result == types.void else value

        def typed(typing_context: Any, arguments: Any) -> Any:
            return result(arguments), generate

        typed.__name__ = emit.__name__
        return intrinsic(typed)

    return decorate


@intrinsic
def address(typing_context: Any, array: Any) -> Any:
    """Where an array starts. Numba frees a local array after its last use, so pass arguments only."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Value:
        return builder.ptrtoint(context.make_array(array)(context, builder, values[0]).data, LONG)

    return types.int64(array), generate


@emitted(types.void, types.int64)
def prefetch(emit: Emitter, where: Value) -> None:
    emit.prefetch(where, write=False)


@emitted(types.uint64, types.int64)
def read_eight_bytes(emit: Emitter, where: Value) -> Value:
    return emit.ir.load(emit.ir.inttoptr(where, LONG.as_pointer()), align=1)


@emitted(types.int64, types.uint64)
def trailing_zeros(emit: Emitter, bits: Value) -> Value:
    return emit.ir.cttz(bits, ir.IntType(1)(0))
