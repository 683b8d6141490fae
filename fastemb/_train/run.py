"""This module carries out a training run of any method, from the start of its rows to its model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, DataError, DivergenceError
from fastemb._base.keys import random_key
from fastemb._base.machine import SMALLER_MODEL, require_memory
from fastemb._base.option_records import SavedOptions
from fastemb._base.progress import ProgressOption
from fastemb._base.threads import blas_threads
from fastemb._models.averaging import Average
from fastemb._models.vectors import Vectors
from fastemb._optimisers.copies import whole_matrix
from fastemb._optimisers.hogwild import Hogwild
from fastemb._optimisers.optimiser import PairSource, Workload
from fastemb._optimisers.rounds import Rounds
from fastemb._optimisers.schedule import Position, Schedule
from fastemb._saved.planned import require_room_for
from fastemb._train.checkpoint import GIVEN, Checkpoint, Identity
from fastemb._train.continuing import describe_init
from fastemb._train.epochs import Engine, Epoch, EpochCallback, Loop
from fastemb._train.layout import Layout
from fastemb._train.parameters import Parameters

# Of the loss of untrained vectors. A trained model starts above that on a text that is new to it.
_WORST_LOSS_RATIO = 1.1
_WORST_LOSS_RATIO_AFTER_INIT = 4


class Method(ABC):
    """A method supplies a run's rows, its workload, and what tells its runs apart."""

    name: str  # in checkpoints, and in the model unless `options` has a "method"
    options: SavedOptions  # with the "seed"
    layout: Layout
    workload: Workload
    data_name = "corpus"

    @abstractmethod
    def engine(
        self, parameters: Parameters, position: Position, schedule: Schedule, deterministic: bool
    ) -> Engine:
        """Return the engine that moves the parameters on from the position."""

    @abstractmethod
    def fingerprint(self) -> int:
        """Return a checksum of the data, by which a checkpoint refuses other data."""

    def start(self, parameters: Parameters, init: Vectors | None) -> None:
        """Fill the rows with the values from which training starts."""
        self.layout.start(parameters, self.options["seed"], init)


def optimiser_of(
    source: PairSource,
    parameters: Parameters,
    schedule: Schedule,
    deterministic: bool,
    *,
    contexts_are_inputs: bool = False,
) -> Engine:
    """Return the optimiser that trains the parameters on a source of pairs, in this process."""
    matrices = parameters.padded[::-1] if contexts_are_inputs else parameters.padded
    kind = Rounds if deterministic else Hogwild
    return kind(source, [*map(whole_matrix, matrices)], parameters.dim, schedule, parameters.threads)


