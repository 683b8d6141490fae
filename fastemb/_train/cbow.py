"""train_cbow: the continuous bag of words, with negative sampling."""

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
from fastemb._train.window_models import CBOW


@answers_gensims_keywords
def train_cbow(
    source: Corpus | Source,
    *,
    dim: int | None = None,
    window: int = CBOW.pairs.window,
    negatives: int = CBOW.pairs.negatives,
    epochs: int = CBOW.run.epochs,
    subsample: float | None = None,
    learning_rate: float | None = None,
    noise_exponent: float = CBOW.pairs.noise_exponent,
    update: str = CBOW.pairs.update,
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
    seed: int = CBOW.pairs.seed,
) -> Vectors:
    """Train CBOW, in which the mean of a window predicts its centre. The options are those of `train_sgns`.

    `update="shared"` draws one set of negatives for eight neighbouring windows, and `"classic"` one for each.
    `learning_rate` is 0.05 unless given.
    """
    return CBOW.train(stated(train_cbow, locals()))
