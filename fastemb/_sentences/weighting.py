"""This module computes the weight of each word in a sentence's average."""

import numbers
import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import OPTION, ArgumentTypeError, DataError, warn
from fastemb._base.options import is_finite
from fastemb._input.tables.counted import read_word_counts
from fastemb._models.terms import as_word
from fastemb._models.vectors import Vectors
from fastemb._models.word_model import rows_of
from fastemb._tokens.frequencies import keep_probabilities
from fastemb._tokens.splitting import Tokenizer

Frequencies = Mapping[str, float] | PathLike | None
DEFAULT_COMPONENTS = {"sif": 1, "usif": 5, "mean": 0, "tfidf": 0, "subsample": 0}


@dataclass(frozen=True)
class Unigrams:
    """`of_words` runs parallel to the model's words; `of_language` covers every word that was counted."""

    of_words: NDArray[np.float64]
    of_language: NDArray[np.float64]


def _counts(vectors: Vectors, frequencies: Frequencies) -> Mapping[str, float]:
    if frequencies is None:
        if vectors.counts is None:
            raise DataError(
                f"these vectors have no word counts; set {OPTION.frequencies} to a mapping or a `word count` "
                "file, or to 'rank' to estimate them from the order of the words"
            )
        return dict(zip(vectors.words, vectors.counts.tolist(), strict=True))
    if isinstance(frequencies, str) and frequencies == "rank":
        return {word: 1 / (rank + 2.7) for rank, word in enumerate(vectors.words, 1)}  # Zipf-Mandelbrot
    if isinstance(frequencies, str | os.PathLike) or hasattr(frequencies, "columns"):
        return read_word_counts(frequencies)
    if not hasattr(frequencies, "items") or getattr(frequencies, "ndim", 1) != 1:
        raise ArgumentTypeError(
            f"frequencies must be a mapping, a Series, a table, a path or 'rank', not {frequencies!r:.60}"
        )
    counts: dict[str, float] = {}
    for key, count in frequencies.items():
        is_count = isinstance(count, numbers.Real) and is_finite(count) and not count < 0
        word = as_word(key)
        if not isinstance(word, str) or not is_count:
            raise DataError(f"frequencies maps {word!r} to {count!r}; expected words and counts of 0 or more")
        counts[word] = counts.get(word, 0) + float(count)
    return counts


def unigrams(vectors: Vectors, frequencies: Frequencies, tokenizer: Tokenizer) -> Unigrams:
    """Return the words' probabilities. Spellings that fold alike add up, and an uncounted word has 0."""
    counts = _counts(vectors, frequencies)
    merged: defaultdict[str, float] = defaultdict(float)
    for word, count in counts.items():
        merged[tokenizer.fold(word)] += count
    counts = merged
    spellings = (word if word in counts else tokenizer.lenient.fold(word) for word in vectors.words)
    found = np.array([counts.get(spelling, 0) for spelling in spellings], np.float64)
    if not found.any():
        raise DataError("the frequencies cover none of the model's words")
    everything = np.fromiter(counts.values(), np.float64, len(counts))
    return Unigrams(found / everything.sum(), everything / everything.sum())


def frequency_weights(method: str, probabilities: NDArray[np.float64], a: float) -> NDArray[np.float64]:
    return a / (a + probabilities) if method == "sif" else keep_probabilities(probabilities, a)


def usif_weights(
    vectors: Vectors, language: Unigrams, sentence_length: float
) -> tuple[NDArray[np.float64], float]:
    """Return Ethayarajh's weights, which also give each word vector unit length, and his estimate of `a`."""
    size = len(language.of_language)
    by_chance = 1 - (1 - 1 / size) ** sentence_length
    frequent = int(np.count_nonzero(language.of_language > by_chance))
    if not frequent:
        warn(f"usif finds no word more frequent than chance among {size:,}, so its weights are almost equal")
    alpha = max(1, frequent) / (size + (size == 1))
    a = (1 - alpha) / (alpha * size / 2)
    return a / (a / 2 + language.of_words) * rows_of(vectors).inverse_lengths(), a


def idf_weights(documents: NDArray[np.int64], sentences: int) -> NDArray[np.float64]:
    return np.log((1 + sentences) / (1 + documents)) + 1


def rare_length(vectors: Vectors) -> float:
    """Return the median length in the rarest tenth of the words, which without counts are the last."""
    inverse = rows_of(vectors).inverse_lengths()
    inverse = inverse if vectors.counts is None else inverse[np.argsort(-vectors.counts, kind="stable")]
    inverse = inverse[inverse > 0]
    return float(np.median(1 / inverse[len(inverse) * 9 // 10 :])) if len(inverse) else 1.0
