"""This module holds the queries that dense and sparse word vectors share."""

import math
import operator
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastemb._base.arrays import finite_floats
from fastemb._base.cached import cached
from fastemb._base.errors import OPTION, OptionError, UnknownWordError
from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import SavedOptions
from fastemb._base.options import choice, real, whole
from fastemb._base.words import index_words
from fastemb._corpus.phrases import Phrases, read_phrases, with_phrases
from fastemb._models.discount import COUNT_OF_A_RAW_VECTOR, doubts_of, is_trained_on_text, sizes_of
from fastemb._models.gensim_names import missing_attribute
from fastemb._models.lengths import LEAST_PLAIN_SQUARE, unit_rows
from fastemb._models.ranking import SearchResult, nearest_rows, top_k
from fastemb._models.rows import Rows
from fastemb._models.terms import (
    Term,
    Terms,
    Word,
    are_integer_ids,
    as_word,
    as_words,
    is_several,
    pieces_of,
    spelled_as_in_text,
    spelling_hint,
    subtracted_terms,
    weighted_terms,
)
from fastemb._ranking.small_copies import Question
from fastemb._saved.container import Container, word_tensors
from fastemb._saved.layout import Tensors
from fastemb._saved.saveable import Saveable
from fastemb._tokens.tokenizer import TokenizerAttribute, describe_tokenizer, saved_tokenizer, tokenizer_of

ANALOGY_OBJECTIVES = ("3cosadd", "3cosmul")
COSMUL_EPSILON = 1e-6  # gensim's
_SCANS_BEFORE_INDEXING = 8


class Neighbor(NamedTuple):
    word: str
    score: float


