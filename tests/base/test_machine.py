"""Threads and memory stay within the limits that a container or `ulimit` sets."""

import os
import sys

import numpy as np
import pytest

from fastemb._base import machine
from fastemb._base.resources import Resources
from tests.samples import run_python
from tests.systems import shell


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's count of mapped memory")
@pytest.mark.parametrize("limit", ["-v", "-d"])
def test_the_memory_check_knows_ulimit(run, write, limit):
    write("wide.txt", " ".join(f"w{i}" for i in range(9000)))
    line = "fastemb train wide.txt -o new.fe --min-count 1 --dim 60000 --threads 1"
    done = shell(f"export OPENBLAS_NUM_THREADS=1; ulimit {limit} 2000000; {line}")
    assert done.returncode == 1 and "lower --dim" in done.stderr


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
