"""This module sets several models of the same words side by side."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.arrays import read_only
from fastemb._base.errors import OPTION, ArgumentTypeError, DataError, OptionError, warn
from fastemb._base.machine import SMALLER_MODEL, require_memory
from fastemb._base.options import positive, whole
from fastemb._base.threads import blas_threads, spans
from fastemb._base.words import positions_in
from fastemb._corpus.phrases import phrases_among
from fastemb._models.dense_rows import DenseRows, handed_over
from fastemb._models.discount import FROM_TEXT
from fastemb._models.lengths import squared_lengths, unit_rows
from fastemb._models.ngram_table import NgramTable
from fastemb._models.terms import is_several
from fastemb._models.vectors import Vectors, dense_rows_of, ngrams_of, require_dense, with_rows
from fastemb._models.word_model import discount_of
from fastemb._tokens.tokenizer import tokenizer_of

Matrix = NDArray[np.float32]
_ROWS_AT_ONCE = 8192
_LEAST_SINGULAR_SHARE = 1e-6
_SMALLEST_WEIGHT = 1e-12  # float32 must hold sums of their squares


def _centred(rows: Matrix) -> Matrix:
    """Centre the rows in place. A row of zeros stands for no vector, and stays zero."""
    is_present = rows.any(axis=1, keepdims=True)
    mean = rows.sum(axis=0, dtype=np.float64) / max(1, is_present.sum())
    return np.subtract(rows, mean.astype(np.float32), out=rows, where=is_present)


def _products(left: Matrix, right: Matrix) -> NDArray[np.float64]:
    """Return left.T @ right, summed in float64."""
    total = np.zeros((left.shape[1], right.shape[1]))
    for start, stop in spans(len(left), _ROWS_AT_ONCE):
        total += left[start:stop].T @ right[start:stop]
    return total


def _principal_components(rows: Matrix, dim: int) -> Matrix:
    axes = np.linalg.eigh(_products(_centred(rows), rows))[1][:, ::-1][:, :dim]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), range(dim)])  # LAPACK's signs are arbitrary
    return rows @ axes.astype(np.float32)


def _carried_over(table: NgramTable, own: Matrix, combined: Matrix) -> DenseRows:
    """Return the n-grams' rows under the linear map that best predicts a word's combined row from its own."""
    unit, length = unit_rows(own), float(np.sqrt(np.median(squared_lengths(own)))) or 1.0
    fit = np.linalg.lstsq(_products(unit, unit), _products(unit, combined), _LEAST_SINGULAR_SHARE)[0]
    turn = (fit / length).astype(np.float32)
    return table.rows.mapped(lambda block: block @ turn, combined.shape[1], "float32")


def _checked_weights(weights: Iterable[float] | None, count: int) -> list[float]:
    listed = [1.0] * count if weights is None else [*weights] if is_several(weights) else []
    if len(listed) != count or isinstance(weights, Mapping | Set):
        raise OptionError(
            f"{OPTION.weights} must be a number for each of {count} models, not {weights!r:.60}"
        )
    checked = [positive("weights", weight) for weight in listed]
    if not all(_SMALLEST_WEIGHT <= weight <= 1 / _SMALLEST_WEIGHT for weight in checked):
        raise OptionError(
            f"{OPTION.weights} must be from {_SMALLEST_WEIGHT:g} to {1 / _SMALLEST_WEIGHT:g}, not {checked}; "
            "only their ratios matter"
        )
    return checked


def _shared_words(models: Sequence[Vectors]) -> list[str]:
    words = [word for word in models[0].words if all(word in model for model in models[1:])]
    if not words:
        raise DataError("the models have no word in common; were they made with the same tokenizer?")
    # The SVD has a row of zeros for a word that other methods leave out.
    others = {word for model in models for word in model.words}.difference(words)
    lost = sum(any(word in model and model[word].any() for model in models) for word in others)
    if lost:
        warn(f"left out {lost:,} word(s) that not every model has; {len(words):,} remain")
    return words


def _first_known(models: Sequence[Vectors], name: str) -> Any:
    known = [value for model in models if (value := getattr(model, name)) is not None]
    if any(value != known[0] for value in known):
        warn(f"the models differ in their {name}, and the combined model follows the first")
    return known[0] if known else None


def _bytes_needed(models: Sequence[Vectors], words: int, dim: int | None, table: NgramTable | None) -> int:
    width = sum(model.dim for model in models)
    # The result, and one model's rows with its context rows or their unit copy.
    floats = words * (width + 2 * max(model.dim for model in models))
    if dim is not None:
        floats += words * dim + 10 * width**2  # the covariance and its eigenvectors are float64
    if table is not None:
        floats += len(table.rows) * (dim or width)
    return 4 * floats


def _fill(part: Matrix, model: Vectors, words: list[str], weight: float) -> None:
    """Write the model's part of the combined matrix, some rows at a time to spare a second matrix."""
    places = positions_in(model.words, words)
    pieces = [slice(*span) for span in spans(len(words), _ROWS_AT_ONCE)]
    for piece in pieces:
        part[piece] = unit_rows(dense_rows_of(model).take(places[piece]))
    _centred(part)
    for piece in pieces:
        part[piece] = weight * unit_rows(part[piece])


