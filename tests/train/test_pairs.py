"""The sources of pairs follow the distributions that they should."""

from threading import Event

import numpy as np
import pytest
from scipy import sparse, stats

import fastemb as fe
from fastemb import _kernels
from fastemb._base.keys import fill_uniformly
from fastemb._base.resources import Resources
from fastemb._corpus.lexicon import Lexicon
from fastemb._optimisers.optimiser import Optimiser
from fastemb._optimisers.schedule import Schedule
from fastemb._tokens.frequencies import keep_thresholds, noise_distribution
from fastemb._tokens.ngrams import NgramScheme
from fastemb._train.cell_pairs import CellOptions, CellPairs
from fastemb._train.noise import noise_table
from fastemb._train.subword_layout import SubwordLayout
from fastemb._train.window_pairs import PairOptions, WindowMeans, WindowPairs, WindowText
from tests import naive
from tests.samples import text_of, zipf_lines


def window_pairs(corpus, source=WindowPairs, **options):
    options = PairOptions(**options)
    return source(WindowText.of(corpus._ids, corpus.counts, options), options)


def planned_pairs(source, shape, epochs=1):
    found = np.zeros(shape)
    for epoch, batch in np.ndindex(epochs, source.batches_per_epoch):
        plan = source.plan(epoch, batch)
        places = [
            first + i + (i >= skipped) for first, n, skipped, _ in plan.steps.tolist() for i in range(n)
        ]
        outputs = np.repeat(plan.outputs[:, 0], 1 if plan.is_classic else plan.steps[:, 1])
        np.add.at(found, (plan.inputs[places], outputs), 1)
    return found


@pytest.mark.parametrize("exponent", [0.75, 1, 0, -0.5, 2])
def test_noise_follows_the_power_of_the_counts(exponent):
    counts = np.array([200, 50, 50, 0, 20, 7, 7, 7, 7, 5, 5, 5, 5, 5, 5, 5])
    drawn = np.zeros((200_000, 6), np.int32)
    _kernels.pairs.draw_noise(noise_table(noise_distribution(counts, exponent)), 1, drawn)
    found, weights = np.bincount(drawn[:, 1:].ravel()), counts[counts > 0] ** float(exponent)
    assert not drawn[:, 0].any() and not found[3]
    assert stats.chisquare(found[counts > 0], weights / weights.sum() * 1e6).pvalue > 1e-3
    assert stats.chi2_contingency(stats.contingency.crosstab(drawn[:, 1], drawn[:, 2]).count).pvalue > 1e-3


def test_subsampling_follows_word2vec():
    counts, threshold = np.array([500_000, 100_000, 20_000, 100]), 1e-2
    ids = np.repeat(np.arange(4, dtype=np.int32), counts)
    kept = np.empty_like(ids)
    kept = kept[: _kernels.sampling.subsample(ids, keep_thresholds(counts, threshold), 3, 0, kept)]
    f = counts / counts.sum()
    expected = np.minimum(1, np.sqrt(threshold / f) + threshold / f)
    assert (
        np.abs(np.bincount(kept) - counts * expected) <= 4 * np.sqrt(counts * expected * (1 - expected))
    ).all()


@pytest.mark.parametrize("update", ["shared", "classic"])
def test_windows_cross_pieces_but_never_lines(update):
    lines = zipf_lines(9, 1, 3000) + zipf_lines(9, 40, 1) + zipf_lines(9, 50, 7, seed=1)
    corpus = fe.Corpus.build(lines)
    source = window_pairs(corpus, window=1, negatives=2, subsample=0, update=update)
    assert np.array_equal(planned_pairs(source, (9, 9)), naive.cooccurrence(lines, corpus.words, 1))


def test_uniform_windows_have_their_full_reach(tmp_path):
    corpus = fe.Corpus.build(lines := zipf_lines(9, 1, 3000) + zipf_lines(9, 50, 7, seed=1))
    source = window_pairs(corpus, window=4, weighting="uniform", subsample=0)
    assert np.array_equal(
        planned_pairs(source, (9, 9)), naive.cooccurrence(lines, corpus.words, 4, "uniform")
    )
    for train in (fe.train_sgns, fe.train_cbow):
        model = train(corpus, weighting="uniform", threads=1, checkpoint=(path := tmp_path / "run.ckpt"))
        assert not np.array_equal(model.matrix, train(corpus, threads=1).matrix)
        with pytest.raises(fe.FastembError, match="weighting was 'uniform' and is now 'linear'"):
            train(corpus, checkpoint=path, resume=True)
        with pytest.raises(fe.FastembError, match="weighting must be one of linear, uniform, not 'harmonic'"):
            train(corpus, weighting="harmonic")


