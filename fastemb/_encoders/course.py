"""The size of a task decides how long it is trained, at which temperature, and in how large steps."""

from typing import NamedTuple, Self

from fastemb._encoders.options import LearningOptions
from fastemb._encoders.pairs import TextPairs
from fastemb._encoders.scale import by_size

_FEWEST_EPOCHS = 2
_PAIRS_FOR_A_CLASS = 12
_MOST_PAIRS_AFTER_AN_EPOCH = 1_200_000
_TEMPERATURE_FOR_MANY = 0.1
_MOST_BATCHES_IN_A_STEP = 4
_FEWEST_STEPS = 100  # that several batches in each may leave
_MOST_ITEMS_IN_A_ROUND = 1 << 17


def _default_epochs(source: TextPairs) -> int:
    for_its_size = min(_PAIRS_FOR_A_CLASS * source.classes, source.size + _MOST_PAIRS_AFTER_AN_EPOCH)
    wanted = round(max(source.usual_pairs, for_its_size) / source.size)
    return max(_FEWEST_EPOCHS, min(wanted, source.most_epochs))


class Course(NamedTuple):
    """An epoch has one round or more, and a round has steps.

    A step has several batches if the run is long. They share the work on their words, and go to
    different threads.
    """

    source: TextPairs
    epochs: int
    temperature: float
    learning_rate: float
    batch_size: int
    batches_in_a_step: int

    @classmethod
    def of(cls, source: TextPairs, options: LearningOptions, most_epochs: int | None = None) -> Self:
        epochs = options.epochs or _default_epochs(source)
        epochs = min(epochs, most_epochs or epochs)
        batches = epochs * -(-source.size // options.batch_size)
        return cls(
            source=source,
            epochs=epochs,
            temperature=options.temperature
            or by_size(source.classes, source.temperature, _TEMPERATURE_FOR_MANY),
            learning_rate=options.learning_rate or source.learning_rate,
            batch_size=options.batch_size,
            batches_in_a_step=max(1, min(_MOST_BATCHES_IN_A_STEP, batches // _FEWEST_STEPS)),
        )

    @property
    def rounds_in_an_epoch(self) -> int:
        return -(-self.source.size // _MOST_ITEMS_IN_A_ROUND)

    @property
    def steps(self) -> int:
        rounds = self.rounds_in_an_epoch
        sizes = [(self.source.size + number) // rounds for number in range(rounds)]
        return self.epochs * sum(-(-size // (self.batch_size * self.batches_in_a_step)) for size in sizes)
