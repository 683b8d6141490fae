"""Every kind of word model answers the same queries in the same way."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastemb as fe
from fastemb._counts.sparse_rows import SparseRows
from fastemb._models.ranking import top_k
from tests import naive
from tests.samples import knows_the_topics


@pytest.fixture(scope="module", params=["sgns", "svd", "sppmi", "weighted"])
def model(request, counts, vectors):
    options = {"svd": {"dim": 8}, "weighted": {"dim": 8, "updates": 400_000}}.get(request.param, {})
    return vectors if request.param == "sgns" else getattr(fe, f"train_{request.param}")(counts, **options)


def dense(model):
    return model.matrix.toarray() if isinstance(model, fe.SparseVectors) else model.matrix


def test_lookup(model, corpus):
    assert knows_the_topics(model)
    assert list(model) == model.words == corpus.words and np.array_equal(model.counts, corpus.counts)
    assert "cat3" in model and "dog" not in model and 3 not in model
    assert np.array_equal(model["cat3"], dense(model)[model.index("cat3")])
    part = model.subset(["sea1", "the"])
    assert part.words == ["sea1", "the"] and part.counts[1] == model.counts[0]
    assert part.similarity("sea1", "the") == pytest.approx(model.similarity("sea1", "the"))


def test_queries_match_numpy(model):
    units = naive.unit(dense(model))
    a, b, c = rows = [model.index(word) for word in ("cat0", "cat1", "sea0")]
    cosines = units @ units.T
    assert model.similarity("cat0", "sea0") == pytest.approx(cosines[a, c], abs=1e-6)

    def check(found, scores, excluded):
        expected = np.sort(np.delete(scores, excluded))[::-1][:4]
        np.testing.assert_allclose([score for _, score in found], expected, rtol=1e-4, atol=1e-5)
        np.testing.assert_allclose(
            [scores[model.index(word)] for word, _ in found], expected, rtol=1e-4, atol=1e-5
        )

    check(model.most_similar("cat0", k=4, discount=0), cosines[a], [a])
    check(model.most_similar(model["cat0"], k=4, discount=0), cosines[a], [])
    added = units @ naive.unit(units[b] + units[c] - units[a])
    check(model.most_similar(positive=["cat1", "sea0"], negative="cat0", k=4, discount=0), added, rows)
    check(model.analogy("cat0", "cat1", "sea0", k=4), added, rows)
    shifted = (cosines + 1) / 2
    check(
        model.analogy("cat0", "cat1", "sea0", k=4, objective="3cosmul"),
        shifted[b] * shifted[c] / (shifted[a] + 1e-6),
        rows,
    )
    found = model.search(dense(model) * 3, k=1000)
    np.testing.assert_allclose(found.scores, -np.sort(-cosines), atol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(cosines, found.ids, 1), found.scores, atol=1e-5)


def test_search_is_the_same_on_several_threads(model):
    queries = np.random.default_rng(0).random((300, model.dim))
    one, several = (model.search(queries, threads=threads) for threads in (1, 3))
    np.testing.assert_allclose(several.scores, one.scores, atol=1e-6)
    assert (several.ids == one.ids).mean() > 0.99  # BLAS may round near ties differently


def test_survives_saving_and_pickling(model, tmp_path):
    model.save(tmp_path / "model.fe")
    for twin in (fe.load(tmp_path / "model.fe"), pickle.loads(pickle.dumps(fe.load(tmp_path / "model.fe")))):
        assert type(twin) is type(model) and twin.options == model.options and twin.tokenizer == "words"
        assert twin.most_similar("law2") == model.most_similar("law2")


def test_unknown_words_get_close_spellings(model):
    with pytest.raises(KeyError, match=r"'Thee' is not in the vocabulary; did you mean 'the'") as raised:
        model.most_similar("Thee")
    assert isinstance(raised.value, fe.FastembError)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_bad_queries(model):
    for queries in (
        np.ones(model.dim),
        np.ones((2, model.dim + 1)),
        np.full((1, model.dim), np.nan),
        ["cat0"],
    ):
        with pytest.raises(fe.FastembError, match="queries"):
            model.search(queries)
    with pytest.raises(fe.FastembError, match="k must"):
        model.most_similar("cat0", k=0)
    assert model.search(np.empty((0, model.dim))).ids.shape == (0, 10)


@given(st.integers(1, 4), st.integers(1, 30), st.integers(1, 9), st.integers(1, 35), st.integers(0, 99))
def test_top_k_is_a_stable_sort(queries, words, block, k, seed):
    scores = np.random.default_rng(seed).integers(-3, 3, (queries, words)).astype(np.float32)
    found = top_k((scores[:, i : i + block] for i in range(0, words, block)), queries, k)
    assert np.array_equal(found.ids, np.argsort(-scores, axis=1, kind="stable")[:, :k])


def test_cosines_of_huge_and_tiny_rows():
    vectors = fe.Vectors(["huge", "tiny"], [[3e30, 4e30], [1e-30, 0]])
    assert vectors.most_similar("huge") == [("tiny", pytest.approx(0.6))]


def test_a_zero_row_has_cosine_zero():
    vectors = fe.Vectors(["a", "zero", "b"], [[1, 0], [0, 0], [-1, 0]])
    assert vectors.most_similar("a") == [("zero", 0), ("b", -1)]
    assert vectors.similarity("zero", "zero") == 0 and vectors.counts is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a", "a"], np.ones((2, 2))), "more than once"),
        ((["a"], np.ones((2, 2))), "one row for each"),
        ((["a"], [[np.inf]]), "NaN or infinity"),
        ((["a"], [[1]], [-1]), "counts"),
        (("ab", np.ones((2, 2))), "list of strings"),
    ],
)
def test_bad_vectors(arguments, message):
    with pytest.raises(fe.FastembError, match=message):
        fe.Vectors(*arguments)


def test_word_plus_context(vectors):
    assert np.array_equal(vectors.with_context().matrix, vectors.matrix + vectors.context_matrix)
    with pytest.raises(fe.FastembError, match="context"):
        vectors.with_context().with_context()


def test_queries_on_a_mapped_model_do_not_copy_it(tmp_path):
    matrix = np.random.default_rng(0).random((20_000, 500), np.float32)
    fe.Vectors([f"w{i}" for i in range(len(matrix))], matrix).save(tmp_path / "big.fe")
    tracemalloc.start()
    model = fe.load(tmp_path / "big.fe")
    model.most_similar("w1"), model.analogy("w1", "w2", "w3", objective="3cosmul"), model.search(matrix[:9])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes / 4


def test_the_callers_array_may_change_afterwards():
    for view in (lambda a: a, lambda a: a[:], lambda a: np.broadcast_to(a, a.shape)):
        array = np.array([[1, 0], [1, 1]], np.float32)
        vectors = fe.Vectors(["a", "b"], view(array))
        vectors.most_similar("a")
        array *= 10
        assert vectors.most_similar("a")[0].score == pytest.approx(0.5**0.5)


def test_a_sparse_search_keeps_to_its_threads(counts, monkeypatch):
    model, used, times = fe.train_sppmi(counts), set(), SparseRows.times
    monkeypatch.setattr(SparseRows, "times", lambda rows, *more: used.add(more[1]) or times(rows, *more))
    model.search(model.matrix[:20], threads=7)
    assert used == {7}


@pytest.mark.parametrize("train", [fe.train_sgns, fe.train_sppmi])
def test_a_subset_keeps_only_its_own_phrases(lines, tmp_path, train):
    text = lines + ["cat1 ada lovelace cat2", "law1 new york city hall law2"] * 30
    phrases = fe.Phrases.learn(text, scoring="npmi", threshold=0.9, passes=2)
    model = train(text, phrases=phrases)
    assert "ada_lovelace" in model
    model.subset(["law2", "new_york_city_hall"]).save(tmp_path / "subset.fe")
    assert b"lovelace" not in (tmp_path / "subset.fe").read_bytes()
    assert fe.load(tmp_path / "subset.fe").phrases.join("New York City Hall") == ["new_york_city_hall"]
    assert model.subset(["the", "and"]).phrases is None
