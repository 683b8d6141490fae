"""This module ranks an index's texts by their cosines, by BM25, or by both. Rows count through all parts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._models.lengths import unit_rows
from fastemb._search.bm25 import Matches, ScoredRows
from fastemb._search.parts import Contents, IdArray
from fastemb._search.terms import QueryTerms

KEYWORD_WEIGHT = 1.0
_CANDIDATES = 100  # of each side, unless more hits are wanted
_LONG_QUERY = 40  # words
_HITS_FED_BACK = 3
_RANGE_OF_COSINES = 2
Vectors = NDArray[np.float32]


class Found(NamedTuple):
    """These are the rows that one query has found, and their scores, best first."""

    rows: NDArray[np.int64]
    scores: NDArray[np.float32]


def _best(candidates: ScoredRows, k: int) -> ScoredRows:
    """Return each query's k best in order. Ties go to the earlier row."""
    scores = np.where(candidates.rows < 0, np.float32(-np.inf), candidates.scores)
    order = np.lexsort((candidates.rows, -scores))[:, :k]
    queries = np.arange(len(order))[:, None]
    return ScoredRows(candidates.rows[queries, order], scores[queries, order])


def _found(candidates: ScoredRows, k: int) -> list[Found]:
    rows, scores = _best(candidates, k)
    counts = np.count_nonzero(rows >= 0, axis=1).tolist()
    return [Found(rows[query, :count], scores[query, :count]) for query, count in enumerate(counts)]


def _nearest(
    contents: Contents, vectors: Vectors, k: int, among: IdArray | None, threads: int | None
) -> ScoredRows:
    """Return the k nearest texts of each part. A query of zeros has none."""
    rows = [np.empty((len(vectors), 0), np.int64)]
    cosines = [np.empty((len(vectors), 0), np.float32)]
    for part, span in contents.with_spans():
        own_rows, own_cosines = part.nearest(vectors, k, among, threads)
        rows.append(span.start + own_rows)
        cosines.append(own_cosines)
    has_vector = vectors.any(axis=1, keepdims=True)
    return ScoredRows(np.where(has_vector, np.hstack(rows), -1), np.clip(np.hstack(cosines), -1, 1))


def by_cosine(
    contents: Contents, vectors: Vectors, k: int, among: IdArray | None, threads: int | None
) -> list[Found]:
    return _found(_nearest(contents, vectors, k, among, threads), k)


def by_bm25(contents: Contents, terms: QueryTerms, k: int) -> list[Found]:
    no_rows = np.empty((len(terms.offsets) - 1, 0), np.int64)
    return _found(Matches(contents, terms).candidates(k, no_rows, None), k)


def by_cosine_and_bm25(
    contents: Contents,
    vectors: Vectors,
    terms: QueryTerms,
    keyword_weight: float,
    k: int,
    among: IdArray | None,
    threads: int | None,
) -> list[Found]:
    """Rank the best texts of each side by their cosine plus their share of the query's best BM25.

    The cosine is that with the query after its best few matches have turned it toward themselves. Both those
    and the best BM25 come from all texts, so that `among` changes no score.
    """
    count = min(max(k, _CANDIDATES), contents.row_count)
    nearest = _nearest(contents, vectors, count, among, threads)
    if len(contents.parts) > 1:
        nearest = _best(nearest, count)
    matches = Matches(contents, terms)
    sole = matches.sole_texts()
    other_rows = np.hstack([sole, nearest.rows])
    candidates = matches.candidates(count, other_rows, None)
    best_bm25 = np.maximum(candidates.scores.max(axis=1), np.finfo(np.float32).tiny)
    # A long query shares some words with any text by chance, and its vector is the more reliable.
    weights = keyword_weight * _LONG_QUERY / np.maximum(terms.lengths, _LONG_QUERY)

    def fused(rows: NDArray[np.int64], bm25: NDArray[np.float32], units: Vectors) -> ScoredRows:
        scores = contents.products(rows, units) + weights[:, None] * (bm25 / best_bm25[:, None])
        for sole_rows in sole.T:  # such a text gains more than any other can score
            scores[rows == sole_rows[:, None]] += _RANGE_OF_COSINES + keyword_weight
        return ScoredRows(rows, scores.astype(np.float32))

    units = unit_rows(vectors)
    matching_rows = np.ascontiguousarray(candidates.rows[:, :count])
    leading = _best(fused(matching_rows, candidates.scores[:, :count], units), _HITS_FED_BACK)
    turned = unit_rows(units + contents.vectors_at(leading.rows).sum(axis=1) / _HITS_FED_BACK)
    if among is not None:
        candidates = matches.candidates(count, other_rows, among)
    return _found(fused(*candidates, turned), k)
