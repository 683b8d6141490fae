"""Pools of threads end at an error, and make do with the threads that the system grants."""

import threading
import time

import pytest

import fastemb as fe
from fastemb._base import interrupts
from fastemb._base.threads import run_all


def test_the_work_goes_on_with_the_threads_that_the_system_grants(monkeypatch):
    def start(thread):
        if not granted:
            raise RuntimeError("can't start new thread")
        granted.pop()
        real_start(thread)

    granted = [True]
    real_start = threading.Thread.start
    monkeypatch.setattr(interrupts.threading.Thread, "start", start)
    assert run_all(abs, range(-9, 0), 8) == [*range(9, 0, -1)]
    with pytest.raises(fe.FastembError, match="grants no thread"):
        run_all(abs, range(9), 8)


def test_an_error_drops_the_tasks_that_wait():
    taken = []

    def work(item):
        taken.append(item)
        time.sleep(0.01 / item)

    with pytest.raises(ZeroDivisionError):
        run_all(work, [0] + [1] * 999, 3)
    assert len(taken) < 500
