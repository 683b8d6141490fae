"""This module gathers the terms of a stream of texts, and sorts them into postings."""

from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.spill import Budget, GrowingArray
from fastemb._counts.sparse_rows import balanced_spans, offsets_of
from fastemb._search.postings import Postings, as_byte_rows
from fastemb._search.terms import NO_TERM, TermRules, Units
from fastemb._tokens.key_table import KeyNumbering

_ENTRIES_AT_ONCE = 1 << 20


def _with_room(rows: NDArray[Any], length: int) -> NDArray[Any]:
    if length <= len(rows):
        return rows
    larger = np.zeros((2 * length, rows.shape[1]), rows.dtype)
    larger[: len(rows)] = rows
    return larger


class PostingsBuilder(ExitStack):
    """A builder folds and stems each distinct unit once. Use it in a `with` block."""

    def __init__(self, rules: TermRules, budget: Budget) -> None:
        super().__init__()
        self._rules = rules
        self._budget = budget
        self._units = KeyNumbering()
        self._terms = KeyNumbering()
        self._terms_of_units: NDArray[np.int32] | None = None
        self._tallies = np.zeros((0, 2), np.int64)
        # Each text's entries, in the order of the texts:
        self._entry_terms = self.enter_context(GrowingArray(np.int32, budget.share(0.5)))
        self._entry_counts = self.enter_context(GrowingArray(np.int32, budget.share(0.5)))
        self._sizes = [np.empty(0, np.int32)]
        self._lengths = [np.empty(0, np.int32)]
        self._largest_count = 0

    def _numbers_of(self, units: Units) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Return the units' numbers, and for each number those of its terms."""
        numbers, firsts = self._units.numbers_of(units.keys)
        keys = self._rules.terms_of(units, firsts)
        terms = np.full(keys.shape, -1, np.int32)
        terms[keys != NO_TERM] = self._terms.numbers_of(keys[keys != NO_TERM])[0]
        known = terms[:0] if self._terms_of_units is None else self._terms_of_units
        self._terms_of_units = _with_room(known, self._units.size)
        self._terms_of_units[self._units.size - len(terms) : self._units.size] = terms
        return numbers, self._terms_of_units

    def add(self, units: Units) -> None:
        """Take the units of the next texts."""
        numbers, terms_of_units = self._numbers_of(units)
        self._tallies = _with_room(self._tallies, self._terms.size)
        terms = np.empty(len(numbers) * terms_of_units.shape[1], np.int32)
        counts = np.empty(len(terms), np.int32)
        sizes = np.empty(len(units.ends), np.int32)
        entries = _kernels.keywords.count_terms(
            numbers,
            units.ends,
            terms_of_units,
            self._entry_terms.length,
            self._tallies,
            (terms, counts, sizes),
        )
        self._entry_terms.append(terms[:entries])
        self._entry_counts.append(counts[:entries])
        self._sizes.append(sizes)
        self._lengths.append(units.lengths)
        self._largest_count = max(self._largest_count, int(counts[:entries].max(initial=0)))

    def finish(self) -> Postings:
        keys = self._terms.keys
        order = np.argsort(keys)
        offsets = offsets_of(self._tallies[order, _kernels.keywords.TEXTS])
        cursors = np.empty(len(keys), np.int64)
        cursors[order] = offsets[:-1]
        count_type = np.uint8 if self._largest_count <= np.iinfo(np.uint8).max else np.int32
        rows = self._budget.share(0.8).allocate(int(offsets[-1]), np.int32, "the keywords")
        counts = self._budget.share(0.2).allocate(int(offsets[-1]), count_type, "the keywords")

        entry_terms = self._entry_terms.finish()
        entry_counts = self._entry_counts.finish()
        sizes = np.concatenate(self._sizes)
        starts = offsets_of(sizes)
        for first, last in balanced_spans(starts, _ENTRIES_AT_ONCE):
            own = slice(starts[first], starts[last])
            entries = (entry_terms[own], entry_counts[own], sizes[first:last])
            _kernels.keywords.sort_by_term(entries, first, cursors, rows, as_byte_rows(counts))
        return Postings(keys[order], offsets, rows, counts, np.concatenate(self._lengths))
