"""This module trains skip-gram or CBOW on a cluster, as a method of the same run as on one machine."""

from dataclasses import dataclass
from typing import Annotated, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import SavedOptions
from fastemb._base.resources import Resources
from fastemb._corpus.text_options import TextKeywords, TextOptions
from fastemb._models.vectors import Vectors
from fastemb._optimisers.schedule import Position, Schedule
from fastemb._tokens.ngrams import SubwordKeywords, SubwordOptions
from fastemb._tokens.tallies import ids_alone_on_a_line
from fastemb._train.epochs import Engine
from fastemb._train.layout import Layout
from fastemb._train.parameters import Parameters
from fastemb._train.request import ClusterOptions, RunKeywords, RunRequest
from fastemb._train.run import Method
from fastemb._train.subword_layout import choose_scheme, layout_to_train
from fastemb._train.window_models import CBOW, SGNS, WindowModel
from fastemb._train.window_pairs import PairKeywords
from fastemb.distributed._cluster import Cluster
from fastemb.distributed._engine import ClusterEngine
from fastemb.distributed._rounds import Job
from fastemb.distributed._shards import ShardedCorpus, read_shards


@dataclass
class _ClusterWorkload:
    """This record describes the workload on a cluster, whose batches are rounds."""

    units_per_epoch: int
    batches_per_epoch: int
    untrained_loss: float
    unit: str = "words"


@dataclass(kw_only=True)
class _ClusterMethod(Method):
    """This method leaves the steps to the workers, which hold the text."""

    name: str
    options: SavedOptions
    layout: Layout
    workload: _ClusterWorkload
    cluster: Cluster
    corpus: ShardedCorpus
    job: Job

    def engine(
        self, parameters: Parameters, position: Position, schedule: Schedule, deterministic: bool
    ) -> Engine:
        return ClusterEngine(self.cluster, self.corpus, self.job, parameters, position)

    def fingerprint(self) -> int:
        return self.corpus.checksum


def _ids_alone_on_a_line(cluster: Cluster, corpus: ShardedCorpus) -> NDArray[np.int64]:
    words = len(corpus.lexicon.words)
    futures = [
        cluster.submit(home, ids_alone_on_a_line, ids, words, cluster.threads)
        for home, ids in enumerate(corpus.shards)
    ]
    return np.sum(cluster.client.gather(futures), axis=0)


class ClusterKeywords(RunKeywords, PairKeywords, SubwordKeywords, TextKeywords, total=False):
    rounds: Annotated[int, ClusterOptions.rounds]
    shards: int | None


def _train(
    model: WindowModel, paths: Any, client: Any, init: Vectors | None, keywords: ClusterKeywords
) -> Vectors:
    options = model.pairs.updated(keywords)
    spread = ClusterOptions().updated(keywords)
    ngrams = choose_scheme(SubwordOptions().updated(keywords), init)
    budget = Resources.of(keywords).budget
    request = RunRequest.of(keywords, init, model.run_defaults(ngrams), model.name)
    text = request.reading(TextOptions().updated(keywords))
    cluster = Cluster(client, keywords.get("threads"))
    shards = spread.shards or len(cluster)
    with request.holding_checkpoint():
        corpus = read_shards(cluster, paths, shards, text, budget, init.words if init else [])
        counts = np.asarray(corpus.lexicon.counts)
        layout = layout_to_train(corpus.lexicon, ngrams)
        layout.untrained = _ids_alone_on_a_line(cluster, corpus) == counts
        run, options = model.settle(request, options, counts)
        job = Job(
            model.source,
            options,
            ngrams and ngrams.suited_to(corpus.lexicon.words, corpus.lexicon.tokenizer),
            layout.row_counts,
            run.dim,
            run.schedule,
            spread.rounds,
            cluster.threads,
        )
        saved = options.saved() | text.of_vocabulary() | spread.saved() | {"shards": shards}
        method = _ClusterMethod(
            name=f"distributed {model.name}",
            options={"method": model.name} | saved,
            layout=layout,
            workload=_ClusterWorkload(int(counts.sum()), spread.rounds, options.untrained_loss),
            cluster=cluster,
            corpus=corpus,
            job=job,
        )
        return run.train(method)


@checks_keywords
def train_sgns(
    paths: Any, *, client: Any, init: Vectors | None = None, **keywords: Unpack[ClusterKeywords]
) -> Vectors:
    """Train as `fastemb.train_sgns` does, on a Dask cluster.

    Args:
        paths: Files or folders that every worker can read under the same paths.
        client: The Dask client. It writes any checkpoint, and `checkpoint_interval=0` saves every round.
        init: A model to continue training from.

    Returns:
        The word vectors.

    Raises:
        ValueError: The text is unusable, or an option is out of range.
        OSError: A file cannot be read, or the checkpoint cannot be used.
        ArithmeticError: Training diverged.
    """
    return _train(SGNS, paths, client, init, keywords)


@checks_keywords
def train_cbow(
    paths: Any, *, client: Any, init: Vectors | None = None, **keywords: Unpack[ClusterKeywords]
) -> Vectors:
    """Train as `fastemb.train_cbow` does, on a Dask cluster.

    Args:
        paths: Files or folders that every worker can read under the same paths.
        client: The Dask client. It writes any checkpoint, and `checkpoint_interval=0` saves every round.
        init: A model to continue training from.

    Returns:
        The word vectors.

    Raises:
        ValueError: The text is unusable, or an option is out of range.
        OSError: A file cannot be read, or the checkpoint cannot be used.
        ArithmeticError: Training diverged.
    """
    return _train(CBOW, paths, client, init, keywords)
