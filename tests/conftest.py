"""These fixtures and settings serve the tests of every package."""

import re
import shlex
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import fastemb as fe
from fastemb._cli.main import main
from fastemb._train.steps import MeanStep, PairStep
from tests.samples import topical_lines
from tests.systems import IS_WINE

# gensim cannot be installed on every Python that fastemb runs on.
collect_ignore = [
    str(path)
    for path in Path(__file__).parent.rglob("test_*.py")
    if not find_spec("gensim") and re.search(r"(?m)^(from|import) \S*gensim", path.read_text("utf-8"))
]
if sys.platform == "win32":
    collect_ignore.append("test_quick_benchmark.py")  # the benchmark is made for Linux

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def lines():
    return topical_lines()


@pytest.fixture(scope="session")
def corpus(lines):
    return fe.Corpus.build(lines)


@pytest.fixture(scope="session")
def counts(corpus):
    return fe.count(corpus)


@pytest.fixture(scope="session")
def vectors(corpus):
    return fe.train_sgns(corpus, dim=24, subsample=0, threads=1)


@pytest.fixture(scope="session")
def subword_vectors(lines):
    """With words in Cyrillic and with a four-byte character too."""
    text = [line.replace("sea", "море").replace("art1", "art𝒶") for line in lines]
    return fe.train_sgns(text, dim=24, subsample=0, subwords=True, buckets=50_000, threads=1)


@pytest.fixture(scope="session")
def encoder(vectors, lines):
    return fe.SentenceEncoder.fit(vectors, lines)


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def text_file(write, lines):
    return write("text.txt", "\n".join(lines) + "\n")


@pytest.fixture(autouse=True)
def no_thread_outlives_a_call():
    yield
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("fastemb")]


@pytest.fixture(scope="module")
def client():
    """Dask's defaults listen on every interface, so each address is pinned to loopback."""
    if IS_WINE:
        pytest.skip("Dask's scheduler never stops setting its clock under Wine")
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=3,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture
def run(capsys, monkeypatch, tmp_path, text_file, vectors, write):
    """Runs a command in a folder with text.txt, model.fe and pairs.txt."""
    monkeypatch.chdir(tmp_path)
    vectors.save("model.fe")
    write("pairs.txt", "cat0 cat1 9\ncat0 sea1 1\nlaw1 law2 8\nlaw1 art2 2\ndog cat0 3\n")

    def run_command(line, code=0):
        assert main(shlex.split(line)) == code
        return capsys.readouterr()

    return run_command


@pytest.fixture
def batches(monkeypatch):
    """The plan and the rate of each batch that our kernels take under the gensim patch."""
    from fastemb.integrations.gensim import patch, unpatch

    seen = []

    def recording(take, self, plan, inputs, outputs, rate):
        seen.append((plan, rate))
        return take(self, plan, inputs, outputs, rate)

    for step in (PairStep, MeanStep):
        monkeypatch.setattr(step, "take", lambda *arguments, take=step.take: recording(take, *arguments))
    patch()
    yield seen
    unpatch()


@pytest.fixture(scope="module")
def sentences(lines):
    return [line.split() for line in lines]
