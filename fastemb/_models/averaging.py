"""This module averages several models."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import ArgumentTypeError, DataError, warn
from fastemb._base.threads import blas_threads, spans
from fastemb._base.words import positions_in
from fastemb._models.aligning import rotation_onto
from fastemb._models.dense_rows import DenseRows, handed_over
from fastemb._models.ngram_table import NgramTable
from fastemb._models.vectors import Vectors, dense_rows_of, ngrams_of, require_dense, with_ngrams
from fastemb._tokens.tokenizer import tokenizer_of

_ROWS_AT_ONCE = 4096


class _Mean:
    """This class keeps a running mean for each name, over the models whose row for that name is not zero."""

    def __init__(self, dim: int) -> None:
        self.names: list[Any] = []
        self.rows, self._seen = np.zeros((0, dim), np.float32), np.zeros((0, 1), np.float32)

    def spread(self, names: list[Any], places: Any) -> None:
        """Give each of these names a row of its own, a copy of the one at its place."""
        self.names, self.rows, self._seen = names, self.rows[places], self._seen[places]

    def add(self, names: list[Any], rows: DenseRows, places: Any, turn: NDArray[np.float32]) -> None:
        """Add a model's rows, rotated by `turn`, to the means. names[i] has the row places[i]."""
        if names != self.names:
            self.names = list(dict.fromkeys([*self.names, *names]))
            self.rows, self._seen = (
                np.pad(a, [(0, len(self.names) - len(a)), (0, 0)]) for a in (self.rows, self._seen)
            )
        targets = None if names == self.names else positions_in(self.names, names)
        for start, stop in spans(len(names), _ROWS_AT_ONCE):
            part = slice(start, stop) if targets is None else targets[start:stop]
            taken = rows.take(places[start:stop])
            is_present = taken.any(axis=1, keepdims=True)
            self._seen[part] += is_present
            self.rows[part] += is_present * (taken @ turn - self.rows[part]) / np.maximum(1, self._seen[part])


class _NgramMean:
    """This class keeps the running mean of n-gram tables.

    Runs on one text share rows between the same buckets, and so does the mean until a model differs.
    """

    def __init__(self, first: NgramTable) -> None:
        self._table = replace(first, rows=DenseRows(np.zeros((0, first.rows.shape[1]), np.float32)))
        self._mean, self._is_shared = _Mean(first.rows.shape[1]), True

    def add(self, table: NgramTable, turn: NDArray[np.float32]) -> None:
        own, mean = self._table, self._mean
        if self._is_shared and all(
            map(np.array_equal, (own.buckets, own.places), (table.buckets, table.places))
        ):
            return mean.add([*range(len(table.rows))], table.rows, np.arange(len(table.rows)), turn)
        if self._is_shared:
            mean.spread(own.buckets.tolist(), own.places)
        self._is_shared = False
        mean.add(table.buckets.tolist(), table.rows, table.places, turn)

    def table(self) -> NgramTable:
        if self._is_shared:
            return replace(self._table, rows=DenseRows(self._mean.rows))
        buckets = np.array(self._mean.names, np.int32)
        order = np.argsort(buckets).astype(np.int32)
        return NgramTable(self._table.scheme, buckets[order], order, DenseRows(self._mean.rows))


class Average:
    """An average takes in models one at a time, and keeps none of them. `first` must be added too."""

    def __init__(self, first: Vectors) -> None:
        table = ngrams_of(first)
        self._words = _Mean(first.dim)
        self._contexts: _Mean | None = _Mean(first.dim)
        self._ngrams, self._scheme = table and _NgramMean(table), table and table.scheme
        self._counts: dict[str, int] | None = {}
        self._tokenizer, self._phrases, self._options = (
            tokenizer_of(first),
            first.phrases,
            dict(first.options),
        )
        self._losses: list[list[float]] = []
        self._dropped: set[str] = set()
        self._runs = 0

    def _so_far(self, **parts: Any) -> Vectors:
        counts = None if self._counts is None else [self._counts[word] for word in self._words.names]
        vectors = Vectors(self._words.names, handed_over(self._words.rows), counts, **parts)
        vectors.tokenizer = self._tokenizer
        return vectors

    def add(self, model: Vectors) -> None:
        is_first, table = not self._losses, ngrams_of(model)
        turn = np.eye(model.dim, dtype=np.float32) if is_first else rotation_onto(model, self._so_far())
        self._words.add(model.words, dense_rows_of(model), np.arange(len(model)), turn)
        if self._contexts and model.contexts and model.context_matrix is not None:
            self._contexts.add(
                model.contexts, DenseRows(model.context_matrix), np.arange(len(model.contexts)), turn
            )
        elif self._contexts or model.contexts:
            self._contexts = None
            self._dropped |= set() if is_first else {"context vectors"}
        if self._ngrams and table and table.scheme == self._scheme:
            self._ngrams.add(table, turn)
        elif self._ngrams or table:
            self._ngrams, self._dropped = None, self._dropped | {"subwords"}
        if self._counts is not None and model.counts is not None:
            for word, count in zip(model.words, model.counts.tolist(), strict=True):
                self._counts[word] = max(count, self._counts.get(word, 0))
        else:
            self._counts = None
        if (
            model.phrases != self._phrases
            or len({model.tokenizer, self._tokenizer and self._tokenizer.name} - {None}) > 1
        ):
            warn("the models differ in their tokenizer or phrases, and the average keeps those of the first")
        self._losses.append(model.losses)
        self._runs += model.options.get("runs", 1)

    def result(self) -> Vectors:
        if self._dropped:
            warn(f"the average has no {' and no '.join(sorted(self._dropped))}, as the models differ in them")
        contexts = self._contexts
        vectors = self._so_far(
            context_matrix=contexts and contexts.rows, contexts=contexts and contexts.names
        )
        vectors.phrases, vectors.options = self._phrases, self._options | {"runs": self._runs}
        vectors.losses = np.mean(self._losses, axis=0).tolist() if len({*map(len, self._losses)}) == 1 else []
        if not self._ngrams:
            of_ngrams = ("subwords", "buckets", "han_ngrams")
            vectors.options = {
                name: value for name, value in vectors.options.items() if name not in of_ngrams
            }
        return with_ngrams(vectors, self._ngrams.table() if self._ngrams else None)


def average(models: Iterable[Vectors], *, threads: int | None = None) -> Vectors:
    """Average several models, after aligning each to the mean of those before it.

    Args:
        models: Models of the same `dim`. From a generator, only one is held in memory at a time.

    Returns:
        A model of all their words. A word's vector is its mean in the models that have it. Context vectors
        and subwords are kept if every model has them.

    Raises:
        ValueError: There is no model, or the models cannot be aligned.
        TypeError: One of them is not dense `Vectors`.
    """
    if not isinstance(models, Iterable) or isinstance(models, Vectors | str):
        raise ArgumentTypeError(f"average needs a list of models, not {models!r:.60}")
    running = None
    for model in models:
        require_dense(model, "average")
        running = running or Average(model)
        with blas_threads(threads):
            running.add(model)
        del model  # before the next one is made
    if running is None:
        raise DataError("average needs at least one model")
    return running.result()
