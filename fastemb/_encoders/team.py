"""A team shares short pieces of work between its caller and a few threads that stay for the whole job."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST_AHEAD = 4


class Team:
    """Never more than `threads` work at once, the caller among them. Use it in a `with` block."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(max(1, threads - 1), thread_name_prefix="fastemb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def share(self, work: Callable[[Item], object], items: Sequence[Item]) -> None:
        """Run `work` on all items. The caller starts at once, and the others join it when they are free."""
        waiting = deque(items)

        def take_turns() -> None:
            while True:
                try:
                    item = waiting.popleft()
                except IndexError:
                    return
                work(item)

        helpers = [self._pool.submit(take_turns) for _ in range(min(self.threads, len(items)) - 1)]
        try:
            take_turns()
        finally:
            waiting.clear()
        for helper in helpers:
            if not helper.cancel():
                helper.result()

    def ahead(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Yield the results in order, while the others work on the next few."""
        depth = min(self.threads - 1, _MOST_AHEAD)
        submitted: dict[int, Future[Result]] = {}
        for place, item in enumerate(items):
            future = submitted.pop(place, None)
            if future is not None and future.cancel():  # no other thread has started it
                future = None
            for later in range(place + 1, min(place + 1 + depth, len(items))):
                if later not in submitted:
                    submitted[later] = self._pool.submit(work, items[later])
            yield work(item) if future is None else future.result()
