"""Here threads take turns at several slow iterators, such as files that decompress."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

from fastemb._base.errors import warn, warnings_held_back
from fastemb._base.threads import Item, Result

Source = Generator[Item, None, None]


class _Turn(NamedTuple):
    number: int
    warnings: list[str]
    following: "Future[_Turn] | None" = None  # None at the source's end
    result: Any = None


def _take_turn(
    pool: ThreadPoolExecutor, work: Callable[[Item], Result], number: int, source: Source[Item]
) -> _Turn:
    """Read a source's next item, schedule the following turn, and work on the item.

    This is no closure, as one that names itself would hold on to `work` until the next garbage collection.
    """
    with warnings_held_back() as messages:
        items = list(islice(source, 1))
    if not items:
        return _Turn(number, messages)
    # First, so that another thread may read on meanwhile.
    following = pool.submit(_take_turn, pool, work, number, source)
    return _Turn(number, messages, following, work(items[0]))


def _interleaved(
    work: Callable[[Item], Result], sources: Iterable[Source[Item]], threads: int
) -> Generator[tuple[int, Result], None, None]:
    if threads == 1:
        for number, source in enumerate(sources):
            with closing(source):
                yield from ((number, work(item)) for item in source)
        return
    pool, unopened = ThreadPoolExecutor(threads, thread_name_prefix="fastemb"), enumerate(sources)
    opened: dict[int, Source[Item]] = {}
    pending: deque[Future[_Turn]] = deque()
    try:
        while True:
            for number, source in islice(unopened, threads + 1 - len(opened)):
                opened[number] = source
                pending.append(pool.submit(_take_turn, pool, work, number, source))
            if not pending:
                return
            turn = pending.popleft().result()
            for message in turn.warnings:
                warn(message)
            if turn.following is None:
                del opened[turn.number]
            else:
                pending.append(turn.following)
                yield turn.number, turn.result
    finally:
        pool.shutdown(cancel_futures=True)
        for source in opened.values():
            source.close()


def interleaved_map(
    work: Callable[[Item], Result], sources: Iterable[Source[Item]], threads: int
) -> closing[Generator[tuple[int, Result], None, None]]:
    """Yield each result with its source's number, in order within a source. Use it in a `with` block.

    The sources are read in the pool's threads, which do not wait for the caller: keep results small.
    """
    return closing(_interleaved(work, sources, threads))
