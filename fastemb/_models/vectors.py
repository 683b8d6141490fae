"""`Vectors` holds dense word vectors."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastemb._base.arrays import finite_floats, read_only
from fastemb._base.errors import ArgumentTypeError, DataError, OptionError, warn
from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import SavedOptions
from fastemb._base.options import choice, whole
from fastemb._base.resources import Resources
from fastemb._base.threads import blas_threads
from fastemb._base.words import index_words, positions_in, word_bytes, word_list
from fastemb._corpus.lexicon import Lexicon
from fastemb._corpus.phrases import phrases_among
from fastemb._counts.cooccurrence import Cooccurrence, cells_of
from fastemb._models.axes import projections
from fastemb._models.dense_rows import DTYPES, DenseRows, beyond_callers_reach, handed_over
from fastemb._models.ngram_fitting import FitKeywords, FitOptions, fit_ngrams
from fastemb._models.ngram_table import NgramTable
from fastemb._models.ranking import top_k
from fastemb._models.recommending import CosineRecommender, Recommender, has_two_sides_named_alike
from fastemb._models.terms import Word
from fastemb._models.word_model import (
    Neighbor,
    WordModel,
    one_or_more_words,
    read_vocabulary,
    vocabulary_parts,
    words_in,
)
from fastemb._saved.container import Container, SavedContents, word_tensors
from fastemb._saved.layout import Tensors
from fastemb._saved.mapping import with_checked_arrays
from fastemb._tokens.frequencies import noise_distribution
from fastemb._tokens.splitting import MAX_TOKEN_BYTES
from fastemb._tokens.tokenizer import TOKENIZERS, tokenizer_of


def _checked_counts(counts: ArrayLike, length: int) -> NDArray[np.int64]:
    array = np.asarray(counts)
    if array.shape != (length,) or array.dtype.kind not in "iuf":
        raise DataError(f"counts must be {length} numbers, one for each word")
    if not ((array >= 0) & (array < 2**63) & (array == np.round(array))).all():
        raise DataError("counts must be whole numbers that are not negative")
    return read_only(array.astype(np.int64))


@with_checked_arrays("context_matrix")
class Vectors(WordModel):
    """This class holds dense word vectors. The trainers and `load` return it, and any matrix can make one.

    Row i of `matrix` belongs to `words[i]`. Similarity is the cosine, and a row of zeros has the cosine 0
    with everything. `len(vectors)`, `word in vectors` and iteration go by the vocabulary.

    Args:
        words: The vocabulary.
        matrix: A row for each word.
        counts: How often each word occurs, if that is known.
        context_matrix: A context vector for each of `contexts`.
        contexts: The names of the rows of `context_matrix`. By default they are the words.
        tokenizer: "words" or "whitespace", which tells how a query or a sentence is split for this model.

    Attributes:
        words (list[str]): The vocabulary.
        counts (ndarray | None): How often each word occurs.
        context_matrix (ndarray | None): The context vectors, which are read-only.
        contexts (list[str] | None): The names of their rows.
        singular_values (ndarray | None): Those of a model from `train_svd`.
        losses (list[float]): The mean loss of each epoch.
        options (dict): How the model was trained.
        tokenizer (str | None): The name of the tokenizer.
        phrases (Phrases | None): The phrases that were joined in its text.

    Raises:
        ValueError: A word is repeated, a number is not finite, or the shapes do not fit.
    """

    saved_kind = "vectors"
    _stored: DenseRows
    _decoded: NDArray[np.float32] | None = None
    _ngrams: NgramTable | None = None
    _context_totals: NDArray[np.float64] | None = None  # where `counts` does not tell them
    _recommender: Recommender | None = None
    context_matrix: NDArray[np.float32] | None
    contexts: list[str] | None
    singular_values: NDArray[np.float64] | None
    losses: list[float]

    def __init__(
        self,
        words: Iterable[str],
        matrix: ArrayLike,
        counts: ArrayLike | None = None,
        *,
        context_matrix: ArrayLike | None = None,
        contexts: Iterable[str] | None = None,
        tokenizer: str | None = None,
    ) -> None:
        self.words = word_list(words)
        self._row_of = index_words(self.words)
        self._stored = matrix if isinstance(matrix, DenseRows) else DenseRows(beyond_callers_reach(matrix))
        if len(self._stored) != len(self.words) or not self._stored.values.size:
            raise DataError(
                f"matrix needs one row for each word and cannot be empty; there are {len(self.words):,} "
                f"words and its shape is {self._stored.shape}"
            )
        self.counts = None if counts is None else _checked_counts(counts, len(self.words))
        self.tokenizer = None if tokenizer is None else choice("tokenizer", tokenizer, TOKENIZERS)
        self.context_matrix = self.contexts = self.singular_values = None
        self.options, self.losses = {}, []
        if context_matrix is not None:
            self.context_matrix = read_only(finite_floats(context_matrix, "context_matrix", 2, self.dim))
            self.contexts = self.words if contexts is None else word_list(contexts, "contexts")
            if self.contexts == self.words:
                self.contexts = self.words
            else:
                index_words(self.contexts, "contexts")
            if len(self.context_matrix) != len(self.contexts):
                raise DataError(
                    f"context_matrix needs one row for each of the {len(self.contexts):,} contexts"
                )
        elif contexts is not None:
            raise DataError("contexts were given without a context_matrix")

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Share the read-only arrays, so that scikit-learn's `clone` does not copy a large model."""
        twin = copy.copy(self)
        twin.words, twin.options, twin.losses = [*self.words], copy.deepcopy(self.options), [*self.losses]
        twin.contexts = twin.words if self.contexts is self.words else copy.copy(self.contexts)
        return twin

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(state)
        if "matrix" in state:  # pickled by version 0.1
            self._stored = DenseRows(vars(self).pop("matrix"))

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_decoded": None, "_recommender": None, "_sized": None}

    @property
    def matrix(self) -> NDArray[np.float32]:
        """Return the vectors as a read-only float32 array.

        A float16 or int8 model makes this copy at the first use, and keeps it.
        """
        if self.dtype == "float32":
            return self._stored.values
        if self._decoded is None:
            self._decoded = read_only(self._stored.take(slice(None)))
        return self._decoded

    @property
    def dtype(self) -> str:
        """Tell how the rows are stored: "float32", "float16" or "int8"."""
        return self._stored.dtype

    @property
    def subwords(self) -> tuple[int, int] | None:
        """Return the lengths of the shortest and the longest n-gram, if the model has any."""
        return (self._ngrams.scheme.shortest, self._ngrams.scheme.longest) if self._ngrams else None

    def __repr__(self) -> str:
        extras = [", subwords"] * bool(self._ngrams) + [f", {self.dtype}"] * (self.dtype != "float32")
        return f"{super().__repr__()[:-1]}{''.join(extras)}>"

    def _composed(self, words: list[str]) -> NDArray[np.float32] | None:
        if self._ngrams is None:
            return None
        too_long = [word for word in words if len(word_bytes(word)) > MAX_TOKEN_BYTES]
        if too_long:
            raise DataError(
                f"a word may have {MAX_TOKEN_BYTES:,} bytes, and {too_long[0][:30]!r}... has more"
            )
        return self._ngrams.compose(words)

    @checks_keywords
    def predict(self, words: Any, *, k: int = 10, max_vocab: int | None = None) -> list[Neighbor]:
        """Find the words that are likeliest to stand near the given ones.

        Args:
            words: A word or several words. Their mean vector is w.
            k: The number of words to return.
            max_vocab: Search only this many of the first words.

        Returns:
            Named tuples (word, score), best first and without the given words. The score of a context c is
            w·c + log noise(c).

        Raises:
            KeyError: A word has no vector.
            ValueError: The model lacks context vectors or counts.
        """
        if self.context_matrix is None or self.contexts is not self.words or self.counts is None:
            raise DataError(
                "predict needs a context vector and a count for each word, and this model lacks them"
            )
        given = one_or_more_words(self, words)
        if not given:
            raise OptionError("predict needs a word")
        mean, searched = np.mean([self._vector(word) for word in given], axis=0), self._searched(max_vocab)
        log_noise = self._log_noise(np.maximum(self.counts, 1))
        scores = self.context_matrix[:searched] @ mean + log_noise[:searched]
        excluded = self._rows_among(given)
        return self._neighbors(top_k([scores[None]], 1, whole("k", k) + len(excluded)), excluded, k)

    def project(
        self, words: Iterable[Word], toward: Iterable[Word], away_from: Iterable[Word]
    ) -> NDArray[np.float32]:
        """Place words on an axis between two poles, such as one from "he" to "she".

        A pole is the mean of its words' vectors, each at length 1.

        Args:
            words: The words to place.
            toward: The words of the pole at the positive end.
            away_from: The words of the pole at the negative end.

        Returns:
            Each word's cosine with the axis, from −1 to 1 and in the order of `words`.

        Raises:
            KeyError: A word has no vector.
            ValueError: A list is empty, or the two poles are the same.
        """
        return projections(self, words, toward, away_from)

    def _log_noise(self, totals: NDArray[Any]) -> NDArray[np.float32]:
        # NCE's w·c is log P(w|c), so there the contexts' own frequencies take the noise's place.
        exponent: Any = self.options.get("noise_exponent", self.options.get("smoothing", 0.75))
        noise = noise_distribution(totals, 1 if self.options.get("objective") == "nce" else exponent)
        return np.log(np.maximum(noise, 1e-300)).astype(np.float32)

    @checks_keywords
    def recommend(
        self,
        baskets: Iterable[Iterable[Word]],
        *,
        k: int = 10,
        among: Iterable[Word] | None = None,
        side: str | None = None,
        exclude: Cooccurrence | None = None,
        threads: int | None = None,
    ) -> list[list[Neighbor]]:
        """Find the items that would best complete each basket.

        Args:
            baskets: A list of names for each basket. Unknown names are skipped. For a model of (user, item,
                count) triples, a basket may hold users as well as items.
            k: The number of items to return for each basket.
            among: The items that may be offered. By default all may.
            side: "items" or "users". It is needed only for a name that is both.
            exclude: Counts of users and items. No user is offered an item that they have there.

        Returns:
            For each basket, named tuples (word, score), best first and without the basket's own items. The
            score is the item's probability given each member, summed over the members.

        Raises:
            ValueError: The model lacks context vectors or is from GloVe, or a name needs `side`.
        """
        if self._recommender is None:
            self._recommender = self._new_recommender()
        with blas_threads(threads):
            return [*self._recommender.best(baskets, whole("k", k), among, side, exclude)]

    def _new_recommender(self) -> Recommender:
        totals: Any = self._context_totals
        if totals is None and self.counts is not None and self.contexts is self.words:
            totals = np.maximum(self.counts, 1)
        if self.context_matrix is None or self.contexts is None or totals is None:
            problem = "a context vector and a count for each item, and this model lacks them"
            raise DataError(f"recommend needs {problem}; use a model as it was trained, or train it again")
        method = self.options.get("method")
        if method == "glove":
            raise DataError("GloVe's vectors give no probabilities; for recommend, use train_weighted")
        lexicon = Lexicon(self.words, self.contexts, None, tokenizer_of(self), self.phrases)
        has_two_sides = self.contexts is not self.words or bool(self.options.get("two_sides"))
        kind = CosineRecommender if method == "svd" else Recommender
        return kind(lexicon, has_two_sides, self._stored, self.context_matrix, self._log_noise(totals))

    def _derived(self, words: list[str], rows: Any, counts: Any, **parts: Any) -> "Vectors":
        derived = Vectors(words, rows, counts, **parts)
        derived.tokenizer = tokenizer_of(self)
        derived.options, derived.losses = dict(self.options), [*self.losses]
        derived.singular_values, derived.phrases = self.singular_values, self.phrases
        derived._ngrams = self._ngrams and self._ngrams.converted(derived.dtype)
        if self._context_totals is not None and self.contexts and derived.contexts:
            derived._context_totals = self._context_totals[positions_in(self.contexts, derived.contexts)]
        return derived

    def subset(self, words: Iterable[Word]) -> "Vectors":
        """Make a model of some of the words.

        Args:
            words: The words to keep, exactly as the vocabulary spells them.

        Returns:
            A model of these words in this order. It keeps their phrases and all the n-grams.

        Raises:
            KeyError: A word is not in the vocabulary.
        """
        names = words_in(self, words)
        rows = np.array([self.index(word) for word in names], np.intp)
        context_matrix, contexts = self.context_matrix, self.contexts
        if context_matrix is not None and contexts is self.words:
            context_matrix, contexts = context_matrix[rows], None
        counts = None if self.counts is None else self.counts[rows]
        subset = self._derived(
            names, self._stored.subset(rows), counts, context_matrix=context_matrix, contexts=contexts
        )
        subset.phrases = phrases_among(self.phrases, names)
        return subset

    def compact(self, *, dtype: str = "float32") -> "Vectors":
        """Make a smaller model to ship, without context vectors.

        Args:
            dtype: How to store the rows: "float32", "float16" or "int8".

        Returns:
            The smaller model.

        Raises:
            ValueError: `dtype` is none of those.
        """
        return self._derived(self.words, self._stored.converted(choice("dtype", dtype, DTYPES)), self.counts)

    def with_context(self) -> "Vectors":
        """Add each word's context vector to its word vector (Pennington, Socher and Manning, 2014).

        Returns:
            A model whose rows are those sums.

        Raises:
            ValueError: The model does not have a context vector for each word.
        """
        if self.context_matrix is None or self.contexts is not self.words:
            raise DataError("with_context needs a context vector for each word, and this model has none")
        summed = self._derived(self.words, handed_over(self.matrix + self.context_matrix), self.counts)
        summed.options["with_context"], summed.singular_values = True, None
        return summed

    @checks_keywords
    def with_subwords(self, **keywords: Unpack[FitKeywords]) -> "Vectors":
        """Fit character n-grams to these vectors, so that unknown words get a vector too.

        Each known word keeps its length, and turns toward the vector that its n-grams predict. A model
        without counts is taken to be sorted from the most frequent word down.

        Keyword Args:
            subwords: The lengths of the shortest and the longest n-gram. The default is (3, 6).
            buckets: The size of the n-grams' hash table. The default is 2,000,000.
            strength: Scales how far the known words turn. The default is 1, and 0 leaves them as they are.

        Returns:
            A new model, which has no context vectors. The new n-grams replace any earlier ones.

        Raises:
            ValueError: An option is out of range.
            MemoryError: The result is known not to fit in memory.
        """
        options = FitOptions().updated(keywords)
        resources = Resources.of(keywords)
        scheme = options.scheme.suited_to(self.words, tokenizer_of(self))
        matrix, table = fit_ngrams(self.words, self.counts, self._stored, scheme, options.strength, resources)
        rows = handed_over(matrix) if options.strength else self._stored
        fitted = self._derived(self.words, rows.converted(self.dtype), self.counts)
        fitted.options |= scheme.saved() | {"subword_strength": options.strength}
        fitted.singular_values = None
        return with_ngrams(fitted, table.converted(self.dtype))

    def _saved_contents(self) -> SavedContents:
        return SavedContents(self.saved_kind, *saved_parts(self))


