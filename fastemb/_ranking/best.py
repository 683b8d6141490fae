"""A kernel picks the best of the scores that are already known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels

_COLUMNS = np.empty((0, 0), np.int64)


class ScoredRows(NamedTuple):
    """Each query has some rows and their scores. A row of −1 is none."""

    rows: NDArray[np.int64]
    scores: NDArray[np.float32]

    @classmethod
    def empty(cls, queries: int, count: int) -> "ScoredRows":
        return cls(np.empty((queries, count), np.int64), np.empty((queries, count), np.float32))

    @classmethod
    def joined(cls, several: Sequence["ScoredRows"]) -> "ScoredRows":
        """Return each query's rows of all these."""
        if len(several) == 1:
            return several[0]
        rows, scores = (np.concatenate(side, axis=1) for side in zip(*several, strict=True))
        return cls(rows, scores)

    def shifted(self, first_row: int) -> "ScoredRows":
        if not first_row:
            return self
        return ScoredRows(np.where(self.rows < 0, -1, self.rows + first_row), self.scores)

    def best(self, k: int) -> "ScoredRows":
        """Return each query's k best in order. Ties go to the earlier row."""
        best = ScoredRows.empty(len(self.scores), min(k, self.scores.shape[1]))
        _kernels.best.keep_best(self.scores, self.rows, best.scores, best.rows)
        return best


def best_columns(scores: NDArray[np.float32], k: int) -> ScoredRows:
    """Return each query's k best columns in order, without those that score −∞."""
    return ScoredRows(_COLUMNS, np.ascontiguousarray(scores)).best(k)
