"""How much of a call only one thread can do, measured while it runs on one.

Work can be shared if it is handed to a pool, and holds neither the GIL nor the word table's lock.
"""

import os
import resource
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import numpy as np

from fastemb._base import interleaving, threads
from fastemb._optimisers.hogwild import Hogwild
from fastemb._tokens.word_table import WordTable

_NANOSECONDS_BETWEEN_SAMPLES = 2_000_003


@contextmanager
def _gil_samples() -> Iterator[list[tuple[int, bool]]]:
    """Moments at a fixed interval, and whether a thread that woke then had to wait for the GIL."""
    samples, stopping, cores = [], threading.Event(), sorted(os.sched_getaffinity(0))

    def waits() -> int:
        return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw

    def sample() -> None:
        os.sched_setaffinity(0, cores[-1:])
        moment = time.monotonic_ns()
        while not stopping.is_set():
            before = waits()
            time.sleep(max(0, moment - time.monotonic_ns()) / 1e9)
            waited = waits() - before > 1  # the sleep is one
            while moment < time.monotonic_ns():
                samples.append((moment, waited))
                moment += _NANOSECONDS_BETWEEN_SAMPLES

    (sampler := threading.Thread(target=sample)).start()
    os.sched_setaffinity(0, cores[:-1])
    try:
        yield samples
    finally:
        os.sched_setaffinity(0, cores)
        stopping.set()
        sampler.join()


def serial_share(call: Callable[[], object]) -> float:
    """`call` must use one thread, and the sampling needs Linux and a second core."""
    changes = [(time.monotonic_ns(), False)]  # from when on the work is a pool's

    def marked(function: Callable[..., Any], in_pool: bool) -> Callable[..., Any]:
        def wrapper(*arguments: Any) -> Any:
            before = changes[-1][1]
            changes.append((time.monotonic_ns(), in_pool))
            try:
                return function(*arguments)
            finally:
                changes.append((time.monotonic_ns(), before))

        return wrapper

    ordered, interleaved = threads._ordered, interleaving._interleaved

    def marked_interleaved(*arguments: Any) -> Iterator[Any]:
        yield from iter(marked(interleaved(*arguments).__next__, True), None)

    with ExitStack() as patches:
        for owner, name, replacement in (
            (threads, "_ordered", lambda work, *rest: ordered(marked(work, True), *rest)),
            (interleaving, "_interleaved", marked_interleaved),
            (Hogwild, "advance", marked(Hogwild.advance, True)),
            (WordTable, "add", marked(WordTable.add, False)),
        ):
            patches.enter_context(patch.object(owner, name, replacement))
        with _gil_samples() as samples:
            call()
    (moments, gil_was_held), (starts, in_pool) = np.array(samples).T, np.array(changes).T
    return float(np.mean(gil_was_held | 1 - in_pool[np.searchsorted(starts, moments) - 1]))
