"""This module turns (word, context, count) data from Python, SciPy or a file into sparse rows."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import DataError
from fastemb._base.threads import run_all
from fastemb._base.words import index_words, word_list
from fastemb._counts.named_pairs import NamedPairs, in_new_order, read_pairs
from fastemb._counts.sparse_rows import SparseRows, balanced_spans, offsets_of
from fastemb._input.options import Columns, TableOptions, checked_columns
from fastemb._input.tables.counted import open_triples
from fastemb._tokens.tallies import occurrences

Labelled = tuple[list[str], list[str], SparseRows]
MAX_UNNAMED_SIDE = 1_000_000
UNNAMED_SIDE_FOR_A_CELL = 16
_MOST_TASKS = 16
_FEWEST_CELLS_IN_A_TASK = 1 << 16


def summed_cells(rows: Any, columns: Any, values: Any, shape: tuple[int, int], threads: int) -> SparseRows:
    """Return the cells as sparse rows, in which repeated pairs add up and zeros are not stored.

    The sums are the same at any thread count.
    """
    from scipy.sparse import coo_array

    values = np.asarray(values, np.float64)
    offsets = offsets_of(occurrences(rows.astype(np.int32, copy=False), shape[0], threads))
    # Each task looks through all the cells for those of its rows, so the tasks are few.
    tasks = min(max(4, threads), _MOST_TASKS)
    stripes = balanced_spans(offsets, max(_FEWEST_CELLS_IN_A_TASK, len(values) // tasks + 1))

    def summed(stripe: tuple[int, int]) -> SparseRows:
        start, stop = stripe
        own = np.flatnonzero((rows >= start) & (rows < stop))
        places = (rows.take(own) - start, columns.take(own))
        matrix = coo_array((values.take(own), places), shape=(stop - start, shape[1])).tocsr()
        matrix.eliminate_zeros()
        return SparseRows.from_scipy(matrix)

    cells = SparseRows.stacked(run_all(summed, stripes, threads), threads)
    with np.errstate(over="ignore"):
        if not np.isfinite(cells.values.sum()):
            raise DataError("the counts add up to more than a float64 holds")
    return cells


def _in_order_of_totals(pairs: NamedPairs, side: int) -> NDArray[np.intp]:
    """Return the places of a side's names, ordered by falling total and then by bytes."""
    used = pairs.used_by(side)
    totals = np.zeros(len(pairs.names))
    np.add.at(totals, pairs.sides[side], pairs.values)
    return used[np.argsort(-totals[used], kind="stable")]


def from_rows(triples: Any, columns: Columns, options: TableOptions, threads: int) -> Labelled:
    columns = checked_columns(columns, "the word, the context and any count", 2, 3)
    pairs = read_pairs(open_triples(triples, options, columns), threads)
    orders = run_all(partial(_in_order_of_totals, pairs), (0, 1), threads)
    is_square = np.array_equal(np.sort(orders[0]), np.sort(orders[1]))
    if is_square:
        orders[1] = orders[0]
    rows, cells = run_all(
        lambda side: in_new_order(pairs.sides[side], orders[side], len(pairs.names)), (0, 1), threads
    )
    names = np.array(pairs.names, object)
    words, contexts = (names[order].tolist() for order in orders)
    return words, contexts, summed_cells(rows, cells, pairs.values, (len(words), len(contexts)), threads)


def _labels(given: Iterable[str] | None, length: int, name: str) -> list[str]:
    labels = [str(number) for number in range(length)] if given is None else word_list(given, name)
    if len(labels) != length:
        raise DataError(f"there are {len(labels):,} {name}, but the matrix has {length:,}")
    index_words(labels, name)
    return labels


def require_mostly_used(matrix: Any) -> None:
    """Raise an error if the matrix has a huge shape around a few cells.

    Each row and column gets a name, so such a matrix would fill the memory.
    """
    if max(matrix.shape) > max(MAX_UNNAMED_SIDE, UNNAMED_SIDE_FOR_A_CELL * matrix.nnz):
        raise DataError(
            f"the matrix has the shape {matrix.shape} and only {matrix.nnz:,} cell(s); the limit of a side "
            f"is {MAX_UNNAMED_SIDE:,}, or {UNNAMED_SIDE_FOR_A_CELL} for each cell. Pass its cells as triples"
        )


def from_matrix(
    matrix: Any, words: Iterable[str] | None, contexts: Iterable[str] | None, threads: int
) -> Labelled:
    if matrix.ndim != 2 or 0 in matrix.shape or matrix.dtype.kind not in "fiub":
        raise DataError(f"expected a matrix of real counts, not {matrix.dtype} of shape {matrix.shape}")
    if words is None or (contexts is None and matrix.shape[0] != matrix.shape[1]):
        require_mostly_used(matrix)
    cells = matrix.tocoo()
    bad = np.flatnonzero(~(np.isfinite(cells.data) & (cells.data >= 0)))
    if len(bad):
        raise DataError(
            f"row {cells.row[bad[0]]}, column {cells.col[bad[0]]} has the count {cells.data[bad[0]]}; "
            "it must be finite and not negative"
        )
    row_labels = _labels(words, cells.shape[0], "words")
    shared = contexts is None and cells.shape[0] == cells.shape[1]
    column_labels = row_labels if shared else _labels(contexts, cells.shape[1], "contexts")
    return row_labels, column_labels, summed_cells(cells.row, cells.col, cells.data, cells.shape, threads)