class WordModel(Saveable):
    """A word model has a row for each word. Similarity is the cosine, which is 0 for a row of zeros."""

    words: list[str]
    counts: NDArray[np.int64] | None
    tokenizer = TokenizerAttribute()
    options: SavedOptions
    phrases: Phrases | None = None
    _stored: Rows
    _row_of: dict[str, int] | None = None
    _scans = 0
    _sized: tuple[NDArray[np.int64], NDArray[np.float32]] | None = None  # some counts, and their sizes

    @property
    def dim(self) -> int:
        """Return the length of a vector."""
        return self._stored.shape[1]

    if not TYPE_CHECKING:  # a type checker would take every attribute to exist

        def __getattr__(self, name: str) -> Any:
            raise missing_attribute(self, name)

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        if type(word) is str and self._row_of is not None:
            return word in self._row_of
        name = as_word(word)
        is_row_number = not isinstance(word, str) and not self._has_ids
        return not is_row_number and self._find(name) is not None

    @cached
    def _has_ids(self) -> bool:
        return are_integer_ids(self.words, tokenizer_of(self))

    def _as_word(self, term: Any) -> Any:
        """Return an id's word, which is its decimal string. Any other term stays as it is."""
        word = as_word(term)
        if isinstance(word, str) and not isinstance(term, str) and not self._has_ids:
            raise UnknownWordError(
                f"this model's words are not integer ids, so {word} names none of them; for the word pass "
                f"{word!r}, and for that row's word pass model.words[{word}]"
            )
        return word

    def __getitem__(self, words: Word | Iterable[Word]) -> NDArray[np.float32]:
        """Look up vectors, as in `vectors["cat"]` or `vectors[["cat", "dog"]]`.

        A word that the vocabulary lacks is first spelled as the model's tokenizer and phrases would spell it.
        Failing that, a model with subwords composes it from its n-grams.

        Args:
            words: A word, or several words.

        Returns:
            The word's vector, or a row for each word. In a list, a word with no known n-gram gives zeros.

        Raises:
            KeyError: A word has no vector. The message suggests close spellings.
        """
        row_of = self._row_of
        if type(words) is str and row_of and words in row_of:
            return self._stored.one(row_of[words])
        if is_several(words):
            return self._vectors([*words])
        vector = self._vectors([words])[0]
        if not vector.any() and as_in_model(self, words) not in self:
            raise UnknownWordError(f"{words!r} is not in the vocabulary, and none of its n-grams is known")
        return vector

    def _composed(self, words: list[str]) -> NDArray[np.float32] | None:
        """Return vectors for words outside the vocabulary, if the model can make any."""
        return None

    def _vectors(self, words: list[Any]) -> NDArray[np.float32]:
        row_of = self._row_of
        if row_of and {*map(type, words)} == {str} and all(map(row_of.__contains__, words)):
            return self._stored.take(np.fromiter(map(row_of.__getitem__, words), np.intp, len(words)))
        words = [*map(self._as_word, words)]
        rows = np.array([self._row_or_missing(word) for word in words], np.intp)
        vectors = self._stored.take(np.maximum(rows, 0))
        unknown = [word for word, row in zip(words, rows, strict=True) if row < 0]
        for word in unknown:
            if not isinstance(word, str):
                raise self._unknown(word)
        if unknown:
            composed = self._composed([as_in_model(self, word) for word in unknown])
            vectors[rows < 0] = [*map(self._mean_of_pieces, unknown)] if composed is None else composed
        return vectors

    def _mean_of_pieces(self, word: str) -> NDArray[np.float32]:
        rows = rows_of_pieces(self, word)
        if not rows:
            raise self._unknown(word)
        return self._stored.take(np.array(rows)).mean(axis=0)

    def _row_or_missing(self, term: object) -> int:
        """Return the term's row, or −1 if it has none."""
        row = self._find(term)
        if row is None and isinstance(term, str):
            row = self._find(spelled_as_in_text(term, tokenizer_of(self), self.phrases))
        return -1 if row is None else row

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} words, dim {self.dim:,}>"

    def _find(self, word: object) -> int | None:
        word = as_word(word)
        if not isinstance(word, str):
            return None
        if self._row_of is None:
            # A scan is twenty times cheaper than the index, and one lookup is often all there is.
            self._scans += 1
            if self._scans <= _SCANS_BEFORE_INDEXING:
                with suppress(ValueError):
                    return operator.indexOf(self.words, word)
                return None
            self._row_of = index_words(self.words)
        return self._row_of.get(word)

    def _unknown(self, word: object) -> UnknownWordError:
        if not isinstance(word, str):
            return UnknownWordError(f"expected a word as a string or an integer, not {word!r:.60}")
        return UnknownWordError(f"{word!r} is not in the vocabulary", lambda: spelling_hint(word, self.words))

    def index(self, word: Word) -> int:
        """Find a word's row in `matrix`.

        Args:
            word: The word, exactly as the vocabulary spells it.

        Returns:
            The number of the row.

        Raises:
            KeyError: The word is not in the vocabulary.
        """
        name = self._as_word(word)
        row = self._find(name)
        if row is None:
            raise self._unknown(name)
        return row

    def _vector(self, term: Term) -> NDArray[np.float32]:
        term = self._as_word(term)
        return finite_floats(self[term] if isinstance(term, str) else term, "a vector", 1, self.dim)

    def _unit(self, term: Term) -> NDArray[np.float32]:
        return unit_rows(self._vector(term)[None])[0]

    def _searched(self, max_vocab: int | None) -> int:
        return len(self) if max_vocab is None else min(len(self), whole("max_vocab", max_vocab))

    def _rows_among(self, terms: Iterable[Term]) -> set[int]:
        """Return the rows that some terms name, which are no answers to them."""
        rows = set()
        for term in terms:
            row = self._row_or_missing(term)
            if row >= 0:
                rows.add(row)
            elif isinstance(term, str):
                rows.update(rows_of_pieces(self, term))
        return rows

    def _neighbors(self, best: SearchResult, excluded: set[int], k: int) -> list[Neighbor]:
        ranked = zip(best.ids[0].tolist(), best.scores[0].tolist(), strict=True)
        return [Neighbor(self.words[row], score) for row, score in ranked if row not in excluded][:k]

    def similarity(self, first: Term, second: Term) -> float:
        """Measure how similar two words are.

        Args:
            first: A word or a vector.
            second: Another word or vector.

        Returns:
            Their cosine, from −1 to 1.

        Raises:
            KeyError: A word has no vector.
            ValueError: A vector has the wrong length, or is not finite.
        """
        row_of = self._row_of
        if type(first) is str and type(second) is str and row_of and first in row_of and second in row_of:
            one, other = self._stored.two(row_of[first], row_of[second])
        else:
            one = self._vector(first)
            other = self._vector(second)
        squares = float(np.vdot(one, one)) * float(np.vdot(other, other))
        if LEAST_PLAIN_SQUARE < squares < 1 / LEAST_PLAIN_SQUARE:
            cosine = float(one.dot(other)) / math.sqrt(squares)
        else:
            cosine = float(self._unit(first) @ self._unit(second))
        return cosine if -1 < cosine < 1 else math.copysign(1, cosine)

    @checks_keywords
    def most_similar(
        self,
        query: Terms = None,
        *,
        positive: Terms = (),
        negative: Terms = (),
        k: int = 10,
        max_vocab: int | None = None,
        discount: float | None = None,
    ) -> list[Neighbor]:
        """Find the words that are nearest to a word, to a vector, or to a signed sum of them.

        Args:
            query: A word, a vector of floats, or a list of them. In a list, a pair such as ("king", 2) gives
                its term a weight. An integer is an id, in a model of ids.
            positive: Further terms to add.
            negative: Terms to subtract. Their weights cannot be negative.
            k: The number of words to return.
            max_vocab: Search only this many of the first words.
            discount: How strongly to discount rare neighbours, whose vectors are noisy. 0 gives plain
                cosines. The default is 1 for a model that we trained on running text, and 0 for any other.

        Returns:
            Named tuples (word, score), best first and without the given words. The score is the cosine times
            n / (n + `discount` × ⁴√q), where n is the neighbour's count and q that of the rarest given word.

        Raises:
            KeyError: A word has no vector.
            ValueError: There is no term, a vector has the wrong length, or `discount` lacks counts.
        """
        terms = weighted_terms(query, self.dim) + weighted_terms(positive, self.dim)
        terms += subtracted_terms(negative, self.dim)
        if not terms:
            raise OptionError("most_similar needs a word or a vector")
        target = unit_rows(reduce(np.add, (weight * self._unit(term) for term, weight in terms))[None])
        excluded = self._rows_among(term for term, _ in terms)
        question = Question(target, whole("k", k) + len(excluded), self._searched(max_vocab))
        discount = discount_of(self, discount)
        if discount:
            assert self.counts is not None
            count = min((self.counts[row] for row in excluded), default=COUNT_OF_A_RAW_VECTOR)
            question = question._replace(sizes=self._sizes(), doubts=doubts_of([count], discount))
        return self._neighbors(nearest_rows(self._stored, question, None), excluded, k)

    def _sizes(self) -> NDArray[np.float32]:
        assert self.counts is not None
        if self._sized is None or self._sized[0] is not self.counts:
            self._sized = self.counts, sizes_of(self.counts)
        return self._sized[1]

    @checks_keywords
    def analogy(
        self,
        a: Word,
        b: Word,
        c: Word,
        *,
        k: int = 1,
        objective: str = "3cosadd",
        max_vocab: int | None = None,
    ) -> list[Neighbor]:
        """Answer the question "`a` is to `b` as `c` is to what?".

        Args:
            a: The first word, such as "man".
            b: The word that goes with it, such as "king".
            c: The word whose partner is sought, such as "woman".
            k: The number of answers to return.
            objective: "3cosadd" or "3cosmul" (Levy and Goldberg, 2014).
            max_vocab: Search only this many of the first words.

        Returns:
            Named tuples (word, score), best first and without the three given words.

        Raises:
            KeyError: A word has no vector.
        """
        a, b, c = map(self._as_word, (a, b, c))
        if choice("objective", objective, ANALOGY_OBJECTIVES) == "3cosadd":
            return self.most_similar(positive=[b, c], negative=[a], k=k, max_vocab=max_vocab, discount=0)
        units = np.stack([self._unit(word) for word in (a, b, c)])
        shifted = ((block + 1) / 2 for block in self._stored.cosine_blocks(units, self._searched(max_vocab)))
        scores = (own[1:2] * own[2] / (own[0] + COSMUL_EPSILON) for own in shifted)
        excluded = self._rows_among((a, b, c))
        return self._neighbors(top_k(scores, 1, whole("k", k) + len(excluded)), excluded, k)

    def doesnt_match(self, words: Iterable[Word]) -> str:
        """Find the odd one out among some words.

        Args:
            words: Three words or more.

        Returns:
            The word that is furthest from the mean of them all.

        Raises:
            KeyError: A word has no vector.
            ValueError: There are fewer than three words.
        """
        listed = words_in(self, words)
        if len(listed) < 3:
            raise OptionError(f"doesnt_match needs three words or more, not {len(listed)}")
        vectors = self._vectors(listed)
        for row in np.flatnonzero(~vectors.any(axis=1)).tolist():
            self._vector(listed[row])  # which refuses a word that has no known n-gram
        units = unit_rows(vectors)
        return listed[(units @ units.sum(axis=0)).argmin()]

    @checks_keywords
    def search(
        self, queries: ArrayLike, *, k: int = 10, max_vocab: int | None = None, threads: int | None = None
    ) -> SearchResult:
        """Find the nearest words to many vectors at once. The search is exact.

        Args:
            queries: An array of the shape (n, dim).
            k: The number of words for each query. It is capped at the number of words searched.
            max_vocab: Search only this many of the first words.

        Returns:
            A record with two arrays of the shape (n, k), best first. `ids` has the words' row numbers, and
            `scores` has their cosines.

        Raises:
            ValueError: `queries` has another shape, or is not finite.
        """
        searched = self._searched(max_vocab)
        dense = queries.toarray() if hasattr(queries, "toarray") else queries
        units = unit_rows(finite_floats(dense, "queries", 2, self.dim))
        return nearest_rows(self._stored, Question(units, whole("k", k), searched), threads)


