"""The kernels that train an encoder agree with dense arithmetic."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

from fastemb import _kernels
from fastemb._encoders import contrast
from fastemb._encoders.batches import Draw, Planner, Sparse, steps_of
from fastemb._encoders.pairs import LONGEST_PASSAGE, Partners, SameLabel, Spans
from fastemb._encoders.spelling import Spelling
from fastemb._encoders.texts import Texts
from tests import naive

WORDS = ["walk", "walked", "walking", "talk", "talked", "banana", "bananas", "é"]


def dense(rows, width):
    cells = rows.offsets[-1]
    shape = (len(rows.offsets) - 1, width)
    return sparse.csr_array((rows.values[:cells], rows.columns[:cells], rows.offsets), shape).toarray()


def random_texts(seed, count=12, longest=9):
    generator = np.random.default_rng(seed)
    lists = [generator.integers(len(WORDS), size=generator.integers(2, longest)) for _ in range(count)]
    return Texts.of(np.concatenate([[*ids, -1] for ids in lists]).astype(np.int32), 1)


SOURCES = {
    "texts": lambda: Spans(random_texts(0)),
    "labels": lambda: SameLabel(random_texts(0), np.arange(12, dtype=np.int32) % 3),
    "partners": lambda: Partners(random_texts(0), random_texts(1)),
}


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize(("dim", "threads"), [(3, 1), (9, 3), (67, 2)])
def test_a_step_against_finite_differences(monkeypatch, name, dim, threads):
    monkeypatch.setattr(contrast, "_FLOATS_IN_A_TASK", 1)
    monkeypatch.setattr(contrast, "_PRODUCTS_IN_A_TASK", 1)
    generator = np.random.default_rng(dim)
    spelling = Spelling(WORDS, dim)
    parameters = generator.normal(size=(len(spelling.sizes), dim)).astype(np.float32)
    weights = generator.uniform(0.5, 1, len(WORDS)).astype(np.float32)
    batch = Planner(weights, spelling.bags, len(parameters), 0).plan(Draw(0, SOURCES[name](), np.arange(7)))
    bags = dense(spelling.bags, len(parameters))[batch.words]
    views = dense(batch.words_of_views, len(batch.words))
    np.testing.assert_allclose(dense(batch.parameters_of_words, len(parameters)), bags)
    np.testing.assert_allclose(dense(batch.views_of_words, 14), views.T, rtol=1e-6)
    np.testing.assert_allclose(dense(batch.words_of_parameters, len(batch.words)), bags.T[batch.parameters])

    loss, gradient = naive.contrastive_step(parameters.astype(float), bags, views, batch.groups, 0.3)
    expected = parameters - 0.5 * gradient / np.sqrt(0.01 + np.square(gradient).sum(axis=1, keepdims=True))
    with ThreadPoolExecutor(threads) as pool:
        found = contrast.Learner(parameters, None, pool, threads).take(batch, 0.5, 0.3)
    assert found == pytest.approx(loss, abs=1e-4)
    np.testing.assert_allclose(parameters, expected, atol=1e-4)


@pytest.mark.parametrize("dropped", [0, 30, 100])
def test_views(dropped):
    generator = np.random.default_rng(dropped)
    ids = np.arange(500, dtype=np.int32)
    bounds = np.sort(generator.integers(500, size=(60, 4)))[:, [0, 3, 1, 2]].copy()
    rows = Sparse.empty(60, 60 * 500)
    _kernels.contrast.write_views(ids, bounds, dropped, 7, np.arange(500, dtype=np.float32) / 2, (*rows,))
    whole = [naive.viewed(ids, view) for view in bounds]
    for row, expected in enumerate(whole):
        found = rows.columns[rows.offsets[row] : rows.offsets[row + 1]].tolist()
        assert found == (expected[-1:] if dropped == 100 else [word for word in expected if word in found])
    cells = rows.offsets[-1]
    assert np.array_equal(rows.values[:cells], rows.columns[:cells] / 2)
    assert cells / sum(map(len, whole)) == pytest.approx(1 - dropped / 100, abs=0.02)


def test_a_long_text_is_cut_into_passages():
    texts = Texts.of(np.array([0] * 1001 + [-1, -1, 1, 1, -1], np.int32), 1)
    passages = texts.passages(LONGEST_PASSAGE)
    assert (passages.starts.tolist(), passages.stops.tolist()) == (
        [0, 333, 667, 1003],
        [333, 667, 1001, 1005],
    )


def test_each_epoch_takes_each_item_once_and_sources_take_turns():
    spans, labelled = SOURCES["texts"](), SOURCES["labels"]()
    steps = list(steps_of([(spans, 6), (labelled, 3)], 5, 0))
    assert [step.source is labelled for step in steps] == [False, True, False] * 3
    own = [step.items for step in steps if step.source is spans]
    assert sorted(np.concatenate(own[:3])) == sorted(np.concatenate(own[3:])) == [*range(12)]
    assert not np.array_equal(own[0], own[3])
