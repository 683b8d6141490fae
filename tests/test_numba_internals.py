"""If one of these fails, a new Numba or llvmlite has changed what fastemb/_kernels/internals.py relies on."""

import numba
import numpy as np
import pytest
from llvmlite import ir
from samples import run_python

from fastemb._kernels import internals
from fastemb._kernels.emitter import LONG, Emitter
from fastemb._kernels.intrinsics import Address, Count, address, emitted, empty, greatest, least, zeros


def test_cpu_features_follow_numbas_setting():
    code = "from fastemb._kernels.internals import cpu_features; print(cpu_features())"
    assert run_python(code, NUMBA_CPU_FEATURES="+avx2,-avx512f").stdout == "+avx2,-avx512f\n"
    assert all(feature[0] in "+-" for feature in internals.cpu_features().split(",") if feature)


def test_the_cache_goes_by_the_name_alone(tmp_path):
    code = """
import sys, numba
from fastemb._kernels import internals
compiled = numba.njit(lambda: 1)
internals.cache_by_name(compiled, sys.argv[1])
with internals.on_compiling(compiled, lambda: print("compiled")):
    compiled()
"""
    runs = [
        run_python("\n" * i + code, name, NUMBA_CACHE_DIR=str(tmp_path)).stdout
        for i, name in enumerate("aab")
    ]
    assert runs == ["compiled\n", "", "compiled\n"]


def test_the_definition_of_a_helper_and_of_an_intrinsic():
    def nothing(typing_context):
        pass

    function, options = internals.definition_of(numba.njit(nogil=True)(nothing))
    assert function is nothing and options["nogil"]
    assert internals.definition_of(numba.extending.intrinsic(nothing)) is nothing


def test_compiling_is_reported_for_the_one_dispatcher():
    watched, other, notices = numba.njit(lambda: 1), numba.njit(lambda: 2), []
    with internals.on_compiling(watched, lambda: notices.append(1)):
        assert other() == 2 and not notices
        assert watched() == 1 and notices == [1]


def test_one_signature_serves_every_call():
    first = numba.njit(lambda values: values[0])
    internals.compile_only(first, (numba.types.Array(numba.int64, 1, "C", readonly=True),))
    assert first(np.array([7])) == 7 and len(first.signatures) == 1
    with pytest.raises(TypeError):
        first(np.array([7.5]))


def test_a_borrowing_function_cannot_allocate():
    with pytest.raises(numba.NumbaError, match="NRT"):
        numba.njit(**internals.BORROWING_OPTIONS)(lambda: np.ones(3))()


@pytest.mark.parametrize("inlined", [False, True])
def test_a_helper_is_typed_once_and_assembled_only_in_its_callers(inlined):
    helper = internals.for_kernels_alone(lambda value, times: value * times, {"forceinline": inlined})
    callers = [
        internals.entry_point(lambda value: helper(value, 2) + helper(value, 3), {}),
        internals.entry_point(lambda value: helper(value, 7), {}),
    ]
    assert [caller(10) for caller in callers] == [50, 70] and len(helper.signatures) == 1
    own_code = helper.inspect_llvm(helper.signatures[0])
    assert ("alwaysinline" in own_code) == inlined and "define available_externally" in own_code


def test_a_kernel_skips_the_passes_that_none_needs():
    def passes(compiled):
        assert compiled(2) == 3
        (timings,) = compiled.get_metadata(compiled.signatures[0])["pipeline_times"].values()
        return {name.split("_", 1)[1] for name in timings}

    usual, ours = passes(numba.njit(lambda n: n + 1)), passes(internals.entry_point(lambda n: n + 1, {}))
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


def test_a_dispatcher_names_its_cache_folder():
    def nothing():
        pass

    assert internals.cache_folder(numba.njit(cache=True)(nothing)) and not internals.cache_folder(
        numba.njit(nothing)
    )