def as_in_model(model: WordModel, term: Any) -> Any:
    """Spell a word that the model lacks as the model's text was spelled. Any other term stays as it is."""
    word = model._as_word(term)
    if not isinstance(term, str) or word in model:
        return word
    return spelled_as_in_text(word, tokenizer_of(model), model.phrases)


def rows_of_pieces(model: WordModel, word: str) -> list[int]:
    """Return the rows of the pieces that the model's tokenizer cuts a word into, if it has them all."""
    rows = [*map(model._row_or_missing, pieces_of(word, tokenizer_of(model)))]
    return [] if -1 in rows else rows


def words_in(model: WordModel, terms: Iterable[Word]) -> list[str]:
    """Return a caller's words as strings. Integers are allowed only if the model's words are ids."""
    return as_words([*map(model._as_word, terms)] if is_several(terms) else terms)


def discount_of(model: WordModel, given: float | None = None) -> float:
    """Return the discount for the model's rare neighbours: the given one, or else its default."""
    if given is None:
        return float(model.counts is not None and is_trained_on_text(model.options) and not model._has_ids)
    discount = real("discount", given, 0, 1e6)
    if discount and model.counts is None:
        raise OptionError(
            f"{OPTION.discount} needs the words' counts, and this model lacks them; load it with `vocab`"
        )
    return discount


def one_or_more_words(model: WordModel, terms: Word | Iterable[Word]) -> list[str]:
    """Return a caller's words as `words_in` does, where a single word stands for a list of one."""
    listed: Any = terms if is_several(terms) else [terms]
    return words_in(model, listed)


def rows_of(model: WordModel) -> Rows:
    return model._stored


def vocabulary_parts(model: WordModel) -> tuple[Tensors, SavedOptions]:
    """Return the tensors and the fields that every saved word model has."""
    tensors = {**word_tensors("words", model.words), "counts": model.counts}
    fields = {"tokenizer": describe_tokenizer(tokenizer_of(model)), "options": model.options}
    return with_phrases(tensors, fields, model.phrases)


def read_vocabulary(model: WordModel, file: Container) -> None:
    model.words = file.words("words")
    model.counts = file.optional("counts", np.int64, len(model.words))
    file.check(model.words, "it has no words")
    file.check(model.counts is None or model.counts.min() >= 0, "a count is negative")
    model.tokenizer, model.options = saved_tokenizer(file), file.field("options", dict)
    model.phrases = read_phrases(file)
