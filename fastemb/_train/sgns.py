"""train_sgns: skip-gram with negative sampling."""

from dataclasses import asdict, replace

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import OptionError
from fastemb._base.options import choice, positive, random_seed, real, whole
from fastemb._base.progress import ProgressOption
from fastemb._base.spill import DEFAULT_MEMORY, Budget
from fastemb._base.threads import thread_count
from fastemb._counts.windows import MAX_WINDOW
from fastemb._models.vectors import Vectors
from fastemb._text.corpus import Corpus
from fastemb._text.records import Field
from fastemb._text.sources import Source
from fastemb._text.stage import as_corpus, text_options
from fastemb._text.vocabulary import default_threshold
from fastemb._train.checkpoint import Checkpoint, Identity, fingerprint
from fastemb._train.continuing import copy_known_rows, describe_init, resolve_dim, with_old_words
from fastemb._train.epochs import EpochCallback, check_callback, run_epochs
from fastemb._train.hogwild import Optimiser
from fastemb._train.parameters import Parameters, fill_randomly
from fastemb._train.window_pairs import WindowOptions, WindowPairs

DEFAULT_SUBSAMPLE = 1e-4
DEFAULT_LEARNING_RATE = 0.075
MAX_NEGATIVES = 1_000


def window_options(
    window: int, negatives: int, subsample: float | None, noise_exponent: float, update: str, seed: int
) -> WindowOptions:
    return WindowOptions(
        window=whole("window", window, 1, MAX_WINDOW),
        negatives=whole("negatives", negatives, 1, MAX_NEGATIVES),
        subsample=DEFAULT_SUBSAMPLE if subsample is None else real("subsample", subsample, 0, 1),
        noise_exponent=real("noise_exponent", noise_exponent),
        update=choice("update", update, ("shared", "classic")),
        seed=random_seed(seed),
    )


def train_sgns(
    source: Corpus | Source,
    *,
    dim: int | None = None,
    window: int = 5,
    negatives: int = 5,
    epochs: int = 5,
    subsample: float | None = None,
    learning_rate: float = DEFAULT_LEARNING_RATE,
    noise_exponent: float = 0.75,
    update: str = "shared",
    init: Vectors | None = None,
    checkpoint: PathLike | None = None,
    checkpoint_interval: float | None = None,
    resume: bool = False,
    on_epoch: EpochCallback = None,
    tokenizer: str | None = None,
    min_count: int | None = None,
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
    """Train skip-gram with negative sampling on a `Corpus`, or on anything that `Corpus.build` reads.

    `dim` is 100, or that of `init`, a model to train on from. `update="shared"` draws one set of
    negatives for each window and `"classic"` one for each pair. `on_epoch` is called with an `Epoch`.
    `subsample` is 1e-4, or 100 / tokens if that is more. With one thread, the same seed gives the same bytes.
    """
    pairs = window_options(window, negatives, subsample, noise_exponent, update, seed)
    dim, epochs = resolve_dim(dim, init), whole("epochs", epochs)
    learning_rate, threads = positive("learning_rate", learning_rate), thread_count(threads)
    check_callback(on_epoch)
    saver = Checkpoint.parse(checkpoint, checkpoint_interval, resume)
    if init is not None and tokenizer is None and not isinstance(source, Corpus):
        tokenizer = init.tokenizer
    reading = text_options(tokenizer, min_count, max_vocab, field, encoding, errors)
    corpus = as_corpus(
        source, reading, Budget.parse(memory, temp_dir), threads, progress, init.words if init else ()
    )
    if init is not None and init.tokenizer not in (None, corpus.tokenizer):
        raise OptionError(
            f"init has the tokenizer {init.tokenizer!r} and the new text has {corpus.tokenizer!r}"
        )

    if subsample is None:
        pairs = replace(pairs, subsample=default_threshold(pairs.subsample, corpus.counts))
    options = {"method": "sgns", "dim": dim, "epochs": epochs, "learning_rate": learning_rate}
    options |= asdict(pairs) | corpus.options | {"init": describe_init(init)}
    parameters = Parameters(len(corpus.words), len(corpus.words), dim)
    fill_randomly(parameters.words, np.random.default_rng(pairs.seed))
    if init is not None:
        copy_known_rows(parameters, corpus.words, corpus.words, init)
    windows = WindowPairs(corpus._ids, corpus.counts, pairs)

    def identify() -> Identity:
        checksum = fingerprint(corpus.words, [corpus._ids])
        run = options | {"tokenizer": corpus.tokenizer}
        return Identity(corpus.words, "corpus", checksum, windows.batches_per_epoch, run)

    def assemble(words: NDArray[np.float32], contexts: NDArray[np.float32], losses: list[float]) -> Vectors:
        vectors = Vectors(
            corpus.words, words, corpus.counts, context_matrix=contexts, tokenizer=corpus.tokenizer
        )
        if init is not None:
            vectors = with_old_words(vectors, init)
        vectors.options, vectors.losses = dict(options), [*losses]
        return vectors

    optimiser = Optimiser(
        windows, parameters.padded_words, parameters.padded_contexts, dim, learning_rate, epochs, threads
    )
    return run_epochs(optimiser, parameters, assemble, saver, identify, on_epoch, progress)
