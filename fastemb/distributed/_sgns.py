"""SGNS on a cluster, in rounds of the local kernel. The client only schedules and checkpoints."""

import logging
from concurrent.futures import CancelledError
from dataclasses import asdict, replace
from operator import getitem
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.options import positive, whole
from fastemb._base.progress import ProgressOption, Stage
from fastemb._base.spill import DEFAULT_MEMORY, Budget
from fastemb._models.vectors import Vectors
from fastemb._text.corpus import DEFAULT_MIN_COUNT
from fastemb._text.files import Decoding
from fastemb._text.records import Field
from fastemb._text.vocabulary import default_threshold
from fastemb._train.checkpoint import Checkpoint, Identity
from fastemb._train.continuing import resolve_dim
from fastemb._train.epochs import Epoch, EpochCallback, check_callback, require_pairs, require_sane
from fastemb._train.hogwild import Position
from fastemb._train.sgns import DEFAULT_LEARNING_RATE, window_options
from fastemb.distributed import _rounds
from fastemb.distributed._cluster import Cluster
from fastemb.distributed._shards import ShardedCorpus, read_shards

DEFAULT_ROUNDS = 8
_MOST_RESTARTS_WITHOUT_PROGRESS = 3
_log = logging.getLogger("fastemb.distributed")


class _Model:
    """The futures of the model's blocks, and the position that they stand for."""

    def __init__(self, cluster: Cluster, corpus: ShardedCorpus, run: _rounds.Run) -> None:
        self._cluster, self._corpus, self._run = cluster, corpus, run
        self._blocks = [cluster.submit(block, _rounds.first_block, run, block) for block in range(run.blocks)]
        self.position = Position()

    def empty_matrices(self) -> NDArray[np.float32]:
        return np.empty((2, self._run.words, self._run.dim), np.float32)

    def download(self) -> NDArray[np.float32]:
        matrices = self.empty_matrices()
        for block, future in enumerate(self._blocks):
            matrices[:, block :: self._run.blocks] = future.result()
        require_sane(matrices, self._run.learning_rate)
        return matrices

    def upload(self, matrices: NDArray[np.float32], position: Position) -> None:
        """Uploaded blocks have no history, so a later loss never replays the rounds before them."""
        count = self._run.blocks
        self._blocks = [
            self._cluster.scatter(block, matrices[:, block::count].copy()) for block in range(count)
        ]
        self.position = position

    def advance(self) -> None:
        submit, run, position = self._cluster.submit, self._run, self.position
        results = []
        for shard, ids in enumerate(self._corpus.shards):
            turn = (_rounds.Turn(run, shard, position.epoch, position.batch), ids, self._corpus.counts)
            touched = submit(shard, _rounds.find_touched, *turn)
            fetched = [
                submit(b, _rounds.take_rows, run, b, rows, touched) for b, rows in enumerate(self._blocks)
            ]
            results.append(submit(shard, _rounds.train_turn, *turn, touched, *fetched))
        merged = []
        for block, rows in enumerate(self._blocks):
            changes = [submit(shard, getitem, result, block) for shard, result in enumerate(results)]
            merged.append(submit(block, _rounds.merge_block, rows, *changes))
        totals = [submit(shard, getitem, result, -1) for shard, result in enumerate(results)]
        merges_done = [submit(block, len, rows) for block, rows in enumerate(merged)]
        losses, pairs = zip(*self._cluster.client.gather(totals + merges_done)[: len(totals)], strict=True)
        following = Position(
            [*position.losses],
            position.batch + 1,
            position.loss_sum + sum(losses),
            position.pairs + sum(pairs),
        )
        if following.batch == run.rounds:
            following.close_epoch()
        self._blocks, self.position = merged, following


