"""train_weighted: the SGNS loss, minimised from counts alone."""

from dataclasses import replace
from functools import partial

import numpy as np

from fastemb._base.atomic import PathLike
from fastemb._base.foreign_keywords import answers_gensims_keywords
from fastemb._base.option_records import stated
from fastemb._base.options import choice
from fastemb._base.progress import ProgressOption
from fastemb._base.resources import Resources
from fastemb._base.spill import DEFAULT_MEMORY
from fastemb._corpus.corpus import Corpus
from fastemb._corpus.phrases import Phrases
from fastemb._counts.association import ShiftOptions, associate
from fastemb._counts.cooccurrence import (
    Cooccurrence,
    cells_of,
    lexicon_of,
    require_cells,
    words_without_cells,
)
from fastemb._counts.counting import as_counts
from fastemb._counts.windows import CountOptions
from fastemb._explicit.factorisation import truncated_svd
from fastemb._models.vectors import Vectors, with_context_totals
from fastemb._tables.file_options import Field
from fastemb._tokens.sources import Source
from fastemb._train.cell_pairs import CellOptions, CellPairs
from fastemb._train.checkpoint import CheckpointOptions, fingerprint
from fastemb._train.epochs import EpochCallback
from fastemb._train.layout import Layout
from fastemb._train.parameters import Parameters
from fastemb._train.run import Method, RepeatOptions, Run, RunOptions

_RUN = RunOptions(learning_rate=0.065)
WEIGHTED_DEFAULTS = (_RUN, CountOptions(), CellOptions(), RepeatOptions(), CheckpointOptions())
_PAIRS_PER_CELL = 1.05
_FEWEST_PAIRS_PER_EPOCH = 500_000
# In the whole run. Words with few cells each, such as a shop's customers, need more epochs to get them.
_PAIRS_FOR_A_WORD = 650
_MOST_DEFAULT_EPOCHS = 100
_SVD_SCALE = 0.5


def _start_from_svd(parameters: Parameters, counts: Cooccurrence, seed: int, resources: Resources) -> None:
    """Add a rough symmetric SVD of the PPMI matrix to the random start, which then fills any spare rank."""
    rows = associate(counts, "ppmi", ShiftOptions(), resources)
    iterations = 1 + -(-parameters.dim // 64)
    left, values, right = truncated_svd(rows, parameters.dim, "randomized", iterations, seed, resources)
    scales = (_SVD_SCALE * np.sqrt(values)).astype(np.float32)
    parameters.words += np.multiply(left, scales, out=left)
    parameters.contexts += np.multiply(right, scales, out=right)


def _pairs_per_epoch(counts: Cooccurrence) -> int:
    return max(_FEWEST_PAIRS_PER_EPOCH, int(_PAIRS_PER_CELL * len(cells_of(counts).values)))


def _factorisation(counts: Cooccurrence, options: CellOptions, epochs: int, resources: Resources) -> Method:
    require_cells(counts)
    cells = cells_of(counts)
    updates = options.updates or epochs * _pairs_per_epoch(counts)
    layout = Layout(lexicon_of(counts))
    layout.untrained = words_without_cells(counts)
    pairs = CellPairs(counts, options, -(-updates // epochs), resources.share(0.25))
    order = 1 if options.objective == "sgns" else -1
    return Method(
        name="weighted",
        options=counts.options | options.saved() | {"updates": updates},
        layout=layout,
        workload=pairs,
        engine=lambda run, rows, _: run.optimiser(pairs, rows.padded[::order]),
        data_name="corpus or count matrix",
        fingerprint=lambda: fingerprint(counts.words + counts.contexts, cells.part(0, len(cells))),
    )


@answers_gensims_keywords
def train_weighted(
    source: Cooccurrence | Corpus | Source,
    *,
    dim: int | None = None,
    negatives: int | None = None,
    noise_exponent: float | None = None,
    objective: str | None = None,
    count_power: float = CellOptions.count_power,
    epochs: int | None = None,
    updates: int | None = None,
    learning_rate: float | None = None,
    runs: int = 1,
    deterministic: bool = False,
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
    seed: int = CellOptions.seed,
) -> Vectors:
    """Minimise the SGNS loss, or with `objective="nce"` the NCE loss, over pairs drawn from counts.

    `updates` is the number of pairs drawn in the whole run; without it, each epoch draws a number
    that grows with the stored cells. `epochs` is 5, or more where the words have few cells each. Pairs are
    drawn in proportion to count^`count_power`. `learning_rate` is 0.065, and `negatives` is 5. `init` is
    "svd" or earlier vectors. Text or a `Corpus` is counted first, with window 5 and subsample 1e-4.
    """
    arguments = stated(train_weighted, locals())
    from_svd = isinstance(init, str) and choice("init", init, ("svd",))
    options = CellOptions().updated(arguments)
    resources = Resources.among(arguments)
    run = Run.among({**arguments, "init": None} if from_svd else arguments, _RUN, "weighted")
    options = options.inheriting(run.inherited)
    counting = CountOptions().updated(arguments).inheriting(run.inherited)
    with run.holding_checkpoint():
        counts = as_counts(source, run.reading(arguments), counting, resources)
        if options.updates is None:
            wanted = _PAIRS_FOR_A_WORD * len(counts.words) / _pairs_per_epoch(counts)
            run = run.with_epochs_for(wanted, _MOST_DEFAULT_EPOCHS)

        def method_for(seed: int) -> Method:
            method = _factorisation(counts, replace(options, seed=seed), run.schedule.epochs, resources)
            if not from_svd:
                return method
            start = partial(_start_from_svd, counts=counts, seed=seed, resources=resources.share(1 / 6))
            return replace(method, options=method.options | {"init": "svd"}, refine_start=start)

        return with_context_totals(run.train_all(method_for, options.seed), counts, resources.threads)
