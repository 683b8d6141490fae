"""The course of a run, and how far it has come."""

from dataclasses import dataclass, field

from fastemb._base.errors import OPTION, DivergenceError


@dataclass(frozen=True)
class Schedule:
    """The learning rate moves linearly over all epochs."""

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

    def diverged(self) -> DivergenceError:
        return DivergenceError(
            f"training diverged; lower {OPTION.learning_rate}, which was {self.first_rate:g}"
        )


@dataclass
class Position:
    """How far a run has come. With the matrices, this is all that resuming needs."""

    losses: list[float] = field(default_factory=list)  # one for each finished epoch
    batch: int = 0
    loss_sum: float = 0.0
    pairs: int = 0
    summed_loss: float = 0.0  # of the epochs that this process finished; not saved

    @property
    def epoch(self) -> int:
        return len(self.losses)

    @property
    def loss(self) -> float | None:
        return self.loss_sum / self.pairs if self.pairs else None

    def add(self, loss_sum: float, pairs: int) -> None:
        self.loss_sum, self.pairs = self.loss_sum + loss_sum, self.pairs + pairs

    def close_epoch(self) -> None:
        self.losses.append(self.loss or 0.0)
        self.summed_loss += self.loss_sum
        self.batch, self.loss_sum, self.pairs = 0, 0.0, 0
