"""Postings list the texts that have each term. A term is known by its key, so parts share no vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import DataError
from fastemb._base.option_records import SavedOptions
from fastemb._base.spill import Budget
from fastemb._counts.sparse_rows import balanced_spans, offsets_of
from fastemb._saved.container import Container
from fastemb._saved.layout import Tensors
from fastemb._saved.mapping import with_checked_arrays
from fastemb._tokens.keys import Keys

_ENTRIES_AT_ONCE = 1 << 20


def require_sound(has_known_rows: object) -> None:
    """Refuse postings whose rows, which a large file keeps unread until they are used, name no text."""
    if not has_known_rows:
        raise DataError("a keyword names a text that the index lacks; its file is damaged")


def as_byte_rows(counts: NDArray[Any]) -> NDArray[np.uint8]:
    """Return counts of either type as kernels take them, with a row of bytes for each."""
    return counts.view(np.uint8).reshape(len(counts), counts.itemsize)


@with_checked_arrays("rows", "counts")
@dataclass(frozen=True, eq=False)
class Postings:
    """Term i has the `rows` and `counts` from offsets[i] on. `lengths` has each text's number of tokens."""

    terms: Keys  # in order
    offsets: NDArray[np.int64]
    rows: NDArray[np.int32]
    counts: NDArray[Any]  # uint8, or int32 if one is too large for that
    lengths: NDArray[np.int32]

    def entries_of(self, keys: Keys) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return where each key's entries start and stop in `rows` and `counts`."""
        places = self.terms.searchsorted(keys)
        is_found = self.terms.take(places, mode="clip") == keys if len(self.terms) else False
        return self.offsets[places], self.offsets[places + is_found]

    def rows_with_all(self, starts: NDArray[np.int64], stops: NDArray[np.int64]) -> NDArray[np.int32]:
        """Return the texts that have each of the terms whose entries these are."""
        every = self.rows
        common, *others = sorted((every[own] for own in map(slice, starts, stops)), key=len)
        for rows in others:
            if len(common):
                common = common[rows.take(np.searchsorted(rows, common), mode="clip") == common]
        return common

    def without(self, removed: NDArray[np.bool_]) -> "Postings":
        """Return the postings of the other texts, which are numbered anew, and only of their terms."""
        if not removed.any():
            return self
        require_sound(not len(self.rows) or (self.rows.min() >= 0 and self.rows.max() < len(removed)))
        is_kept = ~removed[self.rows]
        sizes = np.diff(offsets_of(is_kept)[self.offsets])
        rows = (np.cumsum(~removed, dtype=np.int32) - 1)[self.rows[is_kept]]
        is_used = sizes > 0
        return Postings(
            self.terms[is_used],
            offsets_of(sizes[is_used]),
            rows,
            self.counts[is_kept],
            self.lengths[~removed],
        )

    @classmethod
    def joined(cls, parts: Sequence["Postings"], budget: Budget) -> Self:
        """Return the postings of all the parts' texts, one part after the other."""
        terms = np.unique(np.concatenate([np.empty(0, np.int64), *(part.terms for part in parts)]))
        places = [np.searchsorted(terms, part.terms) for part in parts]
        sizes = np.zeros(len(terms), np.int64)
        for part, own in zip(parts, places, strict=True):
            sizes[own] += np.diff(part.offsets)
        offsets = offsets_of(sizes)
        count_type = np.result_type(np.uint8, *(part.counts.dtype for part in parts))
        rows = budget.share(0.8).allocate(int(offsets[-1]), np.int32, "the keywords")
        counts = budget.share(0.2).allocate(int(offsets[-1]), count_type, "the keywords")
        cursors = offsets[:-1].copy()
        first_row = 0
        for part, own in zip(parts, places, strict=True):
            own_sizes = np.diff(part.offsets)
            shifts = cursors[own] - part.offsets[:-1]
            for start, stop in balanced_spans(part.offsets, _ENTRIES_AT_ONCE):
                entries = slice(part.offsets[start], part.offsets[stop])
                targets = np.arange(entries.start, entries.stop) + np.repeat(
                    shifts[start:stop], own_sizes[start:stop]
                )
                rows[targets] = part.rows[entries] + first_row
                counts[targets] = part.counts[entries]
            cursors[own] += own_sizes
            first_row += len(part.lengths)
        lengths = np.concatenate([np.empty(0, np.int32), *(part.lengths for part in parts)])
        return cls(terms, offsets, rows, counts, lengths)

    def tensors(self) -> Tensors:
        return {
            f"keywords.{name}": getattr(self, name)
            for name in ("terms", "offsets", "rows", "counts", "lengths")
        }

    def fields(self) -> SavedOptions:
        return {} if self.counts.dtype == np.uint8 else {"has_large_counts": True}

    @classmethod
    def read(cls, file: Container, texts: int) -> Self:
        terms = file.tensor("keywords.terms", np.int64, None)
        rows = file.large_tensor("keywords.rows", np.int32, None)
        has_large_counts = file.optional_field("has_large_counts", bool, False)
        counts = file.large_tensor("keywords.counts", np.int32 if has_large_counts else np.uint8, len(rows))
        lengths = file.tensor("keywords.lengths", np.int32, texts)
        file.check(
            (terms[1:] > terms[:-1]).all() and lengths.min(initial=0) >= 0, "its keywords are out of order"
        )
        return cls(terms, file.offsets("keywords.offsets", len(rows), len(terms)), rows, counts, lengths)
