"""This module measures how much of a call goes to its pools, and how much is kept to one thread.

The whole call runs on one thread meanwhile.

A pool's tasks are run in turn, and timed. A second thread looks whether the GIL is held.
"""

import os
import resource
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from fastemb._base import threads
from fastemb._corpus import interleaving
from fastemb._optimisers.hogwild import Hogwild
from fastemb._optimisers.optimiser import Supervisor
from fastemb._tokens.word_table import WordTable

_SECONDS_BETWEEN_SAMPLES = 0.002003


@dataclass
class Trace:
    """A trace holds the seconds of a call, and those that it spent in its pools' tasks.

    `locked` is the share of the tasks' time in which they held the GIL or the word table's lock.
    """

    seconds: float
    in_tasks: float
    locked: float

    @property
    def serial_share(self) -> float:
        return 1 - self.in_tasks * (1 - self.locked) / self.seconds


@contextmanager
def _gil_samples() -> Iterator[list[tuple[float, bool]]]:
    """Yield a list that fills with samples of the GIL, taken at a fixed interval.

    A sample is a moment, and whether a thread that woke then had to wait for the GIL.
    """
    samples, stopping, cores = [], threading.Event(), sorted(os.sched_getaffinity(0))

    def waits() -> int:
        return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw

    def sample() -> None:
        os.sched_setaffinity(0, cores[-1:])
        moment = time.monotonic()
        while not stopping.is_set():
            before = waits()
            time.sleep(max(0, moment - time.monotonic()))
            waited = waits() - before > 1  # the sleep is one
            while moment < time.monotonic():
                samples.append((moment, waited))
                moment += _SECONDS_BETWEEN_SAMPLES

    (sampler := threading.Thread(target=sample)).start()
    os.sched_setaffinity(0, cores[:-1])
    try:
        yield samples
    finally:
        os.sched_setaffinity(0, cores)
        stopping.set()
        sampler.join()


class _Recorder:
    """A recorder's methods stand in for the pools, and time their tasks.

    The edges are the moments of each start and each end, in turn.
    """

    def __init__(self) -> None:
        self.task_edges: list[float] = []
        self.lock_edges: list[float] = []

    def task(self, work: Callable[..., Any], *arguments: Any) -> Any:
        self.task_edges.append(time.monotonic())
        result = work(*arguments)
        self.task_edges.append(time.monotonic())
        return result

    def ordered(self, work: Callable[..., Any], items: Iterable[Any], _: int) -> Iterator[Any]:
        yield from (self.task(work, item) for item in items)

    def spread(self, work: Callable[..., Any], items: list[Any], _: int) -> list[Any]:
        return [self.task(work, item) for item in items]

    def interleaved(self, work: Callable[..., Any], sources: Iterable[Any], _: int) -> Iterator[Any]:
        results = ((number, work(item)) for number, source in enumerate(sources) for item in source)
        yield from iter(partial(self.task, next, results, None), None)

    def stand_ins(self) -> list[tuple[object, str, Any]]:
        train_batch = Hogwild.train_batch
        add = WordTable.add

        def locked_add(*arguments: Any) -> None:
            self.lock_edges.append(time.monotonic())
            add(*arguments)
            self.lock_edges.append(time.monotonic())

        return [
            (threads, "_ordered", self.ordered),
            (threads, "_spread", self.spread),
            (interleaving, "_interleaved", self.interleaved),
            (Supervisor, "run", lambda _, work, *rest: work()),
            (Hogwild, "train_batch", lambda *arguments: self.task(train_batch, *arguments)),
            (WordTable, "add", locked_add),
        ]


def trace_of(call: Callable[[], object]) -> Trace:
    """Run the call on one thread, and return its trace. The sampling needs Linux and a second core."""
    recorder = _Recorder()
    with ExitStack() as patches:
        for stand_in in recorder.stand_ins():
            patches.enter_context(patch.object(*stand_in))
        with _gil_samples() as samples:
            start = time.monotonic()
            result = call()
            seconds = time.monotonic() - start
    del result  # freeing it is the caller's time
    moments, gil_was_held = np.array(samples).T
    in_task = np.searchsorted(recorder.task_edges, moments) % 2 == 1
    in_lock = np.searchsorted(recorder.lock_edges, moments) % 2 == 1
    locked = np.mean((in_lock | (gil_was_held > 0))[in_task])
    in_tasks = np.diff(recorder.task_edges)[::2].sum()
    return Trace(seconds, float(in_tasks), float(locked))
