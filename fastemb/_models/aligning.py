"""This module rotates one model onto another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import DataError
from fastemb._base.threads import blas_threads
from fastemb._base.words import positions_in
from fastemb._models.lengths import unit_rows
from fastemb._models.vectors import Vectors, dense_rows_of, ngrams_of, require_dense, with_rows

_MOST_ANCHORS = 50_000  # rarer words would add only noise and memory


def common_rows(first: Vectors, second: Vectors) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return both models' rows of their common words, the most frequent in both first.

    A row of zeros counts as no word.
    """
    for model in (first, second):
        require_dense(model, "aligning")
    if first.dim != second.dim:
        raise DataError(f"the models have dim {first.dim} and dim {second.dim}; train both with the same dim")
    others = positions_in(second.words, first.words)
    present = [dense_rows_of(model).inverse_lengths() > 0 for model in (first, second)]
    rows = np.flatnonzero((others >= 0) & present[0] & present[1][others])
    if len(rows) < min(first.dim, max(1, *(int(found.sum()) for found in present))):
        raise DataError(
            f"the models have only {len(rows):,} words in common, and turning {first.dim} dimensions onto "
            "each other takes at least as many; were they made with the same tokenizer?"
        )
    order = np.argsort(-_frequencies(first, second, rows, others[rows]), kind="stable")
    return rows[order], others[rows][order]


def _frequencies(first: Vectors, second: Vectors, rows: NDArray[np.intp], others: NDArray[np.intp]) -> Any:
    """Return each word's count in the model where it is rarer. Without counts, the order stands in."""
    if first.counts is None or second.counts is None:
        return -np.maximum(rows, others)
    return np.minimum(first.counts[rows], second.counts[others])


def rotation(source: NDArray[np.float32], target: NDArray[np.float32]) -> NDArray[np.float32]:
    from scipy.linalg import orthogonal_procrustes

    return orthogonal_procrustes(unit_rows(source), unit_rows(target))[0].astype(np.float32)


def rotation_onto(vectors: Vectors, target: Vectors) -> NDArray[np.float32]:
    rows, others = (found[:_MOST_ANCHORS] for found in common_rows(vectors, target))
    return rotation(dense_rows_of(vectors).take(rows), dense_rows_of(target).take(others))


def align(vectors: Vectors, target: Vectors, *, threads: int | None = None) -> Vectors:
    """Rotate one model onto another, so that their vectors of the same word can be compared.

    Args:
        vectors: The model to rotate.
        target: The model to match. The rotation is fitted on the words that both have.

    Returns:
        `vectors` after the rotation, with its context vectors and n-grams. Its own cosines do not change.

    Raises:
        ValueError: The models differ in `dim`, or have too few words in common.
        TypeError: One of them is not dense `Vectors`.
    """
    with blas_threads(threads):
        turn, table, contexts = rotation_onto(vectors, target), ngrams_of(vectors), vectors.context_matrix
        rows = dense_rows_of(vectors).mapped(lambda block: block @ turn)
        ngrams = table.rows.mapped(lambda block: block @ turn) if table else None
        return with_rows(vectors, rows, ngrams, None if contexts is None else contexts @ turn)
