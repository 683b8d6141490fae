"""BM25 scores the texts of an index by their keywords, as in Lucene. Removed texts count nowhere."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.threads import spans
from fastemb._search.parts import Contents, IdArray
from fastemb._search.postings import as_byte_rows
from fastemb._search.terms import QueryTerms

_SATURATION = 1.5  # BM25's k1
_LENGTH_SHARE = 0.75  # and its b
_SCORES_AT_ONCE = 1 << 17  # so that they stay in the CPU's cache


class ScoredRows(NamedTuple):
    """Each query has a row of texts and one of their scores, in no order. A row of −1 is no text."""

    rows: NDArray[np.int64]
    scores: NDArray[np.float32]

    @classmethod
    def empty(cls, queries: int, count: int) -> "ScoredRows":
        return cls(np.empty((queries, count), np.int64), np.empty((queries, count), np.float32))

    def of(self, start: int, stop: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """Return the two arrays of some queries, as kernels take them."""
        return self.rows[start:stop], self.scores[start:stop]


class Matches:
    """These are the entries that some queries' terms have in an index."""

    def __init__(self, contents: Contents, terms: QueryTerms) -> None:
        self._contents = contents
        self._terms = terms
        self._entries = [part.keywords.entries_of(terms.keys) for part in contents.parts]
        own_sizes = (part.kept_among(*own) for part, own in zip(contents.parts, self._entries, strict=True))
        self._having = np.sum([*own_sizes], axis=0)
        texts = sum(part.size for part in contents.parts)
        rarities = np.log1p((texts - self._having + 0.5) / (self._having + 0.5))
        self._weights = (terms.weights * rarities).astype(np.float32)
        self._mean_length = sum(part.tokens for part in contents.parts) / texts

    def sole_texts(self) -> NDArray[np.int64]:
        """Return each query's texts that alone have one of its decisive terms, filled up with −1."""
        found: dict[int, set[int]] = {}
        for term in np.flatnonzero(self._terms.is_decisive & (self._having == 1)).tolist():
            query = int(np.searchsorted(self._terms.offsets, term, "right")) - 1
            for (part, span), (starts, stops) in zip(self._contents.with_spans(), self._entries, strict=True):
                rows = part.keywords.rows[starts[term] : stops[term]]
                found.setdefault(query, set()).update((span.start + rows[~part.removed[rows]]).tolist())
        sole = np.full((len(self._terms.offsets) - 1, max(map(len, found.values()), default=0)), -1)
        for query, own in found.items():
            sole[query, : len(own)] = sorted(own)
        return sole

    def candidates(self, count: int, other_rows: NDArray[np.int64], among: IdArray | None) -> ScoredRows:
        """Return each query's `count` best matches, and then its other rows, without repeats.

        Only the texts that have an id `among` these are taken, if there are any.
        """
        queries = len(other_rows)
        barred = self._contents.barred(among)
        if among is not None:
            other_rows = np.where(barred[other_rows], -1, other_rows)
        best = ScoredRows.empty(queries, count)
        others = ScoredRows(other_rows.copy(), np.empty(other_rows.shape, np.float32))
        at_once = min(queries, max(1, _SCORES_AT_ONCE // self._contents.row_count))
        room = np.empty((at_once, self._contents.row_count), np.float32)
        for start, stop in spans(queries, at_once):
            scores = room[: stop - start]
            scores.fill(0)
            self._add(self._terms.offsets[start : stop + 1], scores)
            _kernels.keywords.take_candidates(scores, barred, best.of(start, stop), others.of(start, stop))
        return ScoredRows(np.hstack([best.rows, others.rows]), np.hstack([best.scores, others.scores]))

    def _add(self, offsets: NDArray[np.int64], scores: NDArray[np.float32]) -> None:
        floor = _SATURATION * (1 - _LENGTH_SHARE)
        slope = _SATURATION * _LENGTH_SHARE / (self._mean_length or 1)
        for (part, span), (starts, stops) in zip(self._contents.with_spans(), self._entries, strict=True):
            postings = (part.keywords.rows, as_byte_rows(part.keywords.counts), part.keywords.lengths)
            terms = (offsets, starts, stops, self._weights)
            _kernels.keywords.add_matches(postings, terms, floor, slope, span.start, scores)
