"""A team shares short pieces of work between its caller and a few threads that stay for the whole job."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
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

    def ahead(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield the results in order, while the others work on the next few."""
        remaining = iter(items)
        pending: deque[tuple[Item, Future[Result]]] = deque()
        depth = min(self.threads - 1, _MOST_AHEAD)
        while True:
            if pending:
                item, future = pending.popleft()
                is_own = future.cancel()
            else:
                first = [*islice(remaining, 1)]
                if not first:
                    return
                item = first[0]
                is_own = True
            for following in islice(remaining, depth - len(pending)):
                pending.append((following, self._pool.submit(work, following)))
            yield work(item) if is_own else future.result()
