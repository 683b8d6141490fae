"""`deduplicate` answers with these records."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.cached import cached


class Dropped(NamedTuple):
    """The text in `row` repeats that in the row `repeats` of the `source`, which is "texts" or "against"."""

    row: int
    repeats: int
    source: str
    score: float


def dropped_records(
    rows: NDArray[np.intp], leaders: NDArray[np.int32], scores: NDArray[np.float32], other_texts: int
) -> list[Dropped]:
    """Describe some rows. Their `leaders` count the `other_texts` first, and then the own ones."""
    is_other = leaders < other_texts
    repeats = np.where(is_other, leaders, leaders - other_texts)
    sources = ["against" if other else "texts" for other in is_other.tolist()]
    return [*map(Dropped, rows.tolist(), repeats.tolist(), sources, scores.tolist())]


class Deduplication:
    """`deduplicate` returns this record. Its rows count the texts from 0, through all the files."""

    def __init__(
        self,
        *,
        _is_kept: NDArray[np.bool_],
        _leaders: NDArray[np.int32],
        _scores: NDArray[np.float32],
        _other_texts: int,
    ) -> None:
        """Take the leaders and scores of the dropped texts alone. The lists are made on demand."""
        self._is_kept = _is_kept
        self._leaders = _leaders
        self._scores = _scores
        self._other_texts = _other_texts

    def __repr__(self) -> str:
        texts = len(self._is_kept)
        dropped = len(self._leaders)
        of_others = np.count_nonzero(self._leaders < self._other_texts)
        share = f", {of_others:,} of them as repeats of the other source" if self._other_texts else ""
        return f"<Deduplication: kept {texts - dropped:,} of {texts:,} texts, and dropped {dropped:,}{share}>"

    @cached
    def kept(self) -> list[int]:
        """This list has the rows that stay, in their order."""
        return np.flatnonzero(self._is_kept).tolist()

    @cached
    def dropped(self) -> list[Dropped]:
        """This list has a named tuple (row, repeats, source, score) for each row that goes, in their order.

        `repeats` is the row that it repeats, and `source` tells whether that is one of "texts" or of
        "against".
        """
        return dropped_records(np.flatnonzero(~self._is_kept), self._leaders, self._scores, self._other_texts)
