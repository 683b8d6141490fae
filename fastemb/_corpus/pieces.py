"""Threads finish the pieces of a text's ids in any order, and the pieces are joined only once."""

import mmap
import threading
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from fastemb._base.spill import Budget, SharedArray
from fastemb._base.threads import run_all, spans

Ids = NDArray[np.int32]
IDS_SHARE = 0.5  # of the budget, which a text's ids may take
_LARGE_BYTES = 1 << 16


class Pieces(SharedArray):
    """This keeps pieces in memory up to the budget, and on disk beyond it. Use it in a `with` block."""

    def __init__(self, budget: Budget) -> None:
        super().__init__(np.int32, budget, 0)
        self._room, self._lock = budget.size, threading.Lock()

    def keep(self, piece: Ids) -> Ids:
        with self._lock:
            self._room -= piece.nbytes
            kept = piece if self._room >= 0 else self.reserve(len(piece))
        if kept is piece and piece.nbytes >= _LARGE_BYTES:
            # Pages of its own go back to the system when it is freed, which those of the heap may not.
            kept = np.frombuffer(mmap.mmap(-1, piece.nbytes, access=mmap.ACCESS_COPY), np.int32)
        kept[:] = piece
        return kept


def copy_in_order(pieces: list[Ids], target: Ids, threads: int) -> int:
    """Copy the pieces into `target`, and return their total length.

    Each leaves the list once it is copied, so that they are never all held twice.
    """
    starts = [0, *accumulate(map(len, pieces))]

    def copy(i: int) -> None:
        target[starts[i] : starts[i + 1]], pieces[i] = pieces[i], target[:0]

    run_all(copy, range(len(pieces)), threads)
    return starts[-1]


def joined(pieces: list[Ids], budget: Budget, threads: int) -> Ids:
    """Join the pieces into one array, which uses them up."""
    whole = budget.share(IDS_SHARE).allocate(sum(map(len, pieces)), np.int32, "the text's ids")
    copy_in_order(pieces, whole, threads)
    return whole


def cut_up(pieces: Sequence[Ids], size: int) -> list[Ids]:
    return [piece[start:stop] for piece in pieces for start, stop in spans(len(piece), size)]
