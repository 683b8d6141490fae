"""A checkpoint survives signals and resumes in later releases, and a failure to write it ends no run."""

import errno
import io
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import networkx as nx
import numba
import pytest

import fastemb as fe
from fastemb._kernels import jit, sampling
from fastemb._train import checkpoint
from tests.samples import SAVED
from tests.systems import needs_a_shell, shell

OLD_RUNS = SAVED / "unfinished-0.2"
OLD_TEXT = ["a b a c", "c b d e a"] * 5


@needs_a_shell
@pytest.mark.parametrize("interval", [600, 0.001])
def test_a_checkpoint_that_is_too_large_is_never_worth_a_run(run, interval):
    """The limit of 45 KB holds one matrix, and not two."""
    flags = f"--format word2vec-binary --epochs 2 --checkpoint run.ckpt --checkpoint-interval {interval}"
    done = shell(f"ulimit -f 45; fastemb train text.txt -o new.bin {flags}")
    assert done.returncode == 0 and "checkpoint was not saved" in done.stderr
    assert "cat0" in fe.load("new.bin") and not [*Path().glob("*ckpt*")]


@pytest.mark.filterwarnings("ignore:.*not saved")
def test_each_write_of_a_run_may_fail(corpus, tmp_path, monkeypatch):
    """The writes are those of the progress bar, of a kernel's cache and of the checkpoint."""
    options = {"dim": 8, "epochs": 2, "threads": 1, "progress": True}
    expected, writes, failing = fe.train_sgns(corpus, **options).matrix, [], None

    def may_fail(kind, write):
        def attempt(*arguments, **keywords):
            writes.append(kind)
            if (kind, writes.count(kind)) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")
            return write(*arguments, **keywords)

        return attempt

    def train():
        writes.clear()
        monkeypatch.setattr(numba.config, "CACHE_DIR", tempfile.mkdtemp(dir=tmp_path))
        compiled_anew = jit.allocating_kernel(sampling.fill_alias_tables.__wrapped__)
        monkeypatch.setattr(sampling, "fill_alias_tables", compiled_anew)
        (path := tmp_path / "run.ckpt").unlink(missing_ok=True)
        return fe.train_sgns(corpus, checkpoint=path, checkpoint_interval=1e-9, **options).matrix

    monkeypatch.setattr(jit, "_dispatchers", {})
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    for owner, name in ((stream, "write"), (stream, "flush"), (os, "fsync"), (os, "replace")):
        monkeypatch.setattr(owner, name, may_fail(name, getattr(owner, name)))
    train()
    assert {*writes} == {"write", "flush", "fsync", "replace"} and [*tmp_path.rglob("*.nbc")]
    for failing in [(kind, n) for kind in {*writes} for n in range(1, min(8, writes.count(kind)) + 1)]:
        assert (train() == expected).all(), failing
        assert not [*tmp_path.glob(".*")]


@needs_a_shell
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_no_second_signal_cuts_the_checkpoint_short(run, monkeypatch, name):
    def after_a_signal(function):
        return lambda *arguments: (signal.raise_signal(number), function(*arguments))[1]

    number = getattr(signal, name)
    before = signal.signal(number, signal.default_int_handler)  # the tests may run under nohup
    monkeypatch.setattr(checkpoint.Checkpoint, "due", after_a_signal(checkpoint.Checkpoint.due))
    monkeypatch.setattr(checkpoint, "write_container", after_a_signal(checkpoint.write_container))
    line = "train text.txt -o new.fe --threads 1 --checkpoint run.ckpt"
    try:
        assert "--resume" in run(line, 128 + number).err
    finally:
        signal.signal(number, before)
    assert Path("run.ckpt").exists() and not Path("new.fe").exists()


def old_graph():
    return nx.DiGraph([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d"), ("z", "z")])


@pytest.mark.parametrize(
    ("name", "resume", "expected"),
    [
        ("cbow", lambda **o: fe.train_cbow(OLD_TEXT, **o), {"epochs": 5}),
        ("ids", lambda **o: fe.train_sgns([[1, 2, 3]] * 9 + [[1, 4]], **o), {"min_count": 5}),
        ("graph", lambda **o: fe.train_graph(old_graph(), epochs=5, **o), {"directed": False}),
        (
            "chinese",
            lambda **o: fe.train_sgns(["我们今天去北京大学，然后回家吃晚饭。"] * 9, **o),
            {"epochs": 5},
        ),
        (
            "init",
            lambda **o: fe.train_sgns(OLD_TEXT, init=fe.load(OLD_RUNS / "svd.fe"), **o),
            {"learning_rate": 0.075, "window": 5},
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:.*segment it first")
def test_an_old_checkpoint_resumes_with_the_defaults_that_it_began_with(tmp_path, name, resume, expected):
    """Release 0.2.0 wrote each after two of five epochs."""
    path = shutil.copy(OLD_RUNS / f"{name}.ckpt", tmp_path)
    seen = []
    model = resume(dim=3, checkpoint=path, resume=True, on_epoch=lambda epoch: seen.append(epoch.number))
    assert seen == [3, 4, 5]
    assert {option: model.options[option] for option in expected} == expected


def test_a_second_run_on_a_checkpoint_s_path_is_refused(corpus, tmp_path):
    def start_another(epoch):
        for resume in (False, True):
            with pytest.raises(FileExistsError, match="another run is using the checkpoint"):
                fe.train_cbow(corpus, checkpoint=path, resume=resume)
        tried.append(path.exists())

    path = tmp_path / "run.ckpt"
    tried = []
    fe.train_sgns(corpus, dim=4, epochs=1, checkpoint=path, on_epoch=start_another)
    assert tried == [False]
    assert [*tmp_path.iterdir()] == [path]
