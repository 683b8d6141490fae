"""Pieces of one array, which threads finish in any order."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.spill import Budget, GrowingArray
from fastemb._base.threads import run_all, spans

_IN_MEMORY = 0
_PIECES_PER_TASK = 8


class Place(NamedTuple):
    owner: int  # _IN_MEMORY, or the thread whose file has the piece
    start: int
    length: int


class Pieces(ExitStack):
    """Keeps each piece wherever there is space, until `joined` is told their order. Use in a `with` block.

    They stay in memory up to the budget, and then go to a file for each thread.
    """

    def __init__(self, budget: Budget) -> None:
        super().__init__()
        self._budget, self._lock = budget, threading.Lock()
        self._held, self._used = np.empty(budget.size // 4, np.int32), 0
        self._files: dict[int, GrowingArray] = {}

    def put(self, piece: NDArray[np.int32]) -> Place:
        with self._lock:
            start, owner = self._used, threading.get_ident()
            if fits := start + len(piece) <= len(self._held):
                self._used += len(piece)
            elif owner not in self._files:
                self._files[owner] = self.enter_context(GrowingArray(np.int32, self._budget.capped(0)))
        if fits:
            self._held[start : start + len(piece)] = piece
            return Place(_IN_MEMORY, start, len(piece))
        self._files[owner].append(piece)
        return Place(owner, self._files[owner].length - len(piece), len(piece))

    def joined(self, places: Sequence[Place], what: str, threads: int) -> NDArray[np.int32]:
        stores = {_IN_MEMORY: self._held} | {owner: file.finish() for owner, file in self._files.items()}
        starts = np.cumsum([0, *(place.length for place in places)]).tolist()
        whole = self._budget.allocate(starts[-1], np.int32, what)

        def copy(span: tuple[int, int]) -> None:
            for i in range(*span):
                owner, start, length = places[i]
                whole[starts[i] : starts[i + 1]] = stores[owner][start : start + length]

        run_all(copy, spans(len(places), _PIECES_PER_TASK), threads)
        return whole
