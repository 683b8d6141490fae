"""Every trainer resumes, calls back and checks its options, whatever its method and wherever it runs."""

import inspect
import signal
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import fastemb as fe
from fastemb._corpus.lexicon import Lexicon
from fastemb._optimisers.schedule import Schedule
from fastemb._saved.container import Container
from fastemb._train.layout import Layout
from fastemb._train.run import Run
from fastemb._train.window_models import SGNS, WindowMethod
from fastemb._train.window_pairs import WindowPairs, WindowText
from tests.samples import knows_the_topics, same_model, topical_lines

TRAINERS = {
    "sgns": partial(fe.train_sgns),
    "subwords": partial(fe.train_sgns, subwords=True),
    "cbow": partial(fe.train_cbow),
    "cbow with subwords": partial(fe.train_cbow, subwords=True),
    "weighted": partial(fe.train_weighted, updates=300_000),
    "nce": partial(fe.train_weighted, updates=300_000, objective="nce"),
    "glove": partial(fe.train_glove, window=5),
    "subwords in rounds": partial(fe.train_sgns, subwords=True, deterministic=True),
    "weighted in rounds": partial(fe.train_weighted, updates=300_000, deterministic=True),
    "subwords on a cluster": partial(fe.distributed.train_sgns, rounds=1, shards=2, subwords=True),
    "sgns on a cluster": partial(fe.distributed.train_sgns, rounds=1, shards=2),
    "cbow on a cluster": partial(fe.distributed.train_cbow, rounds=1, shards=2),
}


@pytest.fixture(params=TRAINERS)
def train(request):
    cluster = {"client": request.getfixturevalue("client")} if "cluster" in request.param else {}
    return partial(TRAINERS[request.param], epochs=3, threads=1, subsample=0, **cluster)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_a_stopped_run_resumes(train, text_file, tmp_path, error):
    def stop(epoch):
        if epoch.number == 2:
            raise error

    train, path, seen = partial(train, text_file, dim=10), tmp_path / "run.ckpt", []
    whole = train()
    with pytest.raises(error):
        train(checkpoint=path, on_epoch=stop)
    with pytest.raises(fe.FastembError, match="set resume"):
        train(checkpoint=path)
    with pytest.raises(fe.FastembError, match="window was 5 and is now 2"):
        train(checkpoint=path, resume=True, window=2)
    with pytest.warns(fe.FastembWarning, match="unfinished"):
        assert fe.load(path).losses == whole.losses[:2]
    resumed = train(checkpoint=path, resume=True, on_epoch=lambda epoch: seen.append(epoch.number))
    assert seen == [3] and same_model(resumed, whole)
    assert np.array_equal(fe.load(path).matrix, whole.matrix)


def test_callbacks(train, text_file):
    epochs, reports = [], []
    vectors = train(
        text_file, progress=reports.append, on_epoch=lambda e: epochs.append((e.number, e.loss, e.vectors()))
    )
    assert [(number, loss) for number, loss, _ in epochs] == list(enumerate(vectors.losses, 1))
    assert same_model(epochs[-1][2], vectors) and not np.array_equal(epochs[0][2].matrix, vectors.matrix)
    total = vectors.options.get("updates", 3 * vectors.counts.sum())
    if vectors.options["method"] == "glove":
        total = 3 * fe.count(text_file).matrix.nnz
    assert reports[-1] == fe.Progress("training", total, total, vectors.losses[-1])
    assert knows_the_topics(vectors)


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("option", ["progress", "on_epoch"])
def test_a_callbacks_error_reaches_the_caller(train, text_file, error, option):
    def fail(report):
        if getattr(report, "stage", "training") == "training":
            raise error

    with pytest.raises(error) as raised:
        train(text_file, threads=4, **{option: fail})
    assert type(raised.value) is error


def test_training_on_adds_words_and_keeps_the_old(train, text_file, write):
    old = train(text_file, dim=24)
    more = [line.replace("cat1 ", "kitten ").replace("sea3", "sea4") for line in topical_lines(seed=1)]
    path = write("more.txt", "\n".join(more))
    grown = train(path, init=old, learning_rate=0.02)
    assert grown.words == [*old.words, "kitten"] and grown.dim == old.dim
    assert np.array_equal(grown["sea3"], old["sea3"])
    assert not np.array_equal(grown["cat3"], old["cat3"]) and grown.similarity("cat3", old["cat3"]) > 0.8
    assert grown.most_similar("kitten")[0].word.startswith("cat")
    added = sum(line.split().count("cat3") for line in more)
    assert grown.counts[grown.index("cat3")] == old.counts[old.index("cat3")] + added
    with pytest.raises(fe.FastembError, match="init has the tokenizer 'words'"):
        train(path, init=old, tokenizer="whitespace")
    with pytest.raises(fe.FastembError, match="init has dim 24"):
        train(path, init=old, dim=8)


