"""`objective` measures how far a model is from the optimum of the SGNS loss on given counts."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import ArgumentTypeError, DataError, warn
from fastemb._base.option_records import SavedOptions
from fastemb._base.options import random_seed, real, whole
from fastemb._base.threads import run_all, spans, thread_count
from fastemb._base.words import positions_in
from fastemb._counts.association import require_counts
from fastemb._counts.cooccurrence import Cooccurrence, cells_of, is_symmetric, require_cells
from fastemb._models.sparse_vectors import SparseVectors
from fastemb._models.vectors import Vectors, require_dense
from fastemb._tokens.frequencies import noise_distribution
from fastemb._train.noise import NoiseOptions

Indices = NDArray[np.integer[Any]]
_MAX_EXACT_CELLS = 25_000_000
_DEFAULT_SAMPLES = 1_000_000


@dataclass(frozen=True)
class Objective:
    """`objective` returns this record.

    Attributes:
        value (float): The loss of the model.
        optimum (float): The lowest loss that any vectors could reach.
        deviation (float): How far `value` lies above `optimum`, in percent of the latter.
        standard_error (float): That of `value`. It is 0 where the value is exact.
        coverage (float): The share of the counts whose word and context the model has.
    """

    value: float
    optimum: float
    deviation: float
    standard_error: float
    coverage: float


def _warn_about_mismatch(
    trained: SavedOptions, counted: SavedOptions, negatives: int, exponent: float
) -> None:
    expected: SavedOptions = {
        name: counted[name] for name in ("window", "weighting", "side", "subsample") if name in counted
    }
    expected |= dict.fromkeys(("negatives", "shift"), negatives) | dict.fromkeys(
        ("noise_exponent", "smoothing"), exponent
    )
    expected |= {"objective": "sgns", "count_power": 1}
    if trained.get("method") == "cbow":
        trained = trained | {"objective": "cbow"}
    if trained.get("method") == "sgns":
        trained = {"weighting": "linear", "side": "both"} | trained
    other = [name for name, value in expected.items() if trained.get(name, value) != value]
    changed = [f"{name} {trained[name]!r}, not {expected[name]!r}" for name in other]
    if changed:
        warn(f"the model was trained for another objective than the one measured: {'; '.join(changed)}")


class _Logits:
    """This class finds w·c by the counts' rows and columns. Sparse models have unit contexts."""

    def __init__(self, model: Vectors | SparseVectors, counts: Cooccurrence) -> None:
        if model.contexts is None:
            raise DataError("the objective needs context vectors, and this model has none")
        if isinstance(model, Vectors):
            require_dense(model, "objective")
        self._words, self._contexts = model.matrix, getattr(model, "context_matrix", None)
        self.rows = positions_in(model.words, counts.words)
        self.columns = positions_in(model.contexts, counts.contexts)

    def of_pairs(self, rows: Indices, columns: Indices) -> NDArray[np.float64]:
        rows, columns = self.rows[rows], self.columns[columns]
        logits = np.zeros(len(rows))
        for start, stop in spans(len(rows), 8192 if self._contexts is not None else 1 << 22):
            w, c = rows[start:stop], columns[start:stop]
            if self._contexts is None:
                logits[start:stop] = self._words[w, c]
            else:
                logits[start:stop] = np.einsum(
                    "ij,ij->i", self._words[w], self._contexts[c], dtype=np.float64
                )
        return logits

    def of_rows(self, start: int, stop: int) -> NDArray[np.float64]:
        """Return the logits of a span of the counts' rows. Missing words index the last row, at weight 0."""
        words: Any = self._words[self.rows[start:stop]].astype(np.float64)
        return (words.toarray() if self._contexts is None else words @ self._contexts.T)[:, self.columns]


