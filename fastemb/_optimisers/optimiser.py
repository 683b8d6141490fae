"""This module defines what an optimiser asks of a model.

An optimiser decides only when a step is taken, and on which copy of the rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.interrupts import Crew, followed_by
from fastemb._kernels.training.records import Bags, MarkedRows, Plan, View
from fastemb._optimisers.copies import Marks, no_marks
from fastemb._optimisers.schedule import Schedule

_DIVERGED_LOSS_RATIO = 50


@dataclass(frozen=True)
class Step(ABC):
    """A step defines what a model does with a plan.

    With `bags`, each input is the mean of some input rows.
    """

    bags: Bags | None = None

    @abstractmethod
    def take(self, plan: Plan, inputs: View, outputs: View, rate: float) -> tuple[float, int]:
        """Move the rows by the plan, and return the summed loss and the number of observations in it."""

    def mark(self, plan: Plan, inputs: Marks, outputs: Marks) -> None:
        """Mark every row that `take` may touch."""
        _kernels.marks.mark(plan.outputs.reshape(-1), outputs)
        if self.bags is None:
            return _kernels.marks.mark(plan.inputs, inputs)
        _kernels.marks.mark_members(plan.inputs, self.bags, inputs)


@dataclass(frozen=True)
class Traffic:
    """Traffic estimates how many pairs touch each row of the two matrices in an epoch."""

    inputs: NDArray[np.float64]
    outputs: NDArray[np.float64]


class Workload(Protocol):
    unit: str  # what progress counts
    units_per_epoch: int
    batches_per_epoch: int
    untrained_loss: float  # of an observed pair with its noise


class PairSource(Workload, Protocol):
    step: Step  # follows its plans
    traffic: Traffic

    def plan(self, epoch: int, batch: int) -> Plan:
        """Return the plan of one batch. The same arguments always give the same plan."""


def touched_by(step: Step, plans: Iterable[Plan], row_counts: Iterable[int]) -> list[Marks]:
    """Return the marks of the input rows and of the output rows that the plans may touch."""
    marks = [no_marks(count) for count in row_counts]
    for plan in plans:
        step.mark(plan, *marks)
    return marks


@dataclass
class Optimiser:
    """An optimiser trains `rows`, the input and the output matrix, on the plans of a source."""

    source: PairSource
    rows: Sequence[MarkedRows]
    dim: int
    schedule: Schedule
    threads: int

    def take(self, plan: Plan, epoch: int, batch: int, views: Sequence[View]) -> tuple[float, int]:
        rate = self.schedule.rate(epoch + (batch + 0.5) / self.source.batches_per_epoch)
        loss, pairs = self.source.step.take(plan, views[0], views[1], rate)
        if not loss <= _DIVERGED_LOSS_RATIO * self.source.untrained_loss * pairs:
            raise self.schedule.diverged()
        return loss, pairs

    def sync(self) -> None:
        """Do nothing, because the matrices are always up to date."""


class Supervisor:
    """A supervisor runs training on other threads than the caller's.

    In the caller's thread, Ctrl-C could strike between any two statements.
    """

    is_stopping = False  # start nothing new
    is_urgent = False  # an error waits, so drop what can be dropped

    def run(self, work: Callable[[], None], threads: int, keep_going: Callable[[], bool]) -> None:
        """Run `work` on each thread, and ask `keep_going` ten times a second."""
        crew = Crew(work)

        def ask() -> None:
            self.is_stopping = self.is_stopping or not keep_going()

        def supervise() -> None:
            crew.start(threads)
            crew.wait(ask)

        def stop() -> None:
            self.is_stopping = self.is_urgent = True
            crew.dismiss()

        followed_by(supervise, stop)
