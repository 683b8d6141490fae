"""Counting the windows of a text: a block of it at a time, then a merge of the blocks' matrices."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.keys import random_key
from fastemb._base.option_records import Seeded, option
from fastemb._base.options import choice
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.spill import Budget, GrowingArray
from fastemb._base.threads import ordered_map, spans
from fastemb._corpus.text_options import WindowOptions
from fastemb._counts.sparse_rows import SparseRows, balanced_spans, offsets_of
from fastemb._tokens.frequencies import keep_thresholds

WEIGHTINGS = ("linear", "harmonic", "uniform")
SIDES = ("both", "left", "right")
_HARMONIC_SCALE = 232_792_560  # the least common multiple of 1 to 22
_MIN_BLOCK, _MAX_BLOCK = 4096, 1 << 26
_IDS_PER_CALL = 1 << 22


@dataclass(frozen=True, kw_only=True)
class CountOptions(Seeded, WindowOptions):
    weighting: str = option("linear", "how a pair's weight falls with distance", choice, WEIGHTINGS)
    side: str = option("both", "where contexts are taken", choice, SIDES)

    def integer_weights(self) -> tuple[NDArray[np.int64], int]:
        """The weight at each distance, and the number that they are to be divided by."""
        distances = np.arange(1, self.window + 1)
        if self.weighting == "linear":
            return self.window + 1 - distances, self.window
        if self.weighting == "uniform":
            return np.ones(self.window, np.int64), 1
        scale = math.lcm(*range(1, self.window + 1)) if self.window <= 22 else _HARMONIC_SCALE
        return np.rint(scale / distances).astype(np.int64), scale


class Cells(NamedTuple):
    """Consecutive rows of a matrix of integers."""

    lengths: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: NDArray[Any]


Take = Callable[[Cells], None]


class RowBuilder:
    """Runs a row-building kernel over all rows, with a scratch space for each thread."""

    def __init__(self, width: int, threads: int) -> None:
        self._width, self._threads, self._local = width, threads, threading.local()

    def _scratch(self) -> tuple[NDArray[Any], ...]:
        if not hasattr(self._local, "arrays"):
            bitmap = np.zeros((self._width >> 6) + (self._width >> 12) + 2, np.int64)
            self._local.arrays = np.zeros(self._width, np.int64), np.empty(self._width + 1, np.int32), bitmap
        return self._local.arrays

    def build(
        self, additions: NDArray[np.int64], fill: Callable[..., int], scale: int | None, take: Take
    ) -> None:
        """`additions` bounds each row's work. `fill` is given a span of rows and the work arrays."""

        def build_span(span: tuple[int, int]) -> Cells:
            capacity = int(np.minimum(additions[slice(*span)], self._width).sum())
            lengths = np.empty(span[1] - span[0], np.int64)
            columns, values = np.empty(capacity, np.int32), np.empty(capacity, np.int64)
            size = fill(*span, self._scratch(), (lengths, columns, values))
            return Cells(lengths, columns[:size], values[:size] if scale is None else values[:size] / scale)

        tasks = balanced_spans(offsets_of(additions), max(1 << 16, (1 << 22) // (self._threads + 2)))
        with ordered_map(build_span, tasks, self._threads) as results:
            for cells in results:
                take(cells)


class CellStore(ExitStack):
    """Rows as they are built, in memory up to a budget and on disk beyond it."""

    def __init__(self, dtype: type, budget: Budget) -> None:
        super().__init__()
        self._offsets = self.enter_context(GrowingArray(np.int64, budget.share(0.1)))
        self._columns = self.enter_context(GrowingArray(np.int32, budget.share(0.3)))
        self._values = self.enter_context(GrowingArray(dtype, budget.share(0.6)))

    def start_matrix(self) -> None:
        self._offsets.append(np.array([self._columns.length]))

    def append(self, cells: Cells) -> None:
        self._offsets.append(self._columns.length + np.cumsum(cells.lengths))
        self._columns.append(cells.columns)
        self._values.append(cells.values)

    def finish(self) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[Any]]:
        return self._offsets.finish(), self._columns.finish(), self._values.finish()


def _blocks(
    ids: NDArray[np.int32], keep: NDArray[np.int32], options: CountOptions, size: int, first_position: int
) -> Iterator[tuple[NDArray[np.int32], int, int]]:
    """The surviving ids between two line ends, how many of them were carried over, and how many were read."""
    buffer = np.full(min(size, len(ids)) + options.window + 2, -1, np.int32)
    key, carried = random_key(options.seed, "counting"), 1
    for start, stop in spans(len(ids), size) or [(0, 0)]:  # a worker's shard may be empty
        end = carried
        for first, last in spans(stop - start, _IDS_PER_CALL):
            part = ids[start + first : start + last]
            end += _kernels.sampling.subsample(part, keep, key, first_position + start + first, buffer[end:])
        buffer[end] = -1
        yield buffer[: end + 1], carried, stop - start
        carried = min(end, options.window + 1)
        buffer[1:carried] = buffer[end - carried + 1 : end].copy()


def _count_block(
    block: NDArray[np.int32],
    carried: int,
    options: CountOptions,
    words: int,
    builder: RowBuilder,
    scale: int | None,
    take: Take,
) -> None:
    occurrences = np.zeros(words, np.int64)
    _kernels.cooccurrence.tally(block, occurrences)
    starts = offsets_of(occurrences)
    positions, cursors = np.empty(starts[-1], np.int32), starts[:-1].copy()
    for start, stop in spans(len(block), _IDS_PER_CALL):
        _kernels.cooccurrence.index_positions(block, start, stop, cursors, positions)
    weights, sides = options.integer_weights()[0], (options.side != "right", options.side != "left")

    def fill(start: int, stop: int, *work: Any) -> int:
        index = (positions, starts[start : stop + 1])
        return _kernels.cooccurrence.count_rows(block, carried, index, weights, sides, *work)

    builder.build(occurrences * sum(sides) * options.window, fill, scale, take)


def merge_runs(
    offsets: NDArray[np.int64],
    columns: NDArray[np.int32],
    values: NDArray[np.int64],
    width: int,
    scale: int | None,
    threads: int,
    take: Take,
) -> None:
    """Add matrices of integers that are stored back to back, with a row of `offsets` for each."""

    def fill(start: int, stop: int, *work: Any) -> int:
        return _kernels.cooccurrence.merge_rows((offsets, columns, values), start, *work)

    RowBuilder(width, threads).build(np.diff(offsets.sum(axis=0)), fill, scale, take)


def count_windows(
    ids: NDArray[np.int32],
    word_counts: NDArray[np.int64],
    options: CountOptions,
    resources: Resources,
    *,
    as_integers: bool = False,
    first_position: int = 0,
) -> SparseRows:
    """`first_position` is where `ids` starts in the whole text, which subsampling depends on."""
    words, scale = len(word_counts), None if as_integers else options.integer_weights()[1]
    budget, threads, progress = resources.budget, resources.threads, resources.progress
    # Half the budget holds a block's ids and their positions, and half holds the result.
    size = min(_MAX_BLOCK, max(_MIN_BLOCK, words, budget.size // 16))
    single = len(ids) <= size
    blocks = _blocks(ids, keep_thresholds(word_counts, options.subsample), options, size, first_position)
    builder = RowBuilder(words, threads)
    with (
        CellStore(np.int64 if as_integers else np.float64, budget.share(0.5)) as result,
        CellStore(np.int64, budget.share(0)) as runs,
    ):
        result.start_matrix()
        with Stage(progress, "counting", "words", len(ids)) as stage:
            for block, carried, read in blocks:
                if not single:
                    runs.start_matrix()
                store = result if single else runs
                _count_block(block, carried, options, words, builder, scale if single else None, store.append)
                stage.advance(read)
        if not single:
            offsets, columns, values = runs.finish()
            with Stage(progress, "merging", "rows", words) as stage:

                def take(cells: Cells) -> None:
                    result.append(cells)
                    stage.advance(len(cells.lengths))

                merge_runs(offsets.reshape(-1, words + 1), columns, values, words, scale, threads, take)
        return SparseRows(*result.finish(), words)
