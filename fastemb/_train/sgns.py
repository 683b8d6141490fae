"""train_sgns: skip-gram with negative sampling."""

from fastemb._base.atomic import PathLike
from fastemb._base.foreign_keywords import answers_gensims_keywords
from fastemb._base.option_records import stated
from fastemb._base.progress import ProgressOption
from fastemb._base.spill import DEFAULT_MEMORY
from fastemb._corpus.corpus import Corpus
from fastemb._corpus.phrases import Phrases
from fastemb._models.vectors import Vectors
from fastemb._tables.file_options import Field
from fastemb._tokens.ngrams import Subwords
from fastemb._tokens.sources import Source
from fastemb._train.epochs import EpochCallback
from fastemb._train.window_models import SGNS


@answers_gensims_keywords
def train_sgns(
    source: Corpus | Source,
    *,
    dim: int | None = None,
    window: int = SGNS.pairs.window,
    negatives: int = SGNS.pairs.negatives,
    epochs: int = SGNS.run.epochs,
    subsample: float | None = None,
    learning_rate: float | None = None,
    noise_exponent: float = SGNS.pairs.noise_exponent,
    update: str = SGNS.pairs.update,
    subwords: Subwords = None,
    buckets: int | None = None,
    runs: int = 1,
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
    seed: int = SGNS.pairs.seed,
) -> Vectors:
    """Train skip-gram with negative sampling on a `Corpus`, or on anything that `Corpus.build` reads.

    `dim` is 100, or that of `init`, a model to train on from. `update="shared"` draws one set of
    negatives for each window and `"classic"` one for each pair. `on_epoch` is called with an `Epoch`.
    `subsample` is 1e-4, or 100 / tokens if that is more. With one thread, the same seed gives the same bytes.

    `subwords=True` also learns n-grams of 3 to 6 characters, as fastText does; two lengths choose others.
    They hash into `buckets`, 2,000,000 unless given. Both follow `init` unless given. `learning_rate` is
    0.075, or 0.06 with subwords. With more `runs` than one, the result is their aligned average.
    """
    return SGNS.train(stated(train_sgns, locals()))
