"""`combine` joins several models of the same words into one."""

import pickle

import numpy as np
import pytest

import fastemb as fe
from tests import naive


@pytest.fixture(scope="module")
def svd(counts):
    return fe.train_svd(counts, dim=8)


def normalised(rows):
    return naive.unit(naive.unit(rows) - naive.unit(rows).mean(axis=0))


def test_side_by_side_by_name(vectors, svd):
    combined = fe.combine([vectors, svd.subset(svd.words[::-1])], weights=(1, 0.7))
    expected = np.hstack([normalised(vectors.matrix), 0.7 * normalised(svd.matrix)])
    assert np.allclose(combined.matrix, expected, atol=1e-5) and combined.words == vectors.words
    assert np.array_equal(combined.counts, vectors.counts) and combined.tokenizer == "words"


def test_principal_components(vectors, svd):
    whole, reduced = fe.combine([vectors, svd]).matrix, fe.combine(iter([vectors, svd]), dim=3).matrix
    left, values, _ = np.linalg.svd(whole - whole.mean(axis=0), full_matrices=False)
    assert np.allclose(np.abs(reduced), np.abs(left[:, :3] * values[:3]), atol=1e-3)


def test_counts_and_tokenizer_come_from_whichever_has_them(vectors, svd):
    combined = fe.combine([fe.Vectors(svd.words, svd.matrix), vectors])
    assert np.array_equal(combined.counts, vectors.counts) and combined.tokenizer == "words"


def test_a_zero_row_stays_zero(vectors):
    holed = fe.Vectors(vectors.words, vectors.matrix * (np.arange(len(vectors)) != 5)[:, None])
    assert not fe.combine([holed, holed], dim=4).matrix[5].any()


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_unknown_words_are_composed(lines, svd, tmp_path, dtype):
    subwords = fe.train_sgns(lines, dim=12, subsample=0, subwords=True, threads=1).compact(dtype=dtype)
    combined = fe.combine([svd, subwords], dim=6)
    combined.save(tmp_path / "both.fe")
    for model in (combined, fe.load(tmp_path / "both.fe"), pickle.loads(pickle.dumps(combined))):
        assert model.subwords == (3, 6) and model.dtype == "float32" and model.options == combined.options
        assert model.similarity("law77", "law7") > 0.8 > model.similarity("law77", "sea7")
        assert 0.3 < np.linalg.norm(model["law77"]) / np.linalg.norm(model["law7"]) < 3


def test_words_that_some_lack_are_left_out_with_a_warning(vectors, svd):
    with pytest.warns(fe.FastembWarning, match="left out 3 word"):
        assert fe.combine([vectors, svd.subset(svd.words[3:])]).words == vectors.words[3:]


def test_refusals(vectors, svd, counts):
    for models, options, message in [
        (vectors, {}, "a list of models"),
        ([vectors], {}, "at least two"),
        ([vectors, fe.train_sppmi(counts)], {}, "dense Vectors"),
        ([vectors, fe.Vectors(["other"], [[1.0]])], {}, "no word in common"),
        ([vectors, svd], {"weights": 0.7}, "weights must be a number for each of 2 models"),
        ([vectors, svd], {"weights": (1, 0)}, "weights must be above 0"),
        ([vectors, svd], {"dim": 33}, "dim must be a whole number from 1 to 32"),
    ]:
        with pytest.raises(fe.FastembError, match=message):
            fe.combine(models, **options)


def test_the_command(run, vectors, svd):
    svd.save("svd.fe")
    run("combine model.fe svd.fe -o both.fe --weights 1 0.7 --dim 10")
    assert np.array_equal(
        fe.load("both.fe").matrix, fe.combine([vectors, svd], weights=(1, 0.7), dim=10).matrix
    )
    assert "combined" in run("info both.fe").out
    assert "svd.fe" in run("combine model.fe svd.fe -o svd.fe", 2).err


@pytest.mark.parametrize("weight", [1e-50, 1e50])
def test_weights_that_float32_cannot_hold(vectors, weight):
    with pytest.raises(fe.FastembError, match="only their ratios matter"):
        fe.combine([vectors, vectors], weights=[weight, weight])
