"""This module loops over the epochs, with progress, callbacks and checkpoints around an engine."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from fastemb._base.errors import DivergenceError
from fastemb._base.interrupts import followed_by
from fastemb._base.progress import ProgressOption, Stage
from fastemb._models.vectors import Vectors
from fastemb._optimisers.optimiser import Workload
from fastemb._optimisers.schedule import Position, Schedule
from fastemb._train.checkpoint import Checkpoint, Identity
from fastemb._train.parameters import Parameters

_LARGEST_SANE_VALUE = 1e3


@dataclass(frozen=True)
class Epoch:
    """An `on_epoch` function is called with this record.

    Attributes:
        number (int): The epoch that has just ended, counted from 1.
        loss (float): Its mean loss for an observed pair.
        run (int): Which of the `runs` this is, counted from 1.
    """

    number: int
    loss: float
    _snapshot: Callable[[], Vectors] = field(repr=False, compare=False)
    run: int = 1

    def vectors(self) -> Vectors:
        """Copy the model as it is now. Call this within the callback, since training goes on afterwards.

        Returns:
            The copy.
        """
        return self._snapshot()


EpochCallback = Callable[[Epoch], object] | None


class Engine(Protocol):
    """An engine moves the matrices, with threads in this process or on a cluster."""

    def advance(self, position: Position, stop: int, keep_going: Callable[[], bool]) -> None:
        """Move `position` until `stop` batches of the run are done, for as long as `keep_going` says."""

    def sync(self) -> None:
        """Bring the run's matrices up to the position."""


class Loop:
    """A loop takes an engine through the epochs. A last loss above `worst_loss` counts as divergence."""

    def __init__(
        self,
        engine: Engine,
        workload: Workload,
        schedule: Schedule,
        parameters: Parameters,
        position: Position,
        saving: tuple[Checkpoint, Identity] | None,
        worst_loss: float,
    ) -> None:
        self._engine = engine
        self._workload = workload
        self._schedule = schedule
        self._parameters = parameters
        self._position = position
        self._saving = saving
        self._worst_loss = worst_loss
        self._largest_sane = _LARGEST_SANE_VALUE * max(1.0, parameters.largest())
        self._needs_last_save = saving is not None

    def settle(self) -> None:
        """Bring the matrices up to date, and raise an error if they have diverged."""
        self._engine.sync()
        if not self._parameters.largest() <= self._largest_sane:
            raise self._schedule.diverged()
        losses = self._position.losses
        if len(losses) == self._schedule.epochs and losses[-1] > self._worst_loss:
            untrained = self._workload.untrained_loss
            raise self._schedule.diverged(
                f" to a loss of {losses[-1]:.2f}, where untrained vectors have {untrained:.2f}"
            )

    def _units_done(self) -> int:
        batches = self._workload.batches_per_epoch
        return self._position.done(batches) * self._workload.units_per_epoch // batches

    def _is_due(self) -> bool:
        return self._saving is not None and self._saving[0].due()

    def _save(self) -> None:
        assert self._saving
        checkpoint, identity = self._saving
        self.settle()
        checkpoint.save(identity, self._position, self._parameters)

    def _train(self, stage: Stage, after_epoch: Callable[[], None] | None) -> None:
        position = self._position
        batches = self._workload.batches_per_epoch

        def keep_going() -> bool:
            stage.reach(self._units_done(), position.loss)
            return not self._is_due()

        while position.epoch < self._schedule.epochs:
            # Threads wait for each other only where they stop.
            last = position.epoch + 1 if after_epoch else self._schedule.epochs
            self._engine.advance(position, last * batches, keep_going)
            is_epoch_done = position.batch == batches
            if is_epoch_done:
                position.close_epoch()
                stage.reach(self._units_done(), position.losses[-1])
            if self._is_due():
                self._save()
            if is_epoch_done and after_epoch:
                after_epoch()
        self.settle()

    def finish(self, after_epoch: Callable[[], None] | None, progress: ProgressOption, name: str) -> None:
        """Train to the end. Save the checkpoint then, and also after Ctrl-C or a callback's error."""

        def train() -> None:
            total = self._schedule.epochs * self._workload.units_per_epoch
            try:
                with Stage(progress, name, self._workload.unit, total, self._units_done()) as stage:
                    self._train(stage, after_epoch)
            except (DivergenceError, MemoryError):
                self._needs_last_save = False  # the matrices may be unsound
                raise

        def save_at_the_end() -> None:
            if self._needs_last_save:
                self._save()
                self._needs_last_save = False

        followed_by(train, save_at_the_end)
