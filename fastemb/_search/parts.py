"""The rows and ids of an index lie in parts that never change. A change makes new parts beside the old."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.cached import cached
from fastemb._base.spill import DEFAULT_MEMORY, Budget
from fastemb._base.threads import spans
from fastemb._input.stream import Places
from fastemb._models.dense_rows import DenseRows
from fastemb._ranking.best import ScoredRows
from fastemb._ranking.small_copies import NONE_BARRED, Question
from fastemb._search.kept_texts import KeptTexts
from fastemb._search.postings import Postings

# Integers, or strings as objects.
IdArray = NDArray[Any]
Matrix = NDArray[np.float32]
_MOST_VALUES_MOVED = 1 << 22  # in one merge, which bounds the cost of a change
_SHARE_WORTH_GATHERING = 1 / 8


class Ids:
    """These are the ids of a part, one for each row."""

    def __init__(self, values: IdArray | Places) -> None:
        self.values = values
        self.are_strings = isinstance(values, Places) or values.dtype == object

    def at(self, rows: NDArray[np.intp]) -> IdArray:
        if isinstance(self.values, Places):
            return np.array(self.values.labels(rows.tolist()), object)
        return self.values[rows]

    @cached
    def _sorted(self) -> tuple[IdArray, NDArray[np.intp]]:
        every = self.at(np.arange(self.values.rows)) if isinstance(self.values, Places) else self.values
        order = np.argsort(every, kind="stable")
        return every[order], order

    def rows_of(self, distinct: IdArray) -> NDArray[np.intp]:
        """Return the rows that have these ids, in ascending order."""
        every, order = self._sorted
        starts = np.searchsorted(every, distinct)
        counts = np.searchsorted(every, distinct, "right") - starts
        return np.sort(order[np.arange(counts.sum()) + np.repeat(starts + counts - counts.cumsum(), counts)])


@dataclass(frozen=True, eq=False)
class Part:
    """A part has some texts' unit vectors and ids. It marks a removed text, and keeps it until a merge."""

    rows: DenseRows
    ids: Ids
    removed: NDArray[np.bool_]
    texts: KeptTexts | None = None
    postings: Postings | None = None

    @classmethod
    def of(
        cls,
        matrix: NDArray[np.float32],
        ids: IdArray | Places,
        texts: KeptTexts | None = None,
        postings: Postings | None = None,
    ) -> "Part":
        return cls(DenseRows(matrix), Ids(ids), np.zeros(len(matrix), bool), texts, postings)

    @cached
    def size(self) -> int:
        return len(self.removed) - int(np.count_nonzero(self.removed))

    @cached
    def _blank_rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.rows.inverse_lengths() == 0)

    @cached
    def _without_a_cosine(self) -> NDArray[np.uint8]:
        if self.size == len(self.rows) and not len(self._blank_rows):
            return NONE_BARRED
        barred = self.removed.astype(np.uint8)
        barred[self._blank_rows] = 1
        return barred

    def barred(self, among: IdArray | None) -> NDArray[np.uint8]:
        """Mark the rows that are removed or lack one of these ids. The result is empty if none is."""
        if among is None:
            return NONE_BARRED if self.size == len(self.rows) else self.removed.view(np.uint8)
        barred = np.ones(len(self.rows), np.uint8)
        barred[self.rows_of(among)] = 0
        return barred

    @cached
    def removed_rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.removed)

    @property
    def keywords(self) -> Postings:
        assert self.postings is not None
        return self.postings

    @cached
    def tokens(self) -> int:
        return int(self.keywords.lengths.sum() - self.keywords.lengths[self.removed_rows].sum())

    def kept_among(self, starts: NDArray[np.int64], stops: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return how many texts of each term are not removed, given the bounds of its entries."""
        if not len(self.removed_rows):
            return stops - starts
        entries = map(slice, starts.tolist(), stops.tolist())
        return np.array([self._kept_of(self.keywords.rows[own]) for own in entries], np.int64)

    def _kept_of(self, rows: NDArray[np.int32]) -> int:
        if len(self.removed_rows) < _SHARE_WORTH_GATHERING * len(rows):
            places = np.searchsorted(rows, self.removed_rows.astype(np.int32))
            return len(rows) - int(np.count_nonzero(rows.take(places, mode="clip") == self.removed_rows))
        return len(rows) - int(np.count_nonzero(self.removed[rows]))

    def kept_ids(self) -> IdArray:
        return self.ids.at(np.flatnonzero(~self.removed))

    def rows_of(self, distinct: IdArray) -> NDArray[np.intp]:
        rows = self.ids.rows_of(distinct)
        return rows[~self.removed[rows]]

    def without(self, rows: NDArray[np.intp]) -> "Part":
        if not len(rows):
            return self
        removed = self.removed.copy()
        removed[rows] = True
        return replace(self, removed=removed)

    def nearest(
        self, units: Matrix, k: int, floors: Matrix, among: IdArray | None, threads: int | None
    ) -> ScoredRows:
        """Return in no order each query's k nearest rows above its floor, but no blank or removed ones."""
        barred = self._without_a_cosine
        if among is not None:
            barred = self.barred(among)
            barred[self._blank_rows] = 1
        question = Question(units, k, len(self.rows), barred, floors=floors)
        return self.rows.small_copies(threads).nearest(self.rows.as_bytes, question, threads)


def joined(parts: Sequence[Part], dim: int, budget: Budget) -> Part:
    """Return one part that has the texts of all, without the removed ones."""
    if len(parts) == 1 and parts[0].size == len(parts[0].rows):
        return parts[0]
    size = sum(part.size for part in parts)
    filled = 0
    matrix = budget.allocate(size * dim, np.float32, "the index").reshape(size, dim)
    for part in parts:
        for span in spans(len(part.rows), 4096):
            kept = part.rows.values[slice(*span)][~part.removed[slice(*span)]]
            matrix[filled : filled + len(kept)] = kept
            filled += len(kept)
    ids = np.concatenate([part.kept_ids() for part in parts] or [np.empty(0, np.int64)])
    lines = [part.texts.blocks(~part.removed) for part in parts if part.texts is not None]
    postings = [part.postings.without(part.removed) for part in parts if part.postings is not None]
    # Without parts nothing tells what the index keeps, and empty ones suit any.
    texts = KeptTexts.of(chain(*lines), budget) if len(lines) == len(parts) else None
    keywords = Postings.joined(postings, budget) if len(postings) == len(parts) else None
    return Part.of(matrix, ids, texts, keywords)


def tidied(parts: Sequence[Part], dim: int) -> tuple[Part, ...]:
    """Merge small parts of like size, and shrink those that are half removed."""
    budget, most = Budget(4 * _MOST_VALUES_MOVED), _MOST_VALUES_MOVED // dim
    tidy: list[Part] = []
    for part in (part for part in parts if part.size):
        group, size = [part], part.size
        while tidy and tidy[-1].size <= min(2 * size, most - size):
            size += tidy[-1].size
            group.insert(0, tidy.pop())
        is_worth_moving = len(group) > 1 or size <= min(most, len(part.rows) // 2)
        tidy.append(joined(group, dim, budget) if is_worth_moving else part)
    return tuple(tidy)


@dataclass(frozen=True, eq=False)
class Contents:
    """These are an index's texts at one moment. `next_number` is the next one's id, if they are numbered."""

    parts: tuple[Part, ...]
    dim: int
    next_number: int | None
    has_texts: bool = False
    has_keywords: bool = False

    @classmethod
    def of(cls, part: Part, next_number: int | None, *, has_keywords: bool) -> "Contents":
        parts = (part,) if part.size else ()
        return cls(parts, part.rows.shape[1], next_number, part.texts is not None, has_keywords)

    @property
    def has_string_ids(self) -> bool | None:
        """This tells whether the ids are strings, and is None if the index may still take either kind."""
        if self.parts:
            return self.parts[0].ids.are_strings
        return False if self.next_number else None

    @cached
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    @cached
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(part.rows) for part in self.parts)]

    @property
    def row_count(self) -> int:
        """The number of rows includes the removed ones, as all row numbers here do."""
        return self._starts[-1]

    def with_spans(self) -> Iterator[tuple[Part, slice]]:
        return zip(self.parts, map(slice, self._starts, self._starts[1:]), strict=True)

    def rows_of(self, distinct: IdArray) -> NDArray[np.intp]:
        found = [span.start + part.rows_of(distinct) for part, span in self.with_spans()]
        return np.concatenate([np.empty(0, np.intp), *found])

    def products(self, rows: NDArray[np.int64], queries: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return each query's products with its own `rows`, and 0 for a row of −1."""
        products = np.zeros(rows.shape, np.float32)
        for part, span in self.with_spans():
            _kernels.candidates.write_products(part.rows.values, span.start, rows, queries, products)
        return products

    def vectors_at(self, rows: NDArray[np.int64]) -> NDArray[np.float32]:
        """Return the vectors of an array of rows, and zeros for a row of −1."""
        vectors = np.zeros((*rows.shape, self.dim), np.float32)
        for part, span in self.with_spans():
            is_own = (rows >= span.start) & (rows < span.stop)
            vectors[is_own] = part.rows.values[rows[is_own] - span.start]
        return vectors

    def _gathered(
        self, rows: NDArray[np.intp], take: Callable[[Part, NDArray[np.intp]], list[Any]]
    ) -> list[Any]:
        if len(self.parts) == 1:
            return take(self.parts[0], rows)
        found = np.empty(len(rows), object)
        for part, span in self.with_spans():
            places = np.flatnonzero((rows >= span.start) & (rows < span.stop))
            if len(places):
                found[places] = np.array(take(part, rows[places] - span.start), object)
        return found.tolist()

    def ids_at(self, rows: NDArray[np.intp]) -> list[Any]:
        return self._gathered(rows, lambda part, own: part.ids.at(own).tolist())

    def texts_at(self, rows: NDArray[np.intp]) -> list[Any]:
        """Return the texts at these rows, or None for each if the index keeps no texts."""
        return self._gathered(
            rows, lambda part, own: [None] * len(own) if part.texts is None else part.texts.at(own)
        )

    def with_part(self, part: Part) -> "Contents":
        """Return these contents with more texts. They stay numbered as long as the ids are integers."""
        following = None
        if self.next_number is not None and not part.ids.are_strings:
            following = max(self.next_number, int(part.kept_ids().max()) + 1)
        parts = tidied([*self.parts, part], self.dim)
        return replace(self, parts=parts, next_number=following if (following or 0) < 2**62 else None)

    def without(self, rows: NDArray[np.intp]) -> "Contents":
        parts = [
            part.without(rows[(rows >= span.start) & (rows < span.stop)] - span.start)
            for part, span in self.with_spans()
        ]
        return replace(self, parts=tidied(parts, self.dim))

    @cached
    def whole(self) -> Part:
        return self.as_one_part()

    @cached
    def ids(self) -> list[Any]:
        return [*chain.from_iterable(part.kept_ids().tolist() for part in self.parts)]

    def as_one_part(self) -> Part:
        return joined(self.parts, self.dim, Budget.parse(DEFAULT_MEMORY, None))

    def kept_rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(~np.concatenate([np.empty(0, bool), *(part.removed for part in self.parts)]))
