"""train_weighted: the SGNS loss, minimised from counts alone."""

from dataclasses import asdict, replace

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.options import choice, positive, random_seed, real, whole
from fastemb._base.progress import ProgressOption
from fastemb._base.spill import DEFAULT_MEMORY
from fastemb._counts.association import associate
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._counts.counting import Resources, as_counts, window_options
from fastemb._models.vectors import Vectors
from fastemb._text.corpus import Corpus
from fastemb._text.records import Field
from fastemb._text.sources import Source
from fastemb._text.stage import text_options
from fastemb._train.cell_pairs import CellOptions, CellPairs
from fastemb._train.checkpoint import Checkpoint, Identity, fingerprint
from fastemb._train.continuing import copy_known_rows, describe_init, resolve_dim, with_old_words
from fastemb._train.epochs import EpochCallback, check_callback, run_epochs
from fastemb._train.factorisation import truncated_svd
from fastemb._train.hogwild import Optimiser
from fastemb._train.parameters import Parameters, fill_randomly
from fastemb._train.sgns import MAX_NEGATIVES

COUNTING = {"window": 5, "subsample": 1e-4}
DEFAULT_LEARNING_RATE = 0.065
_PAIRS_PER_CELL = 1.05
_FEWEST_PAIRS_PER_EPOCH = 500_000
_SVD_SCALE = 0.5


def _start_from_svd(parameters: Parameters, counts: Cooccurrence, seed: int, resources: Resources) -> None:
    """Add a rough symmetric SVD of the PPMI matrix to the random start, which then fills any spare rank."""
    rows = associate(counts, "ppmi", 1, 0.75, resources)
    iterations = 1 + -(-parameters.dim // 64)
    left, values, right = truncated_svd(rows, parameters.dim, "randomized", iterations, seed, resources)
    scales = (_SVD_SCALE * np.sqrt(values)).astype(np.float32)
    parameters.words += np.multiply(left, scales, out=left)
    parameters.contexts += np.multiply(right, scales, out=right)


def train_weighted(
    source: Cooccurrence | Corpus | Source,
    *,
    dim: int | None = None,
    negatives: int = 5,
    noise_exponent: float = 0.75,
    objective: str = "sgns",
    count_power: float = 1,
    epochs: int = 5,
    updates: int | None = None,
    learning_rate: float = DEFAULT_LEARNING_RATE,
    init: Vectors | str | None = None,
    checkpoint: PathLike | None = None,
    checkpoint_interval: float | None = None,
    resume: bool = False,
    on_epoch: EpochCallback = None,
    window: int | None = None,
    weighting: str | None = None,
    side: str | None = None,
    subsample: float | None = None,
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
    """Minimise the SGNS loss, or with `objective="nce"` the NCE loss, over pairs drawn from counts.

    `updates` is the number of pairs drawn in the whole run; without it, each epoch draws a number
    that grows with the stored cells. Pairs are drawn in proportion to count^`count_power`. `init` is
    "svd" or earlier vectors. Text or a `Corpus` is counted first, with window 5 and subsample 1e-4.
    """
    pairs = CellOptions(
        objective=choice("objective", objective, ("sgns", "nce")),
        negatives=whole("negatives", negatives, 1, MAX_NEGATIVES),
        noise_exponent=real("noise_exponent", noise_exponent),
        count_power=real("count_power", count_power, 0, 2),
        seed=random_seed(seed),
    )
    start = choice("init", init, ("svd",)) if isinstance(init, str) else None
    earlier = None if isinstance(init, str) else init
    dim, epochs = resolve_dim(dim, earlier), whole("epochs", epochs)
    updates = None if updates is None else whole("updates", updates, 1, 2**62)
    learning_rate = positive("learning_rate", learning_rate)
    resources = Resources.parse(memory, temp_dir, threads, progress)
    check_callback(on_epoch)
    saver = Checkpoint.parse(checkpoint, checkpoint_interval, resume)
    if earlier is not None and tokenizer is None and not isinstance(source, Corpus | Cooccurrence):
        tokenizer = earlier.tokenizer
    reading = text_options(tokenizer, min_count, max_vocab, field, encoding, errors)
    counts = as_counts(
        source, reading, window_options(window, weighting, side, subsample), COUNTING, seed, resources
    )
    counts._require_cells()
    if updates is None:
        updates = epochs * max(_FEWEST_PAIRS_PER_EPOCH, int(_PAIRS_PER_CELL * len(counts._rows.values)))

    options = {
        "method": "weighted",
        "dim": dim,
        "epochs": epochs,
        "updates": updates,
        "learning_rate": learning_rate,
    }
    options |= counts.options | asdict(pairs) | {"init": start or describe_init(earlier)}
    parameters = Parameters(len(counts.words), len(counts.contexts), dim)
    fill_randomly(parameters.words, np.random.default_rng(pairs.seed))
    if earlier is not None:
        copy_known_rows(parameters, counts.words, counts.contexts, earlier)
    elif start:
        _start_from_svd(
            parameters, counts, pairs.seed, replace(resources, budget=resources.budget.share(1 / 6))
        )
    cells = CellPairs(
        counts, pairs, -(-updates // epochs), replace(resources, budget=resources.budget.share(0.25))
    )

    def identify() -> Identity:
        rows = counts._rows
        checksum = fingerprint(counts.words + counts.contexts, [rows.offsets, rows.columns, rows.values])
        return Identity(counts.words, "corpus or count matrix", checksum, cells.batches_per_epoch, options)

    def assemble(words: NDArray[np.float32], contexts: NDArray[np.float32], losses: list[float]) -> Vectors:
        vectors = Vectors(
            counts.words,
            words,
            counts.word_counts,
            context_matrix=contexts,
            contexts=counts.contexts,
            tokenizer=counts.tokenizer,
        )
        if earlier is not None:
            vectors = with_old_words(vectors, earlier)
        vectors.options, vectors.losses = dict(options), [*losses]
        return vectors

    matrices = [parameters.padded_words, parameters.padded_contexts]
    inputs, outputs = matrices if pairs.objective == "sgns" else matrices[::-1]
    optimiser = Optimiser(cells, inputs, outputs, dim, learning_rate, epochs, resources.threads)
    return run_epochs(optimiser, parameters, assemble, saver, identify, on_epoch, progress)
