"""Ctrl-C gives KeyboardInterrupt wherever it meets a kernel. What might crash runs in its own process."""

from typing import NamedTuple

import pytest

from fastemb._kernels import jit
from fastemb._kernels.arrays import OutLongs
from tests.samples import run_python


class Span(NamedTuple):
    start: int
    stop: int


def an_array(values: OutLongs):
    return values


def an_array_in_a_tuple(values: OutLongs):
    return 1, (2, values)


def a_named_tuple(values: OutLongs):
    return Span(0, len(values))


@pytest.mark.parametrize("function", [an_array, an_array_in_a_tuple, a_named_tuple])
def test_a_result_that_python_code_would_build_is_refused(function, monkeypatch, tmp_path):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(jit, "_dispatchers", {})
    with pytest.raises(TypeError, match="may return only numbers"):
        jit.load(jit.allocating_kernel(function))


def test_an_interrupt_in_any_python_code_that_a_kernels_call_runs():
    """A signal that came during the kernel is handled in the next Python function, whichever that is."""
    code = """
import inspect, itertools, sys, numpy as np
from fastemb import _kernels
from fastemb._kernels.training.records import Windows

def interrupt_each_function(call):
    for target in itertools.count():
        entered = itertools.count()

        def trace(frame, *_):
            # Closing a generator is traced too, though Python handles no signal there.
            if not frame.f_code.co_flags & inspect.CO_GENERATOR and next(entered) == target:
                raise KeyboardInterrupt

        sys.settrace(trace)
        try:
            result = call()
        except KeyboardInterrupt:
            continue
        finally:
            sys.settrace(None)
        assert 0 < next(entered) <= target, "the interrupt was dropped"
        return result

def ints(*values):
    return np.array(values, np.int32)

windows = _kernels.windows
_kernels.jit.load(windows._fill_windows, windows._fill_outputs)
text = (ints(0, 1, 2, -1), ints(*[2**31 - 1] * 3), np.zeros(0, np.int64), ints())
noise = (np.zeros((1, 2), np.int32), ints(0, 3))
shape = Windows(
    window=1, drawn_reach=0, piece=4, pieces_per_batch=1, stride=1, centres=1, draws=0, by_pair=False
)
print(interrupt_each_function(lambda: windows.plan_windows(text, noise, shape, 0, 0))[2].tolist())
"""
    assert run_python(code).stdout == "[[0], [1], [2]]\n"


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_while_a_kernel_is_imported_compiled_or_loaded(name, tmp_path):
    """LLVM calls the two hooks through ctypes, which drops what they raise."""
    code = """
import signal, sys, numpy as np
from fastemb import _kernels

number = getattr(signal, sys.argv[1])
signal.signal(number, signal.default_int_handler)
armed = set()

def signal_once(moment):
    if moment in armed:
        armed.remove(moment)
        signal.raise_signal(number)

def is_interrupted(moment, call):
    armed.add(moment)
    try:
        call()
    except KeyboardInterrupt:
        return True
    return False

sys.addaudithook(lambda event, details: event == "import" and signal_once(details[0]))
assert is_interrupted("numba.core.dispatcher", lambda: _kernels.cooccurrence)

import llvmlite.binding
set_object_cache = llvmlite.binding.ExecutionEngine.set_object_cache

def with_signals(engine, notify, get_buffer):
    set_object_cache(
        engine,
        lambda *arguments: signal_once("compiled") or notify(*arguments),
        lambda *arguments: signal_once("loading") or get_buffer(*arguments),
    )

def answer() -> int:
    return 42

from numba.core.registry import cpu_target
codegen = cpu_target.target_context.codegen()
library = codegen._library_class
with_signals(codegen._engine._ee, library._object_compiled_hook, library._object_getbuffer_hook)
for moment in ("compiled", "loading"):
    kernel = _kernels.jit.kernel(answer)
    assert is_interrupted(moment, kernel), moment
    assert kernel() == 42
"""
    assert run_python(code, name, NUMBA_CACHE_DIR=str(tmp_path)).stderr == ""


def test_a_kernel_loads_where_no_thread_can_start():
    code = """
import atexit, fastemb as fe
atexit.register(lambda: print(fe.Corpus.build(["a a"], min_count=1, threads=1).words[0]))
"""
    assert run_python(code).stdout == "a\n"
