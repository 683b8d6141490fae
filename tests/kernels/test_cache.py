"""No file in the cache of kernels, whatever has happened to it, may change a result or crash a process."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fastemb as fe
from tests.samples import run_python

PACKAGE = Path(fe.__file__).parent

# A fresh kernel of the same function reads the cache again, as a new process would.
PRELUDE = """
import logging, os, random, numpy as np
from pathlib import Path
from fastemb._kernels import jit
from fastemb._kernels.arrays import Longs

compilations = []
logging.getLogger("fastemb.compile").setLevel("INFO")
logging.getLogger("fastemb.compile").addFilter(compilations.append)

def first(values: Longs) -> int:
    return values[0]

def last(values: Longs) -> int:
    return values[-1]

def compiles(function, expected):
    compilations.clear()
    assert jit.kernel(function)(np.array([3, 5, 7])) == expected
    return bool(compilations)

def entry_of(function):
    (path,) = Path(os.environ["NUMBA_CACHE_DIR"]).rglob(f"*{function.__name__}*")
    return path
"""


def test_a_damaged_entry_is_compiled_again(tmp_path):
    code = """
def flipped(content, bit):
    changed = bytearray(content)
    changed[bit // 8] ^= 1 << bit % 8
    return changed

assert compiles(first, 3) and not compiles(first, 3)
path = entry_of(first)
sound = path.read_bytes()
bits = [0, 8 * len(sound) - 1, *random.Random(0).sample(range(8 * len(sound)), 30)]
damaged = [flipped(sound, bit) for bit in bits]
damaged += [sound[:page] + bytes(4096) + sound[page + 4096 :] for page in range(0, len(sound), 4096)]
damaged += [b"", sound[:10], sound[:-1], sound + b"0"]
for content in damaged:
    path.write_bytes(content)
    assert compiles(first, 3) and not compiles(first, 3)
"""
    assert run_python(PRELUDE + code, NUMBA_CACHE_DIR=str(tmp_path)).stderr == ""


def test_another_kernels_entry_is_not_taken(tmp_path):
    code = """
assert compiles(first, 3) and compiles(last, 7)
entry_of(first).write_bytes(entry_of(last).read_bytes())
assert compiles(first, 3) and not compiles(last, 7)
"""
    run_python(PRELUDE + code, NUMBA_CACHE_DIR=str(tmp_path))


def test_processes_for_different_processors_fill_one_cache_at_once(tmp_path):
    def compiled(cpu):
        code = PRELUDE + "print(compiles(first, 3))"
        return run_python(code, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_CPU_NAME=cpu).stdout.strip()

    with ThreadPoolExecutor(3) as pool:
        assert "True" in list(pool.map(compiled, ["generic", "generic", ""]))
        assert list(pool.map(compiled, ["generic", ""])) == ["False", "False"]
    assert len(list(tmp_path.glob("*/*"))) == 2


def test_works_where_no_cache_can_be_written(tmp_path):
    """A file in the place of each folder stops even root from writing there."""
    shutil.copytree(PACKAGE, tmp_path / "fastemb", ignore=shutil.ignore_patterns("__pycache__"))
    for blocked in (tmp_path / "fastemb" / "_kernels" / "__pycache__", tmp_path / "home"):
        blocked.touch()
    code = "import sys; sys.path.insert(0, sys.argv[1]); import fastemb as fe\n"
    code += "print(fe.Corpus.build(['a'] * 5), fe.__file__)"
    nowhere = str(tmp_path / "home" / "none")
    done = run_python(code, tmp_path, HOME=nowhere, XDG_CACHE_HOME=nowhere, NUMBA_CACHE_DIR="")
    assert done.stdout.startswith(f"<Corpus: 5 tokens, 1 words> {tmp_path}") and not list(
        tmp_path.rglob("*.nbi")
    )