def vectors_of(lexicon: Lexicon, rows: NDArray[np.float32], contexts: NDArray[np.float32] | None) -> Vectors:
    """Make a model that takes over the matrices without copying them."""
    words, counts, names = lexicon.words, lexicon.counts, None if contexts is None else lexicon.contexts
    vectors = Vectors(words, handed_over(rows), counts, context_matrix=contexts, contexts=names)
    vectors.tokenizer, vectors.phrases = lexicon.tokenizer, lexicon.phrases
    return vectors


def dense_rows_of(vectors: Vectors) -> DenseRows:
    return vectors._stored


def ngrams_of(model: object) -> NgramTable | None:
    return model._ngrams if isinstance(model, Vectors) else None


def with_ngrams(vectors: Vectors, table: NgramTable | None) -> Vectors:
    """Give the table of n-grams to vectors that have just been made."""
    vectors._ngrams = table
    return vectors


def with_context_totals(vectors: Vectors, counts: Cooccurrence, threads: int) -> Vectors:
    """Give vectors that have just been made of these counts what `recommend` needs, if they lack it."""
    if vectors.contexts and (vectors.counts is None or vectors.contexts is not vectors.words):
        places = positions_in(counts.contexts, vectors.contexts)
        if has_two_sides_named_alike(counts):
            vectors.options["two_sides"] = True
        vectors._context_totals = cells_of(counts).marginals(threads=threads)[1][places] * (places >= 0)
    return vectors


