"""This module converts vectors to and from gensim's KeyedVectors. Both directions copy."""

from typing import Any

import numpy as np
from gensim.models import KeyedVectors
from gensim.models.fasttext import FastTextKeyedVectors
from numpy.typing import NDArray

from fastemb._base.arrays import finite_floats
from fastemb._base.errors import ArgumentTypeError, warn
from fastemb._base.machine import require_memory
from fastemb._base.words import index_words
from fastemb._models.dense_rows import handed_over
from fastemb._models.ngram_table import NgramTable
from fastemb._models.vectors import Vectors, ngrams_of, require_dense, with_ngrams
from fastemb._tokens.ngrams import LINE_END_WORD, NgramScheme, SubwordOptions


def _with_subwords(vectors: Vectors, table: NgramTable) -> Any:
    scheme = table.scheme
    table.warn_of_han_ngrams("gensim")
    require_memory(
        4 * scheme.buckets * vectors.dim, "gensim's rows for every bucket", "train with fewer buckets"
    )
    keyed = FastTextKeyedVectors(vectors.dim, scheme.shortest, scheme.longest, scheme.buckets)
    keyed.index_to_key, keyed.key_to_index = list(vectors.words), index_words(vectors.words)
    keyed.vectors = np.array(vectors.matrix)
    keyed.vectors_vocab = table.own_rows(vectors.words, vectors.matrix)
    keyed.vectors_ngrams = np.zeros((scheme.buckets, vectors.dim), np.float32)
    keyed.vectors_ngrams[table.buckets] = table.rows.take(table.places)
    keyed.recalc_char_ngram_buckets()
    row = keyed.key_to_index.get(LINE_END_WORD)
    if row is not None:  # unlike fastText, gensim gives it n-grams
        ngrams = keyed.vectors_ngrams[keyed.buckets_word[row]]
        keyed.vectors_vocab[row] = keyed.vectors[row] * (len(ngrams) + 1) - ngrams.sum(axis=0)
    return keyed


def _ngram_table(keyed: Any) -> NgramTable | None:
    if not isinstance(keyed, FastTextKeyedVectors) or not keyed.bucket or keyed.max_n < max(1, keyed.min_n):
        return None
    lengths = (max(1, keyed.min_n), keyed.max_n)
    SubwordOptions(subwords=lengths, buckets=keyed.bucket)  # within our limits
    used = np.flatnonzero(keyed.vectors_ngrams.any(axis=1))
    rows = finite_floats(keyed.vectors_ngrams[used], "vectors_ngrams", 2)
    shortest, longest = map(int, lengths)
    return NgramTable.of_buckets(NgramScheme(shortest, longest, int(keyed.bucket)), used, rows)


def to_gensim(vectors: Vectors) -> Any:
    """Convert fastemb's vectors to gensim's.

    Args:
        vectors: Dense word vectors.

    Returns:
        `KeyedVectors` with the same rows and counts, or `FastTextKeyedVectors` if the model has subwords.

    Raises:
        TypeError: `vectors` are not dense `Vectors`.
    """
    require_dense(vectors, "to_gensim")
    table = ngrams_of(vectors)
    if table:
        keyed = _with_subwords(vectors, table)
    else:
        keyed = KeyedVectors(vectors.dim)
        keyed.add_vectors(list(vectors.words), np.array(vectors.matrix))
    if vectors.counts is not None:
        keyed.expandos["count"] = np.array(vectors.counts)
    return keyed


def _real_counts(keyed: Any, rows: NDArray[np.intp]) -> NDArray[Any] | None:
    """Return the counts of these rows, or None if some are missing or gensim may have made them up.

    Where gensim has no count for a word it makes up a countdown, which holds ranks and not frequencies.
    """
    counts, sampled = keyed.expandos.get("count"), keyed.expandos.get("sample_int")
    if counts is None or not counts[rows].all():
        return None
    if sampled is not None:  # only the words that it counted have this
        return counts[rows] if sampled[rows].all() else None
    invented = counts[rows] == len(counts) - rows
    was_read = any(
        event["event"] == "load_word2vec_format" for event in getattr(keyed, "lifecycle_events", None) or ()
    )
    if keyed.next_index and not was_read:  # `vectors_for_all` copies from a countdown, or fills gaps with one
        return None if invented.any() or len(set(counts[rows].tolist())) == len(rows) else counts[rows]
    return None if (np.diff(counts[rows]) == -1).all() else counts[rows]


def from_gensim(model: Any) -> Vectors:
    """Convert gensim's vectors to fastemb's.

    Args:
        model: `KeyedVectors`, or a `Word2Vec` or `FastText` model, whose context vectors come along.

    Returns:
        The vectors, with any subwords. Unused rows are dropped, and so are counts that gensim may have made
        up.

    Raises:
        TypeError: `model` is none of those.
    """
    keyed = getattr(model, "wv", model)
    if not isinstance(keyed, KeyedVectors):
        raise ArgumentTypeError(f"expected gensim's KeyedVectors or Word2Vec, not {model!r:.60}")
    if None in keyed.key_to_index:
        warn("left out the key None, which is no word")
    rows = np.flatnonzero([key is not None for key in keyed.index_to_key])  # None also marks unused rows
    contexts = getattr(model, "syn1neg", None)
    contexts = contexts[rows] if contexts is not None and contexts.shape == keyed.vectors.shape else None
    words, counts = [str(keyed.index_to_key[row]) for row in rows], _real_counts(keyed, rows)
    vectors = Vectors(words, handed_over(keyed.vectors[rows]), counts, context_matrix=contexts)
    return with_ngrams(vectors, _ngram_table(keyed))
