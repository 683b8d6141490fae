"""The loop over epochs: progress, callbacks and checkpoints around an engine."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from fastemb._base.errors import DivergenceError
from fastemb._base.progress import ProgressOption, Stage
from fastemb._models.vectors import Vectors
from fastemb._optimisers.optimiser import Workload
from fastemb._optimisers.schedule import Position, Schedule
from fastemb._train.checkpoint import Checkpoint, Identity
from fastemb._train.parameters import Parameters

_LARGEST_SANE_VALUE = 1e3


@dataclass(frozen=True)
class Epoch:
    """What `on_epoch` is given. `number` and `run` count from 1. `loss` is the mean for an observed pair."""

    number: int
    loss: float
    _snapshot: Callable[[], Vectors] = field(repr=False, compare=False)
    run: int = 1

    def vectors(self) -> Vectors:
        """A copy of the model as it is now, so call this within the callback."""
        return self._snapshot()


EpochCallback = Callable[[Epoch], object] | None


class Engine(Protocol):
    """What moves the matrices: threads in this process, or a cluster."""

    def advance(self, position: Position, stop: int, keep_going: Callable[[], bool]) -> None:
        """Move `position` until `stop` batches of the run are done, for as long as `keep_going` says."""

    def sync(self) -> None:
        """Bring the run's matrices up to the position."""


class Loop:
    def __init__(
        self,
        engine: Engine,
        workload: Workload,
        schedule: Schedule,
        parameters: Parameters,
        position: Position,
    ) -> None:
        self._engine, self._workload, self._schedule = engine, workload, schedule
        self._parameters, self.position = parameters, position
        self._largest_sane = _LARGEST_SANE_VALUE * max(1.0, parameters.largest())

    def settle(self) -> None:
        """Make the matrices current, and sure to be sound."""
        self._engine.sync()
        if not self._parameters.largest() <= self._largest_sane:
            raise self._schedule.diverged()

    def _units_done(self) -> int:
        batches = self._workload.batches_per_epoch
        return self.position.done(batches) * self._workload.units_per_epoch // batches

    def finish(
        self,
        saving: tuple[Checkpoint, Identity] | None,
        after_epoch: Callable[[], None] | None,
        progress: ProgressOption,
        name: str,
    ) -> None:
        position, batches = self.position, self._workload.batches_per_epoch

        def save() -> None:
            if saving:
                self.settle()
                saving[0].save(saving[1], position, self._parameters)

        def is_due() -> bool:
            return saving is not None and saving[0].due()

        def keep_going() -> bool:
            stage.reach(self._units_done(), position.loss)
            return not is_due()

        total = self._schedule.epochs * self._workload.units_per_epoch
        with Stage(progress, name, self._workload.unit, total, self._units_done()) as stage:
            try:
                while position.epoch < self._schedule.epochs:
                    # Threads wait for each other only where they stop.
                    last = position.epoch + 1 if after_epoch else self._schedule.epochs
                    self._engine.advance(position, last * batches, keep_going)
                    if finished := position.batch == batches:
                        position.close_epoch()
                        stage.reach(self._units_done(), position.losses[-1])
                    if is_due():
                        save()
                    if finished and after_epoch:
                        after_epoch()
                self.settle()
                save()
            except (DivergenceError, MemoryError):
                raise
            except BaseException:  # Ctrl-C, or a callback's error: the matrices are sound
                save()
                raise
