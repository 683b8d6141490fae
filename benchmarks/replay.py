"""A trace's tasks on simulated cores, each as fast as the one that was measured."""

import heapq
import statistics
import threading
import time
from typing import NamedTuple

from benchmarks.tracing import Pool, Trace
from fastemb._base.threads import run_all


class Replay(NamedTuple):
    seconds: float
    waiting: float  # at barriers, as the mean of the cores


def thread_seconds(threads: int = 32) -> float:
    """What a pool takes to start and end a thread."""

    def once() -> float:
        meeting, start = threading.Barrier(threads), time.perf_counter()
        run_all(lambda _: meeting.wait(), range(threads), threads)
        return (time.perf_counter() - start) / threads

    return statistics.median(once() for _ in range(9))


def _replay_pool(pool: Pool, locked: float, cores: int, start_up: float) -> Replay:
    """A task goes to the first free core, and begins with its share of the one lock and of the caller's work.

    In an ordered pool it also waits until few of the earlier ones are unfinished.
    """
    free = [start_up * (core + 1) if len(pool.tasks) > 1 else 0 for core in range(cores)]
    unlocked, all_done, turn = 0.0, [0.0] * 2 * cores, pool.caller / max(1, len(pool.tasks))
    for seconds in pool.tasks:
        start = max(free[0], unlocked, all_done[-2 * cores] if pool.is_ordered else 0) + turn
        unlocked = start + locked * seconds
        heapq.heapreplace(free, start + seconds)
        all_done.append(max(all_done[-1], start + seconds))
    end = max(all_done[-1], pool.caller)
    return Replay(end, sum(max(0, end - moment) for moment in free) / cores)


def replay(trace: Trace, cores: int, start_up: float) -> Replay:
    pools = [_replay_pool(pool, trace.locked, cores, start_up) for pool in trace.pools]
    outside = trace.seconds - trace.in_tasks - sum(pool.caller for pool in trace.pools)
    return Replay(outside + sum(pool.seconds for pool in pools), sum(pool.waiting for pool in pools))
