"""This module plans the windows of skip-gram and CBOW from running text."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.keys import random_key
from fastemb._base.option_records import Seeded, SeedKeywords, option
from fastemb._base.options import choice
from fastemb._base.threads import spans
from fastemb._corpus.text_options import WEIGHTING_HELP, WindowKeywords, WindowOptions
from fastemb._kernels.training.records import Bags, Plan, Windows
from fastemb._optimisers.optimiser import Step, Traffic
from fastemb._tokens.frequencies import keep_thresholds, noise_distribution
from fastemb._train.noise import NoiseKeywords, NoiseOptions, noise_table
from fastemb._train.steps import MeanStep, PairStep, safe_input_count

# An epoch takes pieces of the text in a scattered order, so no topic comes all at once.
_PIECE = 256
_MAX_PIECES_PER_BATCH = 128
_PLAN_ENTRIES = 1 << 21
_CLASSIC_MEANS = 4  # that find their gradients together
# Between the windows of CBOW that share their noise. Nearer ones hold mostly the same words, which would meet
# that noise several times over. A group's stretch of the text must stay within `bags.STRETCH_INPUTS`.
_STEPS_BETWEEN_SHARERS = 8
_WORDS_TO_RECYCLE_NOISE = 10_000  # fewer rows stay in the cache anyway


@dataclass(frozen=True, kw_only=True)
class PairOptions(Seeded, NoiseOptions, WindowOptions):
    update: str = option(
        "shared", "share negatives between neighbours, or draw anew", choice, ("shared", "classic")
    )
    weighting: str = option("linear", WEIGHTING_HELP, choice, ("linear", "uniform"))

    @property
    def mean_contexts(self) -> int:
        return self.window + 1 if self.weighting == "linear" else 2 * self.window


class PairKeywords(WindowKeywords, NoiseKeywords, SeedKeywords, total=False):
    update: Annotated[str, PairOptions.update]


class Tags(NamedTuple):
    """Tags are further inputs for each line of a text. Line i has `rows` from starts[i] to starts[i + 1]."""

    line_ends: NDArray[np.int64]
    starts: NDArray[np.int32]
    rows: NDArray[np.int32]


NO_TAGS = Tags(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.int32))


@dataclass(frozen=True)
class WindowText:
    """This record holds a text as windows see it.

    `keep` is in the form of `keep_thresholds`, and `noise` adds up to 1.
    """

    ids: NDArray[np.int32]
    counts: NDArray[np.int64]
    keep: NDArray[np.int32]
    noise: NDArray[np.float64]
    drawn_reach: int | None = None  # as `Windows` has it, if the options do not tell it
    tags: Tags = NO_TAGS

    @classmethod
    def of(cls, ids: NDArray[np.int32], counts: NDArray[np.int64], options: PairOptions) -> Self:
        keep = keep_thresholds(counts, options.subsample)
        return cls(ids, counts, keep, noise_distribution(counts, options.noise_exponent))

    def kept_words(self, seed: int, epoch: int) -> int:
        """Return how many words the subsampling of the epoch keeps."""
        key, total = random_key(seed, "windows", epoch), 0
        kept = np.empty(min(len(self.ids), 1 << 20), np.int32)
        for start, stop in spans(len(self.ids), len(kept)):
            count = _kernels.sampling.subsample(self.ids[start:stop], self.keep, key, start, kept)
            total += int(np.count_nonzero(kept[:count] >= 0))
        return total


class _PlanForm(NamedTuple):
    """This record holds the fields that all plans of a source have in common."""

    targets: NDArray[np.int32]
    most_inputs: int
    upcoming_count: int
    recycles: bool
    is_classic: bool


class WindowPairs:
    """In skip-gram, the words of a window are the inputs, and its centre and the noise are the outputs."""

    unit = "words"
    _step_type: type[Step] = PairStep

    def __init__(self, text: WindowText, options: PairOptions, bags: Bags | None = None) -> None:
        self._options, self._noise, self.step = options, noise_table(text.noise), self._step_type(bags)
        # Without the run of equal entries at its end, it stays in the CPU's cache.
        keep = text.keep[: np.flatnonzero(text.keep != text.keep[-1]).max(initial=-1) + 2]
        self._text = (text.ids, keep, text.tags.line_ends, text.tags.starts)
        self.untrained_loss, self.units_per_epoch = options.untrained_loss, int(text.counts.sum())
        kept = text.counts.astype(np.float64) * (text.keep + 1.0) / 2**31
        self._form = self._form_of_plans(safe_input_count(kept), len(kept))
        centres, by_pair = self._rows_of_outputs()
        entries = 2 * options.window * (1 + options.negatives) * (4 if by_pair else 1)
        words_per_batch = max(1, _PLAN_ENTRIES // entries)
        piece = min(_PIECE, words_per_batch)
        self._pieces = -(-len(text.ids) // piece)
        # Short texts get short batches, so that the learning rate still falls smoothly.
        per_batch = max(1, min(_MAX_PIECES_PER_BATCH, words_per_batch // piece, self._pieces // 16))
        self.batches_per_epoch = -(-self._pieces // per_batch)
        draws = options.negatives // (_kernels.step.GROUP_NOISE if self._form.recycles else 1)
        drawn_reach = text.drawn_reach
        if drawn_reach is None:
            drawn_reach = options.window if options.weighting == "linear" else 0
        self._windows = Windows(options.window, drawn_reach, piece, per_batch, 1, centres, draws, by_pair)
        self._epoch = (-1, 0, self._windows)
        inputs = kept * options.mean_contexts
        if bags is not None:
            inputs = np.bincount(bags.members, np.repeat(inputs, np.diff(bags.offsets))).astype(np.float64)
        self.observations = kept * self._observations_per_window()  # of each word, in an epoch
        noise = self.observations.sum() * options.negatives * text.noise
        self.traffic = Traffic(inputs, self.observations + noise)

    def _form_of_plans(self, most_inputs: int, words: int) -> _PlanForm:
        is_classic = self._options.update == "classic"
        rest = self._options.negatives % _kernels.step.GROUP_NOISE
        # With n-grams, recycled noise costs 0.04 on analogies.
        recycles = not is_classic and self.step.bags is None and not rest and words >= _WORDS_TO_RECYCLE_NOISE
        return _PlanForm(self._options.targets(), most_inputs, 1, recycles, is_classic)

    def _rows_of_outputs(self) -> tuple[int, bool]:
        """Return how many centres a row of outputs has, and whether each pair has a row of its own."""
        return 1, self._form.is_classic

    def _observations_per_window(self) -> int:
        return self._options.mean_contexts

    def _order(self, epoch: int) -> tuple[int, int, Windows]:
        """Return the epoch with its key and its order of the pieces.

        The order is an affine permutation, which takes no memory however long the text is.
        """
        key = random_key(self._options.seed, "windows", epoch)
        stride = int(self._pieces * (0.3 + 0.15 * (key % 1009) / 1009)) + 1
        while math.gcd(stride, self._pieces) != 1:
            stride += 1
        return epoch, key, self._windows._replace(stride=stride)

    def plan(self, epoch: int, batch: int) -> Plan:
        order = self._epoch
        if order[0] != epoch:
            order = self._epoch = self._order(epoch)
        _, key, windows = order
        steps, inputs, outputs = _kernels.windows.plan_windows(self._text, self._noise, windows, key, batch)
        return Plan(steps, inputs, outputs, *self._form)


class WindowMeans(WindowPairs):
    """In CBOW, the mean of a window is the input. A row of outputs has a group's centres, then its noise."""

    _step_type = MeanStep

    def __init__(self, text: WindowText, options: PairOptions, bags: Bags | None = None) -> None:
        super().__init__(text, options, bags)
        if self._windows.centres > 1:
            self._windows = self._windows._replace(lag=_STEPS_BETWEEN_SHARERS)

    def _form_of_plans(self, most_inputs: int, words: int) -> _PlanForm:
        is_classic = self._options.update == "classic"
        size = min(most_inputs, _CLASSIC_MEANS if is_classic else _kernels.step.MOST_PAIRED)
        return _PlanForm(self._options.targets(), size, 1, False, is_classic)

    def _rows_of_outputs(self) -> tuple[int, bool]:
        return 1 if self._form.is_classic else self._form.most_inputs, False

    def _observations_per_window(self) -> int:
        return 1
