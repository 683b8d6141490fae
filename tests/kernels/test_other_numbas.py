"""The kernels work, or fail clearly, under a simulated Numba that differs from the installed one."""

import pytest

from tests.samples import run_python

# This kernel has helpers, intrinsics and arrays of its own.
USE = """
import logging, sys, warnings, numpy as np, fastemb as fe
from fastemb import _kernels
logging.basicConfig(stream=sys.stdout, format="%(msg).9s")
logging.getLogger("fastemb.compile").setLevel("INFO")
warnings.showwarning = lambda message, *_: print(type(message).__name__, message)
try:
    jit = _kernels.jit
    from fastemb._kernels.arrays import Longs
    greatest, zeros = _kernels.intrinsics.greatest, _kernels.intrinsics.zeros

    @jit.helper
    def scaled(value, times):
        return greatest(value, 0) * times

    def total(values: Longs) -> int:
        return scaled(values[0], 2) + scaled(values[1], 3) + zeros(1, np.int64)[0]

    print([jit.allocating_kernel(total)(np.array([1, 10])) for _ in range(2)])
except fe.FastembError as error:
    print(type(error).__name__, error)
"""
COMPILED_ONCE = "compiling\n[32, 32]\n"
ADVICE = "fastemb works with Numba 0.61 to 0."


def renamed(module, old):
    """Code that gives a name another spelling throughout a module of Numba's, as it is imported."""
    return f"""
import re
from importlib.machinery import SourceFileLoader
get_code = SourceFileLoader.get_code

def with_another_name(loader, name):
    if not name.startswith({module!r}):
        return get_code(loader, name)
    source = re.sub(r"\\b{old}\\b", "{old}_renamed", loader.get_source(name))
    return compile(source, loader.path, "exec") if "{old}_renamed" in source else get_code(loader, name)

SourceFileLoader.get_code = with_another_name
"""


@pytest.fixture
def output_after(tmp_path):
    return lambda change, more="": run_python(change + USE + more, NUMBA_CACHE_DIR=str(tmp_path)).stdout


@pytest.mark.parametrize(
    "name", ["JITCodeLibrary", "_data_layout", "_finalized", "no_cpython_wrapper", "get_call_template"]
)
def test_without_a_name_that_only_saves_time_the_kernels_still_compile(name, output_after):
    assert output_after(renamed("numba", name)) == COMPILED_ONCE


def test_an_untested_version_gets_numbas_own_compiler(output_after):
    asking = "print(scaled._compiler.pipeline_class is numba.core.compiler.Compiler)"
    assert output_after("import numba; numba.__version__ = '0.999.0'", asking) == COMPILED_ONCE + "True\n"
    assert output_after("import numba", asking) == COMPILED_ONCE + "False\n"


def test_numbas_own_cache_may_change_at_will(output_after):
    assert output_after(renamed("numba.core.dispatcher", "_cache")) == COMPILED_ONCE


@pytest.mark.parametrize("name", ["magic_tuple", "_reduce", "_rebuild"])
def test_what_prevents_caching_gives_one_warning(name, output_after):
    *others, result = output_after(renamed("numba.core", name)).splitlines()
    (warning,) = [line for line in others if line != "compiling"]
    assert warning.startswith("FastembWarning each process compiles the kernels anew") and ADVICE in warning
    assert result == "[32, 32]"


@pytest.mark.parametrize("name", ["populate_array", "meminfo_alloc_aligned"])
def test_without_what_we_need_the_error_names_the_versions_that_work(name, output_after):
    error = output_after(renamed("numba", name)).removeprefix("compiling\n")
    assert error.startswith("NumbaVersionError") and error.count("\n") == 1
    assert name in error and ADVICE in error
