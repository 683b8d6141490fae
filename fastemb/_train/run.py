"""One training run, whatever the method: the start, the identity, the epochs and the result."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, DataError, DivergenceError, OptionError
from fastemb._base.keys import random_key
from fastemb._base.machine import SMALLER_MODEL, require_memory
from fastemb._base.option_records import Options, SavedOptions, SizeOptions, option
from fastemb._base.options import positive, switch, whole
from fastemb._base.progress import ProgressOption
from fastemb._base.resources import Pace, ResourceKeywords, Resources
from fastemb._corpus.text_options import TextOptions
from fastemb._models.averaging import average
from fastemb._models.vectors import Vectors, require_dense
from fastemb._optimisers.copies import whole_matrix
from fastemb._optimisers.hogwild import Hogwild
from fastemb._optimisers.optimiser import PairSource, Workload
from fastemb._optimisers.rounds import Rounds
from fastemb._optimisers.schedule import Position, Schedule
from fastemb._saved.planned import require_room_for
from fastemb._train.checkpoint import Checkpoint, CheckpointKeywords, CheckpointOptions, Identity
from fastemb._train.continuing import describe_init, reading_like
from fastemb._train.epochs import Engine, Epoch, EpochCallback, Loop
from fastemb._train.inheriting import (
    RATE_FOR_TRAINING_ON,
    options_of_checkpoint,
    options_of_init,
    require_trained_by_steps,
)
from fastemb._train.layout import Layout
from fastemb._train.parameters import Parameters

# Of the loss of untrained vectors. A trained model starts above that on a text that is new to it.
_WORST_LOSS_RATIO = 1.1
_WORST_LOSS_RATIO_AFTER_INIT = 4


@dataclass(frozen=True, kw_only=True)
class RunOptions(SizeOptions):
    epochs: int = option(5, "passes over the data; on little data, cbow and weighted take more", whole)
    learning_rate: float = option(
        0.075, f"the rate at the start; with init, {RATE_FOR_TRAINING_ON}", positive
    )
    deterministic: bool = option(False, "give the same bytes at any number of threads", switch)


@dataclass(frozen=True, kw_only=True)
class RepeatOptions(Options):
    runs: int = option(1, "train this many times and average, for steadier neighbours", whole, 1, 1000)


@dataclass(frozen=True, kw_only=True)
class ClusterOptions(Options):
    rounds: int = option(8, "merges in an epoch", whole)
    shards: int | None = option(None, "pieces of the text (default: one for each worker)", whole, 1, 4096)


class RunKeywords(CheckpointKeywords, ResourceKeywords, total=False):
    """Those of every method that trains in epochs."""

    dim: int | None
    epochs: int | None
    learning_rate: float | None
    on_epoch: EpochCallback


class LocalRunKeywords(RunKeywords, total=False):
    """On one machine."""

    runs: Annotated[int, RepeatOptions.runs]
    deterministic: Annotated[bool, RunOptions.deterministic]


def resources_of_a_run(keywords: RunKeywords) -> Resources:
    checkpoint = keywords.get("checkpoint")
    return Resources.of(keywords, (checkpoint,) if checkpoint else ())


@dataclass(frozen=True, kw_only=True)
class Method:
    """What a method supplies: its rows, its pairs, and what tells its runs apart."""

    name: str  # in checkpoints, and in the model unless `options` has a "method"
    options: SavedOptions  # with the "seed"
    layout: Layout
    workload: Workload
    engine: Callable[["Run", Parameters, Position], Engine]
    data_name: str
    fingerprint: Callable[[], int]
    refine_start: Callable[[Parameters], None] = lambda parameters: None


@dataclass(frozen=True)
class Run:
    dim: int
    schedule: Schedule
    init: Vectors | None = None
    checkpoint: Checkpoint | None = None
    on_epoch: EpochCallback = None
    progress: ProgressOption = False
    runs: int = 1
    threads: int = 1
    deterministic: bool = False
    number: int = 1  # among the runs
    inherited: SavedOptions = field(default_factory=dict)  # from `init` or the checkpoint
    has_open_epochs: bool = False

    @classmethod
    def of(cls, keywords: RunKeywords, init: Vectors | None, defaults: RunOptions, method: str) -> Self:
        """Parses the keywords that all trainers share, before any work is done."""
        options = defaults.updated(keywords)
        saving = CheckpointOptions().updated(keywords)
        runs = RepeatOptions().updated(keywords).runs
        if runs > 1:
            saving.refuse_given("several runs cannot share a checkpoint", ["checkpoint"])
        on_epoch = keywords.get("on_epoch")
        if on_epoch is not None and not callable(on_epoch):
            raise OptionError(f"on_epoch must be a function, not {on_epoch!r}")
        checkpoint = None if saving.checkpoint is None else Checkpoint(saving.checkpoint, saving)
        resumed = checkpoint.options() if checkpoint else {}
        # A checkpoint of another method is refused later, by name.
        is_same_method = str(resumed.get("method")).removeprefix("distributed ") == method
        inherited = options_of_checkpoint(resumed) if is_same_method else {}
        pace = Pace.of(keywords)
        if init is not None:
            require_dense(init, "init")
            if "dim" in options.given and options.dim != init.dim:
                raise OptionError(f"dim is {options.dim}, but init has dim {init.dim}")
            if options.inheriting(inherited).is_open("learning_rate"):
                require_trained_by_steps(init)
            options = replace(options, dim=init.dim)
            inherited = {"learning_rate": RATE_FOR_TRAINING_ON} | options_of_init(init, method) | inherited
        options = options.inheriting(inherited)
        return cls(
            dim=options.dim,
            schedule=Schedule(options.epochs, options.learning_rate),
            init=init,
            checkpoint=checkpoint,
            on_epoch=on_epoch,
            progress=pace.progress,
            runs=runs,
            threads=pace.threads,
            deterministic=options.deterministic,
            inherited=inherited,
            has_open_epochs=init is None and options.is_open("epochs"),
        )

    def holding_checkpoint(self) -> AbstractContextManager[None]:
        """A trainer does all its work within this."""
        return self.checkpoint.held() if self.checkpoint else nullcontext()

    def with_epochs_for(self, wanted: float, most: int) -> Self:
        """Little data needs more than the default epochs, to give each row enough updates."""
        if not self.has_open_epochs:
            return self
        epochs = min(most, max(self.schedule.epochs, round(wanted)))
        return replace(self, schedule=replace(self.schedule, epochs=epochs))

    def reading(self, options: TextOptions) -> TextOptions:
        resumed = self.checkpoint.tokenizer() if self.checkpoint else None
        return reading_like(self.init, resumed, options.inheriting(self.inherited))

    def optimiser(self, source: PairSource, matrices: Sequence[NDArray[np.float32]]) -> Engine:
        """Takes the padded matrices of the inputs and of the outputs."""
        kind = Rounds if self.deterministic else Hogwild
        return kind(source, [*map(whole_matrix, matrices)], self.dim, self.schedule, self.threads)

    def train_all(self, method_for: Callable[[int], Method], seed: int) -> Vectors:
        """The average of the runs. Their seeds are hashed, so that no two seeds have a run in common."""
        if self.runs == 1:
            return self.train(method_for(seed))
        runs = (replace(self, number=number) for number in range(1, self.runs + 1))
        models = (run.train(method_for(random_key(seed, "run", run.number - 1) % 2**63)) for run in runs)
        # BLAS rounds by its threads.
        vectors = average(models, threads=1 if self.deterministic else self.threads)
        vectors.options["seed"] = seed
        return vectors

    def train(self, method: Method) -> Vectors:
        """From a random start, from `init` or from the checkpoint, to a model."""
        layout, init = method.layout, self.init
        if init is not None:
            layout.require_like(init)
        require_room_for(layout.size(self.dim))
        if self.runs > 1:
            size = 2 * 4 * self.dim * sum(layout.row_counts)
            require_memory(size, "a run and the mean of the runs", f"train once, or {SMALLER_MODEL}")
        parameters = Parameters(*layout.row_counts, self.dim, self.threads, layout.state_floats)

        def start() -> None:
            layout.start(parameters, method.options["seed"], init)
            method.refine_start(parameters)
            layout.clear_untrained(parameters, init)

        ratio = _WORST_LOSS_RATIO if init is None else _WORST_LOSS_RATIO_AFTER_INIT
        losses = self._epochs(method, parameters, start, ratio * method.workload.untrained_loss).losses
        if not any(losses):
            raise DataError(
                "there was nothing to train on: no line kept two words. Put a sentence or paragraph on each "
                f"line, and for a very short text lower {OPTION.min_count} and set {OPTION.subsample} to 0"
            )
        return self._model(method, *parameters.release(), losses)

    def train_in_place(
        self, method: Method, inputs: Sequence[NDArray[np.float32]], outputs: Sequence[NDArray[np.float32]]
    ) -> Position:
        """Go on from the caller's own matrices, stacked, and write the result into them, after Ctrl-C too."""
        parameters = Parameters(sum(map(len, inputs)), sum(map(len, outputs)), self.dim, self.threads)
        parts = [
            (own, rows[stop - len(own) : stop])
            for side, rows in ((inputs, parameters.words), (outputs, parameters.contexts))
            for own, stop in zip(side, accumulate(map(len, side)), strict=True)
        ]
        for own, rows in parts:
            rows[:] = own
        try:
            return self._epochs(method, parameters, lambda: None, math.inf)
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
        return {"method": method.name} | own | method.options | method.layout.saved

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
        self, method: Method, parameters: Parameters, start: Callable[[], None], worst_loss: float
    ) -> Position:
        saving = None
        resumed = None
        if self.checkpoint:
            identity = self._identity(method)
            saving = (self.checkpoint, identity)
            resumed = self.checkpoint.restore(identity, parameters)
        if resumed is None:
            start()
        position = resumed or Position()
        engine = method.engine(self, parameters, position)
        loop = Loop(engine, method.workload, self.schedule, parameters, position, saving, worst_loss)

        def snapshot() -> Vectors:
            loop.settle()
            return self._model(method, parameters.words.copy(), parameters.contexts.copy(), position.losses)

        def after_epoch() -> None:
            assert self.on_epoch
            self.on_epoch(Epoch(position.epoch, position.losses[-1], snapshot, self.number))

        name = "training" if self.runs == 1 else f"run {self.number} of {self.runs}"
        loop.finish(after_epoch if self.on_epoch else None, self.progress, name)
        return position