def with_rows(
    vectors: Vectors,
    rows: DenseRows,
    ngram_rows: DenseRows | None,
    contexts: NDArray[np.float32] | None = None,
) -> Vectors:
    """Return the same model with its rows in another space."""
    names = None if contexts is None else vectors.contexts
    moved = vectors._derived(vectors.words, rows, vectors.counts, context_matrix=contexts, contexts=names)
    moved.singular_values, table = None, vectors._ngrams
    return with_ngrams(
        moved, None if table is None or ngram_rows is None else replace(table, rows=ngram_rows)
    )


def warn_if_ngrams_are_lost(model: object, loser: str, advice: str = "") -> None:
    if ngrams_of(model):
        warn(f"{loser} drops the subwords, so only the words of the vocabulary keep a vector{advice}")


def saved_parts(vectors: Vectors, *, contexts: bool = True) -> tuple[Tensors, SavedOptions]:
    tensors, fields = vocabulary_parts(vectors)
    tensors = {
        **tensors,
        **vectors._stored.tensors("matrix"),
        "context_matrix": vectors.context_matrix if contexts else None,
        "contexts.totals": vectors._context_totals if contexts else None,
        "singular_values": vectors.singular_values,
        "losses": np.array(vectors.losses, np.float64),
    }
    if contexts and vectors.contexts is not None and vectors.contexts is not vectors.words:
        tensors |= word_tensors("contexts", vectors.contexts)
    if vectors._ngrams:
        tensors, fields = {**tensors, **vectors._ngrams.tensors()}, fields | vectors._ngrams.scheme.saved()
    return tensors, fields | ({} if vectors.dtype == "float32" else {"dtype": vectors.dtype})