@dataclass(frozen=True)
class Run:
    """A run trains a method with settled options."""

    dim: int
    schedule: Schedule
    init: Vectors | None = None
    checkpoint: Checkpoint | None = None
    on_epoch: EpochCallback = None
    progress: ProgressOption = False
    runs: int = 1
    threads: int = 1
    deterministic: bool = False
    given: frozenset[str] = frozenset()  # the names of the options that the user chose

    def train(self, method: Method, number: int = 1) -> Vectors:
        """Train a model from a random start, `init` or the checkpoint. `number` counts the `runs`."""
        layout, init = method.layout, self.init
        if init is not None:
            layout.require_like(init)
        require_room_for(layout.size(self.dim))
        if self.runs > 1:
            size = 2 * 4 * self.dim * sum(layout.row_counts)
            require_memory(size, "a run and the mean of the runs", f"train once, or {SMALLER_MODEL}")
        parameters = Parameters(*layout.row_counts, self.dim, self.threads, layout.state_floats)
        saving = None
        resumed = None
        if self.checkpoint:
            identity = self._identity(method)
            saving = (self.checkpoint, identity)
            resumed = self.checkpoint.restore(identity, parameters)
        if resumed is None:
            method.start(parameters, init)
            layout.clear_untrained(parameters, init)
        ratio = _WORST_LOSS_RATIO if init is None else _WORST_LOSS_RATIO_AFTER_INIT
        worst_loss = ratio * method.workload.untrained_loss
        losses = self._epochs(method, parameters, resumed or Position(), saving, worst_loss, number).losses
        if not any(losses):
            raise DataError(
                "there was nothing to train on: no line kept two words. Put a sentence or paragraph on each "
                f"line, and for a very short text lower {OPTION.min_count} and set {OPTION.subsample} to 0"
            )
        return self._model(method, *parameters.release(), losses)

    def train_in_place(
        self, method: Method, inputs: Sequence[NDArray[np.float32]], outputs: Sequence[NDArray[np.float32]]
    ) -> Position:
        """Train on from the caller's own matrices, stacked, and write the result back, after Ctrl-C too."""
        parameters = Parameters(sum(map(len, inputs)), sum(map(len, outputs)), self.dim, self.threads)
        parts = [
            (own, rows[stop - len(own) : stop])
            for side, rows in ((inputs, parameters.words), (outputs, parameters.contexts))
            for own, stop in zip(side, accumulate(map(len, side)), strict=True)
        ]
        for own, rows in parts:
            rows[:] = own
        try:
            return self._epochs(method, parameters, Position(), None, math.inf, 1)
        except DivergenceError:
            parts = []
            raise
        finally:
            for own, rows in parts:
                own[:] = rows

    def _options(self, method: Method) -> SavedOptions:
        own: SavedOptions = {"dim": self.dim, "epochs": self.schedule.epochs}
        own |= {"learning_rate": self.schedule.first_rate, "init": describe_init(self.init)}
        own |= {"deterministic": True} if self.deterministic else {}
        options = {"method": method.name} | own | method.options | method.layout.saved
        return options | {GIVEN: sorted(self.given.intersection(options))}

    def _model(
        self, method: Method, words: NDArray[np.float32], contexts: NDArray[np.float32], losses: list[float]
    ) -> Vectors:
        vectors = method.layout.model(words, contexts, self.init)
        vectors.options, vectors.losses = self._options(method), [*losses]
        return vectors

    def _identity(self, method: Method) -> Identity:
        lexicon = method.layout.lexicon
        own = {"method": method.name, "tokenizer": lexicon.tokenizer.name if lexicon.tokenizer else None}
        return Identity(
            words=lexicon.words,
            tokenizer=lexicon.tokenizer,
            phrases=lexicon.phrases,
            layout=method.layout.saved,
            data_name=method.data_name,
            data_fingerprint=method.fingerprint(),
            batches_per_epoch=method.workload.batches_per_epoch,
            options=self._options(method) | own,
        )

    def _epochs(
        self,
        method: Method,
        parameters: Parameters,
        position: Position,
        saving: tuple[Checkpoint, Identity] | None,
        worst_loss: float,
        number: int,
    ) -> Position:
        engine = method.engine(parameters, position, self.schedule, self.deterministic)
        loop = Loop(engine, method.workload, self.schedule, parameters, position, saving, worst_loss)

        def snapshot() -> Vectors:
            loop.settle()
            return self._model(method, parameters.words.copy(), parameters.contexts.copy(), position.losses)

        def after_epoch() -> None:
            assert self.on_epoch
            self.on_epoch(Epoch(position.epoch, position.losses[-1], snapshot, number))

        name = "training" if self.runs == 1 else f"run {number} of {self.runs}"
        loop.finish(after_epoch if self.on_epoch else None, self.progress, name)
        return position


class Repeats:
    """This class gives each of the `runs` its seed, and averages their models as they arrive."""

    def __init__(self, run: Run, seed: int) -> None:
        self._seed = seed
        self._threads = 1 if run.deterministic else run.threads  # BLAS rounds by its threads
        self._only: Vectors | None = None
        self._average: Average | None = None
        self.seeds = {1: seed}  # by the number of the run
        if run.runs > 1:
            # Hashed, so that no two seeds have a run in common.
            self.seeds = {index + 1: random_key(seed, "run", index) % 2**63 for index in range(run.runs)}

    def add(self, model: Vectors) -> None:
        if len(self.seeds) == 1:
            self._only = model
            return
        self._average = self._average or Average(model)
        with blas_threads(self._threads):
            self._average.add(model)

    def result(self) -> Vectors:
        if self._only is not None:
            return self._only
        assert self._average
        vectors = self._average.result()
        vectors.options["seed"] = self._seed
        return vectors
