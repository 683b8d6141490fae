"""Truncated SVD of sparse rows: randomized block Krylov (Musco and Musco, 2015), or SciPy's ARPACK."""

import math

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.machine import SMALLER_MODEL, require_memory
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.threads import blas_threads, spans
from fastemb._counts.sparse_rows import SparseRows

Matrix = NDArray[np.float32]
# A singular value this far below the largest cannot be told from zero through a float32 Gram matrix.
_RANK_TOLERANCE = 1e-4
_LOST_DIRECTION = 1e-5


def default_iterations(dim: int) -> int:
    return max(5, 2 + math.ceil(2.4 * dim / _kernels.row_sums.PANEL))


def _orthonormal(block: Matrix, basis: Matrix, generator: np.random.Generator) -> Matrix:
    """Orthonormal columns that are orthogonal to `basis`. Random ones stand in where the rank runs out."""
    for _ in range(8):
        before = float(np.einsum("ij,ij->j", block, block).max())
        block -= basis @ (basis.T @ block)
        squares, directions = np.linalg.eigh((block.T @ block).astype(np.float64))
        sound = squares > max(_LOST_DIRECTION * max(before, squares[-1]), 1e-30)
        block = block @ (directions * sound / np.sqrt(np.where(sound, squares, 1))).astype(np.float32)
        if sound.all() and squares[0] > 1e-2 * max(before, squares[-1]):
            break
        if not sound.all():
            fresh = generator.standard_normal((len(block), int((~sound).sum())), np.float32)
            block[:, ~sound] = fresh / np.float32(np.sqrt(len(block)))
    return block


def _krylov_directions(
    matrix: SparseRows, transposed: SparseRows, dim: int, iterations: int, seed: int, resources: Resources
) -> Matrix:
    """The leading right singular vectors within the span of Q, AᵀAQ, (AᵀA)²Q and so on.

    Keeping every iterate reaches the accuracy of plain power iteration with half the products.
    """
    width, threads, generator = _kernels.row_sums.PANEL, resources.threads, np.random.default_rng(seed)
    size = iterations * width
    basis = resources.budget.allocate(matrix.width * size, np.float32, "the SVD's basis").reshape(-1, size)
    projected = np.zeros((size, size))  # basisᵀ AᵀA basis, which is block tridiagonal
    block = transposed.times(generator.random((len(matrix), width), np.float32) - np.float32(0.5), threads)
    with Stage(resources.progress, "svd", "iterations", iterations) as stage:
        for start, stop in spans(size, width):
            basis[:, start:stop] = block = _orthonormal(block, basis[:, :start], generator)
            block = transposed.times(matrix.times(block, threads), threads)
            recent = slice(max(0, start - width), stop)
            projected[recent, start:stop] = overlap = basis[:, recent].T @ block
            block -= basis[:, recent] @ overlap
            stage.advance(1)
    return basis @ np.linalg.eigh(projected, "U")[1][:, : -dim - 1 : -1].astype(np.float32)


def _gram_directions(matrix: SparseRows, dim: int) -> Matrix:
    """Exact, for a matrix with few columns."""
    gram, sparse = np.zeros((matrix.width, matrix.width)), matrix.to_scipy()
    for start, stop in spans(len(matrix), max(1, (1 << 22) // matrix.width)):
        part = sparse[start:stop].toarray().astype(np.float64)
        gram += part.T @ part
    return np.linalg.eigh(gram)[1][:, : -dim - 1 : -1].astype(np.float32)


def _arpack_directions(matrix: SparseRows, dim: int, seed: int) -> Matrix:
    from scipy.sparse.linalg import svds

    start = np.random.default_rng(seed).standard_normal(matrix.width).astype(np.float32)
    return svds(matrix.to_scipy(), dim, v0=start, return_singular_vectors="vh")[2].T.astype(np.float32)


def truncated_svd(
    matrix: SparseRows, dim: int, solver: str, iterations: int, seed: int, resources: Resources
) -> tuple[Matrix, NDArray[np.float64], Matrix]:
    """U, the singular values from the largest down, and V. Past the rank all three hold zeros."""
    require_memory(8 * (len(matrix) + matrix.width) * dim, f"an SVD at dim {dim:,}", SMALLER_MODEL)
    # Work on the side with fewer columns, where the basis is smaller.
    tall, wide = matrix, matrix.transposed(resources.budget, resources.threads)
    if flipped := len(matrix) < matrix.width:
        tall, wide = wide, tall
    with blas_threads(resources.threads):
        if tall.width <= (iterations + 1) * _kernels.row_sums.PANEL:
            right = _gram_directions(tall, dim)
        elif solver == "exact":
            right = _arpack_directions(tall, dim, seed)
        else:
            right = _krylov_directions(tall, wide, dim, iterations, seed, resources)
    left = tall.times(right, resources.threads)
    values = np.sqrt(np.einsum("ij,ij->j", left, left, dtype=np.float64))
    values[values <= _RANK_TOLERANCE * values.max()] = 0
    left *= np.divide(1, values, out=np.zeros_like(values), where=values > 0).astype(np.float32)
    if flipped:
        left, right = right, left
    signs = np.where(left.max(axis=0) >= -left.min(axis=0), 1, -1).astype(np.float32) * (values > 0)
    order = np.argsort(-values, kind="stable")
    padding = dim - len(values)

    def arranged(vectors: Matrix) -> Matrix:
        vectors *= signs
        if padding or (np.diff(order) < 0).any():
            vectors = np.pad(vectors[:, order], ((0, 0), (0, padding)))
        return vectors

    return arranged(left), np.pad(values[order], (0, padding)), arranged(right)
