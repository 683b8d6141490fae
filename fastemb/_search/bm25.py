"""BM25 scores the texts of an index by their keywords, as in Lucene. Removed texts count nowhere."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._ranking.best import ScoredRows
from fastemb._search.parts import Contents, IdArray
from fastemb._search.postings import as_byte_rows, require_sound
from fastemb._search.terms import QueryTerms

CANDIDATES = 50  # of each side of a search, unless more hits are wanted
_SATURATION = 1.5  # BM25's k1
_LENGTH_SHARE = 0.75  # and its b
_TEXTS_OF_A_FREQUENT_TERM = 1024
_MINOR_SHARE = 0.4  # of the largest weight of a term that brings enough candidates
Floats = NDArray[np.float32]


class Matches:
    """These are the entries that some queries' terms have in an index.

    A minor term is a frequent one that weighs little in its query, as "the" does.
    """

    def __init__(self, contents: Contents, terms: QueryTerms) -> None:
        self._contents = contents
        self._queries = len(terms.lengths)
        bounds = [part.keywords.entries_of(terms.keys) for part in contents.parts]
        having: Any = sum(part.kept_among(*own) for part, own in zip(contents.parts, bounds, strict=True))
        rarities = np.log1p((contents.size - having + 0.5) / (having + 0.5))
        weights = (terms.weights * rarities).astype(np.float32)
        largest = np.zeros(self._queries, np.float32)
        np.maximum.at(largest, terms.owners, weights * (having >= CANDIDATES))
        is_minor = (having > _TEXTS_OF_A_FREQUENT_TERM) & (weights < _MINOR_SHARE * largest[terms.owners])

        # The minor terms come last, so that a score is the same sum whether or not they are added later.
        order = np.argsort(2 * terms.owners + is_minor, kind="stable")
        self._owners = terms.owners
        self._offsets = terms.owners.searchsorted(np.arange(self._queries + 1))
        self._bounds = [(starts[order], stops[order]) for starts, stops in bounds]
        self._weights = weights[order]
        self._minor_weights = self._weights * is_minor[order]
        self._marks = terms.marks[order]
        self._having = having[order]

        floor = _SATURATION * (1 - _LENGTH_SHARE)
        slope = (
            _SATURATION * _LENGTH_SHARE * contents.size / (sum(part.tokens for part in contents.parts) or 1)
        )
        self._entries = [
            (part.keywords.rows, as_byte_rows(part.keywords.counts), part.keywords.lengths, floor, slope)
            for part in contents.parts
        ]

    def _best_by(self, weights: Floats, count: int, among: IdArray | None) -> ScoredRows:
        found = []
        for (part, span), entries, bounds in zip(
            self._contents.with_spans(), self._entries, self._bounds, strict=True
        ):
            size = len(part.rows)
            best = ScoredRows.empty(self._queries, min(count, size))
            room = (np.zeros(size, np.float32), np.empty(size + 1, np.int32))
            terms = (self._offsets, *bounds, weights)
            heaps = (best.scores, best.rows)
            require_sound(_kernels.bm25.best_matches(entries, terms, part.barred(among), room, heaps))
            found.append(best.shifted(span.start))
        return ScoredRows.joined(found).best(count)

    def _add_scores(self, weights: Floats, rows: NDArray[np.int64], scores: Floats) -> None:
        room = np.empty((3, rows.shape[1]), np.int64)
        for (_, span), entries, bounds in zip(
            self._contents.with_spans(), self._entries, self._bounds, strict=True
        ):
            _kernels.bm25.add_scores(
                entries, (self._offsets, *bounds, weights), span.start, rows, room, scores
            )

    def best(self, count: int, among: IdArray | None) -> ScoredRows:
        """Return each query's `count` best matches in order, of the texts that have an id `among` these."""
        return self._best_by(self._weights, count, among)

    def candidates(self) -> tuple[ScoredRows, Floats]:
        """Return the best matches by all but the minor terms, which would take most of the time.

        Their scores count every term. The second result is what no other text is likely to exceed: the last
        match's score, with the most that the minor terms add to any of them.
        """
        best = self._best_by(self._weights - self._minor_weights, CANDIDATES, None)
        without_minor = np.maximum(best.scores, 0)
        self._add_scores(self._minor_weights, best.rows, best.scores)
        return best, without_minor[:, -1] + np.maximum(best.scores - without_minor, 0).max(axis=1)

    def scores_of(self, rows: NDArray[np.int64]) -> Floats:
        """Return each query's BM25 for its own `rows`, and 0 for a row of −1."""
        scores = np.zeros(rows.shape, np.float32)
        self._add_scores(self._weights, rows, scores)
        return scores

    def _texts_with_all(self, terms: slice) -> list[int]:
        found = []
        for (part, span), (starts, stops) in zip(self._contents.with_spans(), self._bounds, strict=True):
            rows = part.keywords.rows_with_all(starts[terms], stops[terms])
            require_sound(not len(rows) or 0 <= rows.min() <= rows.max() < len(part.removed))
            found += (span.start + rows[~part.removed[rows]][:2]).tolist()
        return found

    def sole_texts(self) -> NDArray[np.int64]:
        """Return each query's texts that alone have what it marks, filled up with −1.

        A text stands there twice if that is a long code.
        """
        if not self._marks.any():
            return np.empty((self._queries, 0), np.int64)
        marks = _kernels.units
        found: dict[int, dict[int, int]] = {}
        is_first = np.arange(len(self._marks)) == self._offsets[self._owners]
        is_asked = np.where(self._marks & marks.TOGETHER, is_first, (self._marks > 0) & (self._having == 1))
        for term in is_asked.nonzero()[0].tolist():
            query = int(self._owners[term])
            stop = self._offsets[query + 1] if self._marks[term] & marks.TOGETHER else term + 1
            texts = self._texts_with_all(slice(term, stop))
            if len(texts) == 1:
                times = found.setdefault(query, {})
                times[texts[0]] = max(times.get(texts[0], 1), 2 if self._marks[term] & marks.LONG_CODE else 1)
        listed = {query: [*Counter(times).elements()] for query, times in found.items()}
        sole = np.full((self._queries, max(map(len, listed.values()), default=0)), -1)
        for query, own in listed.items():
            sole[query, : len(own)] = own
        return sole
