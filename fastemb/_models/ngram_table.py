"""This table holds the vectors of a model's n-grams, from which any string gets one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, warn
from fastemb._base.threads import spans
from fastemb._models.dense_rows import DenseRows
from fastemb._models.row_classes import RowClasses
from fastemb._saved.container import Container
from fastemb._saved.layout import Tensors
from fastemb._tokens.ngrams import NgramScheme

_WORDS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class NgramTable:
    """Bucket buckets[i] has the row places[i] of `rows`, which others may share. The rest are zero.

    As in fastText, a word of the vocabulary is the mean of a row of its own and its n-grams' rows. The
    model keeps that mean, so the own row is worked out where it is needed.
    """

    scheme: NgramScheme
    buckets: NDArray[np.int32]  # in order
    places: NDArray[np.int32]
    rows: DenseRows

    @classmethod
    def of_buckets(cls, scheme: NgramScheme, buckets: NDArray[np.integer], rows: NDArray[np.float32]) -> Self:
        """Make a table with a row for each of these buckets."""
        return cls(scheme, buckets.astype(np.int32), np.arange(len(buckets), dtype=np.int32), DenseRows(rows))

    @classmethod
    def of_classes(cls, scheme: NgramScheme, classes: RowClasses, rows: DenseRows) -> Self:
        """Make a table with a row for each class."""
        order = np.argsort(classes.buckets)
        return cls(scheme, classes.buckets[order], classes.of_buckets[order], rows)

    def _find(self, buckets: NDArray[np.integer]) -> tuple[NDArray[np.bool_], NDArray[np.int32]]:
        """Return which buckets are in use, and the rows of those."""
        if len(self.buckets) in (0, self.scheme.buckets):
            used = np.full(len(buckets), len(self.buckets) > 0)
            return used, self.places[buckets[used]]
        found = np.minimum(np.searchsorted(self.buckets, buckets), len(self.buckets) - 1)
        used = self.buckets[found] == buckets
        return used, self.places[found[used]]

    def take(self, buckets: NDArray[np.integer]) -> NDArray[np.float32]:
        rows, (used, places) = np.zeros((len(buckets), self.rows.shape[1]), np.float32), self._find(buckets)
        rows[used] = self.rows.take(places)
        return rows

    def _sums(self, words: Sequence[str]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the sum of each word's n-grams, and as a column how many it has."""
        offsets, buckets = self.scheme.of(words)
        used, places = self._find(buckets)
        used_offsets = np.concatenate([[0], np.cumsum(used)])[offsets]
        sums = self.rows.sums(used_offsets, places, np.ones(len(places), np.float32))
        return sums, np.diff(offsets).astype(np.float32)[:, None]

    def compose(self, words: Sequence[str]) -> NDArray[np.float32]:
        """Return vectors for words outside the vocabulary. A word with no known n-gram gets zeros."""
        vectors = np.empty((len(words), self.rows.shape[1]), np.float32)
        for start, stop in spans(len(words), _WORDS_AT_ONCE):
            sums, counts = self._sums(words[start:stop])
            vectors[start:stop] = sums / np.maximum(counts, 1)
        return vectors

    def mix_into(self, words: Sequence[str], rows: NDArray[np.float32]) -> None:
        """Turn the words' own rows into their vectors, in place."""
        for start, stop in spans(len(words), _WORDS_AT_ONCE):
            sums, counts = self._sums(words[start:stop])
            rows[start:stop] = (rows[start:stop] + sums) / (counts + 1)

    def own_rows(self, words: Sequence[str], vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        """Recover the words' own rows from their vectors, which reverses `mix_into`."""
        rows = np.empty_like(vectors)
        for start, stop in spans(len(words), _WORDS_AT_ONCE):
            sums, counts = self._sums(words[start:stop])
            rows[start:stop] = vectors[start:stop] * (counts + 1) - sums
        return rows

    def of_words(self, words: Sequence[str]) -> "NgramTable":
        """Return the table of these words' n-grams alone."""
        buckets = np.unique(self.scheme.of(words)[1])
        used, places = self._find(buckets)
        rows, new_places = np.unique(places, return_inverse=True)
        return NgramTable(self.scheme, buckets[used], new_places.astype(np.int32), self.rows.subset(rows))

    def warn_of_han_ngrams(self, other_tool: str) -> None:
        if self.scheme.han_ngrams:
            warn(
                f"{other_tool} lacks the n-grams of one and two Han characters, so it gives other vectors "
                f"for unknown Chinese words; to avoid that, set {OPTION.subwords} to lengths such as (1, 3)"
            )

    def converted(self, dtype: str) -> "NgramTable":
        """Return the table in another type, without the rows that no bucket has."""
        rows = self.rows.converted(dtype)
        used, places = np.unique(self.places, return_inverse=True)
        if not 0 < len(used) < len(rows):
            return replace(self, rows=rows)
        return replace(self, places=places.astype(np.int32), rows=rows.subset(used))

    def tensors(self) -> Tensors:
        own = {"ngrams.buckets": self.buckets, "ngrams.places": self.places}
        return {**own, **self.rows.tensors("ngrams.rows")}

    @classmethod
    def read(cls, file: Container, dim: int) -> Self | None:
        scheme = NgramScheme.read(file)
        if scheme is None:
            return None
        rows = DenseRows.read(file, "ngrams.rows", None, dim)
        buckets = file.tensor("ngrams.buckets", np.int32, None)
        places = file.tensor("ngrams.places", np.int32, len(buckets))
        if len(buckets):
            in_order = buckets[0] >= 0 and buckets[-1] < scheme.buckets and (buckets[1:] > buckets[:-1]).all()
            file.check(in_order, "its buckets are out of order")
            file.check(places.min() >= 0 and places.max() < len(rows), "a bucket has no row")
        return cls(scheme, buckets, places, rows)
