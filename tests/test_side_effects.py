"""How the library behaves inside somebody else's program."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import fastemb as fe
from fastemb._base import machine
from fastemb._base.resources import Resources
from tests.samples import run_python

PACKAGE = Path(fe.__file__).parent


def test_help_and_queries_do_not_import_numba(vectors, tmp_path):
    vectors.save(tmp_path / "model.fe")
    code = """
import sys, fastemb
from fastemb._cli.main import main
try: main(["--help"])
except SystemExit: pass
main(["similar", sys.argv[1], "cat0"])
print({"numba", "scipy"} & set(sys.modules))
"""
    assert run_python(code, tmp_path / "model.fe").stdout.endswith("set()\n")


def test_no_output_and_no_global_settings(text_file):
    code = """
import logging, os, signal, sys, threading, warnings, numpy, numba, scipy.sparse.linalg, threadpoolctl
numba.njit(lambda: 0)()
def state():
    return (dict(os.environ), signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM),
            logging.root.level, list(logging.root.handlers), numpy.geterr(), threading.active_count(),
            [pool["num_threads"] for pool in threadpoolctl.threadpool_info()],
            numpy.random.get_state()[1].tolist(), numba.config.CACHE_DIR, list(warnings.filters))
before = state()
import fastemb as fe
fe.train_svd(sys.argv[1], dim=3, threads=1)
fe.SentenceEncoder.fit(fe.train_sgns(sys.argv[1]), sys.argv[1]).encode(["cat1"])
assert state() == before
"""
    done = run_python(code, text_file)
    assert done.stdout == done.stderr == ""


def test_calls_from_several_threads_at_once(lines):
    def work(_):
        vectors = fe.train_sgns(lines, dim=8, threads=1)
        encoded = fe.SentenceEncoder.fit(vectors, lines, threads=2).encode(lines, threads=2)
        return (
            encoded.tobytes(),
            fe.train_svd(lines, dim=3, threads=1).matrix.tobytes(),
            fe.count(lines).matrix.data.tobytes(),
        )

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(work, range(6))) == {work(0)}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_children_and_pickles(text_file):
    code = """
import multiprocessing, sys, fastemb as fe
def work(corpus, counts):
    return fe.train_sgns(corpus, dim=4, threads=2), fe.train_svd(counts, dim=4, threads=2)
corpus = fe.Corpus.build(sys.argv[1], memory="1KB")
counts = fe.count(corpus, memory="1KB")
work(corpus, counts)
with multiprocessing.get_context("fork").Pool(2) as pool:
    results = pool.starmap_async(work, [(corpus, counts)] * 2).get(120)
print([model.dim for pair in results for model in pair])
"""
    assert run_python(code, text_file).stdout == "[4, 4, 4, 4]\n"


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


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "20000 100000"}, 1),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "50000"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
    ],
)
def test_the_default_thread_count_respects_a_cgroup_quota(tmp_path, monkeypatch, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(machine, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(machine, "_core_quota", machine._core_quota.__wrapped__)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: np.arange(8), raising=False)
    assert machine.usable_cores() == cores


@pytest.mark.parametrize("name", ["memory.max", "memory.high", "memory/memory.limit_in_bytes"])
def test_the_default_budget_fits_a_container(tmp_path, monkeypatch, name):
    (tmp_path / "memory").mkdir()
    (tmp_path / name).write_text("512000000")
    monkeypatch.setattr(machine, "_CGROUP_ROOT", tmp_path)
    assert Resources.of({}).budget.size == 128_000_000
    assert Resources.of({"memory": "300MB"}).budget.size == 300_000_000


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_while_another_thread_changes_an_index(encoder, tmp_path):
    """The other thread is held within the first cached property that it computes."""
    encoder.index(["cat1", "sea1"]).save(tmp_path / "index.fe")
    code = """
import os, signal, sys, threading, fastemb as fe
index = fe.load(sys.argv[1])
fe.load(sys.argv[1]).add(["law1"])
is_within, may_go_on = threading.Event(), threading.Event()
def hold(frame, event, argument):
    if frame.f_back.f_code.co_name == "__get__" and not is_within.is_set():
        is_within.set()
        may_go_on.wait()
threading.settrace(hold)
threading.Thread(target=index.add, args=(["law1"],)).start()
assert is_within.wait(60)
if not os.fork():
    signal.alarm(60)
    index.add(["art1"])
    os._exit(index.search(["art1"], k=1)[0][0].id)
may_go_on.set()
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_python(code, tmp_path / "index.fe").stdout == "2\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's count of mapped memory")
def test_under_a_limit_on_the_address_space(tmp_path):
    code = """
import resource, numpy as np, scipy.sparse, fastemb as fe
generator = np.random.default_rng(0)
pairs = generator.integers(6000, size=(2, 200_000))
counts = fe.Cooccurrence.from_triples(scipy.sparse.coo_array((np.full(200_000, 3), pairs)))
wide = fe.Vectors([*map(str, range(2000))], generator.random((2000, 4000), np.float32))
fe.train_glove(counts, dim=4, epochs=1, threads=2), fe.train_svd(counts, dim=4, threads=2)
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + 500_000_000,) * 2)
print(fe.train_glove(counts, dim=4, epochs=1, threads=64).dim)
for call in (lambda: fe.train_svd(counts, dim=4000), lambda: fe.combine([wide, wide], dim=9)):
    try: call()
    except fe.FastembError as error: print("lower dim" in str(error))
"""
    assert run_python(code, OPENBLAS_NUM_THREADS="1").stdout.split() == ["4", "True", "True"]
