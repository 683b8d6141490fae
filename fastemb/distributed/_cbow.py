"""CBOW on a cluster."""

from typing import Any

from fastemb._base.atomic import PathLike
from fastemb._base.foreign_keywords import answers_gensims_keywords
from fastemb._base.option_records import stated
from fastemb._base.progress import ProgressOption
from fastemb._base.spill import DEFAULT_MEMORY
from fastemb._corpus.phrases import Phrases
from fastemb._corpus.text_options import TextOptions
from fastemb._models.vectors import Vectors
from fastemb._tables.file_options import Field
from fastemb._tokens.ngrams import Subwords
from fastemb._train.epochs import EpochCallback
from fastemb._train.run import ClusterOptions
from fastemb._train.window_models import CBOW
from fastemb.distributed._training import train_on_cluster


@answers_gensims_keywords
def train_cbow(
    paths: Any,
    *,
    client: Any,
    dim: int | None = None,
    window: int = CBOW.pairs.window,
    negatives: int = CBOW.pairs.negatives,
    epochs: int = CBOW.run.epochs,
    subsample: float | None = None,
    learning_rate: float = CBOW.run.learning_rate,
    noise_exponent: float = CBOW.pairs.noise_exponent,
    update: str = CBOW.pairs.update,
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
    min_count: int = TextOptions.min_count,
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
    seed: int = CBOW.pairs.seed,
) -> Vectors:
    """`fastemb.train_cbow` on a cluster, with the options of `fastemb.distributed.train_sgns`."""
    return train_on_cluster(CBOW, stated(train_cbow, locals()))
