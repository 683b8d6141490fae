"""Sparse rows are built, multiplied and transposed rightly, in memory and on disk."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastemb._base.spill import Budget, SharedArray
from fastemb._counts import sparse_rows
from fastemb._counts.sparse_rows import SparseRows

SIDES = st.integers(1, 40)


def random_matrix(rows, columns, dtype):
    generator = np.random.default_rng(rows * 100 + columns)
    return (generator.random((rows, columns)) * (generator.random((rows, columns)) < 0.2)).astype(dtype)


@given(SIDES, SIDES, st.sampled_from([1, 63, 64, 130]))
def test_product(rows, columns, width):
    matrix, dense = (
        random_matrix(rows, columns, np.float32),
        np.random.default_rng(0).random((columns, width), np.float32),
    )
    found = SparseRows.from_scipy(sparse.csr_array(matrix))
    np.testing.assert_allclose(found.times(dense, 2), matrix @ dense, rtol=1e-5)
    np.testing.assert_allclose(
        found.times(dense, 1, slice(rows // 2, rows)), matrix[rows // 2 :] @ dense, rtol=1e-5
    )


@given(SIDES, SIDES, st.sampled_from([np.float32, np.float64]), st.sampled_from([1, 10**9]))
def test_transpose_and_marginals(monkeypatch, rows, columns, dtype, memory):
    monkeypatch.setattr(sparse_rows, "CELLS_PER_TASK", 2)
    matrix = random_matrix(rows, columns, dtype)
    found = SparseRows.from_scipy(sparse.csr_array(matrix)).transposed(Budget(memory), 3)
    expected = sparse.csr_array(matrix.T)
    assert np.array_equal(found.columns, expected.indices) and np.array_equal(
        found.to_scipy().toarray(), matrix.T
    )
    if dtype is np.float64:
        for axis, sums in enumerate(found.marginals(2, power=0.5)):
            np.testing.assert_allclose(sums, np.sqrt(matrix).sum(axis=axis))


@given(st.lists(st.integers(0, 9), max_size=20), st.sampled_from([0, 99, 10**6]))
def test_parts_are_filled_in_any_order_in_memory_and_beyond_it(lengths, memory):
    with SharedArray(np.int64, Budget(memory), 50) as shared:
        for number, part in reversed([*enumerate(map(shared.reserve, lengths))]):
            part[:] = number
        whole = shared.finish(2)
    assert np.array_equal(whole, np.repeat(range(len(lengths)), lengths))


def test_too_little_disk_is_known_up_front(tmp_path):
    with pytest.raises(OSError, match="temp_dir"):
        Budget(1, tmp_path).allocate(10**15, np.int64, "a large array")
