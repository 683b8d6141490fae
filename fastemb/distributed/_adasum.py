"""Merging the workers' changes row by row with Adasum (Maleki et al., 2021)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Changes(NamedTuple):
    """Distinct row numbers in order, and what to add to each."""

    rows: NDArray[np.intp]
    deltas: NDArray[np.float32]


def _keep_share(overlap: NDArray[np.float32], deltas: NDArray[np.float32]) -> NDArray[np.float32]:
    squared = 2 * np.einsum("ij,ij->i", deltas, deltas)
    return (1 - np.divide(overlap, squared, out=np.zeros_like(overlap), where=squared > 1e-30))[:, None]


def _combine(first: Changes, second: Changes) -> Changes:
    rows = np.union1d(first.rows, second.rows)
    a, b = np.zeros((2, len(rows), first.deltas.shape[1]), np.float32)
    a[np.searchsorted(rows, first.rows)], b[np.searchsorted(rows, second.rows)] = first.deltas, second.deltas
    overlap = np.einsum("ij,ij->i", a, b)
    a *= _keep_share(overlap, a)
    b *= _keep_share(overlap, b)
    return Changes(rows, np.add(a, b, out=a))


def adasum(changes: Sequence[Changes]) -> Changes:
    """Unrelated changes add and equal ones average. The tree is fixed, as this is not associative."""
    if len(changes) == 1:
        return changes[0]
    half = len(changes) // 2
    return _combine(adasum(changes[:half]), adasum(changes[half:]))
