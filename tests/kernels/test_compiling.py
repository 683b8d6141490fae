"""Each kernel is compiled once, and is kept in a cache that other processes can use."""

import gc
import platform
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

import fastemb as fe
from fastemb import _kernels
from fastemb._base import progress
from fastemb._kernels import jit
from tests.samples import run_python

PACKAGE = Path(fe.__file__).parent
LOGGING = """
import logging, sys, numpy as np
from fastemb import _kernels
logging.basicConfig(stream=sys.stdout, format="%(msg).9s")
logging.getLogger("fastemb.compile").setLevel("INFO")
"""
TALLY = (
    LOGGING
    + """
_kernels.cooccurrence.tally(np.zeros(3, np.int32), counts := np.zeros(1, np.int64))
print(counts)
"""
)


def test_compile_leaves_nothing_to_compile(run):
    count = int(run("compile --threads 2").err.split(" kernels are in ")[0].split()[-1])
    code = LOGGING + "_kernels.jit.load(*(kernels := _kernels.jit.every_kernel())); print(len(kernels))"
    declared = sum(path.read_text("utf-8").count("kernel\ndef ") for path in PACKAGE.rglob("*.py"))
    assert run_python(code).stdout == f"{count}\n" and count >= declared > 50


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names kinds of x86")
def test_a_portable_cache_serves_another_processor(tmp_path):
    code = (
        """
import sys, llvmlite.binding as llvm
features = llvm.get_host_cpu_features()
features["avx512f"] = sys.argv[1] == "znver4"
llvm.get_host_cpu_name, llvm.get_host_cpu_features = lambda: sys.argv[1], lambda: features
"""
        + TALLY
        + "print(_kernels.emitter.LANES)"
    )
    portable = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": "+avx2", "FASTEMB_LANES": ""}
    outputs = [
        run_python(code, cpu, NUMBA_CACHE_DIR=str(tmp_path), **settings).stdout
        for cpu, settings in (("znver4", portable), ("haswell", portable), ("haswell", {"FASTEMB_LANES": ""}))
    ]
    assert outputs == ["compiling\n[3]\n8\n", "[3]\n8\n", "compiling\n[3]\n8\n"]


def test_a_cpus_name_without_its_features_is_noticed(run, monkeypatch):
    monkeypatch.setattr("numba.config.CPU_NAME", "x86-64-v3")
    monkeypatch.setattr("numba.config.CPU_FEATURES", None)
    monkeypatch.setattr(jit, "every_kernel", lambda: [len])
    monkeypatch.setattr(jit, "load", lambda _: {"folder"})
    assert "without NUMBA_CPU_FEATURES" in run("compile").err


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's capabilities")
def test_a_read_only_cache_is_used(tmp_path):
    as_a_plain_user = """
import ctypes, os
ctypes.CDLL(None).capset((ctypes.c_uint * 2)(0x20080522, 0), (ctypes.c_uint * 6)())  # root could write
assert not os.access(os.environ["NUMBA_CACHE_DIR"], os.W_OK, effective_ids=True)
"""
    folders = "\nprint(*_kernels.jit.load(_kernels.cooccurrence.{}))"
    run_python(TALLY, NUMBA_CACHE_DIR=str(tmp_path))
    (filled,) = tmp_path.iterdir()
    for folder in (filled, tmp_path):
        folder.chmod(0o555)
    code = as_a_plain_user + TALLY + folders.format("tally") + folders.format("run_down")
    counts, first, *_, other = run_python(code, NUMBA_CACHE_DIR=str(tmp_path)).stdout.splitlines()
    assert (counts, first) == ("[3]", str(filled)) and other not in (str(filled), "None")


