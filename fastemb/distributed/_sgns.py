"""SGNS on a cluster."""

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
from fastemb._train.window_models import SGNS
from fastemb.distributed._training import train_on_cluster


@answers_gensims_keywords
def train_sgns(
    paths: Any,
    *,
    client: Any,
    dim: int | None = None,
    window: int = SGNS.pairs.window,
    negatives: int = SGNS.pairs.negatives,
    epochs: int = SGNS.run.epochs,
    subsample: float | None = None,
    learning_rate: float = SGNS.run.learning_rate,
    noise_exponent: float = SGNS.pairs.noise_exponent,
    update: str = SGNS.pairs.update,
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
    seed: int = SGNS.pairs.seed,
) -> Vectors:
    """`fastemb.train_sgns` on files or directories that every worker can read.

    The text is cut into `shards` (one for each worker unless given), whose changes are merged `rounds`
    times an epoch. The checkpoint is a file of the client's; an interval of 0 saves every round.
    """
    return train_on_cluster(SGNS, stated(train_sgns, locals()))
