"""This module describes the course of a run, and how far the run has come."""

from dataclasses import dataclass, field

from fastemb._base.errors import OPTION, DivergenceError


@dataclass(frozen=True)
class Schedule:
    """A schedule moves the learning rate linearly over its epochs."""

    epochs: int
    first_rate: float
    last_rate: float = 0.0
    # Where this is a part of a longer training, as each epoch is under gensim:
    earlier_epochs: int = 0
    later_epochs: int = 0

    @property
    def all_epochs(self) -> int:
        return self.earlier_epochs + self.epochs + self.later_epochs

    def rate(self, epochs_done: float) -> float:
        return self.first_rate + (self.last_rate - self.first_rate) * epochs_done / self.epochs

    def diverged(self, how: str = "") -> DivergenceError:
        return DivergenceError(
            f"training diverged{how}; lower {OPTION.learning_rate}, which was {self.first_rate:g}"
        )


@dataclass
class Position:
    """A position says how far a run has come. With the matrices, it is all that resuming needs."""

    losses: list[float] = field(default_factory=list)  # one for each finished epoch
    batch: int = 0
    loss_sum: float = 0.0
    pairs: int = 0
    # Of the batches that this process took; not saved:
    summed_loss: float = 0.0
    summed_pairs: int = 0

    @property
    def epoch(self) -> int:
        return len(self.losses)

    @property
    def loss(self) -> float | None:
        loss_sum, pairs = self.loss_sum, self.pairs  # another thread may close the epoch
        return loss_sum / pairs if pairs else None

    def done(self, batches: int) -> int:
        """Return the number of batches that the run has finished, where an epoch has `batches` of them."""
        return self.epoch * batches + self.batch

    def add(self, loss_sum: float, pairs: int, batches: int) -> None:
        """Add the totals of the next batch, after closing the epoch if that is complete."""
        if self.batch == batches:
            self.close_epoch()
        self._move(
            batch=self.batch + 1,
            loss_sum=self.loss_sum + loss_sum,
            pairs=self.pairs + pairs,
            summed_loss=self.summed_loss + loss_sum,
            summed_pairs=self.summed_pairs + pairs,
        )

    def close_epoch(self) -> None:
        self._move(losses=[*self.losses, self.loss or 0.0], batch=0, loss_sum=0.0, pairs=0)

    def _move(self, **values: object) -> None:
        """Set several fields in one step, which Ctrl-C cannot cut in two."""
        vars(self).update(values)
