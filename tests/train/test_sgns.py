"""`train_sgns` learns the topics of a text, and fails clearly where it cannot."""

import errno
import os

import numpy as np
import pytest

import fastemb as fe
from fastemb._optimisers.hogwild import PrivateRows
from fastemb._train.window_models import SGNS
from fastemb._train.window_pairs import WindowPairs, WindowText
from tests.samples import knows_the_topics, run_python, zipf_lines

UNRELATED = ("acid", "algorithm", "album", "speci", "equat")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"update": "classic"},
        {"negatives": 15, "window": 10},
        {"negatives": 2, "dim": 33},
        {"threads": 32},
    ],
    ids=str,
)
def test_learns_the_topics(corpus, options):
    vectors = fe.train_sgns(corpus, subsample=0, **options)
    assert knows_the_topics(vectors)
    assert len(vectors.losses) == 15 and vectors.losses[-1] < vectors.losses[0]
    assert vectors.matrix.flags.c_contiguous and vectors.matrix.dtype == np.float32
    assert (
        vectors.matrix.shape == vectors.context_matrix.shape == (len(corpus.words), options.get("dim", 100))
    )


@pytest.mark.parametrize("subwords", [False, True])
@pytest.mark.parametrize("threads", [4, 64])
def test_private_rows_keep_the_quality(corpus, monkeypatch, threads, subwords):
    merged, exchange = [], PrivateRows.exchange

    def recording(self):
        for view, start in zip(self.views, self._starts, strict=True):
            merged.append((len(start), bool((view.private.values != start).any())))
        exchange(self)

    monkeypatch.setattr("fastemb._optimisers.hogwild._PAIRS_TO_BE_PRIVATE", 1)
    monkeypatch.setattr(PrivateRows, "exchange", recording)
    assert knows_the_topics(fe.train_sgns(corpus, subsample=0, threads=threads, epochs=10, subwords=subwords))
    batches = WindowPairs(WindowText.of(corpus._ids, corpus.counts, SGNS.pairs), SGNS.pairs).batches_per_epoch
    sizes = [size for size, has_changed in merged if has_changed]
    assert len(sizes) == 2 * 10 * batches and min(sizes) == len(corpus.words)
    assert (max(sizes) > min(sizes)) == subwords


def test_the_default_path_learns_a_large_vocabulary():
    """From 10,000 words on, the noise is recycled. Each line has words of one of 600 topics."""
    generator = np.random.default_rng(0)
    topics = generator.integers(600, size=(20_000, 1))
    corpus = fe.Corpus.build(20 * topics + generator.integers(20, size=(len(topics), 20)))
    options = SGNS.pairs.for_counts(corpus.counts)
    assert WindowPairs(WindowText.of(corpus._ids, corpus.counts, options), options).plan(0, 0).recycles
    found = {}
    for update in ("shared", "classic"):
        vectors = fe.train_sgns(corpus, update=update, threads=1)
        topic = np.array(vectors.words, int) // 20
        nearest = vectors.search(vectors.matrix[::12], k=11).ids[:, 1:]
        found[update] = np.mean(topic[nearest] == topic[::12, None]), vectors.losses[-1]
    assert found["shared"][0] > 0.99
    assert found["shared"][1] < 1.08 * found["classic"][1]  # 1.04 to 1.07, by the seed


@pytest.mark.parametrize("train", [fe.train_sgns, fe.train_cbow, fe.train_weighted])
def test_quality_on_real_text(train):
    """250 Wikipedia articles, stemmed. Vectors that have learned nothing score 0 ± 0.1."""
    pytest.importorskip("gensim")
    from gensim.test.utils import datapath

    vectors = train(datapath("head500.noblanks.cor"), dim=50, epochs=10, threads=1)
    result = fe.evaluate(vectors, datapath("wordsim353.tsv"))
    assert result.scores["spearman"] > 0.55 and result.coverage > 0.25
    for word, related in [("north", "south"), ("januari", "februari"), ("father", "mother"), ("war", "armi")]:
        assert vectors.similarity(word, related) > max(vectors.similarity(word, other) for other in UNRELATED)


@pytest.mark.parametrize("train", [fe.train_sgns, fe.train_cbow, fe.train_weighted])
@pytest.mark.parametrize(("period", "window"), [(1, 5), (1, 10), (2, 10), (5, 10)])
def test_repeats_train_at_the_default_rate(train, period, window):
    lines = np.random.default_rng(0).integers(2000, size=(1000, 100)).astype(str).tolist()
    lines += [[str(i % period) for i in range(1000)]] * 300
    vectors = train(lines, window=window, threads=1)
    assert np.linalg.norm(np.vstack([vectors.matrix, vectors.context_matrix]), axis=1).max() < 20
    assert vectors.losses[-1] < 3


