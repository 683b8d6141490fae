"""This module trains in rounds, so that the result does not depend on the threads.

In a round, each lane takes some batches on its own copy of the rows that they touch. The copies are then
merged row by row, in the order of the lanes.
"""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fastemb import _kernels
from fastemb._base.aligned import aligned_zeros
from fastemb._base.errors import OPTION
from fastemb._base.machine import SMALLER_MODEL, require_memory
from fastemb._kernels.training.records import PLACE, MarkedRows, Plan, View
from fastemb._optimisers.copies import NO_ROWS, Marks, addresses_of, copy_of
from fastemb._optimisers.optimiser import Optimiser, Supervisor, touched_by
from fastemb._optimisers.schedule import Position, Schedule

_MOST_LANES = 64
_LONGEST_LANE = 4  # batches; a longer one copies less, as it meets the same rows again
# Quality follows the number of rounds, and the first ones matter most: 20 cost 0.05 on analogies.
_FEWEST_ROUNDS = 40
_BATCHES_DONE_FOR_EACH_IN_A_ROUND = 10
_FEWEST_MERGE_TASKS = 8
_SPARE_ROWS = 1.05


def lanes_at(schedule: Schedule, batches: int, epoch: int, batch: int) -> list[range]:
    """Return each lane's batches in the round that starts at `batch`. `batches` is the number in an epoch."""
    largest = max(2, schedule.all_epochs * batches // _FEWEST_ROUNDS)
    filled = max(2, largest // _LONGEST_LANE)
    most = min(_MOST_LANES, 1 << (filled.bit_length() - 1))  # a power of two, as most numbers of cores are
    done = (schedule.earlier_epochs + epoch) * batches + batch
    size = min(largest, 2 + done // _BATCHES_DONE_FOR_EACH_IN_A_ROUND, batches - batch)
    lanes = min(most, size)
    length = min(_LONGEST_LANE, size // lanes)
    return [range(start, start + length) for start in range(batch, batch + lanes * length, length)]


class _Lane:
    """A lane trains its share of a round on its own copy of the rows, and keeps its memory between rounds."""

    def __init__(self, row_counts: list[int], dim: int) -> None:
        self._spare = [aligned_zeros(count, dim) for count in row_counts]
        self.copies: list[MarkedRows] = []
        self.totals: list[tuple[float, int]] = []

    def train(self, rounds: "Rounds", epoch: int, batches: range) -> Iterator[bool]:
        """Train the batches on a fresh copy of their rows.

        Yield True before each batch, and False at the end.
        """
        (plans, touched), dim, self.copies, self.totals = rounds.planned(epoch, batches), rounds.dim, [], []
        for side, marks in enumerate(touched):
            count = _kernels.marks.write_places(marks)
            if count > len(self._spare[side]):
                self._spare[side] = aligned_zeros(int(_SPARE_ROWS * count), dim)
            self.copies.append(copy_of(rounds.rows[side], marks, self._spare[side]))
        views = [View(NO_ROWS, copy, dim) for copy in self.copies]
        for plan, batch in zip(plans, batches, strict=True):
            yield True
            self.totals.append(rounds.take(plan, epoch, batch, views))
        yield False


@dataclass
class Rounds(Optimiser):
    def __post_init__(self) -> None:
        """Check that the lanes fit in memory, and allocate them.

        The widest round tells how much they need.
        """
        lanes = lanes_at(self.schedule, self.source.batches_per_epoch, 2**31, 0)
        touched = self.planned(0, lanes[0])[1]
        counts = [int(_SPARE_ROWS * _kernels.marks.write_places(marks)) for marks in touched]
        size = len(lanes) * sum(counts) * self.rows[0].values[0].nbytes
        size += sum(rows.values.nbytes for rows in self.rows)
        advice = f"train without {OPTION.deterministic}, or {SMALLER_MODEL}"
        require_memory(size, f"the matrices and {len(lanes)} lanes", advice)
        self._lanes = [_Lane(counts, self.dim) for _ in lanes]

    def planned(self, epoch: int, batches: range) -> tuple[list[Plan], list[Marks]]:
        plans = [self.source.plan(epoch, batch) for batch in batches]
        return plans, touched_by(self.source.step, plans, (len(rows.values) for rows in self.rows))

    def _train(
        self, pool: ThreadPoolExecutor, waiting: deque[Iterator[bool]], supervisor: Supervisor
    ) -> None:
        def work() -> None:
            while not supervisor.is_urgent:
                try:
                    lane = waiting.popleft()
                except IndexError:
                    return
                if next(lane):  # the last lanes take turns, so that all threads finish together
                    (waiting.appendleft if len(waiting) > self.threads else waiting.append)(lane)

        for task in [pool.submit(work) for _ in range(min(self.threads, len(waiting)))]:
            task.result()

    def _merge(self, pool: ThreadPoolExecutor, lanes: list[_Lane]) -> None:
        tasks, parts = [], max(_FEWEST_MERGE_TASKS, min(self.threads, len(lanes)))
        for side, rows in enumerate(self.rows):
            copies = [lane.copies[side] for lane in lanes]
            places, addresses = copies[0].marks[:, PLACE], addresses_of(copies)
            cuts = np.searchsorted(places, places[-1] * np.arange(parts) // parts).tolist()
            for span in [*pairwise(sorted({*cuts, len(places)}))][::-1]:  # rare rows take longest
                tasks.append(pool.submit(_kernels.merging.merge, rows, addresses, rows, *span))
        for task in tasks:
            task.result()

    def advance(self, position: Position, stop: int, keep_going: Callable[[], bool]) -> None:
        """Train in rounds until `stop` batches of the run are done, or `keep_going` returns False.

        A round that an error or Ctrl-C cuts short is dropped whole, so a resumed run takes it again.
        """
        supervisor, batches = Supervisor(), self.source.batches_per_epoch

        def work() -> None:
            with ThreadPoolExecutor(self.threads, thread_name_prefix="fastemb") as pool:
                while position.done(batches) < stop and not supervisor.is_stopping:
                    epoch, batch = divmod(position.done(batches), batches)
                    spans = lanes_at(self.schedule, batches, epoch, batch)
                    lanes = self._lanes[: len(spans)]
                    waiting = deque(lanes[i].train(self, epoch, span) for i, span in enumerate(spans))
                    self._train(pool, waiting, supervisor)
                    if supervisor.is_urgent:
                        return
                    self._merge(pool, lanes)
                    for totals in (totals for lane in lanes for totals in lane.totals):
                        position.add(*totals, batches)

        supervisor.run(work, 1, keep_going)
