"""Compressed sparse rows may be memory-mapped, so their threaded operations stream."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastemb import _kernels
from fastemb._base.aligned import aligned_zeros
from fastemb._base.spill import Budget
from fastemb._base.threads import by_rows, ordered_map, run_all, spans, task_size
from fastemb._saved.container import Container
from fastemb._saved.layout import Tensors
from fastemb._saved.mapping import with_checked_arrays
from fastemb._tokens.tallies import occurrences

if TYPE_CHECKING:
    from scipy.sparse import csr_array

CELLS_PER_TASK = 1 << 20


def offsets_of(lengths: NDArray[np.integer | np.bool_]) -> NDArray[np.int64]:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def balanced_spans(offsets: NDArray[np.int64], size: int) -> list[tuple[int, int]]:
    """Return spans of rows that hold about `size` cells each, or one longer row."""
    cuts = np.searchsorted(offsets, np.arange(size, offsets[-1], size))
    return list(pairwise(np.unique([0, *cuts, len(offsets) - 1]).tolist()))


@with_checked_arrays("columns", "values")
@dataclass(frozen=True, eq=False)
class SparseRows:
    """In these compressed sparse rows, the columns are sorted and distinct within a row."""

    offsets: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: NDArray[Any]
    width: int

    def __sizeof__(self) -> int:
        """Return the bytes of the arrays, which Dask goes by when it moves or spills the rows."""
        return self.offsets.nbytes + self.columns.nbytes + self.values.nbytes

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @classmethod
    def from_scipy(cls, matrix: "csr_array") -> Self:
        matrix.sum_duplicates()
        columns = matrix.indices.astype(np.int32, copy=False)
        return cls(matrix.indptr.astype(np.int64), columns, matrix.data, int(matrix.shape[1]))

    @classmethod
    def stacked(cls, stripes: Sequence[Self], threads: int) -> Self:
        offsets = offsets_of(np.concatenate([np.diff(stripe.offsets) for stripe in stripes]))
        parts: list[list[Any]] = [
            [stripe.columns for stripe in stripes],
            [stripe.values for stripe in stripes],
        ]
        columns, values = run_all(np.concatenate, parts, threads)
        return cls(offsets, columns, values, stripes[0].width)

    def stripe(self, start: int, stop: int) -> "SparseRows":
        """Return a span of rows, which shares their cells."""
        offsets = self.offsets[start : stop + 1]
        cells = slice(offsets[0], offsets[-1])
        return SparseRows(offsets - offsets[0], self.columns[cells], self.values[cells], self.width)

    def to_scipy(self, *, writable: bool = False) -> "csr_array":
        """Return a SciPy matrix that shares the cells.

        Past 2^31 cells, though, SciPy widens the columns in memory.
        """
        from scipy.sparse import csr_array

        offsets = self.offsets.astype(np.int32) if self.offsets[-1] < 2**31 else self.offsets
        matrix = csr_array((self.values, self.columns, offsets), shape=(len(self), self.width))
        matrix.has_canonical_format = True
        if not writable:  # kernels go on reading these arrays and trust what they hold
            matrix.data, matrix.indices = matrix.data.view(), matrix.indices.view()
            matrix.data.flags.writeable = matrix.indices.flags.writeable = False
        return matrix

    def tasks(self, threads: int = 1) -> list[tuple[int, int]]:
        return balanced_spans(self.offsets, task_size(len(self.values), threads, CELLS_PER_TASK))

    def part(self, start: int, stop: int) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[Any]]:
        """Return the three arrays that kernels take, for a span of rows."""
        return self.offsets[start : stop + 1], self.columns, self.values

    def cells(self, start: int, stop: int) -> tuple[NDArray[np.intp], NDArray[np.int32], NDArray[Any]]:
        """Return the row, column and value of each cell in a span of rows."""
        held = slice(self.offsets[start], self.offsets[stop])
        rows = np.repeat(np.arange(start, stop), np.diff(self.offsets[start : stop + 1]))
        return rows, self.columns[held], self.values[held]

    def marginals(
        self, threads: int, *, power: float = 1.0, symmetric: bool = False
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the row and column sums of value^power, which are the same at any thread count."""
        row_sums, column_sums = np.empty(len(self)), np.zeros(0 if symmetric else self.width)

        def add(span: tuple[int, int]) -> NDArray[np.float64]:
            sums = np.zeros(len(column_sums))
            _kernels.association.add_marginals(self.part(*span), power, row_sums[slice(*span)], sums)
            return sums

        tasks = balanced_spans(self.offsets, max(CELLS_PER_TASK // 4, 8 * len(column_sums)))
        with ordered_map(add, tasks, threads) as parts:
            for part in parts:
                column_sums += part
        return row_sums, row_sums if symmetric else column_sums

    def transposed(self, budget: Budget, threads: int) -> "SparseRows":
        size = len(self.columns)
        budget.require_disk(size * (4 + self.values.itemsize), "the transposed matrix")
        offsets = offsets_of(occurrences(self.columns, self.width, threads))
        columns, values = allocate_cells(size, self.values.dtype, budget, "the transposed matrix")
        cursors, words = offsets[:-1].copy(), self.values.itemsize // 4
        source, target = (array.view(np.int32).reshape(-1, words) for array in (self.values, values))
        out = (cursors, columns, target)

        def scatter(span: tuple[int, int]) -> None:
            _kernels.sparse.scatter_columns((self.offsets, self.columns, source), *span, out)

        # Each task searches every row, so they are few.
        most = max(4 * CELLS_PER_TASK, size // 32)
        run_all(scatter, balanced_spans(offsets, max(len(self), min(most, size // (2 * threads)))), threads)
        return SparseRows(offsets, columns, values, len(self))

    def times(
        self, dense: NDArray[np.float32], threads: int, rows: slice = slice(None)
    ) -> NDArray[np.float32]:
        """Multiply some rows of this float32 matrix by `dense`.

        An aligned panel, like its products, is not copied.
        """
        first, last, _ = rows.indices(len(self))
        offsets, width = self.offsets[first : last + 1] - self.offsets[first], _kernels.row_sums.PANEL
        tasks = balanced_spans(offsets, task_size(int(offsets[-1]), threads, CELLS_PER_TASK // 2))
        is_panel = dense.shape[1] == width and dense.flags.c_contiguous and not dense.ctypes.data % 64
        panel, sums = (
            dense if is_panel else aligned_zeros(self.width, width),
            aligned_zeros(last - first, width),
        )
        product = sums if is_panel else np.empty((last - first, dense.shape[1]), np.float32)

        def copy(columns: NDArray[np.float32], rows: slice) -> None:
            panel[rows, : columns.shape[1]] = columns[rows]

        def multiply(out: NDArray[np.float32], span: tuple[int, int]) -> None:
            part, rows = self.part(first + span[0], first + span[1]), slice(*span)
            _kernels.sparse.multiply_panel(part, panel, sums[rows])
            if not is_panel:
                out[rows] = sums[rows, : out.shape[1]]

        for start, stop in spans(dense.shape[1], width):
            if not is_panel:
                by_rows(partial(copy, dense[:, start:stop]), len(panel), threads)
            run_all(partial(multiply, product[:, start:stop]), tasks, threads)
        return product

    def tensors(self) -> Tensors:
        return {"matrix.indptr": self.offsets, "matrix.indices": self.columns, "matrix.data": self.values}

    @classmethod
    def read(cls, file: Container, dtype: DTypeLike, rows: int, width: int) -> Self:
        """Read and check a saved matrix. Both kinds of saved sparse matrix hold positive values alone."""
        columns = file.large_tensor("matrix.indices", np.int32, None)
        values = file.large_tensor("matrix.data", dtype, len(columns))
        self = cls(file.offsets("matrix.indptr", len(columns), rows), columns, values, width)
        for start, stop in self.tasks():
            cell_rows, cell_columns, cell_values = self.cells(start, stop)
            if len(cell_rows):
                inside = cell_columns.min() >= 0 and cell_columns.max() < width
                file.check(inside, "a column is outside its matrix")
                ascends = (np.diff(cell_rows * width + cell_columns) > 0).all()
                file.check(ascends, "its columns are out of order")
                is_positive = cell_values.min() > 0 and cell_values.max() < np.inf
                file.check(is_positive, "a cell is not a positive number")
        return self


def allocate_cells(
    size: int, dtype: DTypeLike, budget: Budget, what: str
) -> tuple[NDArray[np.int32], NDArray[Any]]:
    share = 4 / (4 + np.dtype(dtype).itemsize)
    columns = budget.share(share).allocate(size, np.int32, what)
    return columns, budget.share(1 - share).allocate(size, dtype, what)
