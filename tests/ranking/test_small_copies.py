"""The scan of the small copies finds what a full scan finds, on every kind of processor."""

import pickle

import numpy as np
import pytest

import fastemb as fe
from fastemb._models import ranking
from fastemb._models.dense_rows import DenseRows
from fastemb._ranking import small_copies
from fastemb._ranking.best import best_columns
from fastemb._ranking.small_copies import Question, in_whole_blocks
from fastemb._saved import container
from tests import naive
from tests.samples import run_python

KINDS = ("normal", "clustered", "equal", "zero", "tiny", "spiky")


def rows_of(kind, count, dim, generator):
    rows = generator.normal(size=(count, dim))
    if kind == "clustered":
        rows = rows[generator.integers(3, size=count)] + 0.01 * rows
    elif kind == "equal":
        rows = rows[generator.integers(3, size=count)]
    elif kind == "zero":
        rows[generator.random(count) < 0.7] = 0
    elif kind == "tiny":
        rows *= 10.0 ** generator.integers(-30, 30, size=(count, 1))
    elif kind == "spiky":
        rows **= 7
    return rows.astype(np.float32)


def check_against_the_twin(kind, seed):
    generator = np.random.default_rng(seed)
    count = int(generator.choice([3, 16, 47, 700]))
    dim = int(generator.choice([1, 7, 16, 17, 100]))
    dtype = "float32" if kind in ("tiny", "spiky") else generator.choice(["float32", "float16", "int8"])
    rows = DenseRows(rows_of(kind, count, dim, generator)).converted(str(dtype))
    matrix = rows.take(slice(None)).astype(float)
    queries = int(generator.choice([1, 1, 2, 4, 7]))
    units = naive.unit(naive.unit(matrix[:1]) + generator.normal(size=(queries, dim)) / dim**0.5).astype(
        np.float32
    )
    searched = int(generator.choice([count, count // 2 + 1]))
    question = Question(units, int(generator.choice([1, 5, 60])), searched)

    expected = units @ naive.unit(matrix).T
    if generator.random() < 0.5:
        sizes = generator.integers(1, 50, count)
        question = question._replace(
            sizes=in_whole_blocks(sizes), doubts=np.float32(generator.random(queries) * 9)
        )
        expected *= sizes / (sizes + question.doubts[:, None])
    if generator.random() < 0.5:
        question = question._replace(barred=(generator.random(count) < generator.random()).astype(np.uint8))
        expected[:, question.barred > 0] = -np.inf
    expected[:, searched:] = -np.inf

    found = rows.small_copies().nearest(rows.as_bytes, question, 3).best(question.k)
    for own, own_rows, scores in zip(expected, *found, strict=True):
        order = np.argsort(-own, kind="stable")[: question.k]
        order = order[own[order] > -np.inf]
        own_rows = own_rows[own_rows >= 0]
        np.testing.assert_allclose(scores[: len(own_rows)], own[order], atol=1e-5)
        np.testing.assert_allclose(own[own_rows], own[order], atol=1e-5)
        if kind in ("equal", "zero") and dim > 1 and question.doubts is None:
            assert own_rows.tolist() == np.argsort(-own.round(9), kind="stable")[: len(order)].tolist()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_shared", [False, True])
def test_against_the_twin(monkeypatch, kind, is_shared):
    if is_shared:  # among threads and calls
        monkeypatch.setattr(small_copies, "_VALUES_WORTH_A_THREAD", 1)
        monkeypatch.setattr(small_copies, "_VALUES_IN_A_CALL", 5000)
        monkeypatch.setattr(small_copies, "_VALUES_COPIED_AT_ONCE", 500)
        monkeypatch.setattr(small_copies, "_MOST_WAITING", 40)
    for seed in range(60):
        check_against_the_twin(kind, seed)


@pytest.mark.parametrize(
    "environment", [{"FASTEMB_LANES": "8"}, {"FASTEMB_LANES": "16"}, {"NUMBA_CPU_NAME": "generic"}], ids=str
)
def test_on_other_processors(environment, tmp_path):
    code = """
from tests.ranking.test_small_copies import KINDS, check_against_the_twin
for kind in KINDS:
    for seed in range(30):
        check_against_the_twin(kind, seed)
"""
    run_python(code, NUMBA_CACHE_DIR=str(tmp_path), **environment)


def test_the_copies_against_their_twin():
    units = naive.unit(np.random.default_rng(0).normal(size=(21, 13))).astype(np.float32)
    copies = DenseRows(units).small_copies()
    step = 0.335 / 13**0.5
    levels = np.clip(np.floor(units / step) + 8, 0, 15)
    packed = copies.blocks.reshape(2, 2, 16, 1, 4)
    unpacked = np.concatenate([packed & 15, packed >> 4], axis=3).transpose(0, 2, 1, 3, 4).reshape(32, 16)
    assert np.array_equal(unpacked[:21, :13], levels)
    np.testing.assert_allclose(
        copies.errors[:21], np.linalg.norm(units - (levels - 7.5) * step, axis=1), atol=1e-5
    )


def test_few_rows_are_read():
    """The scan must not notice that we have swapped most of the rows for copies of the query."""
    generator = np.random.default_rng(0)
    rows = DenseRows(naive.unit(generator.normal(size=(20_000, 64))).astype(np.float32))
    query = rows.values[:1]
    swapped = rows.values.copy()
    swapped[(rows.values @ query[0] < 0.1) & (np.arange(20_000) > 2000)] = query
    for units in (query, query.repeat(5, axis=0)):
        right, found = (
            rows.small_copies().nearest(own.view(np.uint8), Question(units, 3, 20_000), 1).best(3).rows
            for own in (rows.values, swapped)
        )
        assert np.array_equal(found, right)


@pytest.mark.parametrize("seed", range(5))
def test_the_best_columns_against_sorting(seed):
    generator = np.random.default_rng(seed)
    scores = np.float32([-np.inf, 0, 1, 2])[generator.integers(4, size=(3, 30))]
    for own, found in zip(scores, best_columns(scores, 1 + 9 * seed).rows, strict=True):
        order = np.argsort(-own, kind="stable")[: 1 + 9 * seed]
        assert found.tolist() == np.where(own[order] > -np.inf, order, -1).tolist()


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_model_answers_the_same_once_it_has_copies(vectors, monkeypatch, dtype):
    monkeypatch.setattr(ranking, "_VALUES_WORTH_COPIES", 1)
    model = pickle.loads(pickle.dumps(vectors.compact(dtype=dtype)))
    size = len(pickle.dumps(model))

    def answers():
        found = model.search(model[["sea1", "law2"]], k=7, max_vocab=40)
        lists = model.most_similar("cat1"), model.analogy("cat1", "cat2", "law1", k=99)
        return *lists, found.ids.tolist(), found.scores.tolist()

    first = answers()
    assert model._stored._copies is None
    monkeypatch.setattr(ranking, "_VALUES_AT_ONCE", 100)
    assert answers() == answers() == answers() == first
    assert model._stored._copies is not None
    assert len(pickle.dumps(model)) < size + 2000


def test_one_query_needs_no_numba(tmp_path):
    fe.Vectors([f"w{row}" for row in range(9000)], np.random.default_rng(0).random((9000, 64))).save(
        tmp_path / "a.fe"
    )
    code = """
import sys, fastemb as fe
fe.load(sys.argv[1]).most_similar("w1")
assert "numba" not in sys.modules
"""
    run_python(code, tmp_path / "a.fe")


def test_a_saved_index_brings_its_copies_under_the_checksums(encoder, lines, tmp_path, monkeypatch):
    index = encoder.index(lines[:400], keywords=True)
    index.remove([3])
    index.add(lines[400:420])
    path = tmp_path / "index.fe"
    index.save(path)
    monkeypatch.setattr(container, "SMALL_FILE_BYTES", 0)
    with monkeypatch.context() as patched:
        patched.setattr(small_copies.SmallCopies, "of", None)
        patched.setattr(DenseRows, "squared_lengths", None)
        loaded = fe.load(path)
        loaded.remove([7])
        found = loaded.search(lines[:5])
    index.remove([7])
    assert found == index.search(lines[:5])

    del loaded
    data = bytearray(path.read_bytes())
    data[container.Container(path)._span("copies.blocks")[0]] ^= 1
    (tmp_path / "damaged.fe").write_bytes(data)
    with pytest.raises(fe.FastembError, match=r"copies\.blocks does not match its checksum"):
        fe.load(tmp_path / "damaged.fe").search(lines[:1])


def test_the_short_ways_give_what_the_long_ones_do(vectors):
    for model in (vectors, vectors.compact(dtype="int8"), vectors.compact(dtype="float16")):
        for word in model.words[:20]:
            assert word in model and f"{word}x" not in model
            assert np.array_equal(model[word], model[[word]][0]) and model[word].flags.writeable
            assert model.similarity(word, "cat1") == pytest.approx(
                model.similarity(model[word], "cat1"), abs=1e-6
            )
    odd = fe.Vectors(["zero", "tiny", "huge"], [[0, 0], [1e-30, 0], [1e30, 1e30]])
    for _ in range(9):
        assert [odd.similarity("huge", word) for word in odd.words] == pytest.approx([0, 0.5**0.5, 1])
