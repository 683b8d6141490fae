"""`bootstrap` trains on whole documents that are drawn with replacement, and summarises a measure."""

import gc
import weakref
from itertools import count

import numpy as np
import pytest

import fastemb as fe
from fastemb._base.resources import Resources
from fastemb._evaluate.bootstrapping import Resampler
from tests.samples import text_of

QUICK = {"dim": 8, "epochs": 2, "subsample": 0, "threads": 1}


@pytest.mark.parametrize("memory", ["1GB", 1000])
def test_a_resample_is_the_drawn_documents(corpus, memory, monkeypatch):
    monkeypatch.setattr("fastemb._evaluate.bootstrapping._IDS_AT_ONCE", 500)
    documents = text_of(corpus)
    drawn = np.random.default_rng(3).integers(len(documents), size=len(documents))
    expected = [documents[i] for i in drawn]
    resample = Resampler(corpus, Resources.of({"memory": memory})).draw(3)
    assert text_of(resample) == expected
    rebuilt = fe.Corpus.build(expected, min_count=1)
    assert resample.counts.tolist() == rebuilt.counts.tolist()
    assert set(resample.words) == set(rebuilt.words)


def test_a_number_is_summarised_and_the_text_is_read_once(lines):
    def measure(model):
        return model.similarity("cat0", "cat1") - model.similarity("cat0", "sea0")

    reports = []
    found = fe.bootstrap(iter(lines), measure, resamples=5, progress=reports.append, **QUICK)
    assert found.values.shape == (5,) and len(set(found.values)) == 5
    assert [found.low, found.high] == np.percentile(found.values, [2.5, 97.5]).tolist()
    assert 0 < found.low < found.mean == found.values.mean() < found.high
    assert reports[-1] == fe.Progress("resampling", 5, 5, None)
    assert np.array_equal(fe.bootstrap(lines, measure, resamples=3, **QUICK).values, found.values[:3])
    assert fe.bootstrap(lines, measure, resamples=2, seed=1, **QUICK).values[0] not in found.values


def test_a_vector_is_summarised_by_entry_and_one_model_is_held(corpus):
    alive = weakref.WeakSet()

    def measure(model):
        gc.collect()
        assert not alive and model.options["method"] == "cbow"
        alive.add(model)
        return model.matrix[0]

    found = fe.bootstrap(corpus, measure, resamples=3, method="cbow", **QUICK)
    assert found.values.shape == (3, 8)
    assert np.array_equal(found.mean, found.values.mean(axis=0)) and (found.low < found.high).all()


def test_the_word_that_a_resample_lacks_is_named(lines):
    with pytest.raises(KeyError, match=r"in resample \d+ of 20, 'plague' is not in the vocabulary"):
        fe.bootstrap([*lines[:50], "plague cat0 " * 5], lambda model: model["plague"], **QUICK)


@pytest.mark.parametrize(
    ("measure", "options", "message"),
    [
        (3, {}, "must be a function"),
        (repr, {}, "a number or a vector of numbers"),
        (lambda _: None, {}, "a number or a vector of numbers"),
        (lambda _: [1, [2]], {}, "a number or a vector of numbers"),
        (lambda _: np.nan, {}, "NaN or infinity in resample 1"),
        (lambda _, sizes=count(1): np.ones(next(sizes)), {}, "in resample 2 of 20, and"),  # noqa: B008
        (len, {"resamples": 1}, "resamples must be"),
        (len, {"method": "svd"}, "method must be one of sgns, cbow"),
        (len, {"checkpoint": "run.ckpt"}, "cannot share a checkpoint"),
    ],
)
def test_bad_input_is_refused(corpus, measure, options, message):
    with pytest.raises(fe.FastembError, match=message):
        fe.bootstrap(corpus, measure, **options, **QUICK)


def test_a_single_document_is_refused(lines):
    with pytest.raises(fe.FastembError, match="the text is one document"):
        fe.bootstrap([" ".join(lines)], len)
