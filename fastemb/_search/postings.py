"""For each token, the texts that have it. A token is known by a 64-bit hash, so parts share no vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastemb._base.cached import cached
from fastemb._base.errors import DataError
from fastemb._base.spill import Budget
from fastemb._counts.sparse_rows import balanced_spans, offsets_of
from fastemb._saved.container import Container
from fastemb._saved.layout import Tensors
from fastemb._saved.mapping import with_checked_arrays
from fastemb._tokens.keys import Keys, keys_of
from fastemb._tokens.splitting import Tokenizer

_MOST_COUNT = 255  # BM25 has long stopped growing there
_ENTRIES_AT_ONCE = 1 << 20


class Terms(NamedTuple):
    """The tokens of some texts, back to back, and how many each text has."""

    keys: Keys
    lengths: NDArray[np.int32]

    @classmethod
    def of(cls, lines: bytes, tokenizer: Tokenizer) -> Self:
        tokens = tokenizer.split(lines)
        is_line_end = np.diff(tokens.offsets) == 0
        lengths = np.diff(np.flatnonzero(is_line_end), prepend=-1) - 1
        return cls(keys_of(tokens)[~is_line_end], lengths.astype(np.int32))


@with_checked_arrays("rows", "counts")
@dataclass(frozen=True, eq=False)
class Postings:
    """Term i has the `rows` and `counts` from offsets[i] on. `lengths` has each text's number of tokens."""

    terms: Keys  # in order
    offsets: NDArray[np.int64]
    rows: NDArray[np.int32]
    counts: NDArray[np.uint8]
    lengths: NDArray[np.int32]

    @classmethod
    def of(cls, found: Terms) -> Self:
        size = max(1, len(found.lengths))
        terms, numbers = np.unique(found.keys, return_inverse=True)
        owners = np.repeat(np.arange(len(found.lengths)), found.lengths)
        pairs, counts = np.unique(numbers * size + owners, return_counts=True)
        offsets = offsets_of(np.bincount(pairs // size, minlength=len(terms)))
        capped = np.minimum(counts, _MOST_COUNT).astype(np.uint8)
        return cls(terms, offsets, (pairs % size).astype(np.int32), capped, found.lengths)

    @cached
    def _is_sound(self) -> bool:
        """The kernel trusts the rows, which a large file keeps unread until now."""
        return not len(self.rows) or bool(self.rows.min() >= 0 and self.rows.max() < len(self.lengths))

    def _require_sound(self) -> None:
        if not self._is_sound:
            raise DataError("a keyword names a text that the index lacks; its file is damaged")

    def entries_of(self, keys: Keys) -> list[slice]:
        """For each key, its place in `rows` and `counts`."""
        self._require_sound()
        starts = self.offsets[np.searchsorted(self.terms, keys)].tolist()
        stops = self.offsets[np.searchsorted(self.terms, keys, "right")].tolist()
        return [*map(slice, starts, stops)]

    def without(self, removed: NDArray[np.bool_]) -> "Postings":
        """The other texts are numbered anew, and a term that none of them has is gone."""
        self._require_sound()
        if not removed.any():
            return self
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
        """Of their texts, one part after the other."""
        terms = np.unique(np.concatenate([np.empty(0, np.int64), *(part.terms for part in parts)]))
        places = [np.searchsorted(terms, part.terms) for part in parts]
        sizes = np.zeros(len(terms), np.int64)
        for part, own in zip(parts, places, strict=True):
            sizes[own] += np.diff(part.offsets)
        offsets = offsets_of(sizes)
        rows = budget.share(0.8).allocate(int(offsets[-1]), np.int32, "the keywords")
        counts = budget.share(0.2).allocate(int(offsets[-1]), np.uint8, "the keywords")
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

    @classmethod
    def read(cls, file: Container, texts: int) -> Self:
        terms = file.tensor("keywords.terms", np.int64, None)
        rows = file.large_tensor("keywords.rows", np.int32, None)
        counts = file.large_tensor("keywords.counts", np.uint8, len(rows))
        lengths = file.tensor("keywords.lengths", np.int32, texts)
        file.check(
            (terms[1:] > terms[:-1]).all() and lengths.min(initial=0) >= 0, "its keywords are out of order"
        )
        return cls(terms, file.offsets("keywords.offsets", len(rows), len(terms)), rows, counts, lengths)
