"""Models with float16 or int8 rows answer as the full model does, without a float32 copy."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastemb as fe
from fastemb._cli.main import main
from fastemb._models.dense_rows import DTYPES, DenseRows

TOLERANCES = {"float32": 1e-6, "float16": 1e-3, "int8": 2e-2}


@given(st.sampled_from(DTYPES), st.sampled_from([1, 7, 8, 30, 64, 100]), st.integers(0, 99))
def test_sums_match_numpy(dtype, dim, seed):
    generator = np.random.default_rng(seed)
    rows = DenseRows(generator.normal(size=(9, dim)).astype(np.float32)).converted(dtype)
    picked, weights = generator.integers(9, size=30, dtype=np.int32), generator.random(30, np.float32)
    expected = [weights[a:b] @ rows.take(picked[a:b]) for a, b in [(0, 1), (1, 1), (1, 30)]]
    np.testing.assert_allclose(rows.sums(np.array([0, 1, 1, 30]), picked, weights), expected, atol=1e-5)


def test_every_finite_float16_is_read_exactly():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    values = values[np.isfinite(values)][None]
    found = DenseRows(values).sums(np.array([0, 1]), np.zeros(1, np.int32), np.ones(1, np.float32))
    assert np.array_equal(found, values)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_compact_model_answers_as_the_full_one(subword_vectors, lines, tmp_path, dtype):
    subword_vectors.compact(dtype=dtype).save(tmp_path / "small.fe")
    small, words, close = fe.load(tmp_path / "small.fe"), ["cat1", "law99"], {"atol": TOLERANCES[dtype]}
    assert (small.dtype, small.context_matrix, small.subwords) == (dtype, None, (3, 6))
    assert small.matrix.dtype == np.float32 and np.array_equal(small.counts, subword_vectors.counts)
    for copy in (small, pickle.loads(pickle.dumps(small)), small.subset(["cat1"])):
        assert copy.dtype == dtype
        np.testing.assert_allclose(copy[words], subword_vectors[words], **close)
    expected = subword_vectors.search(subword_vectors.matrix).scores
    np.testing.assert_allclose(small.search(subword_vectors.matrix).scores, expected, **close)
    encoder = fe.SentenceEncoder.fit(subword_vectors, lines)
    encoder.compact(dtype=dtype).save(tmp_path / "encoder.fe")
    for other in (fe.load(tmp_path / "encoder.fe"), fe.SentenceEncoder.fit(small, lines)):
        assert other.vectors.dtype == dtype
        np.testing.assert_allclose(other.encode(lines), encoder.encode(lines), **close)


@pytest.mark.parametrize("dtype", ["float16", "int8"])
def test_queries_and_encoding_make_no_float32_copy(tmp_path, write, dtype):
    matrix = np.random.default_rng(0).normal(size=(20_000, 300)).astype(np.float32)
    model = fe.Vectors([f"w{i}" for i in range(20_000)], matrix, np.ones(20_000))
    encoder = fe.SentenceEncoder.fit(model, ["w1"], components=0).compact(dtype=dtype)
    encoder.save(tmp_path / "encoder.fe")
    encoder.encode(["w1"])
    pairs = write("pairs.txt", "w1 w2 1\nw1 w3 2\n")
    tracemalloc.start()
    small = fe.load(tmp_path / "encoder.fe")
    assert small.vectors.most_similar(matrix[7])[0].word == "w7" and small.encode(["w1 w2"]).any()
    assert fe.evaluate(small, pairs).coverage == 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes / 3


def test_extreme_rows():
    model = fe.Vectors(["zero", "tiny", "huge"], [[0, 0], [1e-20, -2e-20], [1e30, 1e29]])
    np.testing.assert_allclose(model.compact(dtype="int8").matrix, model.matrix, rtol=0.03)
    with pytest.raises(fe.FastembError, match="float16 cannot store"):
        model.compact(dtype="float16")
    with pytest.raises(fe.FastembError, match="dtype must be one of"):
        model.compact(dtype="int4")


def test_convert(vectors, counts, tmp_path):
    full, small = str(tmp_path / "full.fe"), str(tmp_path / "small.fe")
    vectors.save(full)
    assert main(["convert", full, small, "--dtype", "int8"]) == 0 and fe.load(small).dtype == "int8"
    assert main(["convert", small, str(tmp_path / "v.bin")]) == 0
    assert np.array_equal(fe.load(tmp_path / "v.bin").matrix, fe.load(small).matrix)
    assert main(["convert", full, str(tmp_path / "v.bin"), "--dtype", "int8"]) == 2
    counts.save(full, overwrite=True)
    assert main(["convert", full, small, "--dtype", "int8"]) == 2
