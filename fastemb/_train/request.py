"""This module parses a trainer's keywords, and settles them into a `Run` once the data is read.

An option has the first of these values that exists: the caller's, that of the checkpoint, that of `init`,
one that suits the data, and the default.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Annotated, Self

from fastemb._base.errors import OptionError
from fastemb._base.option_records import Options, SavedOptions, SizeOptions, option
from fastemb._base.options import positive, switch, whole
from fastemb._base.resources import Pace, ResourceKeywords, Resources
from fastemb._corpus.text_options import TextOptions
from fastemb._models.vectors import Vectors, require_dense
from fastemb._optimisers.schedule import Schedule
from fastemb._train.checkpoint import Checkpoint, CheckpointKeywords, CheckpointOptions
from fastemb._train.continuing import reading_like
from fastemb._train.epochs import EpochCallback
from fastemb._train.inheriting import (
    RATE_FOR_TRAINING_ON,
    Inheritance,
    inheritance_of,
    require_trained_by_steps,
)
from fastemb._train.run import Run


@dataclass(frozen=True, kw_only=True)
class RunOptions(SizeOptions):
    epochs: int = option(5, "passes over the data; on little data, sgns, cbow and weighted take more", whole)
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
    """Every method that trains in epochs takes these keywords."""

    dim: int | None
    epochs: int | None
    learning_rate: float | None
    on_epoch: EpochCallback


class LocalRunKeywords(RunKeywords, total=False):
    """A method that trains on one machine takes these keywords too."""

    runs: Annotated[int, RepeatOptions.runs]
    deterministic: Annotated[bool, RunOptions.deterministic]


def resources_of_a_run(keywords: RunKeywords) -> Resources:
    checkpoint = keywords.get("checkpoint")
    return Resources.of(keywords, (checkpoint,) if checkpoint else ())


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """A request holds what a trainer's caller asked for. The data has yet to fill in the rest."""

    options: RunOptions
    given: frozenset[str]  # the names of the caller's keywords
    inheritance: Inheritance
    init: Vectors | None
    checkpoint: Checkpoint | None
    on_epoch: EpochCallback
    pace: Pace
    runs: int

    @classmethod
    def of(cls, keywords: RunKeywords, init: Vectors | None, defaults: RunOptions, method: str) -> Self:
        """Check the keywords that all trainers share, before any work is done."""
        if init is not None:
            require_dense(init, "init")
            defaults = replace(defaults, dim=init.dim, learning_rate=RATE_FOR_TRAINING_ON)
        options = defaults.updated(keywords)
        saving = CheckpointOptions().updated(keywords)
        runs = RepeatOptions().updated(keywords).runs
        if runs > 1:
            saving.refuse_given("several runs cannot share a checkpoint", ["checkpoint"])
        on_epoch = keywords.get("on_epoch")
        if on_epoch is not None and not callable(on_epoch):
            raise OptionError(f"on_epoch must be a function, not {on_epoch!r}")
        checkpoint = None if saving.checkpoint is None else Checkpoint(saving.checkpoint, saving)
        inheritance = inheritance_of(init, checkpoint.options() if checkpoint else {}, method)
        if init is not None:
            if options.dim != init.dim:
                raise OptionError(f"dim is {options.dim}, but init has dim {init.dim}")
            if "learning_rate" not in options.given and "learning_rate" not in inheritance.values:
                require_trained_by_steps(init)
        return cls(
            options=options,
            given=frozenset(keywords),
            inheritance=inheritance,
            init=init,
            checkpoint=checkpoint,
            on_epoch=on_epoch,
            pace=Pace.of(keywords),
            runs=runs,
        )

    @property
    def inherited(self) -> SavedOptions:
        return self.inheritance.values

    def holding_checkpoint(self) -> AbstractContextManager[None]:
        """Lock the checkpoint, if there is one. A trainer does all its work within this context."""
        return self.checkpoint.held() if self.checkpoint else nullcontext()

    def reading(self, options: TextOptions) -> TextOptions:
        """Return the options with which to read the text, so that it fits `init` and the checkpoint."""
        resumed = self.checkpoint.tokenizer() if self.checkpoint else None
        return reading_like(self.init, resumed, options.inheriting(self.inherited))

    def with_given(self, names: Iterable[str]) -> Self:
        """Count further options as the caller's, such as those of the counts that the caller made."""
        return replace(self, given=self.given.union(names))

    def suitable_epochs(self, wanted: float, most: int) -> int:
        """Return the epochs for little data, which needs more than the default to update each row enough.

        The rows of `init` have had their updates.
        """
        if self.init is not None:
            return self.options.epochs
        return min(most, max(self.options.epochs, round(wanted)))

    def settle(self, **suitable: float) -> Run:
        """Return the run, whose options no longer change. `suitable` has the values that suit the data."""
        options = self.options.inheriting(suitable | self.inherited)
        return Run(
            dim=options.dim,
            schedule=Schedule(options.epochs, options.learning_rate),
            init=self.init,
            checkpoint=self.checkpoint,
            on_epoch=self.on_epoch,
            progress=self.pace.progress,
            runs=self.runs,
            threads=self.pace.threads,
            deterministic=options.deterministic,
            given=self.given | self.inheritance.given,
        )
