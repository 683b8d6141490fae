"""A Cooccurrence is a sparse matrix of counts with the names of its rows and columns."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, DataError
from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import SavedOptions
from fastemb._base.options import refuse
from fastemb._base.threads import spans, thread_count
from fastemb._base.words import index_words, positions_in
from fastemb._corpus.lexicon import Lexicon
from fastemb._corpus.phrases import Phrases, read_phrases, with_phrases
from fastemb._counts.sparse_rows import SparseRows
from fastemb._counts.triples import from_matrix, from_rows, summed_cells
from fastemb._input.options import Columns, TableKeywords, TableOptions
from fastemb._saved.container import Container, SavedContents, word_tensors
from fastemb._saved.saveable import Saveable
from fastemb._tokens.tokenizer import TokenizerAttribute, describe_tokenizer, saved_tokenizer, tokenizer_of
from fastemb._tokens.vocabulary import in_vocabulary_order

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Cooccurrence(Saveable):
    """This holds counts of (word, context) pairs. Make them with `count` or `Cooccurrence.from_triples`.

    Attributes:
        words (list[str]): The names of the rows of `matrix`.
        contexts (list[str]): The names of its columns.
        word_counts (ndarray | None): How often each word occurs in the text, if the counts came from one.
        options (dict): How the text was counted.
    """

    saved_kind = "cooccurrence"
    phrases: Phrases | None = None
    tokenizer = TokenizerAttribute()
    _is_pruned: bool | None = None  # as a Corpus has it

    def __init__(
        self,
        *,
        _lexicon: Lexicon,
        _rows: SparseRows,
        _options: SavedOptions | None = None,
        _is_pruned: bool | None = False,
    ) -> None:
        self._is_pruned = _is_pruned
        self.words, contexts, self.word_counts, self.tokenizer, self.phrases = _lexicon
        self.contexts = self.words if contexts == self.words else contexts
        self._rows, self.options = _rows, _options or {}

    @staticmethod
    @checks_keywords
    def from_triples(
        triples: Any,
        *,
        words: Iterable[str] | None = None,
        contexts: Iterable[str] | None = None,
        columns: Columns = None,
        threads: int | None = None,
        **keywords: Unpack[TableKeywords],
    ) -> "Cooccurrence":
        """Make counts from (word, context, count) triples, such as users, items and purchases.

        Repeated pairs add up, and a pair without a count counts 1.

        Args:
            triples: An iterable of triples, a file or a data frame of them, or a SciPy sparse matrix.
            words: For a SciPy matrix, the names of its rows.
            contexts: For a SciPy matrix, the names of its columns.
            columns: For a table, the two or three columns to read, by name or by number from 1.

        Returns:
            The counts.

        Raises:
            ValueError: A count is negative, NaN or missing, or the table's columns are ambiguous.
            OSError: The file cannot be read.
        """
        options = TableOptions().updated(keywords)
        if hasattr(triples, "tocoo"):
            options.refuse_given("the triples are not in a file")
            refuse({"columns": columns}, "the counts are a matrix")
            row_names, column_names, rows = from_matrix(triples, words, contexts, thread_count(threads))
        else:
            refuse({"words": words, "contexts": contexts}, "triples carry their own names")
            row_names, column_names, rows = from_rows(triples, columns, options, thread_count(threads))
        return Cooccurrence(_lexicon=Lexicon(row_names, column_names), _rows=rows)

    @property
    def matrix(self) -> "csr_array":
        """The read-only float64 counts have a row for each word and a column for each context."""
        return self._rows.to_scipy()

    def __repr__(self) -> str:
        shape = f"{len(self.words):,} words × {len(self.contexts):,} contexts"
        return f"<Cooccurrence: {shape}, {len(self._rows.values):,} cells>"

    def _require_made_alike(self, other: "Cooccurrence") -> None:
        """Refuse counts that were made with other options.

        Triples do not say how they were made, so they go with any counts.
        """
        if self.tokenizer is None or other.tokenizer is None:
            return
        mine, theirs = (
            part.options | {"tokenizer": part.tokenizer, "phrases": part.phrases} for part in (self, other)
        )
        for name in ("window", "weighting", "side", "subsample", "tokenizer", "phrases"):
            if name in mine and name in theirs and mine[name] != theirs[name]:
                raise DataError(
                    f"counts that were made with a different {OPTION[name]} ({mine[name]!r} and "
                    f"{theirs[name]!r}) cannot be added; count every part with the same options"
                )

    def _lacks_words(self) -> bool:
        if self._is_pruned is not None:
            return self._is_pruned
        return self.options.get("min_count", 1) > 1 or self.options.get("max_vocab") is not None

    def _require_pruned_alike(self, other: "Cooccurrence") -> None:
        if self.tokenizer is None or other.tokenizer is None:
            return
        is_same_text = self.words == other.words and np.array_equal(self.word_counts, other.word_counts)  # type: ignore[arg-type]
        if not is_same_text and (self._lacks_words() or other._lacks_words()):
            raise DataError(
                "counts that each left out their own rare words cannot be added, as the sum would lack words "
                f"that are frequent enough in the whole; count every part with {OPTION.min_count} set to 1 "
                f"and no {OPTION.max_vocab}, or count all the text in one call"
            )

    def __add__(self, other: "Cooccurrence") -> "Cooccurrence":
        """Add two sets of counts in memory, over the union of their vocabularies.

        Args:
            other: Counts that were made with the same options.

        Returns:
            The sum.

        Raises:
            ValueError: The options differ, or a part left out its rare words. Count each with `min_count=1`.
        """
        if not isinstance(other, Cooccurrence):
            return NotImplemented
        self._require_made_alike(other)
        self._require_pruned_alike(other)
        parts = (self, other)
        words, word_counts = list(dict.fromkeys(self.words + other.words)), None
        if self.word_counts is not None and other.word_counts is not None:
            word_counts = np.zeros(len(words), np.int64)
            word_counts[positions_in(words, self.words)] = self.word_counts
            word_counts[positions_in(words, other.words)] += other.word_counts
            words, word_counts = in_vocabulary_order(words, word_counts)
        square = all(part.contexts is part.words for part in parts)
        contexts = words if square else list(dict.fromkeys(self.contexts + other.contexts))
        shape = (len(words), len(contexts))
        first, second = (part._relabelled(words, contexts, shape).to_scipy() for part in parts)
        is_text = self.tokenizer is not None and other.tokenizer is not None
        lexicon = Lexicon(words, contexts, word_counts)
        if is_text:
            lexicon = lexicon._replace(tokenizer=tokenizer_of(self), phrases=self.phrases)
        return Cooccurrence(
            _lexicon=lexicon,
            _rows=SparseRows.from_scipy(first + second),
            _options={
                name: value for name, value in self.options.items() if (name, value) in other.options.items()
            },
            _is_pruned=self._lacks_words() or other._lacks_words(),
        )

    def __radd__(self, other: int) -> "Cooccurrence":
        return self if other == 0 else NotImplemented  # lets sum() start

    def _relabelled(self, words: list[str], contexts: list[str], shape: tuple[int, int]) -> SparseRows:
        rows = np.repeat(positions_in(words, self.words).astype(np.int32), np.diff(self._rows.offsets))
        columns = positions_in(contexts, self.contexts).astype(np.int32)[self._rows.columns]
        return summed_cells(rows, columns, self._rows.values, shape, thread_count(None))

    def _saved_contents(self) -> SavedContents:
        tensors = {**word_tensors("words", self.words), **self._rows.tensors(), "counts": self.word_counts}
        if self.contexts is not self.words:
            tensors |= word_tensors("contexts", self.contexts)
        fields = {
            "tokenizer": describe_tokenizer(tokenizer_of(self)),
            "options": self.options,
            "is_pruned": self._is_pruned,
        }
        return SavedContents(self.saved_kind, *with_phrases(tensors, fields, self.phrases))


def cells_of(counts: Cooccurrence) -> SparseRows:
    return counts._rows


def lexicon_of(counts: Cooccurrence) -> Lexicon:
    return Lexicon(counts.words, counts.contexts, counts.word_counts, tokenizer_of(counts), counts.phrases)


def is_symmetric(counts: Cooccurrence) -> bool:
    return counts.contexts is counts.words and counts.options.get("side") == "both"


def words_without_cells(counts: Cooccurrence) -> NDArray[np.bool_]:
    """Tell for each word whether no cell trains it.

    Where the contexts are the words, a cell in its column trains a word too.
    """
    cells = cells_of(counts)
    is_empty = np.diff(cells.offsets) == 0
    if counts.contexts is counts.words and not is_symmetric(counts) and is_empty.any():
        for start, stop in spans(len(cells.columns), 1 << 22):
            is_empty[cells.columns[start:stop]] = False
    return is_empty


def require_cells(counts: Cooccurrence) -> None:
    if not len(counts._rows.values):
        raise DataError(
            "the counts hold no pairs. Put a sentence or paragraph on each line, and for a very short "
            f"text lower {OPTION.min_count} and set {OPTION.subsample} to 0"
        )


def read_cooccurrence(file: Container) -> Cooccurrence:
    words = file.words("words")
    contexts = file.words("contexts") if "contexts.bytes" in file else words
    file.check(words and contexts, "it has no words")
    index_words(words, f"words of {file.path}")
    index_words(contexts, f"contexts of {file.path}")
    word_counts = file.optional("counts", np.int64, len(words))
    file.check(word_counts is None or word_counts.min() >= 0, "a count is negative")
    lexicon = Lexicon(words, contexts, word_counts, saved_tokenizer(file), read_phrases(file))
    rows = SparseRows.read(file, np.float64, len(words), len(contexts))
    counts = Cooccurrence(
        _lexicon=lexicon,
        _rows=rows,
        _options=file.field("options", dict),
        _is_pruned=file.optional_field("is_pruned", bool | None),
    )
    if is_symmetric(counts):  # trainers use the rows as the columns, and draw from any that is referred to
        filled, columns = np.diff(counts._rows.offsets) > 0, counts._rows.columns
        sound = all(filled[columns[i : i + (1 << 22)]].all() for i in range(0, len(columns), 1 << 22))
        file.check(sound, "its matrix is not symmetric")
    return counts