def read_saved_vectors(file: Container) -> Vectors:
    """Read a saved model without touching any row, so that a large one opens at once."""
    vectors = Vectors.__new__(Vectors)
    read_vocabulary(vectors, file)
    vectors._stored = DenseRows.read(file, "matrix", len(vectors.words), None)
    file.check(vectors.dim, "its matrix is empty")
    vectors._ngrams = NgramTable.read(file, vectors.dim)
    contexts = file.words("contexts") if "contexts.bytes" in file else vectors.words
    vectors.context_matrix = vectors.contexts = None
    if "context_matrix" in file:
        vectors.context_matrix = file.large_tensor("context_matrix", np.float32, len(contexts), vectors.dim)
        vectors.contexts = contexts
    vectors._context_totals = totals = file.optional("contexts.totals", np.float64, len(contexts))
    file.check(
        totals is None or (totals.min() >= 0 and 0 < totals.sum() < np.inf), "its totals are not counts"
    )
    vectors.singular_values = file.optional("singular_values", np.float64, vectors.dim)
    vectors.losses = file.tensor("losses", np.float64, None).tolist()
    return vectors


def require_dense(vectors: object, user: str) -> None:
    if not isinstance(vectors, Vectors):
        raise ArgumentTypeError(f"{user} needs dense Vectors (see fastemb.load), not {vectors!r:.60}")
