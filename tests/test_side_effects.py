"""The library imports Numba only when it must, prints nothing, and changes no global setting."""

from tests.samples import run_python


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
