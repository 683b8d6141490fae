"""Thread pools that live for one call, so that nothing survives into a fork."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import TypeVar

from fastemb._base.machine import usable_cores
from fastemb._base.options import whole

Item = TypeVar("Item")
Result = TypeVar("Result")


class ForkSafeLock:
    """A module-level lock that a forked child gets unlocked."""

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
    return usable_cores() if threads is None else whole("threads", threads, 1, 4096)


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
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> closing[Generator[Result, None, None]]:
    """Results in order, with few in flight. Use in a `with` block: leaving it ends the threads.

    `items` is read in the caller's thread.
    """
    return closing(_ordered(work, iter(items), threads))


def run_all(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    with ordered_map(work, items, threads) as results:
        return list(results)


def spans(total: int, size: int) -> list[tuple[int, int]]:
    return [(start, min(start + size, total)) for start in range(0, total, size)]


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
