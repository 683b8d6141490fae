"""This module finds the nearest rows of a model: in NumPy at first, and in a kernel once that pays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastemb._base.threads import blas_threads, run_all, spans, thread_count
from fastemb._models.dense_rows import DenseRows
from fastemb._models.rows import Rows
from fastemb._ranking.small_copies import Question

# Loading Numba and making the small copies take as long as many scans, which one query must not wait for.
_QUERIES_BEFORE_COPIES = 8
_VALUES_WORTH_COPIES = 1 << 18
_QUERIES_WORTH_A_THREAD = 64
_VALUES_AT_ONCE = 1 << 22
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class SearchResult:
    """A result has a row for each query, best first: row numbers in `ids` and their cosines in `scores`."""

    ids: NDArray[np.int64]
    scores: Floats


def top_k(blocks: Iterable[NDArray[np.float32]], queries: int, k: int) -> SearchResult:
    """Rank the columns of consecutive (queries, words) blocks in NumPy. Ties go to the earlier column."""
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


def _weights(question: Question, queries: slice, rows: slice | NDArray[np.int64]) -> Floats:
    assert question.doubts is not None
    sizes = question.sizes[rows]
    return sizes / (sizes + question.doubts[queries, None])


def _in_numpy(rows: Rows, question: Question, threads: int | None) -> SearchResult:
    count = len(question.units)
    best = SearchResult(np.empty((count, question.k), np.int64), np.empty((count, question.k), np.float32))
    rows.inverse_lengths()  # once, for all threads
    # Dividing the queries also spreads the ranking over the threads, which BLAS alone would not.
    workers = max(1, min(thread_count(threads), count // _QUERIES_WORTH_A_THREAD)) if count > 1 else 1
    size = max(1, min(1024, _VALUES_AT_ONCE // rows.shape[1], -(-count // workers)))
    rows = rows.on_threads(1 if workers > 1 else thread_count(threads))

    def blocks(queries: slice) -> Iterator[Floats]:
        first = 0
        for block in rows.cosine_blocks(question.units[queries], question.searched):
            own = slice(first, first + block.shape[1])
            yield block if question.doubts is None else block * _weights(question, queries, own)
            first = own.stop

    def rank(span: tuple[int, int]) -> None:
        queries = slice(*span)
        own = top_k(blocks(queries), span[1] - span[0], question.k)
        best.ids[queries] = own.ids
        best.scores[queries] = own.scores

    with blas_threads(1 if workers > 1 else threads):
        run_all(rank, spans(count, size), workers)
    return best


def _scored_again(rows: DenseRows, question: Question, ids: NDArray[np.int64]) -> SearchResult:
    """Score the winners in float64, so that no score depends on the way in which they were found."""
    scores = np.empty(ids.shape, np.float32)
    rows_at_once = max(1, _VALUES_AT_ONCE // rows.shape[1])
    for start, stop in spans(len(ids), max(1, rows_at_once // question.k)):
        queries = slice(start, stop)
        units = question.units[queries, :, None].astype(np.float64)
        for first, last in spans(question.k, rows_at_once):
            own = ids[queries, first:last]
            cosines = (rows.take(own) @ units)[..., 0] * rows.inverse_lengths()[own]
            weighted = cosines if question.doubts is None else cosines * _weights(question, queries, own)
            scores[queries, first:last] = weighted
    order = np.arange(len(ids))[:, None], np.lexsort((ids, -scores))
    return SearchResult(ids[order], scores[order])


def nearest_rows(rows: Rows, question: Question, threads: int | None) -> SearchResult:
    """Answer a question that has neither barred rows nor floors."""
    question = question._replace(k=min(question.k, question.searched))
    if not isinstance(rows, DenseRows) or not len(question.units):
        return _in_numpy(rows, question, threads)
    rows.queries_so_far += len(question.units)
    if rows.queries_so_far <= _QUERIES_BEFORE_COPIES or len(rows) * rows.shape[1] < _VALUES_WORTH_COPIES:
        return _scored_again(rows, question, _in_numpy(rows, question, threads).ids)
    found = rows.small_copies(threads).nearest(rows.as_bytes, question, threads)
    ids = found.rows if found.rows.shape[1] == question.k else found.best(question.k).rows
    return _scored_again(rows, question, ids)