def _softplus(x: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.logaddexp(0, x)


def objective(
    vectors: Vectors | SparseVectors,
    counts: Cooccurrence,
    *,
    negatives: int = NoiseOptions.negatives,
    noise_exponent: float = NoiseOptions.noise_exponent,
    samples: int | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> Objective:
    """Measure a model's SGNS loss on given counts, beside the loss at the optimum w·c = PMI − log k.

    The loss is −Σ (n(w,c) log σ(w·c) + k n(w) P(c) log σ(−w·c)), where P is the noise distribution.

    Args:
        vectors: A model with context vectors, or one from `train_sppmi`.
        counts: The counts to measure on.
        samples: Estimate each of the two terms from this many draws. By default the loss is exact up to 25
            million (word, context) cells, and estimated from a million draws beyond that.

    Returns:
        The loss, the optimum and the deviation.

    Raises:
        ValueError: The model lacks context vectors, or has none of the counts' words.
        TypeError: `counts` is not a `Cooccurrence`.
    """
    if not isinstance(vectors, Vectors | SparseVectors):
        raise ArgumentTypeError(f"expected word vectors, not {vectors!r:.60}")
    require_counts(counts)
    require_cells(counts)
    k = whole("negatives", negatives)
    exponent = real("noise_exponent", noise_exponent)
    threads = thread_count(threads)
    cells, logits, seed = cells_of(counts), _Logits(vectors, counts), random_seed(seed)
    exact = samples is None and len(cells) * cells.width <= _MAX_EXACT_CELLS
    samples = _DEFAULT_SAMPLES if samples is None else whole("samples", samples, 100)
    _warn_about_mismatch(vectors.options, counts.options, k, exponent)
    word_totals, context_totals = cells.marginals(threads, symmetric=is_symmetric(counts))
    word_mass = k * word_totals * (logits.rows >= 0)
    noise = noise_distribution(context_totals, exponent) * (logits.columns >= 0)

    def covered_cells(span: tuple[int, int]) -> tuple[Indices, Indices, NDArray[np.float64]]:
        rows, columns, values = cells.cells(*span)
        known = (logits.rows[rows] >= 0) & (logits.columns[columns] >= 0)
        return rows[known], columns[known], values[known]

    def totals(span: tuple[int, int]) -> tuple[float, float, float]:
        rows, columns, n = covered_cells(span)
        m = np.maximum(word_mass[rows] * noise[columns], 1e-300)
        observed = (n * _softplus(-logits.of_pairs(rows, columns))).sum() if exact else 0.0
        return n.sum(), (n * np.log1p(m / n) + m * np.log1p(n / m)).sum(), observed

    tasks = cells.tasks()
    masses, optima, observed = np.array(run_all(totals, tasks, threads)).T
    if not masses.sum():
        raise DataError("the model has none of the pairs in the counts")
    if exact:
        blocks = spans(len(cells), max(1, (1 << 21) // max(cells.width, len(vectors.contexts or ()))))
        noisy = sum(
            word_mass[start:stop] @ _softplus(logits.of_rows(start, stop)) @ noise for start, stop in blocks
        )
        value, error = observed.sum() + noisy, 0.0
    else:
        value, error = _estimate(logits, covered_cells, tasks, masses, word_mass, noise, samples, seed)
    optimum = float(optima.sum())
    deviation, coverage = float(100 * (value / optimum - 1)), float(masses.sum() / word_totals.sum())
    return Objective(float(value), optimum, deviation, error, coverage)


def _estimate(
    logits: _Logits,
    covered_cells: Callable[[tuple[int, int]], tuple[Indices, Indices, NDArray[np.float64]]],
    tasks: list[tuple[int, int]],
    masses: NDArray[np.float64],
    word_mass: NDArray[np.float64],
    noise: NDArray[np.float64],
    samples: int,
    seed: int,
) -> tuple[float, float]:
    generator = np.random.default_rng(seed)

    def draw(weights: NDArray[np.float64], count: int) -> Indices:
        return generator.choice(len(weights), count, p=weights / weights.sum())

    parts = []
    for span, count in zip(tasks, generator.multinomial(samples, masses / masses.sum()), strict=True):
        if count:
            rows, columns, values = covered_cells(span)
            drawn = draw(values, count)
            parts.append(logits.of_pairs(rows[drawn], columns[drawn]))
    observed = masses.sum() * _softplus(-np.concatenate(parts))
    by_chance = logits.of_pairs(draw(word_mass, samples), draw(noise, samples))
    noisy = word_mass.sum() * noise.sum() * _softplus(by_chance)
    return float(observed.mean() + noisy.mean()), math.sqrt(
        (observed.var(ddof=1) + noisy.var(ddof=1)) / samples
    )
