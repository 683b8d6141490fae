"""Lock-free threads that take batches from a source of pairs and update shared matrices."""

import threading
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._kernels.training.records import Rows, View
from fastemb._optimisers.copies import NO_ROWS, addresses_of, copy_of, marks_of
from fastemb._optimisers.optimiser import Optimiser, Supervisor
from fastemb._optimisers.schedule import Position

_PRIVATE_ROWS_PER_THREAD, _MOST_PRIVATE_ROWS = 64, 1024
# Equal changes are averaged, which slows a row's learning. So it must have updates to spare.
_PAIRS_TO_BE_PRIVATE = 100_000
_PAIRS_TO_REPAY_A_COPY = 16  # in a batch


class PrivateRows:
    """A thread's own copy of the rows that every thread would otherwise fight over."""

    def __init__(self, shared: Rows, ids: NDArray[np.intp], dim: int) -> None:
        self._start = own = NO_ROWS
        if len(ids):
            self._start, own = (copy_of(shared, marks_of(ids, ids.max() + 1)) for _ in range(2))
        self.view = View(own, shared, dim)
        self._copies = addresses_of([shared, self.view.private])

    def fetch(self) -> None:
        if len(self._start.values):
            _kernels.merging.copy_rows(self.view.shared, self._start)
            self.view.private.values[:] = self._start.values

    def merge(self) -> None:
        """The shared rows hold what the other threads have changed meanwhile, and count as a second copy."""
        if len(self._start.values):
            _kernels.merging.merge(self._start, self._copies, self.view.shared, 0, len(self._start.marks))


class Hogwild(Optimiser):
    def _busiest(self, traffic: NDArray[np.float64]) -> NDArray[np.intp]:
        most = min(_MOST_PRIVATE_ROWS, _PRIVATE_ROWS_PER_THREAD * self.threads) * (self.threads > 1)
        repaying = _PAIRS_TO_REPAY_A_COPY * self.source.batches_per_epoch
        least = max(_PAIRS_TO_BE_PRIVATE / self.schedule.all_epochs, repaying)
        ids = np.flatnonzero(traffic >= least)
        return ids[np.argsort(-traffic[ids])[:most]]

    @cached_property
    def _private(self) -> list[NDArray[np.intp]]:
        return [self._busiest(self.source.traffic.inputs), self._busiest(self.source.traffic.outputs)]

    def private_rows(self) -> list[PrivateRows]:
        return [PrivateRows(rows, ids, self.dim) for rows, ids in zip(self.rows, self._private, strict=True)]

    def advance(self, position: Position, stop_batch: int, keep_going: Callable[[], bool]) -> None:
        """Batches are handed out in order and always finished, so even after Ctrl-C `position` is exact."""
        lock, supervisor, epoch = threading.Lock(), Supervisor(), position.epoch

        def work() -> None:
            private = self.private_rows()
            views = [rows.view for rows in private]
            while True:
                with lock:
                    if supervisor.is_stopping or (batch := position.batch) >= stop_batch:
                        return
                    position.batch += 1
                plan = self.source.plan(epoch, batch)
                for rows in private:
                    rows.fetch()
                totals = self.take(plan, epoch, batch, views)
                for rows in private:
                    rows.merge()
                with lock:
                    position.add(*totals)

        supervisor.run(work, max(1, min(self.threads, stop_batch - position.batch)), keep_going)
