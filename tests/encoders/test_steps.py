"""The kernels that train an encoder agree with dense arithmetic."""

import numpy as np
import pytest
from scipy import sparse

from fastemb import _kernels
from fastemb._corpus.lexicon import Lexicon
from fastemb._encoders import contrast
from fastemb._encoders.batches import Planner, Sparse
from fastemb._encoders.course import Course
from fastemb._encoders.drawing import Draw, Drawer, stretches
from fastemb._encoders.options import LearningOptions
from fastemb._encoders.pairs import LONGEST_PASSAGE, Partners, SameLabel, Spans
from fastemb._encoders.spelling import Spelling
from fastemb._encoders.team import Team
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
    generator = np.random.default_rng(dim)
    spelling = Spelling(Lexicon(WORDS, WORDS), dim)
    parameters = generator.normal(size=(len(spelling.sizes), dim)).astype(np.float32)
    weights = generator.uniform(0.5, 1, len(WORDS)).astype(np.float32)
    planner = Planner(weights, spelling.bags, len(parameters), 0)
    batch = planner.plan(Draw(Course(SOURCES[name](), 1, 0.3, 0.5, 4, 2), np.arange(7), [4, 7]))
    bags = dense(spelling.bags, len(parameters))[batch.words]
    views = dense(batch.words_of_views, len(batch.words))
    np.testing.assert_allclose(dense(batch.parameters_of_words, len(parameters)), bags)
    np.testing.assert_allclose(dense(batch.views_of_words, 14), views.T, rtol=1e-6)
    np.testing.assert_allclose(dense(batch.words_of_parameters, len(batch.words)), bags.T[batch.parameters])

    loss = gradient = 0
    for own in (np.arange(4), np.arange(4, 7)):
        sides = views[[*own, *own + 7]]
        own_loss, own_gradient = naive.contrastive_step(
            parameters.astype(float), bags, sides, batch.groups[own], 0.3
        )
        loss += own_loss * len(own) / 7
        gradient += own_gradient
    expected = parameters - 0.5 * gradient / np.sqrt(0.01 + np.square(gradient).sum(axis=1, keepdims=True))
    with Team(threads) as team:
        found = contrast.Learner(parameters, None, planner, team).take(batch, 0.5)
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
    courses = [Course(spans, 2, 0.3, 0.5, 5, 1), Course(labelled, 1, 0.3, 0.5, 5, 1)]
    steps = [step for own in stretches([Drawer(course, None, None, 0) for course in courses]) for step in own]
    assert [step.course.source is labelled for step in steps] == [False, True, False] * 3
    assert [step.number for step in steps] == [*range(9)]
    own = [step.items for step in steps if step.course.source is spans]
    assert sorted(np.concatenate(own[:3])) == sorted(np.concatenate(own[3:])) == [*range(12)]
    assert not np.array_equal(own[0], own[3])


def texts_of_one_word_each(count):
    """Text i has the word i % 4, twice."""
    words = np.arange(count, dtype=np.int32) % 4
    return Texts.of(np.column_stack([words, words, np.full(count, -1, np.int32)]).ravel(), 1)


@pytest.mark.parametrize(
    ("count", "loss", "are_similar"), [(2000, 1, False), (6000, 5, False), (6000, 1, True), (16_000, 5, True)]
)
def test_batches_are_of_similar_texts_once_random_ones_teach_too_little(count, loss, are_similar):
    def encode(views):
        return np.eye(4, dtype=np.float32)[views.ids[views.bounds[:, 0]]]

    course = Course.of(Spans(texts_of_one_word_each(count)), LearningOptions(epochs=2))
    with Team(2) as team:
        drawer = Drawer(course, lambda: encode, team, 0)
        purities = []
        steps = 0
        for draws in drawer.rounds():
            batches = [batch for draw in draws for batch in np.split(draw.items, draw.ends[:-1])]
            assert sorted(np.concatenate(batches)) == [*range(count)]
            purities.append(np.mean([np.bincount(batch % 4).max() / len(batch) for batch in batches]))
            drawer.losses.append(loss)
            steps += len(draws)
    assert [purity > 0.9 for purity in purities] == [False, are_similar]
    assert steps == course.steps


@pytest.mark.parametrize(
    ("count", "epochs", "temperature", "batches"),
    [(200, 80, 0.25, 1), (10_000, 12, 0.25, 4), (100_000, 12, 0.1, 4), (1_000_000, 2, 0.1, 4)],
)
def test_the_course_follows_the_size(count, epochs, temperature, batches):
    starts = np.zeros(count, np.int64)
    course = Course.of(Spans(Texts(np.zeros(300, np.int32), starts, starts + 300)), LearningOptions())
    assert (course.epochs, course.temperature, course.batches_in_a_step) == (epochs, temperature, batches)


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_a_team_keeps_the_order_and_passes_errors_on(threads):
    done = []
    with Team(threads) as team:
        for square in team.ahead(lambda number: number**2, range(30)):
            team.share(done.append, [square] * 3)
        with pytest.raises(ZeroDivisionError):
            team.share(lambda number: 1 / number, range(-20, 20))
    assert done == [number**2 for number in range(30) for _ in range(3)]
