"""Ranking an index's texts by their cosines, by BM25, or by both. Rows are numbered through all its parts."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.threads import blas_threads, ordered_map, spans, thread_count
from fastemb._models.lengths import unit_rows
from fastemb._search.parts import Contents, IdArray
from fastemb._search.postings import as_byte_rows
from fastemb._search.terms import QueryTerms

KEYWORD_WEIGHT = 0.5
_SATURATION = 1.5  # BM25's k1
_LENGTH_SHARE = 0.75  # and its b
_SCORES_AT_ONCE = 1 << 24
_SCORES_IN_A_SAMPLE = 1 << 13
_QUERIES_WORTH_A_THREAD = 64
_LEAST_SPREAD = 1e-6  # below this, scores differ by rounding alone
Scores = NDArray[np.float32]


class Found(NamedTuple):
    """For one query, best first."""

    rows: NDArray[np.intp]
    scores: Scores


def by_cosine(
    contents: Contents, vectors: NDArray[np.float32], k: int, among: IdArray | None, threads: int | None
) -> list[Found]:
    rows = [np.empty((len(vectors), 0), np.intp)]
    scores = [np.empty((len(vectors), 0), np.float32)]
    for part, span in contents.with_spans():
        own_rows, own_scores = part.nearest(vectors, k, among, threads)
        rows.append(span.start + own_rows)
        scores.append(own_scores)
    order = np.argsort(-np.hstack(scores), axis=1, kind="stable")[:, :k]
    best = np.take_along_axis(np.hstack(rows), order, 1)
    cosines = np.clip(np.take_along_axis(np.hstack(scores), order, 1), -1, 1)
    counts = np.where(vectors.any(axis=1), k, 0).tolist()
    return [Found(best[query, :count], cosines[query, :count]) for query, count in enumerate(counts)]


def _bm25(contents: Contents, query: QueryTerms) -> Scores:
    """As in Lucene. Removed texts score 0, and count nowhere."""
    terms, repeats = query
    texts = sum(part.size for part in contents.parts)
    mean_length = sum(part.tokens for part in contents.parts) / texts
    scores = np.zeros(contents.row_count, np.float32)
    entries = [part.keywords.entries_of(terms) for part in contents.parts]
    having = np.sum(
        [[*map(part.kept_among, own)] for part, own in zip(contents.parts, entries, strict=True)], axis=0
    )
    weights = (repeats * np.log1p((texts - having + 0.5) / (having + 0.5))).tolist()
    floor = _SATURATION * (1 - _LENGTH_SHARE)
    slope = _SATURATION * _LENGTH_SHARE / (mean_length or 1)
    for (part, span), own in zip(contents.with_spans(), entries, strict=True):
        postings = part.keywords
        for entry, weight in zip(own, weights, strict=True):
            if entry.start < entry.stop:
                matches = (postings.rows[entry], as_byte_rows(postings.counts[entry]), postings.lengths)
                _kernels.keywords.add_matches(*matches, weight, floor, slope, scores[span])
        scores[span][part.removed_rows] = 0
    return scores


def _spread(scores: Scores, texts: int) -> float:
    """The standard deviation of so many, where the others are 0."""
    total = 0.0
    squares = 0.0
    for start, stop in spans(len(scores), _SCORES_IN_A_SAMPLE * 8):  # longer sums in float32 would drift
        part = scores[start:stop].astype(np.float64)
        total += float(part.sum())
        squares += float(part @ part)
    return math.sqrt(max(0, squares / texts - (total / texts) ** 2))


def _best(scores: Scores, k: int) -> Found:
    """Those above −∞. Ties go to the earlier row."""
    sample = scores[: max(k, _SCORES_IN_A_SAMPLE)]
    floor = np.partition(sample, -k)[-k] if len(sample) >= k else -np.inf
    rows = np.flatnonzero(scores >= max(floor, np.finfo(np.float32).min))
    if len(rows) > k:
        rows = rows[scores[rows] >= np.partition(scores[rows], -k)[-k]]
    rows = rows[np.argsort(-scores[rows], kind="stable")[:k]]
    return Found(rows, scores[rows])


def _each_query(
    contents: Contents, count: int, threads: int | None, rank: Callable[[slice], Iterator[Found]]
) -> list[Found]:
    """`rank` is given some of the queries at a time."""
    workers = max(1, min(thread_count(threads), count // _QUERIES_WORTH_A_THREAD))
    size = max(1, min(_SCORES_AT_ONCE // contents.row_count, _QUERIES_WORTH_A_THREAD))
    with (
        blas_threads(1 if workers > 1 else threads),
        ordered_map(lambda span: [*rank(slice(*span))], spans(count, size), workers) as parts,
    ):
        return [found for part in parts for found in part]


def by_keywords(
    contents: Contents, queries: Sequence[QueryTerms], k: int, threads: int | None
) -> list[Found]:
    def rank(some: slice) -> Iterator[Found]:
        for query in queries[some]:
            scores = _bm25(contents, query)
            scores[scores == 0] = -np.inf
            yield _best(scores, k)

    return _each_query(contents, len(queries), threads, rank)


def _cosines(contents: Contents, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """0 for the removed texts."""
    units = unit_rows(vectors)
    cosines = np.empty((len(units), contents.row_count), np.float32)
    for part, span in contents.with_spans():
        first = span.start
        for block in part.rows.cosine_blocks(units, len(part.rows)):
            cosines[:, first : first + block.shape[1]] = block
            first += block.shape[1]
        cosines[:, span.start + part.removed_rows] = 0
    return cosines


def by_both(
    contents: Contents,
    vectors: NDArray[np.float32],
    queries: Sequence[QueryTerms],
    weight: float,
    k: int,
    among: IdArray | None,
    threads: int | None,
) -> list[Found]:
    """The cosine plus BM25, which is scaled to `weight` times the cosines' standard deviation."""
    texts = sum(part.size for part in contents.parts)
    hidden = np.concatenate([span.start + part.hidden_rows for part, span in contents.with_spans()])
    allowed = None if among is None else contents.rows_of(among)

    def mixed(scores: Scores, query: QueryTerms, has_vector: bool) -> Found:
        matches = _bm25(contents, query)
        spreads = _spread(scores, texts), _spread(matches, texts)
        if min(spreads) > _LEAST_SPREAD:
            matches *= np.float32(weight * spreads[0] / spreads[1])
        elif matches.any():
            matches *= np.float32(weight / matches.max())
        scores += matches
        # Without a cosine, a text is found only by its keywords.
        unmatched = hidden[matches[hidden] == 0] if has_vector else matches == 0
        scores[unmatched] = -np.inf
        if allowed is None:
            return _best(scores, k)
        places, best = _best(scores[allowed], k)
        return Found(allowed[places], best)

    def rank(some: slice) -> Iterator[Found]:
        return map(
            mixed,
            _cosines(contents, vectors[some]),
            queries[some],
            np.any(vectors[some] != 0, axis=1).tolist(),
        )

    return _each_query(contents, len(queries), threads, rank)
