"""This module finds the k best scores of each query, a block of words at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastemb._base.options import whole
from fastemb._base.threads import blas_threads, run_all, spans, thread_count
from fastemb._models.lengths import unit_rows
from fastemb._models.rows import Rows

_QUERIES_WORTH_A_THREAD = 64
_QUERY_VALUES_AT_ONCE = 1 << 24


@dataclass(frozen=True)
class SearchResult:
    """A result has a row for each query, best first: row numbers in `ids` and their cosines in `scores`."""

    ids: NDArray[np.int64]
    scores: NDArray[np.float32]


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


def weighted(
    blocks: Iterable[NDArray[np.float32]], weights: NDArray[np.float32]
) -> Iterator[NDArray[np.float32]]:
    """Multiply consecutive blocks of scores by `weights`, whose last axis has an entry for each word."""
    first = 0
    for block in blocks:
        yield block * weights[..., first : first + block.shape[1]]
        first += block.shape[1]


def nearest_rows(
    rows: Rows,
    queries: NDArray[np.float32],
    k: int,
    searched: int,
    threads: int | None,
    *,
    hidden: NDArray[np.bool_] | None = None,
) -> SearchResult:
    """Return each query's k nearest among the first `searched` rows. A `hidden` row scores −∞."""
    k = min(whole("k", k), searched)
    ids, scores = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), np.float32)
    rows.inverse_lengths()  # once, for all threads
    floors = np.where(hidden, np.float32(-np.inf), 0) if hidden is not None and hidden.any() else None
    # Dividing the queries also spreads the ranking over the threads, which BLAS alone would not.
    workers = max(1, min(thread_count(threads), len(queries) // _QUERIES_WORTH_A_THREAD))
    size = max(1, min(1024, _QUERY_VALUES_AT_ONCE // rows.shape[1], -(-len(queries) // workers)))
    rows = rows.on_threads(1 if workers > 1 else thread_count(threads))

    def blocks(units: NDArray[np.float32]) -> Iterator[NDArray[np.float32]]:
        first = 0
        for block in rows.cosine_blocks(units, searched):
            yield block if floors is None else block + floors[first : first + block.shape[1]]
            first += block.shape[1]

    def rank(span: tuple[int, int]) -> None:
        part = slice(*span)
        best = top_k(blocks(unit_rows(queries[part])), span[1] - span[0], k)
        ids[part], scores[part] = best.ids, best.scores

    with blas_threads(1 if workers > 1 else threads):
        run_all(rank, spans(len(queries), size), workers)
    return SearchResult(ids, scores)