def test_bad_options_are_refused_by_name_before_reading(train, tmp_path):
    bad = [
        ("dim", 0), ("dim", 2.5), ("window", True), ("negatives", 0), ("epochs", -1), ("subsample", -1),
        ("learning_rate", np.nan), ("noise_exponent", "1"), ("threads", 0), ("seed", -1), ("seed", None),
        ("memory", "lots"), ("min_count", -1), ("tokenizer", "spaces"), ("resume", True), ("init", 3),
        ("checkpoint_interval", 5), ("on_epoch", 3), ("progress", "yes"),
    ]  # fmt: skip
    for name, value in (option for option in bad if option[0] in inspect.signature(train).parameters):
        with pytest.raises(fe.FastembError, match=f"^{name} "):
            train(tmp_path / "missing.txt", **{name: value})
    with pytest.raises(fe.FastembError, match="cannot write"):
        train(tmp_path / "missing.txt", checkpoint=tmp_path / "missing" / "run.ckpt")


def test_a_run_on_the_callers_matrices_and_rates(corpus):
    """Two runs that split a schedule learn, and a rate of 0 throughout changes nothing."""
    words = np.random.default_rng(0).normal(0, 0.1, (len(corpus.words), 10)).astype(np.float32)
    contexts, text = (
        np.zeros_like(words),
        WindowText.of(corpus._ids, corpus.counts, options := replace(SGNS.pairs, subsample=0)),
    )
    method = WindowMethod(
        "sgns", WindowPairs(text, options), options.saved(), Layout(Lexicon([], [])), text.ids
    )
    first = Run(10, Schedule(3, 0.08, 0.04)).train_in_place(method, [words], [contexts]).losses
    second = Run(10, Schedule(3, 0.04, 0.001)).train_in_place(method, [words], [contexts]).losses
    assert second[-1] < first[-1] < first[0] and knows_the_topics(fe.Vectors(corpus.words, words))
    before = np.vstack([words, contexts])
    Run(10, Schedule(1, 0, 0)).train_in_place(method, [words], [contexts])
    assert np.array_equal(before, np.vstack([words, contexts]))


def test_a_different_run_is_refused_by_name(lines, vectors, tmp_path):
    path = tmp_path / "run.ckpt"
    with pytest.warns(fe.FastembWarning, match="no checkpoint"):
        fe.train_sgns(lines, checkpoint=path, resume=True)
    before = path.read_bytes()
    with pytest.raises(fe.FastembError, match="epochs was 15 and is now 6; window was 5 and is now 2"):
        fe.train_sgns(lines, window=2, epochs=6, checkpoint=path, resume=True)
    with pytest.raises(fe.FastembError, match="different corpus"):
        fe.train_sgns(lines[::-1], checkpoint=path, resume=True)
    with pytest.raises(fe.FastembError, match="method was 'sgns'"):
        fe.train_weighted(lines, checkpoint=path, resume=True)
    assert path.read_bytes() == before
    vectors.save(path, overwrite=True)
    with pytest.raises(fe.FastembError, match="use init"):
        fe.train_sgns(lines, checkpoint=path, resume=True)


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize(
    ("flags", "name", "code"),
    [
        ("--threads 1", "SIGKILL", -9),
        ("--threads 1 --method weighted --updates 1e7", "SIGKILL", -9),
        ("--threads 1", "SIGTERM", 143),
        ("--threads 1", "SIGINT", 130),
        ("--threads 3 --deterministic", "SIGINT", 130),
    ],
)
def test_a_killed_run_resumes_to_the_same_bytes(write, lines, tmp_path, flags, name, code):
    from fastemb._cli.main import main

    text, checkpoint = write("text.txt", "\n".join(lines * 25)), tmp_path / "run.ckpt"
    train = ["train", str(text), *f"{flags} --subsample 0 --epochs 4 -q".split()]
    assert main([*train, "-o", str(tmp_path / "whole.fe")]) == 0
    train += ["-o", str(tmp_path / "resumed.fe"), "--checkpoint", str(checkpoint)]
    command = [sys.executable, "-m", "fastemb", *train, "--checkpoint-interval", "0"]
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not checkpoint.exists():
            time.sleep(0.005)
        process.send_signal(getattr(signal, name))
    assert process.returncode == code and not (tmp_path / "resumed.fe").exists()
    assert len(Container(checkpoint).field("position", dict)["losses"]) < 4
    assert main([*train, "--resume"]) == 0
    assert (tmp_path / "resumed.fe").read_bytes() == (tmp_path / "whole.fe").read_bytes()
