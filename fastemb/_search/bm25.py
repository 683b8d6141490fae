"""BM25 scores the texts of an index by their keywords, as in Lucene. Removed texts count nowhere."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._ranking.best import ScoredRows
from fastemb._search.parts import Contents, IdArray
from fastemb._search.postings import as_byte_rows, require_sound
from fastemb._search.terms import QueryTerms

_SATURATION = 1.5  # BM25's k1
_LENGTH_SHARE = 0.75  # and its b
_SKIPPED_SHARE = 0.4


class Matches:
    """These are the entries that some queries' terms have in an index."""

    def __init__(self, contents: Contents, terms: QueryTerms) -> None:
        self._contents = contents
        self._queries = len(terms.lengths)
        bounds = [part.keywords.entries_of(terms.keys) for part in contents.parts]
        having: Any = sum(part.kept_among(*own) for part, own in zip(contents.parts, bounds, strict=True))
        rarities = np.log1p((contents.size - having + 0.5) / (having + 0.5))
        weights = (terms.weights * rarities * (having > 0)).astype(np.float32)
        order = np.lexsort((-weights, terms.owners))
        offsets = terms.owners.searchsorted(np.arange(self._queries + 1))
        self._terms = [(offsets, starts[order], stops[order], weights[order]) for starts, stops in bounds]
        self._sole_terms = (terms.is_decisive & (having == 1))[order].nonzero()[0]
        self._owners = terms.owners

        floor = _SATURATION * (1 - _LENGTH_SHARE)
        slope = (
            _SATURATION * _LENGTH_SHARE * contents.size / (sum(part.tokens for part in contents.parts) or 1)
        )
        self._entries = [
            (part.keywords.rows, as_byte_rows(part.keywords.counts), part.keywords.lengths, floor, slope)
            for part in contents.parts
        ]

    def best(self, count: int, among: IdArray | None, *, is_exact: bool = False) -> ScoredRows:
        """Return each query's `count` best matches in order, of the texts that have an id `among` these.

        Unless it `is_exact`, the choice leaves out words such as "the", which would take most of the time.
        The scores always count them.
        """
        share = 0.0 if is_exact else _SKIPPED_SHARE
        found = []
        for (part, span), entries, terms in zip(
            self._contents.with_spans(), self._entries, self._terms, strict=True
        ):
            size = len(part.rows)
            best = ScoredRows.empty(self._queries, min(count, size))
            room = (np.zeros(size, np.float32), np.empty(size + 1, np.int32))
            barred = part.barred(among)
            require_sound(
                _kernels.bm25.best_matches(entries, terms, share, barred, room, (best.scores, best.rows))
            )
            found.append(best.shifted(span.start))
        return ScoredRows.joined(found).best(count)

    def scores_of(self, rows: NDArray[np.int64]) -> NDArray[np.float32]:
        """Return each query's BM25 for its own `rows`, and 0 for a row of −1."""
        scores = np.zeros(rows.shape, np.float32)
        for (_, span), entries, terms in zip(
            self._contents.with_spans(), self._entries, self._terms, strict=True
        ):
            _kernels.bm25.score_rows(entries, terms, span.start, rows, scores)
        return scores

    def sole_texts(self) -> NDArray[np.int64]:
        """Return each query's texts that alone have one of its decisive terms, filled up with −1."""
        found: dict[int, set[int]] = {}
        for term in self._sole_terms.tolist():
            own = found.setdefault(int(self._owners[term]), set())
            for (part, span), (_, starts, stops, _) in zip(
                self._contents.with_spans(), self._terms, strict=True
            ):
                rows = part.keywords.rows[starts[term] : stops[term]]
                own.update((span.start + rows[~part.removed[rows]]).tolist())
        sole = np.full((self._queries, max(map(len, found.values()), default=0)), -1)
        for query, own in found.items():
            sole[query, : len(own)] = sorted(own)
        return sole
