"""This module finds the lengths of rows, for cosines."""

import math

import numpy as np
from numpy.typing import NDArray

from fastemb._base.threads import spans

LEAST_PLAIN_SQUARE = 1e-30  # a shorter vector loses digits in float32


def inverse_lengths(squared: NDArray[np.floating]) -> NDArray[np.float32]:
    """Return 1 / length for each row, and 0 for a zero row, whose cosine with anything is then 0."""
    lengths = np.sqrt(squared)
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-38).astype(np.float32)


def squared_lengths(rows: NDArray[np.float32]) -> NDArray[np.float64]:
    squared = np.einsum("ij,ij->i", rows, rows).astype(np.float64)
    doubtful = np.flatnonzero(
        ~((squared > LEAST_PLAIN_SQUARE) & (squared < np.inf))
    )  # beyond float32's range
    for start, stop in spans(len(doubtful), 1024):
        part = rows[doubtful[start:stop]]
        squared[doubtful[start:stop]] = np.einsum("ij,ij->i", part, part, dtype=np.float64)
    return squared


def unit_rows(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    if len(rows) == 1:  # as for one query, where the general way takes three times as long
        squared = float(np.einsum("ij,ij->i", rows, rows)[0])
        if LEAST_PLAIN_SQUARE < squared < math.inf:
            return rows * np.float32(1 / math.sqrt(squared))
    return rows * inverse_lengths(squared_lengths(rows))[:, None]
