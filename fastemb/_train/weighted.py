"""`train_weighted` minimises the SGNS loss from counts alone."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from fastemb._base.keywords import checks_keywords
from fastemb._base.options import choice
from fastemb._base.resources import Resources
from fastemb._corpus.corpus import Corpus
from fastemb._corpus.text_options import TextOptions
from fastemb._counts.association import ShiftOptions, associate
from fastemb._counts.cooccurrence import (
    Cooccurrence,
    cells_of,
    lexicon_of,
    require_cells,
    words_without_cells,
)
from fastemb._counts.counting import CountKeywords, as_counts
from fastemb._counts.windows import CountOptions
from fastemb._explicit.factorisation import truncated_svd
from fastemb._input.sources import Source
from fastemb._models.vectors import Vectors, with_context_totals
from fastemb._optimisers.schedule import Position, Schedule
from fastemb._train.cell_pairs import CellKeywords, CellOptions, CellPairs
from fastemb._train.checkpoint import CheckpointOptions, fingerprint
from fastemb._train.epochs import Engine
from fastemb._train.layout import Layout
from fastemb._train.parameters import Parameters
from fastemb._train.request import LocalRunKeywords, RepeatOptions, RunOptions, RunRequest, resources_of_a_run
from fastemb._train.run import Method, Repeats, optimiser_of

_RUN = RunOptions(learning_rate=0.065)
WEIGHTED_DEFAULTS = (_RUN, CountOptions(), CellOptions(), RepeatOptions(), CheckpointOptions())
_PAIRS_PER_CELL = 1.05
_FEWEST_PAIRS_PER_EPOCH = 500_000
# In the whole run. Words with few cells each, such as a shop's customers, need more epochs to get them.
_PAIRS_FOR_A_WORD = 650
_MOST_DEFAULT_EPOCHS = 100
_SVD_SCALE = 0.5


class WeightedKeywords(LocalRunKeywords, CellKeywords, CountKeywords):
    pass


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


class CellMethod(Method):
    """This method trains on pairs that are drawn from the cells of a count matrix."""

    name = "weighted"
    data_name = "corpus or count matrix"
    workload: CellPairs

    def __init__(
        self, counts: Cooccurrence, options: CellOptions, epochs: int, resources: Resources, from_svd: bool
    ) -> None:
        require_cells(counts)
        self._counts = counts
        self._resources = resources
        self._from_svd = from_svd
        updates = options.updates or epochs * _pairs_per_epoch(counts)
        self.options = counts.options | options.saved() | {"updates": updates}
        if from_svd:
            self.options["init"] = "svd"
        self.layout = Layout(lexicon_of(counts))
        self.layout.untrained = words_without_cells(counts)
        self.workload = CellPairs(counts, options, -(-updates // epochs), resources.share(0.25))

    def start(self, parameters: Parameters, init: Vectors | None) -> None:
        super().start(parameters, init)
        if self._from_svd:
            _start_from_svd(parameters, self._counts, self.options["seed"], self._resources.share(1 / 6))

    def engine(
        self, parameters: Parameters, position: Position, schedule: Schedule, deterministic: bool
    ) -> Engine:
        is_nce = self.options["objective"] == "nce"
        return optimiser_of(self.workload, parameters, schedule, deterministic, contexts_are_inputs=is_nce)

    def fingerprint(self) -> int:
        cells = cells_of(self._counts)
        return fingerprint(self._counts.words + self._counts.contexts, cells.part(0, len(cells)))


@checks_keywords
def train_weighted(
    source: Cooccurrence | Corpus | Source,
    *,
    init: Vectors | str | None = None,
    **keywords: Unpack[WeightedKeywords],
) -> Vectors:
    """Train vectors like those of SGNS from counts alone, by drawing pairs from them.

    Unless they are given, `learning_rate` is 0.065 and `epochs` is as many as draw 650 pairs for each word,
    from 5 to 100. With `updates` or `init`, `epochs` is 5.

    Args:
        source: A `Cooccurrence`, which may be rectangular. A text or a `Corpus` is counted first, by default
            with window 5 and subsample 1e-4.
        init: A model to continue training from, or "svd" to start from a rough SVD of the PPMI matrix.

    Keyword Args:
        updates: The number of pairs to draw in the whole run, which sets its cost. By default each epoch
            draws 1.05 times the stored cells, and at least 500,000.
        count_power: Pairs are drawn in proportion to their count to this power. The default is 1.
        objective: The loss, which is "sgns" by default. "nce" draws k words from the noise q for each
            context, and has the logit w·c − log q(w).

    Returns:
        The vectors of the words and of the contexts. A word without any count is left out.

    Raises:
        ValueError: The source is unusable, or an option is out of range or does not apply to given counts.
        OSError: The text cannot be read, or the checkpoint cannot be used.
        ArithmeticError: Training diverged.
        MemoryError: The model is known not to fit in memory.
    """
    from_svd = isinstance(init, str) and choice("init", init, ("svd",)) == "svd"
    text = TextOptions().updated(keywords)
    options = CellOptions().updated(keywords)
    resources = resources_of_a_run(keywords)
    request = RunRequest.of(keywords, None if isinstance(init, str) else init, _RUN, "weighted")
    counting = CountOptions().updated(keywords).inheriting(request.inherited)
    if isinstance(source, Cooccurrence):
        request = request.with_given(source.options)
    with request.holding_checkpoint():
        counts = as_counts(source, request.reading(text), counting, resources)
        options = options.inheriting(request.inherited)
        wanted = 0 if options.updates else _PAIRS_FOR_A_WORD * len(counts.words) / _pairs_per_epoch(counts)
        run = request.settle(epochs=request.suitable_epochs(wanted, _MOST_DEFAULT_EPOCHS))
        repeats = Repeats(run, options.seed)
        for number, seed in repeats.seeds.items():
            method = CellMethod(counts, replace(options, seed=seed), run.schedule.epochs, resources, from_svd)
            repeats.add(run.train(method, number))
            del method  # before the next one builds its tables
        return with_context_totals(repeats.result(), counts, resources.threads)
