"""`train_sppmi` and `train_svd` make vectors from the shifted PPMI matrix (Levy and Goldberg, 2014)."""

from dataclasses import dataclass
from typing import Annotated, Unpack

import numpy as np

from fastemb import _kernels
from fastemb._base.errors import DataError, warn
from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import Seeded, SizeOptions, option
from fastemb._base.options import choice, real, whole
from fastemb._base.resources import Resources
from fastemb._corpus.corpus import Corpus
from fastemb._corpus.text_options import TextOptions
from fastemb._counts.association import ShiftKeywords, ShiftOptions, associate
from fastemb._counts.cooccurrence import Cooccurrence, lexicon_of
from fastemb._counts.counting import CountKeywords, as_counts
from fastemb._counts.sparse_rows import SparseRows
from fastemb._counts.windows import CountOptions
from fastemb._explicit.factorisation import default_iterations, scale_columns, truncated_svd
from fastemb._input.sources import Source
from fastemb._models.sparse_vectors import SparseVectors
from fastemb._models.vectors import Vectors, vectors_of, with_context_totals
from fastemb._saved.planned import ModelSize, require_room_for

_MAX_ITERATIONS = 10_000


@dataclass(frozen=True, kw_only=True)
class SvdOptions(Seeded, SizeOptions):
    eigen_power: float = option(0.5, "power of the singular values in the word vectors", real, 0, 1)
    solver: str = option("randomized", "exact is SciPy's ARPACK", choice, ("randomized", "exact"))
    iterations: int | None = option(None, "more are slower and more accurate", whole, 1, _MAX_ITERATIONS)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.solver == "exact":
            self.refuse_given("the exact solver runs until it converges", ["iterations"])
        elif self.iterations is not None:
            whole("iterations", self.iterations, -(-self.dim // _kernels.row_sums.PANEL), _MAX_ITERATIONS)


class SppmiKeywords(ShiftKeywords, CountKeywords):
    pass


class SvdKeywords(SppmiKeywords, total=False):
    dim: Annotated[int, SvdOptions.dim]
    eigen_power: Annotated[float, SvdOptions.eigen_power]
    solver: Annotated[str, SvdOptions.solver]
    iterations: int | None


_SVD_COUNTING = CountOptions(window=10, subsample=5e-5)
SPPMI_DEFAULTS = (CountOptions(), ShiftOptions())
SVD_DEFAULTS = (SvdOptions(), _SVD_COUNTING, ShiftOptions())


def _sppmi(counts: Cooccurrence, options: ShiftOptions, resources: Resources) -> SparseRows:
    rows = associate(counts, "sppmi", options, resources)
    if not len(rows.values):
        raise DataError(
            f"no pair has a PMI above log(shift) with shift={options.shift:g}; lower shift or use more data"
        )
    return rows


@checks_keywords
def train_sppmi(
    source: Cooccurrence | Corpus | Source,
    **keywords: Unpack[SppmiKeywords],
) -> SparseVectors:
    """Make sparse word vectors, whose entries are max(PMI − log `shift`, 0).

    Args:
        source: A `Cooccurrence`. A text or a `Corpus` is counted first, by default with window 5 and
            subsample 1e-4.

    Returns:
        A sparse row for each word, with a column for each context.

    Raises:
        ValueError: The source is unusable, or an option is out of range or does not apply to given counts.
        OSError: The text cannot be read, or the temporary folder is full.
    """
    options = ShiftOptions().updated(keywords)
    resources = Resources.of(keywords)
    counts = as_counts(source, TextOptions().updated(keywords), CountOptions().updated(keywords), resources)
    rows = _sppmi(counts, options, resources.share(0.5))
    saved = {"method": "sppmi"} | counts.options | options.saved()
    return SparseVectors(_lexicon=lexicon_of(counts), _rows=rows, _options=saved)


@checks_keywords
def train_svd(
    source: Cooccurrence | Corpus | Source,
    **keywords: Unpack[SvdKeywords],
) -> Vectors:
    """Make dense word vectors by factorising the shifted PPMI matrix as U Σ Vᵀ.

    Args:
        source: A `Cooccurrence`. A text or a `Corpus` is counted first, by default with window 10 and
            subsample 5e-5.

    Keyword Args:
        eigen_power: The power p of the singular values in the word vectors. The default is 0.5.
        solver: "randomized" by default, or "exact" for SciPy's ARPACK.
        iterations: More make the randomized solver slower and more accurate. The default is 2 + 2.4 · `dim` /
            64, rounded up, and at least 5.

    Returns:
        Vectors whose `matrix` is U Σ^p, whose `context_matrix` is V Σ^(1−p), and whose `singular_values` are
        Σ.

    Raises:
        ValueError: The source is unusable, or an option is out of range or does not apply to given counts.
        OSError: The text cannot be read, or the temporary folder is full.
        MemoryError: The model is known not to fit in memory.
    """
    options = SvdOptions().updated(keywords)
    shifting = ShiftOptions().updated(keywords)
    resources = Resources.of(keywords)
    dim = options.dim
    power = options.eigen_power
    iterations = options.iterations or default_iterations(dim)
    counts = as_counts(source, TextOptions().updated(keywords), _SVD_COUNTING.updated(keywords), resources)
    characters = sum(map(len, counts.words))
    require_room_for(ModelSize(len(counts.words), characters, dim, len(counts.contexts)))
    # The counts may hold half of the budget; the matrix, its transpose and the basis share the rest.
    resources = resources.share(1 / 6)
    rows = _sppmi(counts, shifting, resources)
    left, values, right = truncated_svd(rows, dim, options.solver, iterations, options.seed, resources)
    rank = np.count_nonzero(values)
    if 0 < rank < dim:
        warn(f"the matrix has rank {rank}, so the last {dim - rank} of {dim} dimensions are zero")
    scale_columns(left, values**power, resources.threads)
    scale_columns(right, values ** (1 - power), resources.threads)
    vectors = vectors_of(lexicon_of(counts), left, right)
    vectors.singular_values = values
    own = options.saved(("dim", "eigen_power", "solver", "seed"))
    vectors.options = {"method": "svd"} | counts.options | shifting.saved() | own
    vectors.options |= {"iterations": iterations} if options.solver == "randomized" else {}
    return with_context_totals(vectors, counts, resources.threads)
