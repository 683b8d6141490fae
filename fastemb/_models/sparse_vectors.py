"""`SparseVectors` holds words as explicit rows over named contexts."""

import copy
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.keywords import checks_keywords
from fastemb._base.machine import usable_cores
from fastemb._base.option_records import SavedOptions
from fastemb._base.options import whole
from fastemb._base.words import index_words
from fastemb._corpus.lexicon import Lexicon
from fastemb._corpus.phrases import phrases_among
from fastemb._counts.sparse_rows import SparseRows
from fastemb._models.rows import Rows
from fastemb._models.terms import Word
from fastemb._models.word_model import (
    Neighbor,
    WordModel,
    as_in_model,
    read_vocabulary,
    vocabulary_parts,
    words_in,
)
from fastemb._saved.container import Container, SavedContents, word_tensors
from fastemb._tokens.tokenizer import tokenizer_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_QUERIES_WORTH_A_PANEL = 8


class _CellRows(Rows):
    _threads: int | None = None

    def __init__(self, cells: SparseRows) -> None:
        self.cells, self.shape = cells, (len(cells), cells.width)

    def take(self, rows: Any) -> NDArray[np.float32]:
        dense = np.zeros((len(rows), self.cells.width), np.float32)
        for target, row in zip(dense, rows, strict=True):
            _, columns, values = self.cells.cells(row, row + 1)
            target[columns] = values
        return dense

    def squared_lengths(self) -> NDArray[np.float64]:
        squared = np.zeros(len(self))
        for start, stop in self.cells.tasks():
            rows, _, values = self.cells.cells(start, stop)
            squared[start:stop] = np.bincount(rows - start, np.square(values, dtype=np.float64), stop - start)
        return squared

    def on_threads(self, threads: int) -> Rows:
        self.inverse_lengths()  # so that the copy shares them
        twin = copy.copy(self)
        twin._threads = threads
        return twin

    def rows_per_block(self, queries: int) -> int:
        return max(256, (1 << 25) // queries)  # each block transposes the queries again

    def cosines(self, queries: NDArray[np.float32], start: int, stop: int) -> NDArray[np.float32]:
        if len(queries) < _QUERIES_WORTH_A_PANEL and stop - start == len(self):
            dots = self.cells.to_scipy() @ queries.T
        else:
            dots = self.cells.times(queries.T, self._threads or usable_cores(), slice(start, stop))
        return np.multiply(dots.T, self.inverse_lengths()[start:stop], order="C")


class SparseVectors(WordModel):
    """This class holds the sparse word vectors of `train_sppmi`. They answer the same queries as `Vectors`.

    Attributes:
        words (list[str]): The names of the rows of `matrix`.
        contexts (list[str]): The names of its columns.
        counts (ndarray | None): How often each word occurs.
        options (dict): How the model was made.
    """

    saved_kind = "sparse_vectors"
    _stored: _CellRows

    def __init__(self, *, _lexicon: Lexicon, _rows: SparseRows, _options: SavedOptions) -> None:
        self.words, self.contexts, self.counts, self.tokenizer, self.phrases = _lexicon
        self._stored, self.options = _CellRows(_rows), _options

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(state)
        if "_rows" in state:  # pickled by version 0.1
            self._stored = _CellRows(vars(self).pop("_rows"))

    @property
    def matrix(self) -> "csr_array":
        """Return the vectors as a float32 `csr_array`."""
        return self._stored.cells.to_scipy()

    @checks_keywords
    def top_contexts(self, word: str, *, k: int = 10) -> list[Neighbor]:
        """Find the contexts that are most strongly associated with a word.

        Args:
            word: The word.
            k: The number of contexts to return.

        Returns:
            Named tuples (word, score), best first. The score is the stored value.

        Raises:
            KeyError: The word is not in the vocabulary.
        """
        row = self.index(as_in_model(self, word))
        _, columns, values = self._stored.cells.cells(row, row + 1)
        best = np.argsort(-values, kind="stable")[: whole("k", k)]
        return [Neighbor(self.contexts[columns[cell]], float(values[cell])) for cell in best]

    def subset(self, words: Iterable[Word]) -> "SparseVectors":
        """Make a model of some of the words.

        Args:
            words: The words to keep, exactly as the vocabulary spells them.

        Returns:
            A model of these words in this order. It keeps their phrases and the contexts that they have.

        Raises:
            KeyError: A word is not in the vocabulary.
        """
        names = words_in(self, words)
        index_words(names)
        rows = np.array([self.index(word) for word in names], np.intp)
        whole("the number of words", len(rows))
        counts, cells = None if self.counts is None else self.counts[rows], self.matrix[rows]
        # The columns stay, so that rows can be compared with the whole model's. Unused ones lose their names.
        used = set(cells.indices.tolist())
        contexts = [
            name if column in used else f"#{column} unused" for column, name in enumerate(self.contexts)
        ]
        phrases = phrases_among(self.phrases, names)
        lexicon = Lexicon(names, contexts, counts, tokenizer_of(self), phrases)
        return SparseVectors(_lexicon=lexicon, _rows=SparseRows.from_scipy(cells), _options={**self.options})

    def _saved_contents(self) -> SavedContents:
        tensors, fields = vocabulary_parts(self)
        tensors = {**tensors, **word_tensors("contexts", self.contexts), **self._stored.cells.tensors()}
        return SavedContents(self.saved_kind, tensors, fields)


def read_sparse_vectors(file: Container) -> SparseVectors:
    vectors = SparseVectors.__new__(SparseVectors)
    read_vocabulary(vectors, file)
    vectors.contexts = file.words("contexts")
    file.check(vectors.contexts, "it has no contexts")
    vectors._stored = _CellRows(SparseRows.read(file, np.float32, len(vectors.words), len(vectors.contexts)))
    return vectors
