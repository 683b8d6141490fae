"""This module makes copies of some rows of a matrix, which train separately and are then merged."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.aligned import aligned_zeros
from fastemb._kernels.training.records import BITS, PLACE, MarkedRows

Marks = NDArray[np.int64]  # as _kernels/training/records.py describes them


def no_marks(row_count: int) -> Marks:
    return np.zeros((-(-row_count // 64) + 1, 2), np.int64)


NO_ROWS = MarkedRows(aligned_zeros(0, 1), no_marks(0))


def marks_of(ids: NDArray[np.integer], row_count: int) -> Marks:
    """Return the marks of these ids, with their places filled in.

    NumPy does the work, so that a first call has less to compile.
    """
    marks, rows = no_marks(row_count), ids.astype(np.int64)
    np.bitwise_or.at(marks[:, BITS], rows >> 6, 1 << (rows & 63))
    marks[1:, PLACE] = np.bitwise_count(marks[:-1, BITS].view(np.uint64)).cumsum()
    return marks


def whole_matrix(values: NDArray[np.float32]) -> MarkedRows:
    marks, (full, rest) = no_marks(len(values)), divmod(len(values), 64)
    marks[:full, BITS], marks[full, BITS] = -1, (1 << rest) - 1
    marks[:, PLACE] = np.minimum(64 * np.arange(len(marks)), len(values))
    return MarkedRows(values, marks, True)


def blank_rows(marks: Marks, dim: int, spare: NDArray[np.float32] | None = None) -> MarkedRows:
    """Return room for the marked rows. The rows lie in `spare` if they fit, and are then not cleared."""
    marks = marks.copy()
    count = _kernels.marks.write_places(marks)
    return MarkedRows(
        spare[:count] if spare is not None and count <= len(spare) else aligned_zeros(count, dim), marks
    )


def copy_of(source: MarkedRows, marks: Marks, spare: NDArray[np.float32] | None = None) -> MarkedRows:
    """Return a copy of those marked rows that `source` has."""
    copy = blank_rows(marks & source.marks[: len(marks)], source.values.shape[1], spare)
    _kernels.merging.copy_rows(source, copy)
    return copy


def addresses_of(copies: Sequence[MarkedRows]) -> NDArray[np.int64]:
    """Return the addresses of each copy's values and marks, as the kernel `merge` takes them.

    The caller must keep the copies alive.
    """
    return np.array([(copy.values.ctypes.data, copy.marks.ctypes.data) for copy in copies], np.int64)
