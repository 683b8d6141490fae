"""GloVe fits the logs of the counts by weighted least squares (Pennington, Socher and Manning, 2014)."""

from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from fastemb._base.keys import fill_uniformly
from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import Seeded, option
from fastemb._base.options import real
from fastemb._base.resources import Resources
from fastemb._base.words import positions_in
from fastemb._corpus.corpus import Corpus
from fastemb._corpus.lexicon import Lexicon
from fastemb._corpus.text_options import TextOptions
from fastemb._counts.cooccurrence import (
    Cooccurrence,
    cells_of,
    lexicon_of,
    require_cells,
    words_without_cells,
)
from fastemb._counts.counting import CountKeywords, as_counts
from fastemb._counts.windows import CountOptions
from fastemb._input.sources import Source
from fastemb._kernels.training.records import BIAS_SHARE, STATE_FLOATS, VECTOR_SHARE
from fastemb._models.vectors import Vectors, with_context_totals
from fastemb._optimisers.schedule import Position, Schedule
from fastemb._optimisers.tiles import TileOptimiser, Tiles
from fastemb._saved.planned import ModelSize
from fastemb._train.checkpoint import CheckpointOptions, fingerprint
from fastemb._train.epochs import Engine
from fastemb._train.layout import Layout
from fastemb._train.parameters import Parameters
from fastemb._train.request import LocalRunKeywords, RepeatOptions, RunOptions, RunRequest, resources_of_a_run
from fastemb._train.run import Method, Repeats


@dataclass(frozen=True, kw_only=True)
class GloveOptions(Seeded):
    x_max: float = option(10, "counts below this weigh less", real, 1e-12, 1e12)


class GloveKeywords(LocalRunKeywords, CountKeywords, total=False):
    x_max: float | None


_RUN = RunOptions(epochs=15, learning_rate=0.15)
_COUNT = CountOptions(window=10, weighting="harmonic", subsample=0)
GLOVE_DEFAULTS = (_RUN, _COUNT, GloveOptions(), RepeatOptions(), CheckpointOptions())


class GloveLayout(Layout):
    """This layout adds GloVe's state. Where the contexts are the words, its model has only the sum w + c."""

    state_floats = STATE_FLOATS

    def __init__(self, lexicon: Lexicon) -> None:
        super().__init__(lexicon)
        self._sums = lexicon.contexts is lexicon.words
        self.saved = {"with_context": True} if self._sums else {}

    def size(self, dim: int) -> ModelSize:
        size = super().size(dim)
        return size._replace(contexts=0) if self._sums else size

    def start(self, parameters: Parameters, seed: int, init: Vectors | None) -> None:
        words, contexts = parameters.words, parameters.contexts
        for side, rows in enumerate((words, contexts)):
            fill_uniformly(rows, 2 * seed + side, parameters.dim, parameters.threads)
            parameters.states[side][:, [VECTOR_SHARE, BIAS_SHARE]] = 1
        if init is not None and self._sums:  # w + c starts as its rows
            known = positions_in(init.words, self.lexicon.words) >= 0
            noise = contexts[known]
            self.copy_known(parameters, init)
            half = words[known] / 2
            words[known], contexts[known] = half - noise, half + noise
        elif init is not None:
            self.copy_known(parameters, init)

    def model(
        self, rows: NDArray[np.float32], contexts: NDArray[np.float32] | None, init: Vectors | None
    ) -> Vectors:
        if contexts is None or not self._sums:
            return super().model(rows, contexts, init)
        return super().model(np.add(rows, contexts, out=rows), contexts, init).compact()


class GloveMethod(Method):
    """This method fits the cells of a count matrix, a tile at a time."""

    name = "glove"
    data_name = "corpus or count matrix"
    workload: Tiles

    def __init__(self, counts: Cooccurrence, options: GloveOptions, dim: int, resources: Resources) -> None:
        require_cells(counts)
        self._counts = counts
        self._cells = cells_of(counts).part(0, len(counts.words))
        self.options = counts.options | options.saved()
        self.layout = GloveLayout(lexicon_of(counts))
        self.layout.untrained = words_without_cells(counts)
        rows = sum(self.layout.row_counts)
        self.workload = Tiles(self._cells, rows, dim, options.x_max, options.seed, resources.share(0.5))

    def engine(
        self, parameters: Parameters, position: Position, schedule: Schedule, deterministic: bool
    ) -> Engine:
        return TileOptimiser(self.workload, parameters.padded, parameters.dim, schedule, parameters.threads)

    def fingerprint(self) -> int:
        return fingerprint(self._counts.words + self._counts.contexts, self._cells)


@checks_keywords
def train_glove(
    source: Cooccurrence | Corpus | Source,
    *,
    init: Vectors | None = None,
    **keywords: Unpack[GloveKeywords],
) -> Vectors:
    """Train GloVe vectors, which fit w·c + b + b′ to the logarithm of each co-occurrence count.

    Unless they are given, `epochs` is 15 and `learning_rate` is 0.15. A run gives the same bytes on any
    number of threads, and `deterministic` extends that to the average of several `runs`.

    Args:
        source: A `Cooccurrence`. A text or a `Corpus` is counted first, by default with window 10, harmonic
            weights and no subsampling.
        init: A model to continue training from.

    Keyword Args:
        x_max: A count x has the weight min(1, x / `x_max`)^0.75. The default is 10.

    Returns:
        Vectors whose `matrix` is w + c. If the contexts are not the words, `matrix` is w and `context_matrix`
        is c.

    Raises:
        ValueError: The source is unusable, or an option is out of range or does not apply to given counts.
        OSError: The text cannot be read, or the checkpoint cannot be used.
        ArithmeticError: Training diverged.
        MemoryError: The model is known not to fit in memory.
    """
    text = TextOptions().updated(keywords)
    options = GloveOptions().updated(keywords)
    resources = resources_of_a_run(keywords)
    request = RunRequest.of(keywords, init, _RUN, "glove")
    counting = _COUNT.updated(keywords).inheriting(request.inherited)
    if isinstance(source, Cooccurrence):
        request = request.with_given(source.options)
    with request.holding_checkpoint():
        counts = as_counts(source, request.reading(text), counting, resources)
        options = options.inheriting(request.inherited)
        run = request.settle()
        repeats = Repeats(run, options.seed)
        for number, seed in repeats.seeds.items():
            method = GloveMethod(counts, replace(options, seed=seed), run.dim, resources)
            repeats.add(run.train(method, number))
            del method  # before the next one cuts its tiles
        return with_context_totals(repeats.result(), counts, resources.threads)
