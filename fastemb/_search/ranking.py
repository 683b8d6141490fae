"""This module ranks an index's texts by their cosines, by BM25, or by both. Rows count through all parts."""

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.threads import run_all, thread_count
from fastemb._models.lengths import unit_rows
from fastemb._ranking.best import ScoredRows
from fastemb._ranking.small_copies import QUERIES_WORTH_A_THREAD, spans_of_queries
from fastemb._search.bm25 import CANDIDATES, Matches
from fastemb._search.parts import Contents, IdArray, Matrix
from fastemb._search.terms import QueryTerms

KEYWORD_WEIGHT = 1.0
_LONG_QUERY = 40  # words
_HITS_FED_BACK = 3
_RANGE_OF_COSINES = 2
_FEW_ALLOWED = 256  # texts, which are all scored
_ROUNDING = 1e-5


def _nearest(
    contents: Contents, units: Matrix, k: int, floors: Matrix, among: IdArray | None, threads: int | None
) -> ScoredRows:
    """Return each query's k nearest texts above its floor, in order."""
    if not contents.parts or not len(units):
        return ScoredRows.empty(len(units), 0)
    found = [
        part.nearest(units, k, floors, among, threads).shifted(span.start)
        for part, span in contents.with_spans()
    ]
    return ScoredRows.joined(found).best(k)


def _floors_of(vectors: Matrix) -> Matrix:
    """Return floors under which a query of zeros finds nothing by its cosines, and any other everything."""
    return np.where(vectors.any(axis=1), np.float32(-np.inf), np.float32(np.inf))


def by_cosine(
    contents: Contents, vectors: Matrix, k: int, among: IdArray | None, threads: int | None
) -> ScoredRows:
    rows, cosines = _nearest(contents, unit_rows(vectors), k, _floors_of(vectors), among, threads)
    return ScoredRows(rows, np.clip(cosines, -1, 1))


def by_bm25(contents: Contents, terms: QueryTerms, k: int) -> ScoredRows:
    return Matches(contents, terms).best(k, None)


class Fusion:
    """A text scores its cosine plus its share of the query's best BM25.

    The cosine is that with the query after its best few matches have turned it toward themselves. Both those
    and the best BM25 come from all texts, so that neither `among` nor `k` changes a score.
    """

    def __init__(self, contents: Contents, vectors: Matrix, terms: QueryTerms, weight: float, k: int) -> None:
        self._contents = contents
        self._k = k
        self._count = max(k, CANDIDATES)
        self._matches = Matches(contents, terms)
        self._candidates, self._ceilings = self._matches.candidates()
        self._sole = self._matches.sole_texts()
        self._lead = _RANGE_OF_COSINES + weight  # more than any other text can score
        # A long query shares some words with any text by chance, and its vector is the more reliable.
        weights = weight * _LONG_QUERY / np.maximum(terms.lengths, _LONG_QUERY)
        best_bm25 = self._candidates.scores.max(axis=1)
        self._shares = np.where(best_bm25 > 0, weights / best_bm25, 0).astype(np.float32)[:, None]
        self._floors = _floors_of(vectors)

        self._units = unit_rows(vectors)
        leading = self._scored(*self._candidates).best(_HITS_FED_BACK)
        self._units = unit_rows(self._units + contents.vectors_at(leading.rows).sum(axis=1) / _HITS_FED_BACK)

    def _scored(self, rows: NDArray[np.int64], bm25: Matrix) -> ScoredRows:
        scores = self._contents.products(rows, self._units) + self._shares * np.maximum(bm25, 0)
        for sole_rows in self._sole.T:
            scores[rows == sole_rows[:, None]] += self._lead
        return ScoredRows(rows, scores)

    def among_few(self, allowed: NDArray[np.intp]) -> ScoredRows:
        """Score all the allowed texts. Without a cosine, a text is found only by its keywords."""
        rows = np.tile(allowed, (len(self._units), 1))
        bm25 = self._matches.scores_of(rows)
        has_cosine = (self._floors < 0)[:, None] & self._contents.vectors_at(allowed).any(axis=1)
        return self._scored(np.where(has_cosine | (bm25 > 0), rows, -1), bm25).best(self._k)

    def best(
        self, among: IdArray | None, allowed: NDArray[np.intp] | None, threads: int | None
    ) -> ScoredRows:
        """Score the best matches, and then the nearest of the texts that could still beat them."""
        matching = self._candidates
        ceilings = self._ceilings
        if among is not None or self._count > CANDIDATES:
            matching = self._matches.best(self._count, among)
            ceilings = np.maximum(matching.scores[:, -1], 0)
        leading = self._scored(*matching).best(self._k)
        floors = self._floors
        if leading.rows.shape[1] == self._k:
            most_for_others = self._shares[:, 0] * ceilings
            floors = np.maximum(floors, leading.scores[:, -1] - most_for_others - np.float32(_ROUNDING))
        nearest = _nearest(self._contents, self._units, self._count, floors, among, threads)

        sole = self._sole if allowed is None else np.where(np.isin(self._sole, allowed), self._sole, -1)
        others = np.concatenate([sole, nearest.rows], axis=1)
        _kernels.best.strike_repeats(
            matching.rows, others, np.zeros(self._contents.row_count // 8 + 1, np.uint8)
        )
        scored = self._scored(others, self._matches.scores_of(others))
        return ScoredRows.joined([leading, scored]).best(self._k)


def by_cosine_and_bm25(
    contents: Contents,
    vectors: Matrix,
    terms: QueryTerms,
    keyword_weight: float,
    k: int,
    among: IdArray | None,
    threads: int | None,
) -> list[ScoredRows]:
    """Return the best texts of some queries at a time. The threads share the queries if there are many."""
    allowed = None if among is None else contents.rows_of(among)
    workers = 1
    if len(vectors) > 1:  # counting the cores would slow a single query
        workers = max(1, min(thread_count(threads), len(vectors) // QUERIES_WORTH_A_THREAD))

    def rank(span: tuple[int, int]) -> ScoredRows:
        own_terms = terms if span == (0, len(vectors)) else terms.of(*span)
        fusion = Fusion(contents, vectors[slice(*span)], own_terms, keyword_weight, k)
        if allowed is not None and len(allowed) <= _FEW_ALLOWED:
            return fusion.among_few(allowed)
        return fusion.best(among, allowed, 1 if workers > 1 else threads)

    return run_all(rank, spans_of_queries(len(vectors), workers), workers)
