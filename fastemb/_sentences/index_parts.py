"""The rows and ids of an index, in parts that never change: a change makes new parts beside the old."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.cached import cached
from fastemb._base.spill import DEFAULT_MEMORY, Budget
from fastemb._base.threads import spans
from fastemb._input.stream import Places
from fastemb._models.dense_rows import DenseRows
from fastemb._models.ranking import nearest_rows
from fastemb._saved.mapping import require_intact

# Integers, or strings as objects.
IdArray = NDArray[Any]
_MOST_VALUES_MOVED = 1 << 22  # in one merge, which bounds the cost of a change
_SHARE_WORTH_GATHERING = 1 / 8


class Ids:
    """One for each row."""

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
        """In ascending order."""
        every, order = self._sorted
        starts = np.searchsorted(every, distinct)
        counts = np.searchsorted(every, distinct, "right") - starts
        return np.sort(order[np.arange(counts.sum()) + np.repeat(starts + counts - counts.cumsum(), counts)])


@dataclass(frozen=True, eq=False)
class Part:
    rows: DenseRows
    ids: Ids
    removed: NDArray[np.bool_]

    @classmethod
    def of(cls, matrix: NDArray[np.float32], ids: IdArray | Places) -> "Part":
        return cls(DenseRows(matrix), Ids(ids), np.zeros(len(matrix), bool))

    @cached
    def size(self) -> int:
        return len(self.removed) - int(np.count_nonzero(self.removed))

    @cached
    def _hidden(self) -> NDArray[np.bool_]:
        return self.removed | (self.rows.inverse_lengths() == 0)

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
        self, queries: NDArray[np.float32], k: int, among: IdArray | None, threads: int | None
    ) -> tuple[IdArray, NDArray[np.float32]]:
        """For each query, the ids and the cosines of at most k rows that are neither blank nor removed."""
        rows, hidden, chosen = self.rows, self._hidden, None
        if among is not None:
            allowed = self.ids.rows_of(among)
            if len(allowed) < _SHARE_WORTH_GATHERING * len(rows):
                rows, hidden, chosen = rows.subset(allowed), hidden[allowed], allowed
            else:
                hidden = np.ones(len(rows), bool)
                hidden[allowed] = self._hidden[allowed]
        found, scores = np.empty((len(queries), 0), np.intp), np.empty((len(queries), 0), np.float32)
        k = min(k, len(rows) - int(np.count_nonzero(hidden)))
        if k:
            best = nearest_rows(rows, queries, k, len(rows), threads, hidden=hidden)
            found, scores = best.ids if chosen is None else chosen[best.ids], best.scores
        return self.ids.at(found.ravel()).reshape(found.shape), scores


def joined(parts: Sequence[Part], dim: int, budget: Budget) -> Part:
    """One part, without the removed rows."""
    if len(parts) == 1 and parts[0].size == len(parts[0].rows):
        return parts[0]
    size, filled = sum(part.size for part in parts), 0
    matrix = budget.allocate(size * dim, np.float32, "the index").reshape(size, dim)
    for part in parts:
        require_intact(part.rows.values)
        for span in spans(len(part.rows), 4096):
            kept = part.rows.values[slice(*span)][~part.removed[slice(*span)]]
            matrix[filled : (filled := filled + len(kept))] = kept
    return Part.of(matrix, np.concatenate([part.kept_ids() for part in parts] or [np.empty(0, np.int64)]))


def tidied(parts: Sequence[Part], dim: int) -> tuple[Part, ...]:
    """Small parts of like size are merged, and those that are half removed shrink."""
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
    """An index at one moment. `next_number` is the next text's id, unless the ids are not row numbers."""

    parts: tuple[Part, ...]
    dim: int
    next_number: int | None

    @cached
    def whole(self) -> Part:
        return self.as_one_part()

    @cached
    def ids(self) -> list[Any]:
        return [*chain.from_iterable(part.kept_ids().tolist() for part in self.parts)]

    def as_one_part(self) -> Part:
        return joined(self.parts, self.dim, Budget.parse(DEFAULT_MEMORY, None))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds nothing of the texts that were removed."""
        budget = Budget.parse(DEFAULT_MEMORY, None)
        parts = tuple(joined([part], self.dim, budget) for part in self.parts)
        return Contents, (parts, self.dim, self.next_number)
