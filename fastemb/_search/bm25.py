"""BM25 scores the texts of an index by their keywords, as in Lucene. Removed texts count nowhere."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.threads import spans
from fastemb._search.parts import Contents
from fastemb._search.postings import as_byte_rows
from fastemb._search.terms import QueryTerms

_SATURATION = 1.5  # BM25's k1
_LENGTH_SHARE = 0.75  # and its b
_SCORES_AT_ONCE = 1 << 17  # so that they stay in the CPU's cache


class Candidates(NamedTuple):
    """Each query has a row of texts and one of their scores, in no order. A row of −1 is no text."""

    rows: NDArray[np.int64]
    scores: NDArray[np.float32]

    @classmethod
    def empty(cls, queries: int, count: int) -> "Candidates":
        return cls(np.empty((queries, count), np.int64), np.empty((queries, count), np.float32))


class Matches:
    """These are the entries that some queries' terms have in an index.

    Texts that are `barred` are never found. That has a byte for each row, or is empty if there are none.
    """

    def __init__(self, contents: Contents, terms: QueryTerms, barred: NDArray[np.uint8]) -> None:
        self._contents = contents
        self._terms = terms
        self._barred = barred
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
                rows = span.start + part.keywords.rows[starts[term] : stops[term]]
                allowed = rows[self._barred[rows] == 0] if len(self._barred) else rows
                found.setdefault(query, set()).update(allowed.tolist())
        sole = np.full((len(self._terms.offsets) - 1, max(map(len, found.values()), default=0)), -1)
        for query, own in found.items():
            sole[query, : len(own)] = sorted(own)
        return sole

    def candidates(self, known_rows: NDArray[np.int64], count: int) -> Candidates:
        """Return the known rows, without repeats, and then the `count` best of the others that match."""
        known = Candidates(known_rows.copy(), np.empty(known_rows.shape, np.float32))
        best = Candidates.empty(len(known_rows), count)
        at_once = min(len(known_rows), max(1, _SCORES_AT_ONCE // self._contents.row_count))
        room = np.zeros((at_once, self._contents.row_count), np.float32)
        for start, stop in spans(len(known_rows), at_once):
            scores = room[: stop - start]
            self._add(self._terms.offsets[start : stop + 1], scores)
            own = [(side.rows[start:stop], side.scores[start:stop]) for side in (known, best)]
            _kernels.keywords.take_candidates(scores, self._barred, own[0], own[1])
        return Candidates(np.hstack([known.rows, best.rows]), np.hstack([known.scores, best.scores]))

    def _add(self, offsets: NDArray[np.int64], scores: NDArray[np.float32]) -> None:
        floor = _SATURATION * (1 - _LENGTH_SHARE)
        slope = _SATURATION * _LENGTH_SHARE / (self._mean_length or 1)
        for (part, span), (starts, stops) in zip(self._contents.with_spans(), self._entries, strict=True):
            postings = (part.keywords.rows, as_byte_rows(part.keywords.counts), part.keywords.lengths)
            terms = (offsets, starts, stops, self._weights)
            _kernels.keywords.add_matches(postings, terms, floor, slope, span.start, scores)
