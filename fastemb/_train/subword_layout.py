"""This module lays out a model with n-grams, whose rows train in classes."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OptionError
from fastemb._base.threads import spans
from fastemb._base.words import positions_in
from fastemb._corpus.lexicon import Lexicon
from fastemb._kernels.training.records import Bags
from fastemb._models.dense_rows import DenseRows
from fastemb._models.ngram_table import NgramTable
from fastemb._models.row_classes import ROWS_AT_ONCE, RowClasses
from fastemb._models.vectors import Vectors, dense_rows_of, ngrams_of, with_ngrams
from fastemb._saved.planned import ModelSize
from fastemb._tokens.ngrams import NgramScheme, SubwordOptions, require_short_words
from fastemb._train.continuing import copy_known_contexts
from fastemb._train.layout import Layout
from fastemb._train.parameters import Parameters


def choose_scheme(options: SubwordOptions, init: Vectors | None) -> NgramScheme | None:
    """Return the scheme of the n-grams, if there are any. What the caller leaves open is as in `init`."""
    table = ngrams_of(init)
    old = table.scheme if table else None
    if not (options.subwords or (old and options.subwords is None)):
        options.refuse_given("there are no subwords", ["buckets"])
        return None
    scheme = old or NgramScheme(is_open=True)
    if isinstance(options.subwords, tuple):
        scheme = NgramScheme(*options.subwords, scheme.buckets, scheme.han_ngrams)
    if "buckets" in options.given:
        scheme = replace(scheme, buckets=options.buckets)
    if old and scheme != old:
        raise OptionError(f"init has subwords of {old.shortest} to {old.longest} and {old.buckets:,} buckets")
    return scheme


class SubwordLayout(Layout):
    def __init__(self, lexicon: Lexicon, scheme: NgramScheme) -> None:
        super().__init__(lexicon)
        self.scheme, self._classes = scheme, RowClasses(*scheme.of(lexicon.words), scheme.buckets)
        self.bags: Bags = self._classes.bags
        self.row_counts, self.saved = (len(self._classes), len(lexicon.words)), scheme.saved()

    def size(self, dim: int) -> ModelSize:
        return super().size(dim)._replace(ngrams=len(self._classes), buckets=self.scheme.buckets)

    def _old_table(self, init: Vectors) -> NgramTable:
        nothing = np.empty((0, init.dim), np.float32)
        return ngrams_of(init) or NgramTable.of_buckets(self.scheme, np.empty(0, np.int32), nothing)

    def _old_means(self, init: Vectors) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Return the mean that each class's members have in `init`, and which of the words `init` has."""
        words, table = self.lexicon.words, self._old_table(init)
        old_rows, own = positions_in(init.words, words), np.zeros((len(words), init.dim), np.float32)
        known = np.flatnonzero(old_rows >= 0)
        own[known] = table.own_rows([words[i] for i in known], dense_rows_of(init).take(old_rows[known]))
        return self._classes.means(own, table.take), old_rows >= 0

    def start(self, parameters: Parameters, seed: int, init: Vectors | None) -> None:
        if init is None:
            return parameters.fill_randomly(seed)
        means, known = self._old_means(init)
        parameters.fill_randomly(seed, len(known))
        parameters.words[: len(known)][known] = 0
        parameters.words += means
        copy_known_contexts(parameters, self.lexicon.words, init)

    def model(
        self, rows: NDArray[np.float32], contexts: NDArray[np.float32] | None, init: Vectors | None
    ) -> Vectors:
        trained, used = DenseRows(rows), self._classes.buckets
        vectors = super().model(trained.sums(*self.bags[:3]), contexts, init)
        if init is None:
            return with_ngrams(vectors, NgramTable.of_classes(self.scheme, self._classes, trained))
        # The members of a class differed in `init`, so each gets a row: what it was, plus the change.
        old = self._old_table(init)
        buckets = np.union1d(old.buckets, used)
        table = np.empty((len(buckets), init.dim), np.float32)
        for start, stop in spans(len(buckets), ROWS_AT_ONCE):
            table[start:stop] = old.take(buckets[start:stop])
        self._classes.add_to_buckets(rows - self._old_means(init)[0], table, np.searchsorted(buckets, used))
        return with_ngrams(vectors, NgramTable.of_buckets(self.scheme, buckets, table))


def layout_of(lexicon: Lexicon, scheme: NgramScheme | None) -> Layout:
    return Layout(lexicon) if scheme is None else SubwordLayout(lexicon, scheme)


def layout_to_train(lexicon: Lexicon, scheme: NgramScheme | None) -> Layout:
    if scheme:
        require_short_words(lexicon.words)
        scheme = scheme.suited_to(lexicon.words, lexicon.tokenizer)
    return layout_of(lexicon, scheme)
