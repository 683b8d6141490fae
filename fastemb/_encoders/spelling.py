"""A word is a sum of parameters: a row of its own, and those of its n-grams."""

import numpy as np
from numpy.typing import NDArray

from fastemb._base.machine import SMALLER_MODEL, require_memory
from fastemb._base.threads import by_rows
from fastemb._corpus.lexicon import Lexicon
from fastemb._encoders.batches import Sparse
from fastemb._encoders.options import SCHEME
from fastemb._models.dense_rows import DenseRows
from fastemb._models.ngram_table import NgramTable
from fastemb._models.row_classes import RowClasses
from fastemb._tokens.ngrams import require_short_words

Matrix = NDArray[np.float32]


class Spelling:
    """A word is the sum of its n rows over √n. A class of m rows is one parameter that counts m times."""

    def __init__(self, lexicon: Lexicon, dim: int) -> None:
        words = lexicon.words
        require_short_words(words)
        self._scheme = SCHEME.suited_to(words, lexicon.tokenizer)
        self._classes = RowClasses(*self._scheme.of(words), SCHEME.buckets)
        require_memory(4 * dim * (len(self._classes) + 2 * len(words)), "the encoder", SMALLER_MODEL)
        self.sizes = self._classes.sizes
        offsets, members, *_ = self._classes.bags
        roots = np.repeat(np.sqrt(self._classes.rows_of_words), np.diff(offsets))
        self.bags = Sparse(offsets, members, self.sizes[members] / roots)

    def words_of(self, parameters: Matrix, threads: int) -> Matrix:
        rows = DenseRows(parameters)
        words = np.empty((len(self.bags.offsets) - 1, parameters.shape[1]), np.float32)

        def compose(stripe: slice) -> None:
            words[stripe] = rows.sums(*self.bags.part(stripe))

        by_rows(compose, len(words), threads)
        return words

    def table_of(self, parameters: Matrix) -> NgramTable:
        """Make a table of n-grams that takes over the parameters.

        They are scaled so that a mean of n-grams is about as long as a word.
        """
        parameters *= np.sqrt(np.median(self._classes.rows_of_words))
        return NgramTable.of_classes(self._scheme, self._classes, DenseRows(parameters))
