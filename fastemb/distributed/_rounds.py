"""This module holds the tasks of one round of training, in which each shard is a lane. All run on workers.

The model lives in blocks, and row r of a matrix is in block r % blocks. Tasks never change their inputs,
so Dask can run any of them again after losing a worker.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.keys import random_key
from fastemb._corpus.lexicon import Lexicon
from fastemb._kernels.training.records import Bags, MarkedRows
from fastemb._optimisers.copies import Marks, addresses_of, blank_rows, copy_of
from fastemb._optimisers.hogwild import Hogwild
from fastemb._optimisers.optimiser import touched_by
from fastemb._optimisers.schedule import Position, Schedule
from fastemb._tokens.ngrams import NgramScheme
from fastemb._train.subword_layout import layout_of
from fastemb._train.window_pairs import PairOptions, WindowPairs, WindowText
from fastemb.distributed._shards import Vocabulary

Block = list[MarkedRows]  # of the inputs, then of the outputs
Words = tuple[NDArray[np.int64], Bags | None]  # their counts, and what they are made of


@dataclass(frozen=True)
class Job:
    source: type[WindowPairs]
    pairs: PairOptions
    ngrams: NgramScheme | None
    row_counts: tuple[int, int]
    dim: int
    schedule: Schedule
    rounds: int
    threads: int


@dataclass(frozen=True)
class ShardTurn:
    """A turn is one shard's part in one round."""

    job: Job
    shard: int
    epoch: int
    round: int

    def source(self, ids: NDArray[np.int32], words: Words) -> tuple[WindowPairs, range]:
        options = replace(self.job.pairs, seed=random_key(self.job.pairs.seed, "shard", self.shard) % 2**63)
        source = self.job.source(WindowText.of(ids, words[0], options), options, words[1])
        start, stop = (source.batches_per_epoch * r // self.job.rounds for r in (self.round, self.round + 1))
        return source, range(start, stop)


def describe_words(job: Job, vocabulary: Vocabulary) -> Words:
    return vocabulary.counts, layout_of(Lexicon(vocabulary.words, vocabulary.words), job.ngrams).bags


def find_touched(turn: ShardTurn, ids: NDArray[np.int32], words: Words) -> list[Marks]:
    """Mark the rows that a turn must fetch. Plans are deterministic, so they can be drawn beforehand."""
    source, batches = turn.source(ids, words)
    return touched_by(source.step, (source.plan(turn.epoch, batch) for batch in batches), turn.job.row_counts)


def take_rows(block: Block, touched: Sequence[Marks]) -> Block:
    return [copy_of(rows, marks) for rows, marks in zip(block, touched, strict=True)]


def put_rows(block: Block, target: Block) -> None:
    for rows, whole in zip(block, target, strict=True):
        _kernels.merging.copy_rows(rows, whole)


def train_turn(
    turn: ShardTurn, ids: NDArray[np.int32], words: Words, touched: list[Marks], *fetched: Block
) -> list[object]:
    """Return each block's rows after the turn, and last the summed loss and the number of pairs."""
    job, (source, batches) = turn.job, turn.source(ids, words)
    lane = [blank_rows(marks, job.dim) for marks in touched]
    position = Position([0.0] * turn.epoch, batches.start)
    for block in fetched:
        put_rows(block, lane)
    stop = position.done(source.batches_per_epoch) + len(batches)
    Hogwild(source, lane, job.dim, job.schedule, job.threads).advance(position, stop, lambda: True)
    trained = [take_rows(lane, [rows.marks for rows in block]) for block in fetched]
    return [*trained, (position.summed_loss, position.summed_pairs)]


def merge_block(block: Block, *lanes: Block) -> Block:
    merged = [rows._replace(values=rows.values.copy()) for rows in block]
    for rows, *copies in zip(merged, *lanes, strict=True):
        _kernels.merging.merge(rows, addresses_of(copies), rows, 0, len(rows.marks))
    return merged
