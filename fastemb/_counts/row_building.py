"""This module builds the rows of a sparse matrix of integers on several threads, and stores them in order."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.spill import Budget, SharedArray
from fastemb._base.threads import ordered_map, run_all, task_size
from fastemb._counts.sparse_rows import balanced_spans, offsets_of

_ADDITIONS_PER_TASK = 1 << 20
_CELLS_IN_ALL_THREADS = 1 << 24
Arrays = tuple[NDArray[np.int64], NDArray[np.int32], NDArray[Any]]  # offsets, columns and values


class Cells(NamedTuple):
    """This record holds the cells of some consecutive rows of a matrix."""

    lengths: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: NDArray[Any]


class CellStore(ExitStack):
    """A store holds matrices back to back, in memory up to a budget and on disk beyond it.

    With a `scale`, the values are divided by it, and else they stay integers.
    """

    def __init__(self, scale: int | None, budget: Budget, most_rows: int, most_cells: int) -> None:
        super().__init__()
        self._scale, dtype = scale, np.float64 if scale else np.int64
        self._offsets = self.enter_context(SharedArray(np.int64, budget.share(0.1), most_rows + 1))
        self._columns = self.enter_context(SharedArray(np.int32, budget.share(0.3), most_cells))
        self._values = self.enter_context(SharedArray(dtype, budget.share(0.6), most_cells))

    def start_matrix(self) -> None:
        self._offsets.reserve(1)[0] = self._columns.length

    def place(self, cells: Cells) -> Callable[[], None]:
        """Make room for the next rows, and return a function that writes them, for any thread to call."""
        first, offsets = self._columns.length, self._offsets.reserve(len(cells.lengths))
        columns, values = self._columns.reserve(len(cells.columns)), self._values.reserve(len(cells.values))

        def write() -> None:
            offsets[:], columns[:] = first + np.cumsum(cells.lengths), cells.columns
            if self._scale:
                np.divide(cells.values, self._scale, out=values)
            else:
                values[:] = cells.values

        return write

    def finish(self, threads: int) -> Arrays:
        return self._offsets.finish(threads), self._columns.finish(threads), self._values.finish(threads)


class RowBuilder:
    """A builder runs a row-building kernel over all rows, with a scratch space for each thread."""

    def __init__(self, width: int, threads: int, on_rows: Callable[[int], None] = lambda count: None) -> None:
        self.width, self.threads, self._on_rows, self._local = width, threads, on_rows, threading.local()

    def _scratch(self) -> tuple[NDArray[Any], ...]:
        if not hasattr(self._local, "arrays"):
            bitmap = np.zeros((self.width >> 6) + (self.width >> 12) + 2, np.int64)
            self._local.arrays = np.zeros(self.width, np.int64), np.empty(self.width + 1, np.int32), bitmap
        return self._local.arrays

    def build(self, additions: NDArray[np.int64], fill: Callable[..., int], store: CellStore) -> None:
        """Build all rows with `fill`, and put them into the store in order.

        `additions` bounds each row's work. `fill` is given a span of rows and the work arrays.
        """
        writes: deque[Callable[[], None]] = deque()
        most_cells = np.minimum(additions, self.width)
        bounds = offsets_of(most_cells)

        def build_span(span: tuple[int, int]) -> Cells:
            with suppress(IndexError):  # earlier rows, whose place is known by now
                for _ in range(2):
                    writes.popleft()()
            lengths, capacity = np.empty(span[1] - span[0], np.int64), bounds[span[1]] - bounds[span[0]]
            columns, values = np.empty(capacity, np.int32), np.empty(capacity, np.int64)
            size = fill(*span, self._scratch(), (lengths, columns, values))
            return Cells(lengths, columns[:size], values[:size])

        # A task is bounded in its additions, and in the cells that it holds until they are stored.
        size = task_size(int(additions.sum()), self.threads, _ADDITIONS_PER_TASK)
        costs = np.maximum(additions, most_cells * size // (_CELLS_IN_ALL_THREADS // self.threads))
        tasks = balanced_spans(offsets_of(costs), size)
        with ordered_map(build_span, tasks, self.threads) as results:
            for cells in results:
                writes.append(store.place(cells))
                self._on_rows(len(cells.lengths))
        run_all(lambda write: write(), writes, self.threads)

    def add_up(self, runs: Arrays, store: CellStore) -> None:
        """Add up the matrices that lie back to back in `runs`, and put their sum into the store.

        `runs` has a row of offsets for each matrix. A matrix's row may repeat a column.
        """
        merge = partial(_kernels.cooccurrence.merge_rows, runs)
        self.build(np.diff(runs[0].sum(axis=0)), lambda start, _, *work: merge(start, *work), store)
