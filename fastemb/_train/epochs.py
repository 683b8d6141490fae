"""The loop over epochs: progress, callbacks and checkpoints around the optimiser."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import DataError, DivergenceError, OptionError
from fastemb._base.progress import ProgressOption, Stage
from fastemb._models.vectors import Vectors
from fastemb._train.checkpoint import Checkpoint, Identity
from fastemb._train.hogwild import Optimiser, Position, diverged
from fastemb._train.parameters import Parameters

_LARGEST_SANE_VALUE = 1e3

Assemble = Callable[[NDArray[np.float32], NDArray[np.float32], list[float]], Vectors]


@dataclass(frozen=True)
class Epoch:
    """What `on_epoch` is given. `number` counts from 1, and `loss` is the mean for an observed pair."""

    number: int
    loss: float
    _snapshot: Callable[[], Vectors] = field(repr=False, compare=False)

    def vectors(self) -> Vectors:
        """A copy of the model as it is now, so call this within the callback."""
        return self._snapshot()


EpochCallback = Callable[[Epoch], object] | None


def check_callback(on_epoch: object) -> None:
    if on_epoch is not None and not callable(on_epoch):
        raise OptionError(f"on_epoch must be a function, not {on_epoch!r}")


def require_pairs(position: Position) -> None:
    if not any(position.losses):
        raise DataError(
            "there was nothing to train on: no line kept two words. Put a sentence or paragraph on each "
            "line, and for a very short text lower min_count and set subsample to 0"
        )


def _largest(matrices: Iterable[NDArray[np.float32]]) -> float:
    """NaN if any value is."""
    return float(np.abs([(matrix.min(), matrix.max()) for matrix in matrices]).max())


def require_sane(
    matrices: Iterable[NDArray[np.float32]], learning_rate: float, start_scale: float = 1
) -> None:
    if not _largest(matrices) <= _LARGEST_SANE_VALUE * start_scale:
        raise diverged(learning_rate)


def run_epochs(
    optimiser: Optimiser,
    parameters: Parameters,
    assemble: Assemble,
    checkpoint: Checkpoint | None,
    identify: Callable[[], Identity],
    on_epoch: EpochCallback,
    progress: ProgressOption,
) -> Vectors:
    source, position = optimiser.source, Position()
    if checkpoint:
        identity = identify()
        position = checkpoint.restore(identity, parameters.words, parameters.contexts)
    matrices = (parameters.padded_words, parameters.padded_contexts)
    scale = max(1.0, _largest(matrices))

    def save() -> None:
        if checkpoint:
            require_sane(matrices, optimiser.learning_rate, scale)
            checkpoint.save(identity, position, parameters.words, parameters.contexts)

    def units_done() -> int:
        return int((position.epoch + position.batch / source.batches_per_epoch) * source.units_per_epoch)

    def keep_going() -> bool:
        stage.reach(units_done(), position.loss)
        return not (checkpoint and checkpoint.due())

    def snapshot() -> Vectors:
        return assemble(parameters.words.copy(), parameters.contexts.copy(), position.losses)

    total = optimiser.epochs * source.units_per_epoch
    with Stage(progress, "training", source.unit, total, units_done()) as stage:
        try:
            while position.epoch < optimiser.epochs:
                optimiser.run(position, source.batches_per_epoch, keep_going)
                if finished := position.batch == source.batches_per_epoch:
                    position.close_epoch()
                    stage.reach(units_done(), position.losses[-1])
                if checkpoint and checkpoint.due():
                    save()
                if finished and on_epoch:
                    on_epoch(Epoch(position.epoch, position.losses[-1], snapshot))
        except (DivergenceError, MemoryError):
            raise
        except BaseException:  # Ctrl-C, or a callback's error: the matrices are sound
            save()
            raise
    require_sane(matrices, optimiser.learning_rate, scale)
    require_pairs(position)
    save()
    return assemble(*parameters.release(), position.losses)
