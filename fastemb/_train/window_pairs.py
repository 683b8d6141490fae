"""Pairs from running text: the windows of skip-gram and CBOW."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.keys import random_key
from fastemb._base.option_records import Seeded, option
from fastemb._base.options import choice
from fastemb._base.threads import spans
from fastemb._corpus.text_options import WindowOptions
from fastemb._kernels.training.records import Bags, Plan
from fastemb._optimisers.optimiser import Step, Traffic
from fastemb._tokens.frequencies import keep_thresholds, noise_distribution
from fastemb._train.noise import NoiseOptions, Sampler
from fastemb._train.steps import MeanStep, PairStep, safe_input_count

# An epoch takes pieces of the text in a scattered order, so no topic comes all at once.
_PIECE = 256
_MAX_PIECES_PER_BATCH = 128
_PLAN_ENTRIES = 1 << 18
_WORDS_TO_RECYCLE_NOISE = 10_000  # fewer rows stay in the cache anyway


@dataclass(frozen=True, kw_only=True)
class PairOptions(Seeded, NoiseOptions, WindowOptions):
    update: str = option(
        "shared", "share negatives between neighbours, or draw anew", choice, ("shared", "classic")
    )


@dataclass(frozen=True)
class WindowText:
    """A text as windows see it. `keep` is in the form of `keep_thresholds`, and `noise` adds up to 1."""

    ids: NDArray[np.int32]
    counts: NDArray[np.int64]
    keep: NDArray[np.int32]
    noise: NDArray[np.float64]
    shrinks: bool = True  # each window's reach is drawn anew

    @classmethod
    def of(cls, ids: NDArray[np.int32], counts: NDArray[np.int64], options: PairOptions) -> Self:
        keep = keep_thresholds(counts, options.subsample)
        return cls(ids, counts, keep, noise_distribution(counts, options.noise_exponent))

    def kept_words(self, seed: int, epoch: int) -> int:
        """How many words the subsampling of that epoch keeps."""
        key, total = random_key(seed, "windows", epoch), 0
        kept = np.empty(min(len(self.ids), 1 << 20), np.int32)
        for start, stop in spans(len(self.ids), len(kept)):
            count = _kernels.sampling.subsample(self.ids[start:stop], self.keep, key, start, kept)
            total += int(np.count_nonzero(kept[:count] >= 0))
        return total


class WindowPairs:
    """Skip-gram: the words of a window are the inputs; its centre and the noise are the outputs."""

    unit = "words"
    _step_type: type[Step] = PairStep

    def __init__(self, text: WindowText, options: PairOptions, bags: Bags | None = None) -> None:
        self._text, self._options, self._noise = text, options, Sampler(text.noise)
        # Without the run of equal entries at its end, it stays in the CPU's cache.
        self._keep = text.keep[: np.flatnonzero(text.keep != text.keep[-1]).max(initial=-1) + 2]
        self.step, self._targets = self._step_type(bags), options.targets()
        self.untrained_loss, self._whole_windows = options.untrained_loss, self._takes_whole_windows()
        words_per_batch = max(1, _PLAN_ENTRIES // (2 * options.window * (1 + options.negatives)))
        if self._whole_windows:
            words_per_batch *= 8
        self._piece = min(_PIECE, words_per_batch)
        self._pieces = -(-len(text.ids) // self._piece)
        # Short texts get short batches, so that the learning rate still falls smoothly.
        self._pieces_per_batch = max(
            1, min(_MAX_PIECES_PER_BATCH, words_per_batch // self._piece, self._pieces // 16)
        )
        self.batches_per_epoch = -(-self._pieces // self._pieces_per_batch)
        self.units_per_epoch = int(text.counts.sum())
        kept = text.counts.astype(np.float64) * (text.keep + 1.0) / 2**31
        self._most_inputs, inputs = safe_input_count(kept), kept * (options.window + 1)
        if bags is not None:
            inputs = np.bincount(bags.members, np.repeat(inputs, np.diff(bags.offsets))).astype(np.float64)
        centres = kept * self._observations_per_window()
        self.traffic = Traffic(inputs, centres + centres.sum() * options.negatives * text.noise)

    def _takes_whole_windows(self) -> bool:
        return self._options.update == "shared"

    def _observations_per_window(self) -> int:
        return self._options.window + 1

    def _piece_starts(self, epoch: int, batch: int) -> NDArray[np.int64]:
        """An affine permutation of the pieces, which takes no memory however long the text is."""
        key = random_key(self._options.seed, "order", epoch)
        stride = int(self._pieces * (0.3 + 0.15 * (key % 1009) / 1009)) + 1
        while math.gcd(stride, self._pieces) != 1:
            stride += 1
        first = batch * self._pieces_per_batch
        places = np.arange(min(self._pieces_per_batch, self._pieces - first))
        return ((key + first * stride) % self._pieces + places * stride) % self._pieces * self._piece

    def _windows(self, epoch: int, batch: int, width: int) -> Plan:
        """With a row of `width` outputs for each step, of which only the centre is set."""
        options, starts = self._options, self._piece_starts(epoch, batch)
        most_steps = len(starts) * self._piece * (1 if self._whole_windows else 2 * options.window) + 1
        steps, outputs = np.empty((most_steps, 4), np.int32), np.empty((most_steps, width), np.int32)
        inputs = np.empty(len(starts) * (self._piece + 2 * options.window) + 1, np.int32)
        text = (self._text.ids, self._keep, random_key(options.seed, "windows", epoch))
        shape = (self._piece, options.window, self._text.shrinks, self._whole_windows)
        step_count, input_count = _kernels.pairs.plan_windows(text, starts, *shape, (steps, inputs, outputs))
        return Plan(
            steps[:step_count], inputs[:input_count], outputs[:step_count], self._targets, self._most_inputs
        )

    def plan(self, epoch: int, batch: int) -> Plan:
        groups, rest = divmod(self._options.negatives, _kernels.step.GROUP_NOISE)
        # With n-grams, recycled noise costs 0.04 on analogies.
        suits = self._whole_windows and self.step.bags is None and not rest
        recycles = suits and len(self._text.counts) >= _WORDS_TO_RECYCLE_NOISE
        plan = self._windows(epoch, batch, 1 + (groups if recycles else self._options.negatives))
        self._noise.fill_noise(plan.outputs, random_key(self._options.seed, "noise", epoch, batch))
        return plan._replace(recycles=recycles)


class WindowMeans(WindowPairs):
    """CBOW: the mean of a window is the input. A row of outputs has a group's centres, then its noise."""

    _step_type = MeanStep

    def _takes_whole_windows(self) -> bool:
        return True

    def _observations_per_window(self) -> int:
        return 1

    def plan(self, epoch: int, batch: int) -> Plan:
        plan, options = self._windows(epoch, batch, 1), self._options
        size = min(plan.most_inputs, _kernels.step.MOST_PAIRED) if options.update == "shared" else 1
        groups = -(-len(plan.steps) // size)
        outputs = np.empty((groups, size + options.negatives), np.int32)
        centres = np.zeros(groups * size, np.int32)
        centres[: len(plan.steps)] = plan.outputs[:, 0]
        outputs[:, :size] = centres.reshape(groups, size)
        self._noise.fill_noise(outputs, random_key(options.seed, "noise", epoch, batch), size)
        return plan._replace(outputs=outputs, most_inputs=size)
