"""train_sppmi and train_svd: vectors from the shifted PPMI matrix (Levy and Goldberg, 2014)."""

from dataclasses import replace

import numpy as np

from fastemb import _kernels
from fastemb._base.atomic import PathLike
from fastemb._base.errors import DataError, warn
from fastemb._base.options import choice, random_seed, real, refuse, whole
from fastemb._base.progress import ProgressOption
from fastemb._base.spill import DEFAULT_MEMORY
from fastemb._counts.association import DEFAULT_SMOOTHING, associate, shift_options
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._counts.counting import Resources, as_counts, window_options
from fastemb._counts.sparse_rows import SparseRows
from fastemb._models.sparse_vectors import SparseVectors
from fastemb._models.vectors import Vectors
from fastemb._text.corpus import Corpus
from fastemb._text.records import Field
from fastemb._text.sources import Source
from fastemb._text.stage import text_options
from fastemb._train.continuing import MAX_DIM
from fastemb._train.factorisation import default_iterations, truncated_svd

SPPMI_COUNTING = {"window": 5, "subsample": 1e-4}
SVD_COUNTING = {"window": 10, "subsample": 5e-5}


def _sppmi(counts: Cooccurrence, shift: float, smoothing: float, resources: Resources) -> SparseRows:
    rows = associate(counts, "sppmi", shift, smoothing, resources)
    if not len(rows.values):
        raise DataError(
            f"no pair has a PMI above log(shift) with shift={shift:g}; lower shift or use more data"
        )
    return rows


def train_sppmi(
    source: Cooccurrence | Corpus | Source,
    *,
    shift: float = 1,
    smoothing: float = DEFAULT_SMOOTHING,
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
) -> SparseVectors:
    """The rows of max(PMI − log shift, 0) as sparse word vectors.

    Text or a `Corpus` is counted first, with window 5 and subsample 1e-4 unless given.
    """
    options, resources = shift_options(shift, smoothing), Resources.parse(memory, temp_dir, threads, progress)
    reading = text_options(tokenizer, min_count, max_vocab, field, encoding, errors)
    windows = window_options(window, weighting, side, subsample)
    counts = as_counts(source, reading, windows, SPPMI_COUNTING, seed, resources)
    halved = replace(resources, budget=resources.budget.share(0.5))
    return SparseVectors(
        _words=counts.words,
        _contexts=counts.contexts,
        _rows=_sppmi(counts, options["shift"], options["smoothing"], halved),
        _counts=counts.word_counts,
        _tokenizer=counts.tokenizer,
        _options={"method": "sppmi"} | counts.options | options,
    )


def train_svd(
    source: Cooccurrence | Corpus | Source,
    *,
    dim: int = 100,
    shift: float = 1,
    smoothing: float = DEFAULT_SMOOTHING,
    eigen_power: float = 0.5,
    solver: str = "randomized",
    iterations: int | None = None,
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
    """Factorise the shifted PPMI matrix as U Σ Vᵀ, and return W = U Σ^p and C = V Σ^(1−p).

    `eigen_power` is p. `solver` is "randomized", which more `iterations` make more accurate, or
    "exact". Text or a `Corpus` is counted first, with window 10 and subsample 5e-5 unless given.
    """
    dim, power, seed = (
        whole("dim", dim, 1, MAX_DIM),
        real("eigen_power", eigen_power, 0, 1),
        random_seed(seed),
    )
    if choice("solver", solver, ("randomized", "exact")) == "exact":
        refuse({"iterations": iterations}, "the exact solver runs until it converges")
    fewest = -(-dim // _kernels.sparse.PANEL)
    iterations = (
        default_iterations(dim) if iterations is None else whole("iterations", iterations, fewest, 10_000)
    )
    options, resources = shift_options(shift, smoothing), Resources.parse(memory, temp_dir, threads, progress)
    reading = text_options(tokenizer, min_count, max_vocab, field, encoding, errors)
    counts = as_counts(
        source, reading, window_options(window, weighting, side, subsample), SVD_COUNTING, seed, resources
    )
    # The counts may hold half of the budget; the matrix, its transpose and the basis share the rest.
    resources = replace(resources, budget=resources.budget.share(1 / 6))
    rows = _sppmi(counts, options["shift"], options["smoothing"], resources)
    left, values, right = truncated_svd(rows, dim, solver, iterations, seed, resources)
    if rank := int(np.count_nonzero(values)) * (values[-1] == 0):
        warn(f"the matrix has rank {rank}, so the last {dim - rank} of {dim} dimensions are zero")
    left *= (values**power).astype(np.float32)
    right *= (values ** (1 - power)).astype(np.float32)
    vectors = Vectors(
        counts.words,
        left,
        counts.word_counts,
        context_matrix=right,
        contexts=counts.contexts,
        tokenizer=counts.tokenizer,
    )
    vectors.singular_values = values
    vectors.options = (
        {"method": "svd", "dim": dim, "eigen_power": power, "solver": solver} | counts.options | options
    )
    vectors.options |= {"seed": seed} | ({"iterations": iterations} if solver == "randomized" else {})
    return vectors
