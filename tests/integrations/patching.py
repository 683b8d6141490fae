"""The tests of the gensim patch share these helpers."""

import os
import re

from fastemb.integrations.gensim import patch, unpatch
from tests.samples import run_python

SMALL = {"vector_size": 16, "sample": 0, "workers": 1}


def unpatched(make):
    unpatch()
    try:
        return make()
    finally:
        patch()


def gensims_tests_passed(module, racy, folder, monkeypatch):
    """The `racy` ones judge single results after racing threads, so they alone get three tries."""
    monkeypatch.chdir(folder)  # one of them writes into the working directory
    code = f"""
import sys, pytest, fastemb
fastemb.integrations.gensim.patch()
pytest.main([*sys.argv[1:], "-k", "not ({racy})"])
any(pytest.main([*sys.argv[1:], "-k", "{racy}", "--last-failed"]) == 0 for _ in range(3))
assert "fastemb._kernels.training.cbow" in sys.modules
"""
    flags = ["-q", "-c", os.devnull, "--rootdir", folder, "-o", f"cache_dir={folder}"]
    print(output := run_python(code, *flags, "--pyargs", f"gensim.test.test_{module}").stdout)
    return sum(map(int, re.findall(r"(\d+) passed", output)))
