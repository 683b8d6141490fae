"""The benchmark's simulated cores, on traces whose answer is plain."""

import pytest

from benchmarks.replay import replay
from benchmarks.tracing import Pool, Trace


@pytest.mark.parametrize(
    ("pool", "locked", "start_up", "seconds", "waiting"),
    [
        (Pool(False, [1] * 8), 0, 0, 2, 0),
        (Pool(False, [5, 1, 1, 1]), 0, 0, 5, 3),
        (Pool(False, [1] * 8), 1, 0, 8, 1.5),
        (Pool(False, [1] * 4), 0, 0.1, 1.4, 0.15),
        (Pool(False, [9] + [1] * 19), 0, 0, 9, 2),
        (Pool(True, [9] + [1] * 19), 0, 0, 12, 0),
    ],
)
def test_four_cores(pool, locked, start_up, seconds, waiting):
    trace = Trace([pool], 10 + sum(pool.tasks), locked)
    assert replay(trace, 4, start_up) == pytest.approx((10 + seconds, waiting))
