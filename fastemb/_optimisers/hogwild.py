"""In Hogwild, threads take batches from a source of pairs and update shared matrices without locks."""

import threading
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.cached import cached
from fastemb._kernels.training.records import MarkedRows, View
from fastemb._optimisers.copies import Marks, copy_of, marks_of
from fastemb._optimisers.optimiser import Optimiser, Supervisor
from fastemb._optimisers.schedule import Position

_PRIVATE_ROWS_PER_THREAD, _MOST_PRIVATE_ROWS = 64, 1024
# Equal changes are averaged, which slows a row's learning. So it must have updates to spare.
_PAIRS_TO_BE_PRIVATE = 100_000
_PAIRS_TO_REPAY_A_COPY = 16  # in a batch


class PrivateRows:
    """Private rows are a thread's own copy of the input and output rows that all threads would fight over."""

    def __init__(self, shared: Sequence[MarkedRows], marks: Sequence[Marks], dim: int) -> None:
        starts = [copy_of(*side) for side in zip(shared, marks, strict=True)]
        self._starts = starts[0].values, starts[1].values
        inputs, outputs = (
            View(copy_of(own, own.marks), rows, dim) for own, rows in zip(starts, shared, strict=True)
        )
        self.views, self._has_any = (inputs, outputs), any(map(len, self._starts))

    def exchange(self) -> None:
        if self._has_any:
            _kernels.merging.exchange(self.views, self._starts)


class Hogwild(Optimiser):
    def _busiest(self, traffic: NDArray[np.float64], most: int) -> NDArray[np.intp]:
        repaying = _PAIRS_TO_REPAY_A_COPY * self.source.batches_per_epoch
        least = max(_PAIRS_TO_BE_PRIVATE / self.schedule.all_epochs, repaying)
        ids = np.flatnonzero(traffic >= least)
        return ids[np.argsort(-traffic[ids])[: most * (self.threads > 1)]]

    @cached
    def _private(self) -> list[Marks]:
        most, traffic = min(_MOST_PRIVATE_ROWS, _PRIVATE_ROWS_PER_THREAD * self.threads), self.source.traffic
        inputs = most if self.source.step.bags is None else _MOST_PRIVATE_ROWS  # a bag moves some twenty rows
        busiest = self._busiest(traffic.inputs, inputs), self._busiest(traffic.outputs, most)
        return [marks_of(ids, ids.max(initial=-1) + 1) for ids in busiest]

    def private_rows(self) -> PrivateRows:
        return PrivateRows(self.rows, self._private, self.dim)

    def train_batch(self, epoch: int, batch: int, private: PrivateRows) -> tuple[float, int]:
        totals = self.take(self.source.plan(epoch, batch), epoch, batch, private.views)
        private.exchange()
        return totals

    def advance(self, position: Position, stop: int, keep_going: Callable[[], bool]) -> None:
        """Train until `stop` batches of the run are done, or `keep_going` returns False.

        Batches are handed out in order and always finished, so even after Ctrl-C `position` is exact.
        """
        moved, supervisor, batches = threading.Condition(), Supervisor(), self.source.batches_per_epoch
        following = position.done(batches)
        finished: dict[int, tuple[float, int]] = {}

        def work() -> None:
            nonlocal following
            private = self.private_rows()
            while not supervisor.is_stopping and following < stop:
                with moved:
                    # A batch that ends an epoch late would spoil what was learned at lower rates.
                    number = following
                    is_ahead = number >= min(stop, position.done(batches) + batches)
                    if is_ahead:
                        moved.wait(0.01)
                    else:
                        following += 1
                if is_ahead:
                    private.exchange()
                    continue
                totals = self.train_batch(*divmod(number, batches), private)
                with moved:
                    finished[number] = totals
                    while position.done(batches) in finished:
                        position.add(*finished.pop(position.done(batches)), batches)
                    moved.notify_all()

        supervisor.run(work, max(1, min(self.threads, batches, stop - following)), keep_going)