def test_the_loss_is_the_mean_for_a_pair(corpus):
    losses = fe.train_sgns(corpus, negatives=7, learning_rate=1e-12, epochs=1).losses
    assert losses == [pytest.approx(8 * np.log(2), rel=1e-4)]


@pytest.mark.parametrize("train", [fe.train_sgns, fe.train_cbow, fe.train_weighted])
@pytest.mark.parametrize("rate", [1e3, 1e6, 1e38])
def test_a_huge_learning_rate_is_an_error(corpus, train, rate):
    with pytest.raises(fe.FastembError, match=r"diverged.*learning_rate"):
        train(corpus, learning_rate=rate)


@pytest.mark.parametrize(
    ("words", "window", "negatives"), [(5, 5, 5), (5, 10, 15), (1, 10, 15), (50, 100, 5)]
)
def test_few_words_many_threads_many_epochs(words, window, negatives):
    vectors = fe.train_sgns(
        zipf_lines(words, 20, 200), window=window, negatives=negatives, subsample=0, epochs=50, threads=16
    )
    assert np.linalg.norm(np.vstack([vectors.matrix, vectors.context_matrix]), axis=1).max() < 10


def test_the_same_seed_gives_the_same_bytes_in_another_process(text_file, tmp_path):
    code = "import sys, fastemb; fastemb.train_sgns(sys.argv[1], threads=1, seed=3).save(sys.argv[2])"
    run_python(code, text_file, tmp_path / "other.fe")
    for seed in (3, 4):
        fe.train_sgns(text_file, threads=1, seed=seed).save(tmp_path / f"{seed}.fe")
    assert (tmp_path / "3.fe").read_bytes() == (tmp_path / "other.fe").read_bytes()
    assert not np.array_equal(fe.load(tmp_path / "3.fe").matrix, fe.load(tmp_path / "4.fe").matrix)


@pytest.mark.parametrize("options", [{"update": "fast"}, {"min_count": 2}], ids=str)
def test_bad_options_are_named(corpus, options):
    with pytest.raises(fe.FastembError, match=next(iter(options))):
        fe.train_sgns(corpus, **options)


@pytest.mark.parametrize("train", [fe.train_sgns, fe.train_weighted, fe.train_sppmi])
def test_the_default_subsampling_spares_short_texts(train, corpus):
    assert train(["a b c d e"], min_count=1).options["subsample"] == 1
    model = train(corpus)
    assert model.options["subsample"] == 100 / corpus.token_count and knows_the_topics(model)


def test_text_without_pairs_is_an_error():
    with pytest.raises(fe.FastembError, match="nothing to train on"):
        fe.train_sgns(["a", "b"] * 50, subsample=0)


def test_matrices_that_cannot_fit_are_refused_up_front(corpus, monkeypatch):
    monkeypatch.setattr("fastemb._base.machine.usable_memory", lambda: 1e6)
    with pytest.raises(MemoryError, match="lower dim"):
        fe.train_sgns(zipf_lines(5000, 500), min_count=1, dim=10_000)


def test_a_full_disk_leaves_the_older_file_whole(vectors, write, monkeypatch):
    path = write("model.fe", "older")

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(fe.FastembError, match=r"model\.fe: No space"):
        vectors.save(path, overwrite=True)
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [("model.fe", "older")]


def test_training_on_from_imported_vectors(vectors):
    imported = fe.Vectors(vectors.words, vectors.matrix)
    grown = fe.train_sgns(["cat0 cat1 new new"] * 3, init=imported, subsample=0, learning_rate=0.01)
    assert grown.counts is None and "new" in grown
    assert grown.similarity("cat0", vectors["cat0"]) > 0.9 and not np.array_equal(
        grown["cat0"], vectors["cat0"]
    )
    with pytest.raises(fe.FastembError, match="init has dim 24"):
        fe.train_sgns(["a b"], init=imported, dim=8)


def test_a_run_that_ends_worse_than_it_began_has_diverged(tmp_path):
    path = tmp_path / "run.ckpt"
    with pytest.raises(ArithmeticError, match=r"diverged to a loss of .*4\.16; lower learning_rate"):
        fe.train_sgns(zipf_lines(300, 500), epochs=1, learning_rate=0.6, threads=1, checkpoint=path)
    assert not path.exists()
