"""This module defines all that queries and evaluation need of a model's rows, however they are stored."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import DataError
from fastemb._base.threads import spans
from fastemb._models.lengths import inverse_lengths

_SCORES_PER_BLOCK = 1 << 19


class Rows(ABC):
    shape: tuple[int, int]
    _inverse_lengths: NDArray[np.float32] | None = None

    def __len__(self) -> int:
        return self.shape[0]

    @abstractmethod
    def take(self, rows: Any) -> NDArray[np.float32]:
        """Return some rows as a dense array."""

    def one(self, row: int) -> NDArray[np.float32]:
        """Return a copy of one row."""
        return self.take([row])[0]

    def two(self, first: int, second: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return two rows, which may be views."""
        return self.one(first), self.one(second)

    @abstractmethod
    def squared_lengths(self) -> NDArray[np.float64]: ...

    @abstractmethod
    def cosines(self, queries: NDArray[np.float32], start: int, stop: int) -> NDArray[np.float32]:
        """Return the cosines of unit `queries` with a span of rows, in the shape (queries, stop − start)."""

    def inverse_lengths(self) -> NDArray[np.float32]:
        if self._inverse_lengths is None:
            squared = self.squared_lengths()
            if not np.isfinite(squared).all():
                row = int(np.argmin(np.isfinite(squared)))
                raise DataError(f"row {row:,} holds NaN or infinity; the model's file is damaged")
            self._inverse_lengths = inverse_lengths(squared)
        return self._inverse_lengths

    def on_threads(self, threads: int) -> "Rows":
        """Return the same rows, for products on `threads` threads. Dense rows follow BLAS's limit instead."""
        return self

    def rows_per_block(self, queries: int) -> int:
        return max(256, _SCORES_PER_BLOCK // max(16, queries))

    def cosine_blocks(self, queries: NDArray[np.float32], rows: int) -> Iterator[NDArray[np.float32]]:
        """Yield the cosines of the queries with the first `rows` rows, a block at a time."""
        for start, stop in spans(rows, self.rows_per_block(len(queries))):
            yield self.cosines(queries, start, stop)
