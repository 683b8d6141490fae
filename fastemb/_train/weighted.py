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
from fastemb._counts.cooccurrence import Cooccurrence, cells_of, lexicon_of, require_cells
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
_SVD_SCALE = 0.5


def _start_from_svd(parameters: Parameters, counts: Cooccurrence, seed: int, resources: Resources) -> None:
    """Add a rough symmetric SVD of the PPMI matrix to the random start, which then fills any spare rank."""
    rows = associate(counts, "ppmi", ShiftOptions(), resources)
    iterations = 1 + -(-parameters.dim // 64)
    left, values, right = truncated_svd(rows, parameters.dim, "randomized", iterations, seed, resources)
    scales = (_SVD_SCALE * np.sqrt(values)).astype(np.float32)
    parameters.words += np.multiply(left, scales, out=left)
    parameters.contexts += np.multiply(right, scales, out=right)


def _factorisation(counts: Cooccurrence, options: CellOptions, epochs: int, resources: Resources) -> Method:
    require_cells(counts)
    cells = cells_of(counts)
    updates = options.updates or epochs * max(
        _FEWEST_PAIRS_PER_EPOCH, int(_PAIRS_PER_CELL * len(cells.values))
    )
    pairs = CellPairs(counts, options, -(-updates // epochs), resources.share(0.25))
    order = 1 if options.objective == "sgns" else -1
    return Method(
        name="weighted",
        options=counts.options | options.saved() | {"updates": updates},
        layout=Layout(lexicon_of(counts)),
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
    negatives: int = CellOptions.negatives,
    noise_exponent: float = CellOptions.noise_exponent,
    objective: str = CellOptions.objective,
    count_power: float = CellOptions.count_power,
    epochs: int = _RUN.epochs,
    updates: int | None = None,
    learning_rate: float = _RUN.learning_rate,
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
    that grows with the stored cells. Pairs are drawn in proportion to count^`count_power`. `init` is
    "svd" or earlier vectors. Text or a `Corpus` is counted first, with window 5 and subsample 1e-4.
    """
    arguments = stated(train_weighted, locals())
    from_svd = isinstance(init, str) and choice("init", init, ("svd",))
    options, resources = CellOptions().updated(arguments), Resources.among(arguments)
    run = Run.among({**arguments, "init": None} if from_svd else arguments, _RUN)
    text = run.reading(arguments)
    counts = as_counts(source, text, CountOptions().updated(arguments), resources)

    def method_for(seed: int) -> Method:
        method = _factorisation(counts, replace(options, seed=seed), run.schedule.epochs, resources)
        if not from_svd:
            return method
        start = partial(_start_from_svd, counts=counts, seed=seed, resources=resources.share(1 / 6))
        return replace(method, options=method.options | {"init": "svd"}, refine_start=start)

    return with_context_totals(run.train_all(method_for, options.seed), counts, resources.threads)
