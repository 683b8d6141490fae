"""N-grams that are fitted to finished vectors match a plain regression, and serve unknown words."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse

import fastemb as fe
from fastemb._base.resources import Resources
from fastemb._counts.sparse_rows import SparseRows
from fastemb._models import ngram_fitting, ridge
from tests import naive


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def solved(factors, targets, noise, iterations, **resources):
    rows = [SparseRows.from_scipy(factor.astype(np.float32).tocsr()) for factor in factors]
    out = np.empty((factors[-1].shape[1], targets.shape[1]), np.float32)
    regression = ridge.Ridge(rows, noise, Resources.of(resources))
    regression.solve(lambda stripe, columns: targets[stripe, columns], out, iterations, "test")
    return out


@pytest.mark.parametrize("sizes", [(90, 40), (30, 70), (60, 25, 40), (50, 20, 30, 15)])
@pytest.mark.parametrize("dim", [1, 70])
def test_the_regression_against_its_twin(monkeypatch, sizes, dim):
    monkeypatch.setattr(ridge, "_CELLS_IN_A_STRIPE", 200)
    generator = np.random.default_rng(0)
    dense = [generator.normal(size=shape) * (generator.random(shape) < 0.15) for shape in pairwise(sizes)]
    factors = [*map(sparse.csr_array, dense)]
    targets = generator.normal(size=(sizes[0], dim)).astype(np.float32)
    targets[:, -1] *= dim == 1  # a column that is solved from the start
    noise = generator.uniform(0.5, 3, sizes[0])
    found = solved(factors, targets, noise, 80, threads=1)
    product = dense[0] if len(dense) == 1 else np.linalg.multi_dot(dense)
    np.testing.assert_allclose(found, naive.ridge(product, targets, noise), atol=1e-3)
    early = solved(factors, targets, noise, 5, threads=1)
    for resources in ({"threads": 3}, {"memory": "40KB"}, {"memory": 100, "threads": 2}):
        assert np.array_equal(solved(factors, targets, noise, 5, **resources), early)


@pytest.mark.parametrize("buckets", [40, 2_000_000])
def test_the_fit_against_a_column_for_each_bucket(monkeypatch, buckets):
    monkeypatch.setattr(ngram_fitting, "_ITERATIONS", 60)
    words = ["walk", "walked", "walking", "talk", "talked", "banana", "é", "молоко", "молока"]
    rows = np.random.default_rng(0).normal(size=(len(words), 5))
    counts = np.arange(90, 0, -10)
    fitted = fe.Vectors(words, rows, counts).with_subwords(buckets=buckets)
    used = sorted({bucket for word in words for bucket in naive.ngram_buckets(word, 3, 6, buckets)})

    def features(word):
        own = naive.ngram_buckets(word, 3, 6, buckets)
        return np.array([own.count(bucket) for bucket in used]) / np.sqrt(len(own))

    matrix = np.array([*map(features, words)])
    ngrams = naive.ridge(matrix, unit(rows), 0.25 * (1 + 30 / counts))
    for word in ("talking", "bananas", "молоку"):
        np.testing.assert_allclose(unit(fitted[word]), unit(features(word) @ ngrams), atol=1e-3)
    is_shared = np.array(
        [sum(naive.ngram_buckets(w, 3, 6, buckets).count(b) for w in words) > 1 for b in used]
    )
    mixed = unit(rows) + (1.5 + 30 / counts)[:, None] * (matrix * is_shared @ ngrams)
    np.testing.assert_allclose(fitted.matrix, unit(mixed) * np.linalg.norm(rows, axis=1)[:, None], atol=1e-3)


@pytest.fixture(scope="module")
def fitted(vectors):
    return vectors.with_subwords(buckets=50_000)


def test_unknown_words_find_their_topic(vectors, fitted):
    assert (fitted.subwords, fitted.context_matrix, vectors.subwords) == ((3, 6), None, None)
    for topic in ("cat", "law", "sea"):
        assert all(word.startswith(topic) for word, _ in fitted.most_similar(f"{topic.upper()}999", k=5))
    lengths = np.linalg.norm(fitted.matrix, axis=1)
    assert 0.2 < np.linalg.norm(fitted["cat12x"]) / np.median(lengths) < 2


def test_the_same_bytes_with_any_resources(vectors, fitted):
    for resources in ({"threads": 1}, {"threads": 5, "memory": "20KB"}):
        again = vectors.with_subwords(buckets=50_000, **resources)
        assert np.array_equal(again[[*vectors.words, "cat999"]], fitted[[*vectors.words, "cat999"]])


def test_it_is_an_ordinary_subword_model(fitted, lines, tmp_path):
    words = ["cat1", "the", "law999"]
    fitted.save(tmp_path / "a.fe")
    fe.export(fitted, tmp_path / "a.bin", format="fasttext-bin")
    for model in (
        fe.load(tmp_path / "a.fe"),
        fe.load(tmp_path / "a.bin"),
        pickle.loads(pickle.dumps(fitted)),
    ):
        np.testing.assert_allclose(model[words], fitted[words], atol=1e-4)
    small = fitted.compact(dtype="int8")
    assert (unit(small[words]) * unit(fitted[words])).sum(axis=1).min() > 0.999
    assert small.with_subwords().dtype == "int8"
    index = fe.SentenceEncoder.fit(fitted, lines).index(["cat1 cat2", "law1 law2"])
    assert index.search(["law999"], k=1)[0][0].id == 1


def test_gensim_reads_the_export(fitted, tmp_path):
    fasttext = pytest.importorskip("gensim.models.fasttext")
    fe.export(fitted, tmp_path / "a.bin", format="fasttext-bin")
    theirs = fasttext.load_facebook_vectors(str(tmp_path / "a.bin"))
    for word in ("cat1", "law999"):
        np.testing.assert_allclose(theirs[word], fitted[word], atol=1e-4)


def test_strength_scales_the_share(vectors):
    def closeness(strength):
        return (
            (unit(vectors.with_subwords(strength=strength).matrix) * unit(vectors.matrix)).sum(axis=1).mean()
        )

    assert closeness(0.1) > closeness(1) > closeness(10)
    untouched = vectors.with_subwords(strength=0)
    assert np.array_equal(untouched.matrix, vectors.matrix)
    assert untouched["cat999"].any()


def test_without_counts_later_words_lean_more_on_their_spelling():
    rows = [[1, 0], [1, 0], [0, 1], [0, 1]]
    early = fe.Vectors(["walker", "walked", "walks", "zzz"], rows).with_subwords()
    late = fe.Vectors(["walker", "walked", "zzz", "walks"], rows).with_subwords()
    assert 0 < early["walks"][0] < late["walks"][0]


def test_odd_vocabularies():
    lone = fe.Vectors(["physics"], [[3, 4]]).with_subwords()
    np.testing.assert_allclose(unit(lone[["physics", "physicss"]]), [[0.6, 0.8]] * 2, atol=1e-6)
    odd = fe.Vectors(["</s>", "a", "walker", "walked"], [[1, 0], [1, 1], [0, 2], [0, 0]], [0, 0, 5, 5])
    found = odd.with_subwords(subwords=(4, 5))
    np.testing.assert_allclose(found.matrix[:3], odd.matrix[:3], atol=1e-5)
    assert found.similarity("walked", "walker") > 0.99
    assert not fe.Vectors(["a", "b"], np.zeros((2, 2))).with_subwords().matrix.any()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"strength": -1}, "strength must be"),
        ({"subwords": False}, "not False"),
        ({"subwords": (5, 3)}, "subwords ends with a length"),
        ({"buckets": 0}, "buckets must be"),
    ],
)
def test_bad_options(vectors, keywords, message):
    with pytest.raises(fe.FastembError, match=message):
        vectors.with_subwords(**keywords)


def test_the_commands(run, vectors):
    run("train text.txt -o svd.fe --method svd --dim 8 --fit-subwords --subword-lengths 3 4 --buckets 9999")
    assert fe.load("svd.fe").options.items() >= {"subwords": [3, 4], "buckets": 9999}.items()
    assert run("similar svd.fe cat999").out.startswith("cat")
    run("convert model.fe rich.fe --fit-subwords --strength 0.5 --dtype float16")
    expected = vectors.with_subwords(strength=0.5).compact(dtype="float16")
    assert np.array_equal(fe.load("rich.fe")["law999"], expected["law999"])
    for line, message in {
        "train text.txt -o a.fe --fit-subwords --subwords": "choose one",
        "train text.txt -o a.fe --fit-subwords --method sppmi": "dense vectors",
        "train text.txt -o a.fe --strength 2": "--fit-subwords is not given",
        "convert model.fe a.fe --buckets 5": "--fit-subwords is not given",
    }.items():
        assert message in run(line, 2).err


def test_a_failed_fit_keeps_the_trained_model(run, monkeypatch):
    def fail(*_):
        raise fe.FastembError("no room")

    monkeypatch.setattr(ridge.Ridge, "solve", fail)
    assert "saved without subwords" in run("train text.txt -o a.fe --dim 4 --fit-subwords", 1).err
    assert fe.load("a.fe").subwords is None
