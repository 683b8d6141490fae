"""Skip-gram or CBOW on a cluster, as a method of the same run as on one machine."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.foreign_keywords import published
from fastemb._base.option_records import stated
from fastemb._base.progress import ProgressOption
from fastemb._base.resources import Resources
from fastemb._base.spill import DEFAULT_MEMORY
from fastemb._corpus.phrases import Phrases
from fastemb._models.vectors import Vectors
from fastemb._tables.file_options import Field
from fastemb._tokens.ngrams import SubwordOptions, Subwords
from fastemb._tokens.tallies import ids_alone_on_a_line
from fastemb._train.epochs import EpochCallback
from fastemb._train.run import ClusterOptions, Method
from fastemb._train.subword_layout import choose_scheme, layout_to_train
from fastemb._train.window_models import CBOW, SGNS, WindowModel
from fastemb._train.window_pairs import PairOptions
from fastemb.distributed._cluster import Cluster
from fastemb.distributed._engine import ClusterEngine
from fastemb.distributed._rounds import Job
from fastemb.distributed._shards import ShardedCorpus, read_shards


@dataclass
class _Rounds:
    """The workload on a cluster, whose batches are rounds."""

    units_per_epoch: int
    batches_per_epoch: int
    untrained_loss: float
    unit: str = "words"


def _ids_alone_on_a_line(cluster: Cluster, corpus: ShardedCorpus) -> NDArray[np.int64]:
    words = len(corpus.lexicon.words)
    futures = [
        cluster.submit(home, ids_alone_on_a_line, ids, words, cluster.threads)
        for home, ids in enumerate(corpus.shards)
    ]
    return np.sum(cluster.client.gather(futures), axis=0)


class _OnCluster(NamedTuple):
    model: WindowModel

    def train(
        self,
        paths: Any,
        *,
        client: Any,
        dim: int | None = None,
        window: int | None = None,
        weighting: str | None = None,
        negatives: int | None = None,
        epochs: int | None = None,
        subsample: float | None = None,
        learning_rate: float | None = None,
        noise_exponent: float | None = None,
        update: str = PairOptions.update,
        rounds: int = ClusterOptions.rounds,
        shards: int | None = None,
        subwords: Subwords = None,
        buckets: int | None = None,
        init: Vectors | None = None,
        checkpoint: PathLike | None = None,
        checkpoint_interval: float | None = None,
        resume: bool = False,
        on_epoch: EpochCallback = None,
        tokenizer: str | None = None,
        min_count: int | None = None,
        max_vocab: int | None = None,
        phrases: Phrases | bool | None = None,
        field: Field = None,
        delimiter: str | None = None,
        header: bool | None = None,
        encoding: str | None = None,
        errors: str | None = None,
        memory: int | str = DEFAULT_MEMORY,
        temp_dir: PathLike | None = None,
        threads: int | None = None,
        progress: ProgressOption = False,
        seed: int = PairOptions.seed,
    ) -> Vectors:
        arguments, model = stated(self.train, locals()), self.model
        options, spread = model.pairs.updated(arguments), ClusterOptions().updated(arguments)
        ngrams = choose_scheme(SubwordOptions().updated(arguments), init)
        budget = Resources.among(arguments).budget
        run = model.run_among(arguments, ngrams)
        cluster = Cluster(client, threads)
        text = run.reading(arguments)
        shards = spread.shards or len(cluster)
        with run.holding_checkpoint():
            corpus = read_shards(cluster, paths, shards, text, budget, init.words if init else [])
            counts = np.asarray(corpus.lexicon.counts)
            layout = layout_to_train(corpus.lexicon, ngrams)
            layout.untrained = _ids_alone_on_a_line(cluster, corpus) == counts
            options = options.inheriting(run.inherited).for_counts(counts)
            run = model.sized_for(run, int(counts.sum()))
            job = Job(
                model.source,
                options,
                ngrams,
                layout.row_counts,
                run.dim,
                run.schedule,
                spread.rounds,
                cluster.threads,
            )
            saved = options.saved() | text.of_vocabulary() | spread.saved() | {"shards": shards}
            method = Method(
                name=f"distributed {model.name}",
                options={"method": model.name} | saved,
                layout=layout,
                workload=_Rounds(int(counts.sum()), spread.rounds, options.untrained_loss),
                engine=lambda _, parameters, position: ClusterEngine(
                    cluster, corpus, job, parameters, position
                ),
                data_name="corpus",
                fingerprint=lambda: corpus.checksum,
            )
            return run.train(method)


train_sgns = published(
    _OnCluster(SGNS).train,
    __name__,
    "train_sgns",
    """`fastemb.train_sgns` on files or directories that every worker can read.

    The text is cut into `shards` (one for each worker unless given), whose changes are merged `rounds`
    times an epoch. The checkpoint is a file of the client's; an interval of 0 saves every round.
    """,
)
train_cbow = published(
    _OnCluster(CBOW).train,
    __name__,
    "train_cbow",
    """`fastemb.train_cbow` on a cluster, with the options of `fastemb.distributed.train_sgns`.""",
)
