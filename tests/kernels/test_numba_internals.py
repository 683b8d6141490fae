"""Numba and llvmlite still behave as fastemb/_kernels/internals/ expects them to."""

import numba
import numpy as np
import pytest
from llvmlite import ir

from fastemb._kernels.emitter import LONG, Emitter
from fastemb._kernels.internals import machine_code, settings, shortcuts
from fastemb._kernels.intrinsics import Address, Count, address, emitted, empty, greatest, least, zeros
from tests.samples import run_python


def test_cpu_features_follow_numbas_setting():
    code = "from fastemb._kernels.internals.settings import cpu_features; print(cpu_features())"
    assert run_python(code, NUMBA_CPU_FEATURES="+avx2,-avx512f").stdout == "+avx2,-avx512f\n"
    assert all(feature[0] in "+-" for feature in settings.cpu_features().split(",") if feature)


def test_machine_code_is_restored_without_compiling():
    original = numba.njit("int64(int64)")(lambda n: n + 1)
    restored = numba.njit(lambda n: n + 2)
    machine_code.restore(restored, machine_code.serialised(original))
    assert restored(1) == 2


def test_code_that_holds_an_address_is_not_serialised():
    large = np.arange(1_000_000)
    with pytest.raises(ValueError, match="in this process alone"):
        machine_code.serialised(numba.njit("int64(int64)")(lambda n: large[n]))


def test_the_definition_of_a_helper_and_of_an_intrinsic():
    def nothing(typing_context):
        pass

    function, options = machine_code.definition_of(numba.njit(nogil=True)(nothing))
    assert function is nothing and options["nogil"]
    assert machine_code.definition_of(numba.extending.intrinsic(nothing)) is nothing


def test_a_borrowing_function_cannot_allocate():
    with pytest.raises(numba.NumbaError, match="NRT"):
        numba.njit(**shortcuts.BORROWING_OPTIONS)(lambda: np.ones(3))()


@pytest.mark.parametrize("inlined", [False, True])
def test_a_helper_is_typed_once_and_assembled_only_in_its_callers(inlined):
    helper = shortcuts.for_kernels_alone(lambda value, times: value * times, {"forceinline": inlined})
    callers = [
        shortcuts.entry_point(lambda value: helper(value, 2) + helper(value, 3), {}),
        shortcuts.entry_point(lambda value: helper(value, 7), {}),
    ]
    assert [caller(10) for caller in callers] == [50, 70] and len(helper.signatures) == 1
    own_code = helper.inspect_llvm(helper.signatures[0])
    assert ("alwaysinline" in own_code) == inlined and "define available_externally" in own_code


def test_a_kernel_skips_the_passes_that_none_needs():
    def passes(compiled):
        assert compiled(2) == 3
        (timings,) = compiled.get_metadata(compiled.signatures[0])["pipeline_times"].values()
        return {name.split("_", 1)[1] for name in timings}

    usual, ours = passes(numba.njit(lambda n: n + 1)), passes(shortcuts.entry_point(lambda n: n + 1, {}))
    assert usual - ours == {"inline_closure_likes", "nopython_rewrites"}


def test_new_arrays_start_on_a_cache_line():
    rows, line = numba.njit(lambda n: (zeros((n, 5), np.float32), empty(n, np.int16)))(3)
    assert np.array_equal(rows, np.zeros((3, 5))) and (rows.strides, line.strides) == ((20, 4), (2,))
    assert rows.ctypes.data % 64 == line.ctypes.data % 64 == 0
    with pytest.raises(MemoryError):
        numba.njit(lambda n: empty(n, np.int16))(2**60)


def test_least_and_greatest_match_python():
    both = numba.njit(lambda a, b: (least(a, b), greatest(a, b)))
    for a, b in ((1, 2), (2, -1), (0.5, 2), (np.uint8(200), np.int32(-3)), (np.nan, 1.0)):
        np.testing.assert_equal(both(a, b), (min(a, b), max(a, b)))


def test_array_pointer():
    values = np.arange(9)[3:]
    assert numba.njit(lambda array: address(array))(values) == values.ctypes.data


def test_an_intrinsic_takes_named_values_and_may_return_none():
    @emitted
    def put(emit: Emitter, where: Address, value: Count) -> None:
        emit.store(where, value)

    out = np.zeros(1, np.int64)
    numba.njit(lambda array: put(value=np.int32(-5), where=address(array)))(out)
    assert out[0] == -5


def test_variables_declared_functions_and_loops_that_stay_rolled():
    @emitted
    def sum_of_bit_counts(emit: Emitter) -> Count:
        total = emit.variable(LONG(100))
        with emit.loop(LONG(4)) as i:
            bits = emit.call("llvm.ctpop.i64", LONG, emit.call("llvm.bswap.i64", LONG, i))
            emit.ir.store(emit.ir.add(emit.ir.load(total), bits), total)
        return emit.ir.load(total)

    assert numba.njit(lambda: sum_of_bit_counts())() == 104
    module = ir.Module()
    builder = ir.IRBuilder(ir.Function(module, ir.FunctionType(ir.VoidType(), []), "f").append_basic_block())
    with Emitter(builder).loop(LONG(4)):
        pass
    assert '!0 = !{ !"llvm.loop.unroll.disable" }' in str(module) and "!1 = !{ !1, !0 }" in str(module)
