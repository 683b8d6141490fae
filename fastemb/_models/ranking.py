"""The k best scores of each query, taken a block of words at a time."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import ArgumentTypeError, DataError
from fastemb._base.threads import spans


@dataclass(frozen=True)
class SearchResult:
    """One row for each query, best first: row numbers in `ids` and their cosines in `scores`."""

    ids: NDArray[np.int64]
    scores: NDArray[np.float32]


def finite_floats(values: object, name: str, ndim: int, width: int | None = None) -> NDArray[np.float32]:
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "fiub":
            raise TypeError
    except (TypeError, ValueError):
        raise ArgumentTypeError(f"{name} must be an array of real numbers, not {values!r:.60}") from None
    if array.ndim != ndim or (width is not None and array.shape[-1] != width):
        wanted = f"({'n, ' * (ndim - 1)}{'dim' if width is None else width}{',' * (ndim == 1)})"
        raise DataError(f"{name} must have the shape {wanted}, not {array.shape}")
    with np.errstate(over="ignore"):
        array = np.ascontiguousarray(array, np.float32)
    if not all_finite(array):
        row = int(np.argwhere(~np.isfinite(array))[0, 0])
        raise DataError(f"{name} holds NaN or infinity (as float32) at index {row}")
    return array


def all_finite(array: NDArray[np.floating]) -> bool:
    """Without a temporary of the array's size: NaN and infinity show in the extremes."""
    return array.size == 0 or bool(np.isfinite(array.min()) and np.isfinite(array.max()))


def inverse_lengths(squared: NDArray[np.floating]) -> NDArray[np.float32]:
    """1/length, and 0 for a zero row, whose cosine with anything is then 0."""
    lengths = np.sqrt(squared)
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-38).astype(np.float32)


def squared_lengths(rows: NDArray[np.float32]) -> NDArray[np.float64]:
    squared = np.einsum("ij,ij->i", rows, rows).astype(np.float64)
    doubtful = np.flatnonzero(~((squared > 1e-30) & (squared < np.inf)))  # beyond float32's range
    for start, stop in spans(len(doubtful), 1024):
        part = rows[doubtful[start:stop]]
        squared[doubtful[start:stop]] = np.einsum("ij,ij->i", part, part, dtype=np.float64)
    return squared


def unit_rows(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    return rows * inverse_lengths(squared_lengths(rows))[:, None]


def top_k(blocks: Iterable[NDArray[np.float32]], queries: int, k: int) -> SearchResult:
    """Rank the columns of consecutive (queries, words) blocks. Ties go to the earlier column."""
    ids, scores = np.empty((queries, 0), np.int64), np.empty((queries, 0), np.float32)
    first = 0
    for block in blocks:
        held, width = scores.shape[1], block.shape[1]
        # Few scores beat the k-th best so far, and only those are sorted.
        if held == k:
            promising = block > scores[:, -1:]
        else:
            rank = max(0, width - k)
            promising = block >= np.partition(block, rank, axis=1)[:, rank : rank + 1]
        found = np.flatnonzero(promising)
        if len(found):
            rows, columns = np.divmod(found, width)
            per_row = np.bincount(rows, minlength=queries)
            places = np.arange(len(found)) - (np.cumsum(per_row) - per_row)[rows]
            new_ids = np.zeros((queries, per_row.max()), np.int64)
            new_scores = np.full(new_ids.shape, -np.inf, np.float32)
            new_ids[rows, places], new_scores[rows, places] = first + columns, block[rows, columns]
            ids, scores = np.hstack([ids, new_ids]), np.hstack([scores, new_scores])
            order = np.argsort(-scores, axis=1, kind="stable")[:, : min(k, held + width)]
            ids, scores = np.take_along_axis(ids, order, 1), np.take_along_axis(scores, order, 1)
        first += width
    return SearchResult(ids, scores)