@pytest.mark.parametrize(("update", "size"), [("shared", 8), ("classic", 1)])
def test_cbow_groups_the_same_windows(update, size):
    corpus = fe.Corpus.build(zipf_lines(3000, 900), min_count=1)
    windows, groups = (
        window_pairs(corpus, **options).plan(0, 1)
        for options in ({}, {"source": WindowMeans, "update": update})
    )
    order = naive.interleaved(len(windows.steps), size, 8)
    assert np.array_equal(groups.steps, windows.steps[order])
    assert np.array_equal(groups.inputs, windows.inputs)
    assert groups.outputs.shape == (-(-len(groups.steps) // size), size + 5)
    assert np.array_equal(groups.outputs[:, :size].ravel()[: len(groups.steps)], windows.outputs[order, 0])


@pytest.mark.parametrize("count", [0, 1, 7, 8, 9, 23, 64, 65, 200])
def test_interleaving_matches_numpy(count):
    steps = np.arange(4 * count, dtype=np.int32).reshape(count, 4)
    found = np.empty_like(steps)
    _kernels.windows._interleave(steps, 8, 5, found)
    assert np.array_equal(found, steps[naive.interleaved(count, 8, 5)])


@pytest.mark.parametrize(
    ("words", "options", "draws"),
    [
        (10_000, {}, 1),
        (10_000, {"negatives": 15}, 3),
        (9_999, {}, 5),
        (10_000, {"negatives": 7}, 7),
        (10_000, {"update": "classic"}, 5),
    ],
)
def test_shared_noise_is_recycled_in_a_large_vocabulary(words, options, draws):
    corpus = fe.Corpus.build([range(words)], min_count=1)
    plan = window_pairs(corpus, subsample=0, **options).plan(0, 0)
    assert plan.outputs.shape[1] == 1 + draws and plan.recycles == (draws < 5)


def test_shrinking_windows_average_to_linear_weights():
    corpus = fe.Corpus.build([list("abcdefgh")] * 4000)
    source = window_pairs(corpus, window=4, negatives=2, subsample=0, update="shared")
    expected = naive.cooccurrence(text_of(corpus)[:1], corpus.words, 4)
    np.testing.assert_allclose(planned_pairs(source, (8, 8)) / 4000, expected, atol=0.03)


def test_subsampled_words_leave_before_windows_are_taken():
    """One decision serves a token as a centre and as a neighbour, on both sides of a piece's edge."""
    corpus = fe.Corpus.build([["a", *["the"] * 600, "b"]] * 200, min_count=1)
    source = window_pairs(corpus, window=1, negatives=2, subsample=1e-6, update="shared")
    found = planned_pairs(source, (3, 3), epochs=1)
    assert np.array_equal(found, found.T)
    corpus = fe.Corpus.build([[f"a{i}", *["the"] * 600, f"b{i}"] for i in range(20)], min_count=1)
    source = window_pairs(corpus, window=1, negatives=2, subsample=1e-6, update="shared")
    assert planned_pairs(source, (41, 41), epochs=50)[1:, 1:].any()


@pytest.mark.parametrize("threads", [1, 2, 7, 64])
def test_each_token_is_a_centre_once_an_epoch(threads, monkeypatch):
    words = iter(f"w{i}" for i in range(10**6))
    lines = [[next(words) for _ in range(length)] for length in (2, 20_000, 3, 700)]
    centres, apply = [], Optimiser.take

    def recording(self, plan, *rest):
        centres.append(plan.outputs[:, 0])
        return apply(self, plan, *rest)

    monkeypatch.setattr(Optimiser, "take", recording)
    vectors = fe.train_sgns(lines, dim=4, min_count=1, subsample=0, epochs=2, threads=threads)
    assert np.bincount(np.concatenate(centres)).tolist() == [2] * len(vectors)


def test_a_fast_thread_goes_on_into_the_next_epoch(corpus, monkeypatch):
    """A late batch is held back until the second epoch begins, and its loss still counts for the first."""
    begun = Event()

    def take(self, plan, epoch, batch, views):
        if epoch:
            begun.set()
        assert (epoch, batch) != (0, 9) or begun.wait(30)
        return 3.0 - epoch, 1

    monkeypatch.setattr(Optimiser, "take", take)
    assert fe.train_sgns(corpus, epochs=3, threads=2).losses == [3, 2, 1]


def test_the_random_start_is_one_stream_at_any_thread_count():
    fill_uniformly(found := np.empty((5000, 7), np.float32), 3, 2, 4)
    assert np.array_equal(found, (np.random.default_rng(3).random((5000, 7), np.float32) - 0.5) / 2)


def test_the_rate_falls_linearly(corpus, monkeypatch):
    source = window_pairs(corpus, window=5, negatives=5, subsample=0, update="shared")
    optimiser, rates = Optimiser(source, None, 8, Schedule(3, 0.1, 0.04), 1), []
    monkeypatch.setattr(type(source.step), "take", lambda *arguments: rates.append(arguments[-1]) or (0, 0))
    for place in np.ndindex(3, source.batches_per_epoch):
        optimiser.take(None, *place, [None, None])
    np.testing.assert_allclose(rates, 0.1 - 0.06 * (np.arange(len(rates)) + 0.5) / len(rates))


@pytest.mark.parametrize(("objective", "power", "width"), [("sgns", 1, 7), ("nce", 1, 400), ("sgns", 0.5, 7)])
def test_cells_are_drawn_in_proportion_to_their_counts(objective, power, width):
    n = np.random.default_rng(0).poisson(1.5, (5, width)) ** 3.0
    n[2], n[:, 3] = 0, 0
    counts = fe.Cooccurrence.from_triples(sparse.csr_array(n))
    source = CellPairs(
        counts,
        CellOptions(objective=objective, negatives=2, count_power=power),
        60_000,
        Resources.of({"threads": 2}),
    )
    expected = (n if objective == "sgns" else n.T) ** power
    found = planned_pairs(source, expected.shape)
    expected *= 60_000 / expected.sum()
    assert not found[expected == 0].any()
    assert (np.abs(found - expected) <= 3 + 3 * np.sqrt(expected)).all()


def test_noise_is_not_recycled_for_bags_of_ngrams():
    corpus, options = fe.Corpus.build([range(10_000)], min_count=1), PairOptions(subsample=0)
    bags = SubwordLayout(Lexicon(corpus.words, corpus.words), NgramScheme()).bags
    plan = WindowPairs(WindowText.of(corpus._ids, corpus.counts, options), options, bags).plan(0, 0)
    assert plan.outputs.shape[1] == 6 and not plan.recycles
