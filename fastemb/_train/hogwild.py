"""Lock-free threads that take batches from a source of pairs and update shared matrices."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.aligned import aligned_zeros
from fastemb._base.errors import DivergenceError
from fastemb._train.plans import PairSource, Plan

_FINAL_RATE_SHARE = 1e-4
_MAX_PRIVATE_ROWS = 128
_PAIRS_TO_LEARN_ALONE = 100_000
_DIVERGED_LOSS_RATIO = 50


@dataclass
class Position:
    """How far a run has come. With the matrices, this is all that resuming needs."""

    losses: list[float] = field(default_factory=list)  # one for each finished epoch
    batch: int = 0
    loss_sum: float = 0.0
    pairs: int = 0

    @property
    def epoch(self) -> int:
        return len(self.losses)

    @property
    def loss(self) -> float | None:
        return self.loss_sum / self.pairs if self.pairs else None

    def close_epoch(self) -> None:
        self.losses.append(self.loss or 0.0)
        self.batch, self.loss_sum, self.pairs = 0, 0.0, 0


def diverged(learning_rate: float) -> DivergenceError:
    return DivergenceError(f"training diverged; lower learning_rate, which was {learning_rate:g}")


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
    """SGD with a learning rate that falls linearly over all epochs. The matrices are padded."""

    source: PairSource
    input_matrix: NDArray[np.float32]
    output_matrix: NDArray[np.float32]
    dim: int
    learning_rate: float
    epochs: int
    threads: int

    def rate(self, epoch: int, batch: int) -> float:
        done = (epoch + (batch + 0.5) / self.source.batches_per_epoch) / self.epochs
        return self.learning_rate * max(_FINAL_RATE_SHARE, 1 - done)

    def private_rows(self, threads: int) -> tuple[PrivateRows, PrivateRows]:
        traffic = self.source.traffic
        return (
            PrivateRows(self.input_matrix, traffic.inputs[:_MAX_PRIVATE_ROWS] * self.epochs, threads),
            PrivateRows(self.output_matrix, traffic.outputs[:_MAX_PRIVATE_ROWS] * self.epochs, threads),
        )

    def apply(self, plan: Plan, rate: float, private: tuple[PrivateRows, PrivateRows]) -> tuple[float, int]:
        loss, pairs = _kernels.update.apply_steps(
            *plan,
            self.input_matrix,
            self.output_matrix,
            private[0].rows,
            private[1].rows,
            self.source.biases,
            self.dim,
            rate,
        )
        # Untrained vectors lose log 2 on each term, and trained ones less.
        if not loss <= _DIVERGED_LOSS_RATIO * math.log(2) * (1 + self.source.negatives) * pairs:
            raise diverged(self.learning_rate)
        return loss, pairs

    def run(self, position: Position, stop_batch: int, keep_going: Callable[[], bool]) -> None:
        """Advance `position` towards `stop_batch` of its epoch, asking `keep_going` ten times a second.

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
                    position.loss_sum += loss
                    position.pairs += pairs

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
