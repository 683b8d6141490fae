"""This module counts the windows of a text a block at a time, and then merges the blocks' matrices."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.keys import random_key
from fastemb._base.option_records import Seeded, option
from fastemb._base.options import choice
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.spill import Budget
from fastemb._base.threads import run_all, spans, task_size
from fastemb._corpus.pieces import copy_in_order
from fastemb._corpus.text_options import WEIGHTING_HELP, WindowOptions
from fastemb._counts.row_building import CellStore, RowBuilder
from fastemb._counts.sparse_rows import SparseRows
from fastemb._tokens.frequencies import keep_thresholds
from fastemb._tokens.tallies import sort_positions

WEIGHTINGS = ("linear", "harmonic", "uniform")
SIDES = ("both", "left", "right")
_HARMONIC_SCALE = 232_792_560  # the least common multiple of 1 to 22
_MIN_BLOCK, _MAX_BLOCK = 4096, 1 << 26
_IDS_PER_CALL = 1 << 21
_FEWEST_IN_A_PART = 1 << 15  # positions of a word


@dataclass(frozen=True, kw_only=True)
class CountOptions(Seeded, WindowOptions):
    weighting: str = option("linear", WEIGHTING_HELP, choice, WEIGHTINGS)
    side: str = option("both", "where contexts are taken", choice, SIDES)

    def integer_weights(self) -> tuple[NDArray[np.int64], int]:
        """Return the integer weight at each distance, and the number by which to divide the weights."""
        distances = np.arange(1, self.window + 1)
        if self.weighting == "linear":
            return self.window + 1 - distances, self.window
        if self.weighting == "uniform":
            return np.ones(self.window, np.int64), 1
        scale = math.lcm(*range(1, self.window + 1)) if self.window <= 22 else _HARMONIC_SCALE
        return np.rint(scale / distances).astype(np.int64), scale


class _Block(NamedTuple):
    ids: NDArray[np.int32]  # those that survive, between two line ends
    carried: int  # of them, from the block before
    positions: NDArray[np.int32]  # room for an index of them


def _blocks(
    ids: NDArray[np.int32],
    keep: NDArray[np.int32],
    options: CountOptions,
    first_position: int,
    size: int,
    threads: int,
) -> Iterator[tuple[_Block, int]]:
    """Yield the subsampled text in blocks, each with the number of ids that were read for it."""
    buffer, spare = (np.empty(min(size, len(ids)) + options.window + 2, np.int32) for _ in range(2))
    key, carried = random_key(options.seed, "counting"), 1

    def subsample(start: int, span: tuple[int, int]) -> NDArray[np.int32]:
        part, kept = ids[start + span[0] : start + span[1]], spare[span[0] : span[1]]
        return kept[: _kernels.sampling.subsample(part, keep, key, first_position + start + span[0], kept)]

    for start, stop in spans(len(ids), size) or [(0, 0)]:  # a worker's shard may be empty
        tasks = spans(stop - start, task_size(stop - start, threads, _IDS_PER_CALL))
        end = carried + copy_in_order(
            run_all(partial(subsample, start), tasks, threads), buffer[carried:], threads
        )
        buffer[0] = buffer[end] = -1
        yield _Block(buffer[: end + 1], carried, spare), stop - start
        carried = min(end, options.window + 1)
        buffer[1:carried] = buffer[end - carried + 1 : end].copy()


def _count_block(block: _Block, options: CountOptions, builder: RowBuilder, store: CellStore) -> None:
    """Count the windows of one block into the store.

    The first rows may each be more than a thread's share, so they are counted in parts and added up.
    """
    threads, weights = builder.threads, options.integer_weights()[0]
    starts = sort_positions(block.ids, builder.width, block.positions, threads)
    positions, sides = block.positions[: starts[-1]], (options.side != "right", options.side != "left")

    def count(starts: NDArray[np.int64], store: CellStore) -> None:
        def fill(start: int, stop: int, *work: Any) -> int:
            index = (positions, starts[start : stop + 1])
            return _kernels.cooccurrence.count_rows(block.ids, block.carried, index, weights, sides, *work)

        builder.build(np.diff(starts) * sum(sides) * options.window, fill, store)

    share = max(_FEWEST_IN_A_PART, len(positions) // (4 * threads))
    heavy = int(np.argmax(np.append(np.diff(starts), 0) <= share))
    if heavy:
        cuts = np.union1d(starts[: heavy + 1], np.arange(0, starts[heavy], share))
        with CellStore(None, Budget(sys.maxsize), len(cuts), len(cuts) * builder.width) as parts:
            parts.start_matrix()
            count(cuts, parts)
            offsets, columns, values = parts.finish(threads)
        builder.add_up((offsets[None, np.searchsorted(cuts, starts[: heavy + 1])], columns, values), store)
    count(starts[heavy:], store)


def count_windows(
    ids: NDArray[np.int32],
    word_counts: NDArray[np.int64],
    options: CountOptions,
    resources: Resources,
    *,
    as_integers: bool = False,
    first_position: int = 0,
) -> SparseRows:
    """Return the weighted counts of each word's contexts, as sparse rows.

    `first_position` is where `ids` starts in the whole text, which subsampling depends on.
    """
    words, scale = len(word_counts), None if as_integers else options.integer_weights()[1]
    budget, threads, progress = resources.budget, resources.threads, resources.progress
    # Half the budget holds a block's ids and their positions, and half holds the result.
    size = min(_MAX_BLOCK, max(_MIN_BLOCK, words, budget.size // 16))
    keep, builder = keep_thresholds(word_counts, options.subsample), RowBuilder(words, threads)
    with (
        CellStore(scale, budget.share(0.5), words, min(words**2, 2 * options.window * len(ids))) as result,
        CellStore(None, budget, 0, 0) as runs,
    ):
        store = result if len(ids) <= size else runs
        with Stage(progress, "counting", "words", len(ids)) as stage:
            for block, read in _blocks(ids, keep, options, first_position, size, threads):
                store.start_matrix()
                _count_block(block, options, builder, store)
                stage.advance(read)
        if store is runs:
            offsets, columns, values = runs.finish(threads)
            result.start_matrix()
            with Stage(progress, "merging", "rows", words) as stage:
                merger = RowBuilder(words, threads, stage.advance)
                merger.add_up((offsets.reshape(-1, words + 1), columns, values), result)
        return SparseRows(*result.finish(threads), words)
