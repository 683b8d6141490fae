"""Association measures, SPPMI vectors and the SVD agree with their dense formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import fastemb as fe
from tests import naive
from tests.samples import zipf_lines


def from_dense(n):
    return fe.Cooccurrence.from_triples(sparse.csr_array(np.array(n, float)))


def test_worked_example():
    counts = from_dense([[3, 1], [0, 4]])
    pmi = fe.association(counts, measure="pmi", smoothing=1)
    np.testing.assert_allclose(np.exp(pmi.data), [2, 0.4, 1.6], rtol=1e-6)
    np.testing.assert_allclose(
        np.exp(fe.association(counts, measure="nce", shift=2).data), [0.5, 0.1, 0.4], rtol=1e-6
    )
    shifted = fe.association(counts, shift=1.6, smoothing=1)
    assert shifted.nnz == 1 and shifted.dtype == np.float32 and shifted[0, 0] == pytest.approx(np.log(1.25))
    assert fe.train_sppmi(counts, smoothing=1).top_contexts("0") == [("0", pytest.approx(np.log(2)))]


@given(
    st.integers(0, 999),
    st.sampled_from(["pmi", "ppmi", "sppmi", "nce"]),
    st.sampled_from([0, 0.75, 1]),
    st.sampled_from([1, 2.5]),
)
def test_matches_the_dense_formula(seed, measure, smoothing, shift):
    generator = np.random.default_rng(seed)
    n = generator.poisson(0.8, (generator.integers(1, 9), generator.choice([3, 2500]))) * 1.5
    n[0, 0] += 1
    options = ({} if measure == "nce" else {"smoothing": smoothing}) | (
        {} if measure in ("pmi", "ppmi") else {"shift": shift}
    )
    found = fe.association(from_dense(n), measure=measure, memory=1 if seed % 2 else "1GB", **options)
    np.testing.assert_allclose(found.toarray(), naive.association(n, measure, **options), atol=2e-6)


def test_options_that_do_not_apply_are_refused(counts):
    for function, options, name in [
        (fe.association, {"measure": "ppmi", "shift": 5}, "shift"),
        (fe.association, {"measure": "nce", "smoothing": 0.5}, "smoothing"),
        (fe.train_svd, {"window": 3}, "window"),
        (fe.train_svd, {"solver": "exact", "iterations": 9}, "iterations"),
        (fe.train_sppmi, {"min_count": 3}, "min_count"),
        (fe.train_sppmi, {"shift": 1e9}, "lower shift"),
    ]:
        with pytest.raises(fe.FastembError, match=name):
            function(counts, **options)


@pytest.fixture(scope="module")
def wide_counts():
    return fe.count(zipf_lines(900, 4000), min_count=1)


@pytest.mark.parametrize(("solver", "tolerance"), [("randomized", 0.02), ("exact", 1e-4)])
def test_singular_values(wide_counts, solver, tolerance):
    matrix = fe.association(wide_counts).toarray()
    vectors = fe.train_svd(wide_counts, dim=20, eigen_power=0, solver=solver)
    np.testing.assert_allclose(
        vectors.singular_values, np.linalg.svd(matrix, compute_uv=False)[:20], rtol=tolerance
    )
    np.testing.assert_allclose(vectors.matrix.T @ vectors.matrix, np.eye(20), atol=1e-3)
    assert (vectors.matrix.max(axis=0) >= -vectors.matrix.min(axis=0)).all()


@pytest.mark.parametrize("shape", [(30, 12), (12, 30)])
@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_the_factors_split_the_singular_values(shape, power):
    counts = from_dense(np.random.default_rng(0).poisson(2, shape))
    u, s, vt = np.linalg.svd(fe.association(counts).toarray())
    vectors = fe.train_svd(counts, dim=5, eigen_power=power)
    np.testing.assert_allclose(np.abs(vectors.matrix), np.abs(u[:, :5] * s[:5] ** power), atol=1e-4)
    np.testing.assert_allclose(
        vectors.matrix @ vectors.context_matrix.T, u[:, :5] * s[:5] @ vt[:5], atol=1e-4
    )


@pytest.mark.parametrize(
    ("size", "solver"), [(4, "randomized"), (4, "exact"), (250, "randomized"), (250, "exact")]
)
def test_dim_above_the_rank_pads_with_zeros(size, solver):
    n = np.kron(np.diag([1, 2, 3]), np.ones((size, size)))
    counts = from_dense(np.pad(n, (0, 1)))
    with pytest.warns(fe.FastembWarning, match="rank 3"):
        vectors = fe.train_svd(counts, dim=20, solver=solver)
    assert not vectors.matrix[:, 3:].any() and not vectors.matrix[-1].any()
    np.testing.assert_allclose(
        vectors.matrix @ vectors.context_matrix.T, fe.association(counts).toarray(), atol=1e-3
    )


def test_the_svd_has_the_same_bytes_at_any_thread_count():
    counts = fe.count(zipf_lines(3000, 3000), min_count=1)
    one, many = (fe.train_svd(counts, dim=20, threads=threads) for threads in (1, 7))
    assert np.array_equal(one.matrix, many.matrix) and np.array_equal(one.context_matrix, many.context_matrix)


def test_every_stage_gives_the_same_from_disk(wide_counts, tmp_path):
    wide_counts.save(tmp_path / "counts.fe")
    mapped, small = fe.load(tmp_path / "counts.fe"), {"memory": "10KB", "temp_dir": tmp_path, "threads": 1}
    assert (fe.train_sppmi(mapped, **small).matrix != fe.train_sppmi(wide_counts).matrix).nnz == 0
    for train, options in ((fe.train_svd, {}), (fe.train_weighted, {"updates": 50_000, "init": "svd"})):
        expected = train(wide_counts, dim=8, threads=1, **options)
        np.testing.assert_allclose(
            train(mapped, dim=8, **small, **options).matrix, expected.matrix, atol=1e-3
        )
