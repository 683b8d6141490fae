"""This module trains on a cluster, in rounds of the local kernel. The client only schedules."""

import logging
from collections.abc import Callable
from concurrent.futures import CancelledError
from operator import getitem
from typing import Any

import numpy as np
from distributed.comm import CommClosedError

from fastemb._optimisers.copies import marks_of, whole_matrix
from fastemb._optimisers.schedule import Position
from fastemb._train.parameters import Parameters
from fastemb.distributed import _rounds
from fastemb.distributed._cluster import Cluster
from fastemb.distributed._shards import ShardedCorpus

_MOST_RESTARTS_WITHOUT_PROGRESS = 3
_log = logging.getLogger("fastemb.distributed")


class ClusterEngine:
    """This engine keeps the model on the workers, in blocks. The client's matrices are as of the last `sync`.

    Dask cannot rebuild a block that was uploaded to a worker that died. Then the client's copy is
    uploaded again, and the rounds since are replayed.
    """

    def __init__(
        self, cluster: Cluster, corpus: ShardedCorpus, job: _rounds.Job, rows: Parameters, position: Position
    ) -> None:
        self._cluster, self._shards, self._job = cluster, corpus.shards, job
        self._words = cluster.submit(0, _rounds.describe_words, job, corpus.joint)
        self._model = [whole_matrix(matrix) for matrix in rows.padded]
        # Each of these counts rounds from the start of the run.
        self._synced = self._held = position.done(job.rounds)
        self._position = position
        self._blocks: list[Any] = []
        self._last_totals = (0.0, 0)

    @property
    def _wanted(self) -> int:
        return self._position.done(self._job.rounds)

    def _upload(self) -> None:
        count = len(self._shards)
        blocks = []
        for block in range(count):
            marks = [marks_of(np.arange(block, rows, count), rows) for rows in self._job.row_counts]
            blocks.append(self._cluster.scatter(block, _rounds.take_rows(self._model, marks)))
        self._blocks, self._held = blocks, self._synced

    def _round(self) -> None:
        submit, job, results = self._cluster.submit, self._job, []
        for shard, ids in enumerate(self._shards):
            turn = (_rounds.ShardTurn(job, shard, *divmod(self._held, job.rounds)), ids, self._words)
            touched = submit(shard, _rounds.find_touched, *turn)
            fetched = [submit(b, _rounds.take_rows, rows, touched) for b, rows in enumerate(self._blocks)]
            results.append(submit(shard, _rounds.train_turn, *turn, touched, *fetched))
        merged = []
        for block, rows in enumerate(self._blocks):
            changes = [submit(shard, getitem, result, block) for shard, result in enumerate(results)]
            merged.append(submit(block, _rounds.merge_block, rows, *changes))
        totals = [submit(shard, getitem, result, -1) for shard, result in enumerate(results)]
        merges_done = [submit(block, len, rows) for block, rows in enumerate(merged)]
        losses, pairs = zip(*self._cluster.client.gather(totals + merges_done)[: len(totals)], strict=True)
        self._blocks, self._held, self._last_totals = merged, self._held + 1, (sum(losses), sum(pairs))

    def _reach(self, rounds: int, *, download: bool = False) -> list[_rounds.Block]:
        restarts = 0
        while True:
            try:
                if not self._blocks or self._held > rounds:
                    self._upload()
                while self._held < rounds:
                    self._round()
                return self._cluster.client.gather(self._blocks) if download else []
            except (CancelledError, CommClosedError):
                restarts = restarts + 1
                if restarts > _MOST_RESTARTS_WITHOUT_PROGRESS:
                    raise
                _log.warning("lost a worker; going on from the client's copy of the model")
                self._blocks = []

    def advance(self, position: Position, stop: int, keep_going: Callable[[], bool]) -> None:
        while self._wanted < stop:
            self._reach(self._wanted + 1)
            position.add(*self._last_totals, self._job.rounds)
            if not keep_going():
                return

    def sync(self) -> None:
        if self._synced == self._wanted:
            return
        for block in self._reach(self._wanted, download=True):
            _rounds.put_rows(block, self._model)
        # Uploaded blocks have no history, so a later loss never replays the rounds before them.
        self._synced, self._blocks = self._wanted, []
