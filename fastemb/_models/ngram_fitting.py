"""This module fits n-grams to finished word vectors, by a ridge regression of each word's direction."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, OptionError
from fastemb._base.machine import SMALLER_MODEL, require_memory
from fastemb._base.option_records import option
from fastemb._base.options import real
from fastemb._base.resources import ResourceKeywords, Resources
from fastemb._base.threads import by_rows
from fastemb._counts.sparse_rows import SparseRows
from fastemb._models.dense_rows import DenseRows
from fastemb._models.lengths import inverse_lengths, squared_lengths
from fastemb._models.ngram_table import NgramTable
from fastemb._models.ridge import Matrix, Ridge
from fastemb._models.row_classes import RowClasses
from fastemb._tokens.ngrams import NgramScheme, SubwordOptions, Subwords, require_short_words

_ITERATIONS = 9
# The variance of a frequent word's direction that spelling cannot explain. A rare word's is noisier.
_NOISE = 0.25
_COUNT_THAT_DOUBLES_NOISE = 30
_NOISE_WITHOUT_A_VECTOR = 1e12
# The weight of what a word's n-grams predict, beside 1 for its own direction. A rare word leans on them more.
# A greater share fills a common word's neighbours with look-alikes, and a smaller one costs analogies.
_SHARE = 1.5
_COUNT_THAT_DOUBLES_SHARE = 20
_RAREST_COUNT = 5  # that is assumed where counts are unknown


@dataclass(frozen=True, kw_only=True)
class FitOptions(SubwordOptions):
    strength: float = option(
        1.0, "with fitted subwords: scales their share in the known words", real, 0, 1000
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.subwords is False:
            raise OptionError(f"{OPTION.subwords} must be True or two lengths such as (3, 6), not False")

    @property
    def scheme(self) -> NgramScheme:
        if isinstance(self.subwords, tuple):
            return NgramScheme(*self.subwords, self.buckets)
        return NgramScheme(buckets=self.buckets, is_open=True)


class FitKeywords(ResourceKeywords, total=False):
    subwords: Annotated[Subwords, (NgramScheme.shortest, NgramScheme.longest)]
    buckets: Annotated[int, FitOptions.buckets]
    strength: Annotated[float, FitOptions.strength]


def _shared_features(classes: RowClasses, ngram_counts: NDArray[np.float32]) -> SparseRows:
    """Return a matrix with a row for each word, and a column for each class of n-grams but the words' own.

    Each n-gram counts 1 / √(the word's n-grams). The m of a class act as one that counts √m times as much.
    """
    from scipy.sparse import csr_array

    words = len(ngram_counts)
    offsets = classes.bags.offsets - np.arange(words + 1)
    members = np.delete(classes.bags.members, classes.bags.offsets[:-1])
    values = np.sqrt(classes.sizes[members] / np.repeat(ngram_counts, np.diff(offsets)))
    shape = (words, len(classes) - words)
    return SparseRows.from_scipy(csr_array((values, members - words, offsets), shape=shape))


def _usual(values: NDArray[np.float32]) -> float:
    """Return the median of the values above 0."""
    positive = values[values > 0]
    return float(np.median(positive)) if len(positive) else 1.0


def fit_ngrams(
    words: list[str],
    counts: NDArray[np.int64] | None,
    rows: DenseRows,
    scheme: NgramScheme,
    strength: float,
    resources: Resources,
) -> tuple[Matrix, NgramTable]:
    """Return the words' new rows, which keep their lengths, and the n-grams."""
    require_short_words(words)
    size, dim = rows.shape
    classes = RowClasses(*scheme.of(words), scheme.buckets)
    require_memory(4 * dim * (size + len(classes)), "the vectors and their n-grams", SMALLER_MODEL)
    by_zipfs_law = _RAREST_COUNT * size / np.arange(1, size + 1)
    occurrences: Any = (by_zipfs_law if counts is None else np.maximum(counts, 1)).astype(np.float32)
    ngram_counts = np.maximum(classes.rows_of_words - 1, 1)
    features = _shared_features(classes, ngram_counts)
    to_unit = rows.inverse_lengths()
    has_vector = to_unit > 0

    # N-grams that only one word has need no column. To the others they are noise, and they take a share of
    # what the others leave unexplained.
    own_counts: Any = classes.sizes[:size] - 1
    noise = _NOISE * (1 + _COUNT_THAT_DOUBLES_NOISE / occurrences) + own_counts / ngram_counts
    noise[~has_vector] = _NOISE_WITHOUT_A_VECTOR
    table = np.empty((len(classes), dim), np.float32)
    shared = table[size:]

    def directions(stripe: slice, columns: slice) -> Matrix:
        return rows.take(stripe)[:, columns] * to_unit[stripe, None]

    regression = Ridge([replace(features, values=features.values.copy())], noise, resources)
    regression.solve(directions, shared, _ITERATIONS, "fitting subwords")

    matrix = np.empty((size, dim), np.float32)
    lengths = np.divide(1, to_unit, out=np.zeros_like(to_unit), where=has_vector)
    usual_length = _usual(lengths)
    lengths[~has_vector] = usual_length
    shares = strength * _SHARE * (1 + _COUNT_THAT_DOUBLES_SHARE / occurrences)

    def mix(stripe: slice) -> NDArray[np.float32]:
        """Write a stripe's new rows, and return the length that each word's n-grams alone would give it."""
        own = directions(stripe, slice(None))
        predicted = DenseRows(shared[:]).sums(*features.part(stripe.start, stripe.stop))
        mixed = own + shares[stripe, None] * predicted
        matrix[stripe] = mixed * (lengths[stripe] * inverse_lengths(squared_lengths(mixed)))[:, None]
        roots = np.sqrt(ngram_counts[stripe])
        table[stripe] = (own - predicted) / (noise[stripe] * roots)[:, None]
        composed = predicted + table[stripe] * (own_counts[stripe] / roots)[:, None]
        return (np.sqrt(squared_lengths(composed)) / roots).astype(np.float32)

    # An unknown word should be about as long as a known one, as a sentence is their weighted sum.
    scales = np.full(
        len(classes), usual_length / _usual(np.concatenate(by_rows(mix, size, resources.threads)))
    )
    scales[size:] /= np.sqrt(classes.sizes[size:])

    def scale(stripe: slice) -> None:
        table[stripe] *= scales[stripe, None].astype(np.float32)

    by_rows(scale, len(table), resources.threads)
    return matrix, NgramTable.of_classes(scheme, classes, DenseRows(table))
