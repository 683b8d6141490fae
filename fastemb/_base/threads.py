"""Each thread pool lives for one call, so that nothing survives into a fork."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import TypeVar

from fastemb._base.interrupts import Crew, followed_by
from fastemb._base.machine import threads_that_fit, usable_cores
from fastemb._base.options import whole

Item = TypeVar("Item")
Result = TypeVar("Result")
_STRIPE_ROWS = 1024


class ForkSafeLock:
    """A forked child gets this module-level lock unlocked."""

    def __init__(self) -> None:
        self._renew()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew)

    def _renew(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


def thread_count(threads: int | None) -> int:
    wanted = usable_cores() if threads is None else whole("threads", threads, 1, 4096)
    return threads_that_fit(wanted)


def _ordered(
    work: Callable[[Item], Result], items: Iterator[Item], threads: int
) -> Generator[Result, None, None]:
    head = list(islice(items, 2))
    if threads == 1 or len(head) < 2:
        yield from map(work, chain(head, items))
        return
    pool = ThreadPoolExecutor(threads, thread_name_prefix="fastemb")
    pending: deque[Future[Result]] = deque()
    try:
        for item in chain(head, items):
            pending.append(pool.submit(work, item))
            if len(pending) >= 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> closing[Generator[Result, None, None]]:
    """Run `work` on threads and yield the results in order, with few in flight.

    Use it in a `with` block, as leaving that ends the threads.

    `items` is read in the caller's thread.
    """
    return closing(_ordered(work, iter(items), threads))


def _spread(work: Callable[[Item], Result], items: list[Item], threads: int) -> list[Result]:
    if threads == 1 or len(items) < 2:
        return [*map(work, items)]
    results = {}
    waiting = deque(enumerate(items))

    def take_turns() -> None:
        try:
            while True:
                try:
                    place, item = waiting.popleft()
                except IndexError:
                    return
                results[place] = work(item)
        finally:
            waiting.clear()

    crew = Crew(take_turns)

    def run() -> None:
        crew.start(min(threads, len(items)))
        crew.wait()

    def stop() -> None:
        waiting.clear()
        crew.dismiss()

    followed_by(run, stop)
    return [results[place] for place in range(len(items))]


def run_all(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Run `work` on all items, and return the results in order.

    Each thread takes the next item when it is free. An error or Ctrl-C drops those not yet taken.
    """
    return _spread(work, list(items), threads)


def spans(total: int, size: int) -> list[tuple[int, int]]:
    return [(start, min(start + size, total)) for start in range(0, total, size)]


def task_size(total: int, threads: int, most: int) -> int:
    """Choose a size of task, up to `most`, that gives each thread several, so that all finish together.

    No task is much shorter than `most`.
    """
    return max(1, most // 32, min(most, total // (4 * threads)))


def by_rows(work: Callable[[slice], Result], rows: int, threads: int) -> list[Result]:
    """Run `work` on up to 64 stripes of a matrix.

    The stripes do not depend on `threads`, so neither does a sum over them.
    """
    size = _STRIPE_ROWS * max(1, -(-rows // (64 * _STRIPE_ROWS)))
    return run_all(work, (slice(*span) for span in spans(rows, size)), threads)


_blas_lock = ForkSafeLock()


@contextmanager
def blas_threads(threads: int | None) -> Iterator[None]:
    """Limit BLAS for one block. The limit is process-wide, so such blocks take turns."""
    if threads is None:
        yield
        return
    from threadpoolctl import threadpool_limits

    with _blas_lock, threadpool_limits(thread_count(threads), user_api="blas"):
        yield