def train_sgns(
    paths: Any,
    *,
    client: Any,
    dim: int = 100,
    window: int = 5,
    negatives: int = 5,
    epochs: int = 5,
    subsample: float | None = None,
    learning_rate: float = DEFAULT_LEARNING_RATE,
    noise_exponent: float = 0.75,
    update: str = "shared",
    rounds: int = DEFAULT_ROUNDS,
    shards: int | None = None,
    checkpoint: PathLike | None = None,
    checkpoint_interval: float | None = None,
    resume: bool = False,
    on_epoch: EpochCallback = None,
    tokenizer: str = "words",
    min_count: int = DEFAULT_MIN_COUNT,
    max_vocab: int | None = None,
    field: Field = None,
    encoding: str | None = None,
    errors: str | None = None,
    memory: int | str = DEFAULT_MEMORY,
    temp_dir: PathLike | None = None,
    threads: int | None = None,
    progress: ProgressOption = False,
    seed: int = 0,
) -> Vectors:
    """`fastemb.train_sgns` on files or directories that every worker can read.

    The text is cut into `shards` (one for each worker unless given), whose changes are merged `rounds`
    times an epoch. The checkpoint is a file of the client's; an interval of 0 saves every round.
    """
    pairs = window_options(window, negatives, subsample, noise_exponent, update, seed)
    dim, epochs, rounds = resolve_dim(dim, None), whole("epochs", epochs), whole("rounds", rounds)
    learning_rate, budget = positive("learning_rate", learning_rate), Budget.parse(memory, temp_dir)
    check_callback(on_epoch)
    saver, cluster = Checkpoint.parse(checkpoint, checkpoint_interval, resume), Cluster(client, threads)
    shards = len(cluster) if shards is None else whole("shards", shards, 1, 4096)
    decoding = Decoding.parse(encoding, errors)
    corpus = read_shards(cluster, paths, shards, budget, tokenizer, min_count, max_vocab, field, decoding)
    words, counts = corpus.vocabulary.words, corpus.vocabulary.counts
    if subsample is None:
        pairs = replace(pairs, subsample=default_threshold(pairs.subsample, counts))
    options = {"method": "sgns", "dim": dim, "epochs": epochs, "learning_rate": learning_rate}
    options |= asdict(pairs) | corpus.options | {"rounds": rounds, "shards": shards}
    identity = Identity(
        words,
        "corpus",
        corpus.checksum,
        rounds,
        options | {"method": "distributed sgns", "tokenizer": tokenizer},
    )
    model = _Model(
        cluster,
        corpus,
        _rounds.Run(pairs, len(words), dim, learning_rate, epochs, rounds, shards, cluster.threads),
    )

    def assemble(matrices: NDArray[np.float32]) -> Vectors:
        vectors = Vectors(words, matrices[0], counts, context_matrix=matrices[1], tokenizer=tokenizer)
        vectors.options, vectors.losses = dict(options), [*model.position.losses]
        return vectors

    def save() -> NDArray[np.float32]:
        matrices = model.download()
        if saver:
            saver.save(identity, model.position, *matrices)
        return matrices

    def train() -> Vectors:
        tokens = int(counts.sum())
        while model.position.epoch < epochs:
            model.advance()
            position = model.position
            loss = position.loss if position.batch else position.losses[-1]
            stage.reach((position.epoch * rounds + position.batch) * tokens // rounds, loss)
            if saver and saver.due():
                model.upload(save(), position)
            if on_epoch and not position.batch:
                on_epoch(Epoch(position.epoch, position.losses[-1], lambda: assemble(model.download())))
        require_pairs(model.position)
        return assemble(save())

    if saver:
        saved = model.empty_matrices()
        if (start := saver.restore(identity, *saved)) != Position():
            model.upload(saved, start)
        del saved
    restarts: list[Position] = []
    with Stage(progress, "training", "words", epochs * int(counts.sum())) as stage:
        while True:
            try:
                return train()
            except CancelledError:  # a worker died with uploaded blocks, which Dask cannot rebuild
                if (
                    not saver
                    or not saver.exists()
                    or restarts.count(model.position) >= _MOST_RESTARTS_WITHOUT_PROGRESS
                ):
                    raise
                restarts.append(model.position)
                _log.warning("lost a worker; going on from the checkpoint")
                saved = model.empty_matrices()
                model.upload(saved, saver.read(identity, *saved))
            except KeyboardInterrupt:
                if saver:
                    save()
                raise