def test_after_warming_up_no_text_loads_a_kernel(lines, tmp_path):
    model = fe.train_sgns(["New York is big"] * 99 + lines, dim=8, epochs=1, subwords=True, phrases=True)
    assert model.phrases
    fe.SentenceEncoder.fit(model, lines, unknown="subwords").save(tmp_path / "subwords.fe")
    cased = fe.Vectors(["Cat", "cat", "É"], [[1, 0], [0, 1], [1, 1]]).compact(dtype="int8")
    for tokenizer in ("words", "whitespace"):
        fe.SentenceEncoder.fit(cased, [], method="mean", tokenizer=tokenizer).save(
            tmp_path / f"{tokenizer}.fe"
        )
    (tmp_path / "a.csv").write_text("text\nÉ cat\n", "utf-8")
    code = """
import sys, warnings, numpy as np, fastemb as fe
from pathlib import Path
from fastemb._kernels import jit
warnings.simplefilter("ignore")
(encoder := fe.load(sys.argv[1])).warm_up()
jit._compile = None
texts = ["", "new york Cat", "E\\u0301 ΣΑΣ İ ﬁn \\u1100\\u1161 a\\xadb 😀 字", "two\\nlines", "x" * 9000]
index = encoder.index(texts, keep_texts=True)
for source in (texts, texts * 99, [["Cat", "é"]], [[1, 2]], np.ones((2, 2), int), Path(sys.argv[2])):
    encoder.encode(source), encoder.coverage(source), encoder.nearest("cat cat1", source)
    index.add(source), index.search(source, among=[1]), index.duplicates(), index.groups(by="meaning")
print(index.remove([0]))
"""
    for name in ("subwords", "words", "whitespace"):
        assert run_python(code, tmp_path / f"{name}.fe", tmp_path / "a.csv").stdout == "1\n"


def test_a_bar_tells_of_compiling_and_leaves_its_time_out(capsys, monkeypatch, tmp_path):
    def answer() -> int:
        return 42

    def after_an_hour(*arguments):
        compile_now(*arguments)
        late.append(3600)

    late, now, compile_now = [], time.time, Dispatcher.compile
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(jit, "_dispatchers", {})
    monkeypatch.setattr(Dispatcher, "compile", after_an_hour)
    for name in ("time.time", "tqdm.std.time"):
        monkeypatch.setattr(name, lambda: now() + sum(late))
    with progress.Stage(True, "training", "words", 42) as stage:
        stage.advance(jit.kernel(answer)())
    *earlier, last = capsys.readouterr().err.split("\r")
    assert "compiling" in earlier[-1] and "compiling" not in last and "[00:0" in last and late
    assert gc.isenabled()


def test_one_signature_serves_every_call():
    counts = np.zeros(1, np.int64)
    _kernels.cooccurrence.tally(np.zeros(3, np.int32), counts)
    assert counts[0] == 3
    with pytest.raises(TypeError, match="No matching definition"):
        _kernels.cooccurrence.tally(np.zeros(3), counts)


def test_an_edit_renames_only_the_kernels_that_use_it(tmp_path):
    """A kernel is compiled again when its name in the cache changes."""
    shutil.copytree(PACKAGE, tmp_path / "fastemb", ignore=shutil.ignore_patterns("__pycache__"))
    code = """
import sys; sys.path.insert(0, sys.argv[1]); sys.dont_write_bytecode = True
from contextlib import suppress
from fastemb._kernels import cache, jit
cache._read_if_sound = lambda path: sys.exit(print(path.stem))
for kernel in jit.every_kernel():
    with suppress(SystemExit):
        jit.load(kernel)
"""
    before = set(run_python(code, tmp_path).stdout.split())
    for file, old, new, users in [
        (
            "sampling.py",
            "light, heavy, scale = 0,",
            "light, heavy, scale = 1 - 1 + size * 0,",
            ["fill_alias_tables"],
        ),
        (
            "sampling.py",
            "stop - start)",
            "stop - start + 0)",
            ["_fill_outputs", "_fill_tag_pairs", "draw_noise"],
        ),
        ("sampling.py", "import numpy as np", "# every line moves\nimport numpy as np", []),
        ("emitter.py", '"nontemporal"', '"other"', None),
        (
            "training/bags.py",
            "_ROWS_AHEAD = 20",
            "_ROWS_AHEAD = 21",
            ["apply_mean_steps"] + ["apply_pair_steps"] * 3,
        ),
        (
            "training/sigmoid.py",
            "np.exp2, 4",
            "np.exp2, 5",
            ["_fill_tag", "apply_mean_steps"] + ["apply_pair_steps"] * 3 + ["apply_steps"] * 5,
        ),
    ]:
        path = tmp_path / "fastemb" / "_kernels" / file
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
        after = set(run_python(code, tmp_path).stdout.split())
        renamed, before = sorted(name.rpartition("_")[0] for name in after - before), after
        assert "copy_rows" in renamed and "tally" not in renamed if users is None else renamed == users


def test_disabling_the_jit_is_named():
    code = "import fastemb as fe\ntry: fe.Corpus.build(['a'])\nexcept fe.FastembError as error: print(error)"
    assert "unset NUMBA_DISABLE_JIT" in run_python(code, NUMBA_DISABLE_JIT="1").stdout
