"""This module counts ids, and sorts their positions by id, on several threads."""

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.threads import run_all, spans, task_size

_IDS_PER_CALL = 1 << 22
_IDS_PER_WORD = 4  # of a stripe, to repay its row of tallies
_WORDS_PER_TASK = 1 << 18


def _tallies(
    ids: NDArray[np.int32], words: int, threads: int
) -> tuple[list[tuple[int, int]], NDArray[np.int64]]:
    """Return stripes of the ids, and a row of counts for each. Negative ids are passed over."""
    count = max(
        1, min(max(threads, min(16, len(ids) // _IDS_PER_CALL)), len(ids) // (_IDS_PER_WORD * words + 1))
    )
    stripes = spans(len(ids), len(ids) // count + 1) or [(0, 0)]
    rows = np.zeros((len(stripes), words), np.int64)
    run_all(
        lambda i: _kernels.cooccurrence.tally(ids[slice(*stripes[i])], rows[i]), range(len(rows)), threads
    )
    return stripes, rows


def _run_down(rows: NDArray[np.int64], threads: int) -> NDArray[np.int64]:
    """Replace each row with the sum of those above it, and return the sum of all."""
    totals = np.zeros(rows.shape[1], np.int64)
    words = spans(len(totals), task_size(len(totals), threads, _WORDS_PER_TASK))
    run_all(lambda span: _kernels.cooccurrence.run_down(rows, *span, totals), words, threads)
    return totals


def occurrences(ids: NDArray[np.int32], words: int, threads: int = 1) -> NDArray[np.int64]:
    return _run_down(_tallies(ids, words, threads)[1], threads)


def ids_alone_on_a_line(ids: NDArray[np.int32], words: int, threads: int) -> NDArray[np.int64]:
    """Count how often each word is the only one of its line."""
    counts = np.zeros(words, np.int64)

    def find(span: tuple[int, int]) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
        start, stop = span
        ends = start + np.flatnonzero(ids[start:stop] < 0)
        # The text's last entry ends a line, so index −1 serves the first line too.
        return np.unique(ids[ends[ids[ends - 2] < 0] - 1], return_counts=True)

    for found, times in run_all(find, spans(len(ids), _IDS_PER_CALL), threads):
        counts[found] += times
    return counts


def sort_positions(
    ids: NDArray[np.int32], words: int, positions: NDArray[np.int32], threads: int
) -> NDArray[np.int64]:
    """List the positions of each word in turn, and return where each word's start."""
    (stripes, earlier), starts = _tallies(ids, words, threads), np.zeros(words + 1, np.int64)
    np.cumsum(_run_down(earlier, threads), out=starts[1:])

    def scatter(i: int) -> None:
        earlier[i] += starts[:-1]
        _kernels.cooccurrence.index_positions(ids, *stripes[i], earlier[i], positions)

    run_all(scatter, range(len(stripes)), threads)
    return starts
