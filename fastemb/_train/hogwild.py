"""Lock-free threads that take batches from a source of pairs and update shared matrices."""

import threading
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.aligned import aligned_zeros
from fastemb._train.plans import Bags, PairSource, Plan
from fastemb._train.schedule import Position, Schedule

_STRETCH_LENGTH = 96  # longer ones compose fewer rows, but are no faster, as those leave the CPU's cache
_MAX_PRIVATE_ROWS = 128
_PAIRS_TO_LEARN_ALONE = 100_000
_DIVERGED_LOSS_RATIO = 50


class PrivateRows:
    """A thread's own copy of the first rows of a matrix, which every thread would otherwise fight over.

    The threads' changes are averaged. Their sum would overshoot, as each has moved the row the whole way.
    """

    def __init__(self, shared: NDArray[np.float32], traffic: NDArray[np.float64], threads: int) -> None:
        # Averaging divides a row's learning rate, so it suits only rows with updates to spare.
        plentiful = traffic[:_MAX_PRIVATE_ROWS] >= _PAIRS_TO_LEARN_ALONE * threads
        count = int(np.cumprod(plentiful).sum()) if threads > 1 else 0
        self._shared, self._share = shared, 1 / threads
        self.rows, self._start = aligned_zeros(count, shared.shape[1]), aligned_zeros(count, shared.shape[1])

    def fetch(self) -> None:
        self._start[:] = self._shared[: len(self.rows)]
        self.rows[:] = self._start

    def merge(self) -> None:
        _kernels.update.merge_private(self._shared, self.rows, self._start, self._share)


@dataclass
class Optimiser:
    """SGD on padded matrices. With `bags`, each input of a plan is the mean of some input rows."""

    source: PairSource
    input_matrix: NDArray[np.float32]
    output_matrix: NDArray[np.float32]
    dim: int
    schedule: Schedule
    threads: int
    bags: Bags | None = None

    def rate(self, epoch: int, batch: int) -> float:
        return self.schedule.rate(epoch + (batch + 0.5) / self.source.batches_per_epoch)

    def private_rows(self, threads: int) -> tuple[PrivateRows, PrivateRows]:
        traffic, epochs = self.source.traffic, self.schedule.epochs
        plain_inputs = 0 if self.bags else _MAX_PRIVATE_ROWS
        return (
            PrivateRows(self.input_matrix, traffic.inputs[:plain_inputs] * epochs, threads),
            PrivateRows(self.output_matrix, traffic.outputs[:_MAX_PRIVATE_ROWS] * epochs, threads),
        )

    def apply(self, plan: Plan, rate: float, private: tuple[PrivateRows, PrivateRows]) -> tuple[float, int]:
        """Returns the summed loss and the number of observed pairs."""
        is_cbow, matrices = self.source.is_cbow, (self.input_matrix, self.output_matrix)
        pairs = len(plan.steps) if is_cbow else plan.pairs
        rest = (private[1].rows, self.source.biases, self.dim, rate)
        arguments: tuple[Any, ...]
        if self.bags is not None:
            arguments = (*plan[:-1], *matrices, *rest, *self.bags, _STRETCH_LENGTH, is_cbow)
            loss = _kernels.bags.apply_steps(*arguments)
        else:
            arguments = (*(plan[:-1] if is_cbow else plan), *matrices, private[0].rows, *rest)
            loss = (_kernels.cbow if is_cbow else _kernels.update).apply_steps(*arguments)
        if not loss <= _DIVERGED_LOSS_RATIO * self.source.untrained_loss * pairs:
            raise self.schedule.diverged()
        return loss, pairs

    def sync(self) -> None:
        """The matrices are always up to date."""

    def advance(self, position: Position, stop_batch: int, keep_going: Callable[[], bool]) -> None:
        """Move `position` towards `stop_batch` of its epoch, asking `keep_going` ten times a second.

        Batches are handed out in order and always finished, so even after Ctrl-C `position` is exact.
        """
        threads = max(1, min(self.threads, stop_batch - position.batch))
        lock, stopping = threading.Lock(), threading.Event()

        def work() -> None:
            private = self.private_rows(threads)
            while True:
                with lock:
                    if stopping.is_set() or position.batch >= stop_batch:
                        return
                    batch = position.batch
                    position.batch += 1
                plan = self.source.plan(position.epoch, batch)
                for rows in private:
                    rows.fetch()
                loss, pairs = self.apply(plan, self.rate(position.epoch, batch), private)
                for rows in private:
                    rows.merge()
                with lock:
                    position.add(loss, pairs)

        workers = []
        with ThreadPoolExecutor(threads, thread_name_prefix="fastemb") as pool:
            try:
                with lock:  # no batch starts before every thread is known to the pool
                    try:
                        workers = [pool.submit(work) for _ in range(threads)]
                    except BaseException:
                        stopping.set()
                        raise
                while True:
                    done, running = wait(workers, 0.1, FIRST_EXCEPTION)
                    if not running or any(worker.exception() for worker in done) or not keep_going():
                        break
            finally:
                stopping.set()
        for worker in workers:
            worker.result()
