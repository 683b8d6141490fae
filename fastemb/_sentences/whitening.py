"""This module whitens word vectors, weighted by their frequency (Yokoi et al., 2024)."""

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, DataError
from fastemb._base.threads import spans
from fastemb._models.lengths import unit_rows
from fastemb._models.vectors import Vectors, dense_rows_of, ngrams_of, with_rows

_SMALLEST_VARIANCE = 1e-8  # of the largest; a direction with less holds only rounding errors


def whitened(vectors: Vectors, probabilities: NDArray[np.float64]) -> Vectors:
    """Turn each vector into unit((v − mean) @ covariance^−½).

    The mean and the covariance are taken over running text. Zero rows stay zero.

    N-grams get the same map without the last step, so that their sum has the whitened word's direction.
    """
    rows, table = dense_rows_of(vectors), ngrams_of(vectors)
    shares = probabilities * (rows.inverse_lengths() > 0)
    parts = [slice(*span) for span in spans(len(rows), 4096)]
    total = shares.sum() or 1
    mean = np.sum([shares[part] @ rows.take(part) for part in parts], axis=0) / total
    weighted = ((rows.take(part) - mean) * np.sqrt(shares[part, None] / total) for part in parts)
    variances, directions = np.linalg.eigh(sum(block.T @ block for block in weighted))
    if not variances[-1] > _SMALLEST_VARIANCE**2 * (mean @ mean):
        raise DataError("whiten needs words with frequencies whose vectors differ")
    counted = np.count_nonzero(shares)
    if counted <= vectors.dim + 1:
        raise DataError(
            f"{OPTION.whiten} would make {counted} words in {vectors.dim} dimensions all unrelated; it needs "
            "far more words than dimensions"
        )
    kept = variances > _SMALLEST_VARIANCE * variances[-1]
    inverse_root = directions[:, kept] / np.sqrt(variances[kept]) @ directions[:, kept].T
    centre, transform = mean.astype(np.float32), inverse_root.astype(np.float32)

    def whiten(block: NDArray[np.float32]) -> NDArray[np.float32]:
        return (block - centre) @ transform * block.any(axis=1, keepdims=True)

    words = rows.mapped(lambda block: unit_rows(whiten(block)))
    return with_rows(vectors, words, table.rows.mapped(whiten) if table else None)
