"""This module stores rows as a dense matrix of float32, float16 or int8."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastemb import _kernels
from fastemb._base.arrays import all_finite, finite_floats, read_only
from fastemb._base.errors import DataError
from fastemb._base.threads import spans
from fastemb._models.lengths import squared_lengths
from fastemb._models.rows import Rows
from fastemb._ranking.small_copies import SmallCopies
from fastemb._saved.container import Container
from fastemb._saved.layout import Tensors
from fastemb._saved.mapping import with_checked_arrays

DTYPES = ("float32", "float16", "int8")
_VALUES_DECODED_AT_ONCE = 1 << 16


@with_checked_arrays("values")
class DenseRows(Rows):
    """Dense rows store row i as values[i], which for int8 is to be multiplied by scales[i]."""

    queries_so_far = 0  # by which a model tells when small copies pay
    _copies: SmallCopies | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("_copies", "queries_so_far")
        }

    def __init__(self, values: NDArray[Any], scales: NDArray[np.float32] | None = None) -> None:
        # The lengths are cached, so the rows must not change.
        self.values = read_only(values) if isinstance(values, np.ndarray) else values
        self.scales = scales
        self.shape = values.shape

    @property
    def dtype(self) -> str:
        return vars(self)["values"].dtype.name  # without reading a mapped file

    @property
    def as_bytes(self) -> NDArray[np.uint8]:
        return self.values.view(np.uint8)

    def take(self, rows: Any) -> NDArray[np.float32]:
        if self.scales is None:
            return self.values[rows].astype(np.float32, copy=False)
        return self.values[rows] * self.scales[rows, None]

    def one(self, row: int) -> NDArray[np.float32]:
        held = self.__dict__["values"]  # the attribute would cost a fifth of a lookup
        values = (held if type(held) is np.ndarray else held.read())[row]
        if values.itemsize == 4:
            return values.copy()
        return values.astype(np.float32) if self.scales is None else values * self.scales[row]

    def two(self, first: int, second: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        values = self.values
        return (values[first], values[second]) if values.itemsize == 4 else super().two(first, second)

    def _pieces(self, start: int, stop: int) -> Iterator[slice]:
        """Cut the rows into slices so short that their float32 copy stays in the CPU's cache."""
        size = max(1, _VALUES_DECODED_AT_ONCE // self.shape[1])
        return (slice(start + first, start + last) for first, last in spans(stop - start, size))

    def _views(self, start: int, stop: int) -> Iterator[slice]:
        return iter([slice(start, stop)]) if self.dtype == "float32" else self._pieces(start, stop)

    def squared_lengths(self) -> NDArray[np.float64]:
        return np.concatenate([squared_lengths(self.take(part)) for part in self._views(0, len(self))])

    def cosines(self, queries: NDArray[np.float32], start: int, stop: int) -> NDArray[np.float32]:
        found = []
        for part in self._views(start, stop):
            rows, scales = self.take(part), self.inverse_lengths()[part]
            many = len(queries) > self.shape[1]  # scale whichever is smaller
            found.append(queries @ (rows * scales[:, None]).T if many else queries @ rows.T * scales)
        return found[0] if len(found) == 1 else np.hstack(found)

    def small_copies(self, threads: int | None = None) -> SmallCopies:
        if self._copies is None:
            inverse = self.inverse_lengths()
            scales = inverse if self.scales is None else inverse * self.scales
            self._copies = SmallCopies.of(
                lambda rows: self.values[rows] * scales[rows, None], scales, self.shape[1], threads
            )
        return self._copies

    def with_small_copies(self, copies: SmallCopies | None) -> Self:
        """Take the copies that were saved with these float32 rows, so that nothing has to read them all."""
        if copies is not None:
            self._copies = copies
            self._inverse_lengths = copies.scales
        return self

    def sums(
        self, offsets: NDArray[np.int64], rows: NDArray[np.int32], weights: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Return a weighted sum of `rows` for each span of `offsets`."""
        out = np.empty((len(offsets) - 1, self.shape[1]), np.float32)
        weights = weights if self.scales is None else weights * self.scales[rows]
        _kernels.row_sums.sum_rows(offsets, rows, weights, self.as_bytes, out)
        return out

    def subset(self, rows: NDArray[np.integer]) -> "DenseRows":
        return DenseRows(self.values[rows], None if self.scales is None else self.scales[rows])

    def mapped(
        self, change: Callable[[NDArray[np.float32]], NDArray[np.float32]], dim: int = 0, dtype: str = ""
    ) -> "DenseRows":
        """Return the rows after `change`. The dim and the dtype stay unless they are given."""
        values = np.empty((len(self), dim or self.shape[1]), np.float32)
        for start, stop in spans(len(self), 4096):
            values[start:stop] = change(self.take(slice(start, stop)))
        return DenseRows(values).converted(dtype or self.dtype)

    def converted(self, dtype: str) -> "DenseRows":
        """Return the rows in another dtype. As int8, each row's largest magnitude becomes 127."""
        if dtype == self.dtype:
            return self
        values = np.empty(self.shape, dtype)
        scales = np.empty(len(self), np.float32) if dtype == "int8" else None
        for part in self._pieces(0, len(self)):
            rows = self.take(part)
            largest = np.abs(rows).max(axis=1)
            if not largest.max() <= np.finfo(np.float16 if dtype == "float16" else np.float32).max:
                raise DataError(f"the vectors hold the value {largest.max():g}, which {dtype} cannot store")
            if scales is not None:
                scales[part] = np.maximum(largest / 127, np.finfo(np.float32).tiny)
                rows = np.rint(rows / scales[part, None])
            values[part] = rows
        return DenseRows(values, scales)

    def tensors(self, name: str) -> Tensors:
        return {name: self.values, f"{name}.scales": self.scales}

    @classmethod
    def read(cls, file: Container, name: str, rows: int | None, dim: int | None) -> Self:
        dtype = file.optional_field("dtype", str, "float32")
        file.check(dtype in DTYPES, "its dtype is unknown")
        values = file.large_tensor(name, np.dtype(dtype), rows, dim)
        if dtype != "int8":
            return cls(values)
        scales = file.tensor(f"{name}.scales", np.float32, len(values))
        file.check(all_finite(scales), "it holds NaN or infinity")
        return cls(values, scales)


def handed_over(matrix: NDArray[Any]) -> Any:
    """Wrap a matrix that nothing else will change, so that `Vectors` takes it without copying it."""
    return DenseRows(finite_floats(matrix, "matrix", 2))


def beyond_callers_reach(matrix: ArrayLike) -> NDArray[np.float32]:
    """Return the matrix in an array that the caller cannot change, since the rows' lengths are cached."""
    rows = owner = finite_floats(matrix, "matrix", 2)
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    is_fresh = rows is not matrix and rows.base is None and isinstance(matrix, np.ndarray | list | tuple)
    return rows if is_fresh or (owner.base is not None and not owner.flags.writeable) else rows.copy()
