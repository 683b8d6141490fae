"""This module computes the truncated SVD of sparse rows.

It uses randomized block Krylov iteration (Musco and Musco, 2015), or SciPy's ARPACK.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.aligned import aligned_zeros
from fastemb._base.keys import fill_uniformly, random_key
from fastemb._base.machine import SMALLER_MODEL, require_memory
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.threads import blas_threads, by_rows, ordered_map, spans
from fastemb._counts.sparse_rows import SparseRows

Matrix = NDArray[np.float32]
# A singular value this far below the largest cannot be told from zero through a float32 Gram matrix.
_RANK_TOLERANCE = 1e-4
_LOST_DIRECTION = 1e-5


def default_iterations(dim: int) -> int:
    return max(5, 2 + math.ceil(2.4 * dim / _kernels.row_sums.PANEL))


def _inner(left: Matrix, right: Matrix, threads: int) -> Matrix:
    return np.sum(by_rows(lambda rows: left[rows].T @ right[rows], len(left), threads), axis=0)


def _orthonormalise(block: Matrix, basis: Matrix, seed: int, threads: int) -> None:
    """Make the block's columns orthonormal, and orthogonal to `basis`, in place.

    Random columns stand in where the rank runs out.
    """

    def subtract(overlap: Matrix, rows: slice) -> Matrix:
        block[rows] -= basis[rows] @ overlap
        return block[rows].T @ block[rows]

    def turn(rotation: Matrix, rows: slice) -> None:
        block[rows] = block[rows] @ rotation

    for attempt in range(8):
        overlap = _inner(basis, block, threads)
        gram = np.sum(by_rows(partial(subtract, overlap), len(block), threads), axis=0, dtype=np.float64)
        squares, directions = np.linalg.eigh(gram)
        largest = max(squares[-1], (np.diag(gram) + np.square(overlap).sum(axis=0)).max())  # before, too
        sound = squares > max(_LOST_DIRECTION * largest, 1e-30)
        rotation = directions * sound / np.sqrt(np.where(sound, squares, 1))
        by_rows(partial(turn, rotation.astype(np.float32)), len(block), threads)
        lost = int((~sound).sum())
        if lost:  # they come first
            key = random_key(seed, basis.shape[1], attempt) % 2**63
            fill_uniformly(block[:, :lost], key, math.sqrt(len(block) / 12), threads)
        elif squares[0] > 1e-2 * largest:
            return


def _krylov_directions(
    matrix: SparseRows, transposed: SparseRows, dim: int, iterations: int, seed: int, resources: Resources
) -> Matrix:
    """Return the leading right singular vectors within the span of Q, AᵀAQ, (AᵀA)²Q and so on.

    Keeping every iterate reaches the accuracy of plain power iteration with half the products.
    """
    width, threads = _kernels.row_sums.PANEL, resources.threads
    size = iterations * width
    basis = resources.budget.allocate(matrix.width * size, np.float32, "the SVD's basis").reshape(-1, size)
    projected = np.zeros((size, size))  # basisᵀ AᵀA basis, which is block tridiagonal
    block = aligned_zeros(len(matrix), width)
    fill_uniformly(block, seed, 1, threads)
    block = transposed.times(block, threads)

    def store(start: int, rows: slice) -> None:
        basis[rows, start : start + width] = block[rows]

    def subtract(recent: slice, overlap: Matrix, rows: slice) -> None:
        block[rows] -= basis[rows, recent] @ overlap

    with Stage(resources.progress, "svd", "iterations", iterations) as stage:
        for start, stop in spans(size, width):
            _orthonormalise(block, basis[:, :start], seed, threads)
            by_rows(partial(store, start), len(block), threads)
            block = transposed.times(matrix.times(block, threads), threads)
            recent = slice(max(0, start - width), stop)
            projected[recent, start:stop] = overlap = _inner(basis[:, recent], block, threads)
            if stop < size:
                by_rows(partial(subtract, recent, overlap), len(block), threads)
            stage.advance(1)
    leading = np.linalg.eigh(projected, "U")[1][:, : -dim - 1 : -1].astype(np.float32)
    directions = np.empty((len(basis), leading.shape[1]), np.float32)
    by_rows(lambda rows: np.matmul(basis[rows], leading, out=directions[rows]), len(basis), threads)
    return directions


def _gram_directions(matrix: SparseRows, dim: int, threads: int) -> Matrix:
    """Return the exact leading right singular vectors of a matrix with few columns, from its Gram matrix."""

    def gram(span: tuple[int, int]) -> NDArray[np.float64]:
        part = sparse[slice(*span)].toarray().astype(np.float64)
        return part.T @ part

    sparse, parts = matrix.to_scipy(), spans(len(matrix), max(1, (1 << 20) // matrix.width))
    with ordered_map(gram, parts, threads) as grams:
        return np.linalg.eigh(sum(grams))[1][:, : -dim - 1 : -1].astype(np.float32)


def _arpack_directions(matrix: SparseRows, dim: int, seed: int) -> Matrix:
    from scipy.sparse.linalg import svds

    start = np.random.default_rng(seed).standard_normal(matrix.width).astype(np.float32)
    return svds(matrix.to_scipy(), dim, v0=start, return_singular_vectors="vh")[2].T.astype(np.float32)


def scale_columns(matrix: Matrix, factors: NDArray[Any], threads: int) -> None:
    by_rows(
        lambda rows: np.multiply(matrix[rows], factors.astype(np.float32), out=matrix[rows]),
        len(matrix),
        threads,
    )


def _bytes_needed(matrix: SparseRows, dim: int, solver: str, iterations: int) -> int:
    short_side = min(len(matrix), matrix.width)
    directions = min(short_side, (iterations + 1) * _kernels.row_sums.PANEL)
    # The small problem is float64, and LAPACK takes room for four more copies of it.
    while_solving = 40 * directions**2
    if solver == "exact" and directions < short_side:
        while_solving = 4 * (len(matrix) + matrix.width) * 2 * dim + 32 * dim**2
    factors = 8 * (len(matrix) + matrix.width) * dim
    return max(factors, while_solving + 4 * short_side * dim)


def truncated_svd(
    matrix: SparseRows, dim: int, solver: str, iterations: int, seed: int, resources: Resources
) -> tuple[Matrix, NDArray[np.float64], Matrix]:
    """Return U, the singular values from the largest down, and V. Past the rank all three hold zeros."""
    require_memory(_bytes_needed(matrix, dim, solver, iterations), f"an SVD at dim {dim:,}", SMALLER_MODEL)
    # Work on the side with fewer columns, where the basis is smaller.
    tall, wide, threads = matrix, matrix.transposed(resources.budget, resources.threads), resources.threads
    flipped = len(matrix) < matrix.width
    if flipped:
        tall, wide = wide, tall
    with blas_threads(threads if solver == "exact" else 1):  # our own threads round alike at any number
        if tall.width <= (iterations + 1) * _kernels.row_sums.PANEL:
            right = _gram_directions(tall, dim, threads)
        elif solver == "exact":
            right = _arpack_directions(tall, dim, seed)
        else:
            right = _krylov_directions(tall, wide, dim, iterations, seed, resources)
    left = tall.times(right, threads)
    squares = by_rows(
        lambda rows: np.einsum("ij,ij->j", left[rows], left[rows], dtype=float), len(left), threads
    )
    values = np.sqrt(np.sum(squares, axis=0))
    values[values <= _RANK_TOLERANCE * values.max()] = 0
    signed = right if flipped else left
    ends = np.vstack(by_rows(lambda rows: (signed[rows].min(0), signed[rows].max(0)), len(signed), threads))
    signs = np.where(ends.max(axis=0) >= -ends.min(axis=0), 1, -1) * (values > 0)
    scale_columns(left, signs / np.where(values > 0, values, 1), threads)
    scale_columns(right, signs, threads)
    order, padding = np.argsort(-values, kind="stable"), dim - len(values)
    if padding or (np.diff(order) < 0).any():
        left, right = (np.pad(vectors[:, order], ((0, 0), (0, padding))) for vectors in (left, right))
    return right if flipped else left, np.pad(values[order], (0, padding)), left if flipped else right
