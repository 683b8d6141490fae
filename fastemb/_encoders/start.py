"""This module decides what an encoder takes over from `init`, and what it keeps of it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import ArgumentTypeError
from fastemb._base.machine import SMALLER_MODEL, require_memory
from fastemb._base.resources import Resources
from fastemb._base.words import positions_in
from fastemb._corpus.lexicon import Lexicon
from fastemb._encoders.batches import Floats
from fastemb._encoders.options import SCHEME
from fastemb._encoders.spelling import Matrix
from fastemb._models.dense_rows import DenseRows
from fastemb._models.lengths import squared_lengths, unit_rows
from fastemb._models.ngram_fitting import fit_ngrams
from fastemb._models.ngram_table import NgramTable
from fastemb._models.vectors import Vectors, dense_rows_of, ngrams_of, require_dense
from fastemb._sentences.encoder import SentenceEncoder
from fastemb._sentences.matching import folded_rows
from fastemb._sentences.weighting import frequency_weights, unigrams
from fastemb._tokens.plain_tokenizers import WHITESPACE

Init = Vectors | SentenceEncoder
_ROWS_FOR_A_WORD = 4  # at the end of training, with its n-grams


def vectors_in(init: Init) -> Vectors:
    if not isinstance(init, Vectors | SentenceEncoder):
        raise ArgumentTypeError(
            f"init must be dense Vectors or an encoder (see fastemb.load), not {init!r:.60}"
        )
    vectors = init.vectors if isinstance(init, SentenceEncoder) else init
    require_dense(vectors, "init")
    return vectors


def sif_weights(counts: NDArray[np.int64], a: float) -> Floats:
    return frequency_weights("sif", counts / counts.sum(), a).astype(np.float32)


class Start(NamedTuple):
    """Training starts from the texts' words, followed by those that only `init` has."""

    lexicon: Lexicon
    rows: Matrix  # of about length 1, or zeros for a word that `init` has no vector for
    weights: Floats

    def finished(self, trained: Matrix, resources: Resources) -> tuple[Matrix, NgramTable]:
        """Return all the rows, with the `trained` ones as the first, and n-grams that are fitted to them."""
        self.rows[: len(trained)] = trained
        words = self.lexicon.words
        scheme = replace(SCHEME, shortest=SCHEME.shortest - 1).suited_to(words, self.lexicon.tokenizer)
        _, table = fit_ngrams(words, None, DenseRows(self.rows), scheme, 0, resources)
        return self.rows, table


def _weights_in(init: Init, a: float) -> Floats:
    if isinstance(init, SentenceEncoder):
        return init.weights
    has_counts = init.counts is not None and bool(init.counts.any())
    probabilities = unigrams(init, None if has_counts else "rank", WHITESPACE).of_words
    return frequency_weights("sif", probabilities, a).astype(np.float32)


def _remove_what_all_share(rows: Matrix, init: Init, weights: Floats) -> None:
    """Remove in place what all the rows have in common.

    For an encoder that is its components, and for word vectors it is the mean of a long text.
    """
    has_vector: Any = rows.any(axis=1)
    if isinstance(init, SentenceEncoder):
        for component in init.components:
            rows -= np.einsum("ij,j->i", rows, component)[:, None] * component
    else:
        shares = has_vector * (1 - weights).astype(np.float64)  # p × a / (a + p), but for a factor
        if shares.sum() > 0:
            mean = np.einsum("i,ij->j", (shares / shares.sum()).astype(np.float32), rows)
            np.subtract(rows, mean, out=rows, where=has_vector[:, None])


def start_from(init: Init, lexicon: Lexicon, a: float) -> Start:
    vectors = vectors_in(init)
    assert lexicon.tokenizer is not None and lexicon.counts is not None
    own = set(lexicon.words)
    words = lexicon.words + [word for word in vectors.words if word not in own]
    require_memory(
        4 * vectors.dim * _ROWS_FOR_A_WORD * len(words), "init's words and their n-grams", SMALLER_MODEL
    )
    places = positions_in(vectors.words, words)
    folded = folded_rows(vectors.words, lexicon.tokenizer)  # paris starts from Paris
    for row in np.flatnonzero(places < 0).tolist():
        places[row] = folded.get(words[row], -1)
    is_new = places < 0
    rows = dense_rows_of(vectors).take(places)
    rows[is_new] = 0
    lengths = np.sqrt(squared_lengths(rows))
    table = ngrams_of(vectors)
    if table and lengths.any():
        composed = table.compose([words[row] for row in np.flatnonzero(is_new)])
        rows[is_new] = unit_rows(composed) * np.median(lengths[lengths > 0])

    old_weights = _weights_in(init, a)
    weights = np.where(is_new, 1, old_weights[places] / max(float(np.median(old_weights)), 1e-30)).astype(
        np.float32
    )
    _remove_what_all_share(rows, init, np.where(is_new, 1, old_weights[places]))
    lengths = np.sqrt(squared_lengths(rows))
    if lengths.any():
        rows /= np.float32(np.median(lengths[lengths > 0]))
    # A word weighs little if it is frequent in the new texts or in the old ones.
    size = len(lexicon.words)
    weights[:size] = np.minimum(weights[:size], sif_weights(lexicon.counts, a))

    counts = np.zeros(len(words), np.int64) if vectors.counts is None else vectors.counts[places] * ~is_new
    counts[:size] += lexicon.counts
    return Start(lexicon._replace(words=words, contexts=words, counts=counts), rows, weights)