def combine(
    models: Iterable[Vectors],
    *,
    weights: Iterable[float] | None = None,
    dim: int | None = None,
    threads: int | None = None,
) -> Vectors:
    """Join different kinds of models by setting their vectors side by side.

    Each model's rows are scaled to length 1, centred, scaled to length 1 again and multiplied by its weight.

    Args:
        models: The models, whose `dim` may differ.
        weights: A weight for each model. By default all are 1.
        dim: The number of principal components to keep. By default every column stays.

    Returns:
        A model of the words that all have, in the order of the first. It composes unknown words from the
        n-grams of the first model that has any.

    Raises:
        ValueError: The models have no word in common, or `weights` or `dim` do not fit them.
        TypeError: One of them is not dense `Vectors`.
    """
    if not isinstance(models, Iterable) or isinstance(models, Vectors | str):
        raise ArgumentTypeError(f"combine needs a list of models, not {models!r:.60}")
    models = list(models)
    for model in models:
        require_dense(model, "combine")
    if len(models) < 2:
        raise DataError(f"combine needs at least two models, and got {len(models)}")
    weights, width = _checked_weights(weights, len(models)), sum(model.dim for model in models)
    dim, words = None if dim is None else whole("dim", dim, 1, width), _shared_words(models)
    with_ngrams = next(filter(ngrams_of, models), models[0])
    require_memory(_bytes_needed(models, len(words), dim, ngrams_of(with_ngrams)), "combining", SMALLER_MODEL)
    base = with_ngrams.subset(words).compact()
    rows = np.empty((len(words), width), np.float32)
    column = 0
    for model, weight in zip(models, weights, strict=True):
        _fill(rows[:, column : column + model.dim], model, words, weight)
        column += model.dim
    with blas_threads(threads):
        rows, table = rows if dim is None else _principal_components(rows, dim), ngrams_of(base)
        ngram_rows = _carried_over(table, base.matrix, rows) if table else None
    combined = with_rows(base, handed_over(rows), ngram_rows)
    counted = next((model for model in models if model.counts is not None), None)
    if counted is not None:
        combined.counts = read_only(counted.counts[positions_in(counted.words, words)])  # type: ignore[index]
    name = _first_known(models, "tokenizer")
    combined.tokenizer = next(tokenizer_of(model) for model in models if model.tokenizer == name)
    combined.phrases = _first_known(models, "phrases")
    if any(len(words) < len(model) for model in models):
        combined.phrases = phrases_among(combined.phrases, words)
    methods = [model.options.get("method") for model in models]
    combined.options = {"method": "combined", "methods": methods, "weights": weights, "dim": combined.dim}
    if all(map(discount_of, models)):
        combined.options[FROM_TEXT] = True
    combined.losses = []
    return combined
