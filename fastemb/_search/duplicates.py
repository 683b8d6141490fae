"""This module finds all pairs of unit rows whose cosine reaches a threshold, a block at a time."""

import threading
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, DataError
from fastemb._base.progress import ProgressOption, Stage
from fastemb._base.threads import blas_threads, ordered_map, spans

ROWS_PER_BLOCK = 1024
_ROUNDING = 2e-6  # equal rows may have a cosine this far below 1
_PAIR = np.dtype([("first", np.int64), ("second", np.int64), ("score", np.float32)])


def _shortened(rows: NDArray[np.float32], kept: int) -> NDArray[np.float32]:
    """Return the first columns and the rest's length. By Cauchy and Schwarz, no product gets smaller."""
    short = rows[:, : kept + 1].copy()
    short[:, kept] = np.sqrt(np.einsum("ij,ij->i", rows[:, kept:], rows[:, kept:]))
    return short


def floor_of(threshold: float) -> float:
    return max(threshold - _ROUNDING, 1e-30)


def rows_that_may_reach(
    rows: NDArray[np.float32], others: NDArray[np.float32], threshold: float
) -> NDArray[np.intp]:
    """Return the rows that a product of shortened rows cannot rule out, as few are at a high threshold."""
    dim = rows.shape[1]
    kept = max(31, int(5 * (1 - threshold) * dim))
    if 2 * kept > dim:
        return np.arange(len(rows))
    bounds = _shortened(rows, kept) @ _shortened(others, kept).T
    return np.flatnonzero(bounds.max(axis=1) >= floor_of(threshold) - _ROUNDING)


def close_pairs(
    rows: NDArray[np.float32], threshold: float, most: int, threads: int, progress: ProgressOption
) -> NDArray[np.void]:
    """Return the pairs whose cosine reaches the threshold, best first."""
    floor = floor_of(threshold)
    blocks = spans(len(rows), ROWS_PER_BLOCK)

    # A thread counts its pairs before it builds them, or each thread could hold a million too many.
    total = 0
    counting = threading.Lock()

    def count(pairs: int) -> None:
        nonlocal total
        with counting:
            total += pairs
        if total > most:
            raise DataError(
                f"more than {most:,} pairs reach {threshold:g}; raise {OPTION.threshold} or "
                f"{OPTION.max_pairs}, or ask for groups"
            )

    def search(pair: tuple[tuple[int, int], tuple[int, int]]) -> NDArray[np.void]:
        count(0)  # another thread may have found too many
        (top, bottom), (left, right) = pair
        upper = rows[top:bottom]
        lower = rows[left:right]
        live = np.arange(len(upper)) if top == left else rows_that_may_reach(upper, lower, threshold)
        cosines = upper[live] @ lower.T
        hits = np.flatnonzero(cosines.max(axis=1) >= floor)
        is_close = (cosines >= floor)[hits]
        if top == left:
            is_close &= hits[:, None] < np.arange(right - left)
        count(int(np.count_nonzero(is_close)))
        first, second = np.nonzero(is_close)
        found = np.empty(len(first), _PAIR)
        found["first"], found["second"] = top + live[hits[first]], left + second
        found["score"] = np.clip(cosines[hits[first], second], threshold, 1)
        return found

    parts = [np.empty(0, _PAIR)]
    with (
        blas_threads(1),
        Stage(progress, "comparing", "blocks", len(blocks) * (len(blocks) + 1) // 2) as stage,
        ordered_map(search, combinations_with_replacement(blocks, 2), threads) as results,
    ):
        for found in results:
            if len(found):
                parts.append(found)
            stage.advance(1)
    pairs = np.concatenate(parts)
    return pairs[np.lexsort((pairs["second"], pairs["first"], -pairs["score"]))]
