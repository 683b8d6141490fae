"""Words that training never touches. Their rows would stay as random as they start."""

import numpy as np
from numpy.typing import NDArray

from fastemb._base.threads import run_all, spans
from fastemb._counts.cooccurrence import Cooccurrence, cells_of, is_symmetric

_IDS_PER_TASK = 1 << 20


def ids_alone_on_a_line(ids: NDArray[np.int32], words: int, threads: int) -> NDArray[np.int64]:
    """How often each word is the only one of its line."""
    counts = np.zeros(words, np.int64)

    def find(span: tuple[int, int]) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
        start, stop = span
        ends = start + np.flatnonzero(ids[start:stop] < 0)
        # The text's last entry ends a line, so index −1 serves the first line too.
        return np.unique(ids[ends[ids[ends - 2] < 0] - 1], return_counts=True)

    for found, times in run_all(find, spans(len(ids), _IDS_PER_TASK), threads):
        counts[found] += times
    return counts


def words_without_cells(counts: Cooccurrence) -> NDArray[np.bool_]:
    """Where the contexts are the words, a cell in its column trains a word too."""
    cells = cells_of(counts)
    is_empty = np.diff(cells.offsets) == 0
    if counts.contexts is counts.words and not is_symmetric(counts) and is_empty.any():
        for start, stop in spans(len(cells.columns), _IDS_PER_TASK):
            is_empty[cells.columns[start:stop]] = False
    return is_empty
