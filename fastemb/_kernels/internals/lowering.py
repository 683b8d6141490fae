"""This module provides what our intrinsics need in order to write LLVM IR."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.np.arrayobj import populate_array


def array_pointer(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    return context.make_array(array_type)(context, builder, array).data


def new_array(context: Any, builder: Any, array_type: Any, shape: list[Any], *, zeroed: bool) -> Any:
    """Emit the allocation of an array that starts on a cache line. A failure raises MemoryError."""
    item = context.get_data_type(array_type.dtype)
    item_size = shape[0].type(context.get_abi_sizeof(item))
    strides = [item_size]
    for length in reversed(shape):
        strides.insert(0, builder.mul(strides[0], length))
    memory = context.nrt.meminfo_alloc_aligned(builder, strides[0], 64)
    data = context.nrt.meminfo_data(builder, memory)
    array = context.make_array(array_type)(context, builder)
    if zeroed:
        cgutils.memset(builder, data, strides[0], 0)
    populate_array(array, builder.bitcast(data, item.as_pointer()), shape, strides[1:], item_size, memory)
    return array._getvalue()


def no_value(context: Any) -> Any:
    """Return the dummy value that an intrinsic without a result must return."""
    return context.get_dummy_value()


def variable(builder: Any, initial: Any) -> Any:
    """Return a new variable, which is set to `initial` at the current place in the code.

    The variable is a slot in the function's entry block, which LLVM turns into a register.
    """
    return cgutils.alloca_once_value(builder, initial)


def declared_function(module: Any, name: str, signature: Any) -> Any:
    return cgutils.get_or_insert_function(module, signature, name)


def forbid_unrolling(module: Any, back_branch: Any) -> None:
    """Tell LLVM not to unroll the loop that `back_branch` closes.

    A loop's metadata must name itself first, for which llvmlite has no constructor.
    """
    hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
    identity = ir.MDValue(module, [], name=str(len(module.metadata)))
    identity.operands = (identity, hint)
    back_branch.set_metadata("llvm.loop", identity)
