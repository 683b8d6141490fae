"""A text is searched by its terms. Each of its units, such as a word, has a few of them."""

import operator
import re
import unicodedata
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.words import pack_words
from fastemb._input.decoding import count_lines
from fastemb._search.folding import DEFAULT_LANGUAGE, in_plain_letters, stemmer_for
from fastemb._tokens.characters import character_table, normalised
from fastemb._tokens.keys import Keys, keys_of
from fastemb._tokens.splitting import Tokenizer

NO_TERM = 0
# A query's exact spelling counts this much beside its stem, which is enough to rank it first.
_EXACT_WEIGHT = 0.2
_WEIGHTS_BY_STEMS = np.array([[1, 0, 0], [_EXACT_WEIGHT, 1, 0], [_EXACT_WEIGHT, 0.5, 0.5]], np.float32)
_WEIGHTS_OF_KINDS = np.array([1, 0.5, 0.5, 1], np.float32)  # of a word, a part, a compound and a sign
# People ask with these words. Many collections seldom have them, so BM25 would take them for the topic.
_WORDS_OF_ASKING = (
    "i me my we our you your i'm i'd i've am what which who whom whose where when why how do does did can "
    "could would should will shall please any anyone anything some about there this these those"
)
_ASKING_WEIGHT = 0.1
_UNITS_WORTH_SORTING = 32  # to stem each once
_UNICODE_RULES = 3  # the version of the word tokenizer whose normal form the keys are made of
# Half-width kana and wide punctuation must be plain before they can be paired or can join words.
_OTHER_WIDTHS = re.compile("[\uff03\uff0b\uff0d-\uff0f\uff20\uff3f\uff66-\uff9f]+")
_FULL_OR_HALF_WIDTH = re.compile(b"\xef[\xbc-\xbe]")  # in UTF-8
_GLUE_AFTER_A_LETTER = re.compile(r"[-.'_&/:@=\\\u2019\u2010\u2011\u200c\u200d](?<!\d.)")


class Units(NamedTuple):
    """These are the units of some texts, back to back, with the end of each text's, and each text's length.

    `rows` has each unit's key, its bounds in `data` and its kind, as the kernel lists them.
    """

    keys: Keys
    ends: NDArray[np.int64]
    lengths: NDArray[np.int32]
    data: NDArray[np.uint8]
    rows: NDArray[np.int64]


class QueryTerms(NamedTuple):
    """These are the distinct terms of some queries, back to back, with how much each counts.

    The `marks` are those of `mark_decisive`.
    """

    lengths: NDArray[np.int32]  # of the queries, in words
    owners: NDArray[np.int64]  # the query of each term
    keys: Keys
    weights: NDArray[np.float32]
    marks: NDArray[np.uint8]

    def of(self, start: int, stop: int) -> "QueryTerms":
        """Return the terms of a span of the queries."""
        own = slice(*np.searchsorted(self.owners, [start, stop]))
        return QueryTerms(
            self.lengths[start:stop],
            self.owners[own] - start,
            self.keys[own],
            self.weights[own],
            self.marks[own],
        )


class TermRules(ABC):
    """An index keeps the rules by which its texts became terms, for its queries and for later texts."""

    @abstractmethod
    def units(self, lines: bytes) -> Units: ...

    @abstractmethod
    def terms_of(self, units: Units, places: NDArray[np.integer]) -> Keys:
        """Return a row of terms for each of these units, which is filled up with NO_TERM."""

    @abstractmethod
    def _weights_of(self, units: Units, terms: Keys) -> NDArray[np.float32]:
        """Return how much each term of each unit counts in a query."""

    def spellings(self, units: Units) -> NDArray[np.bool_]:
        """Tell which units a text has wherever it has their text. Their keys are among its terms."""
        return np.ones(len(units.keys), np.bool_)

    def of_queries(self, lines: bytes) -> QueryTerms:
        units = self.units(lines)
        if len(units.keys) < _UNITS_WORTH_SORTING:
            terms = self.terms_of(units, np.arange(len(units.keys)))
        else:
            _, firsts, numbers = np.unique(units.keys, return_index=True, return_inverse=True)
            terms = self.terms_of(units, firsts)[numbers]
        unit_marks = np.empty(len(terms), np.uint8)
        _kernels.units.mark_decisive(units.data, character_table(), units.rows, units.ends, unit_marks)

        owners = np.empty(terms.size, np.int64)
        keys = np.empty(terms.size, np.int64)
        weights = np.empty(terms.size, np.float32)
        marks = np.empty(terms.size, np.uint8)
        slots = np.full(2 << terms.size.bit_length(), -1, np.int32)
        of_units = (terms, self._weights_of(units, terms), unit_marks)
        count = _kernels.keywords.merge_terms(of_units, units.ends, slots, (owners, keys, weights, marks))
        return QueryTerms(units.lengths, owners[:count], keys[:count], weights[:count], marks[:count])


@dataclass(frozen=True)
class TokenTerms(TermRules):
    """Each token of the encoder is a term, as in the indexes of release 0.3."""

    tokenizer: Tokenizer

    def units(self, lines: bytes) -> Units:
        tokens = self.tokenizer.split(lines)
        is_line_end = np.diff(tokens.offsets) == 0
        lengths = np.diff(np.flatnonzero(is_line_end), prepend=-1) - 1
        keys = keys_of(tokens)
        kinds = np.full(len(keys), _kernels.units.WORD)
        rows = np.column_stack([keys, tokens.offsets[:-1], tokens.offsets[1:], kinds])[~is_line_end]
        return Units(keys[~is_line_end], np.cumsum(lengths), lengths.astype(np.int32), tokens.text, rows)

    def terms_of(self, units: Units, places: NDArray[np.integer]) -> Keys:
        return units.keys[places, None]

    def _weights_of(self, units: Units, terms: Keys) -> NDArray[np.float32]:
        return np.ones(terms.shape, np.float32)


def _loose_keys(data: NDArray[np.uint8], spans: NDArray[np.int64]) -> Keys:
    keys = np.empty(len(spans), np.int64)
    _kernels.units.hash_loosely(data, character_table(), spans, keys)
    return keys


def _keys_of(stems: list[str]) -> Keys:
    text = "\n".join(stems)
    if not text.isascii():
        normalised(text.encode(), _UNICODE_RULES, lower=False)  # so that the table knows its characters
    data, offsets = pack_words(stems)
    return _loose_keys(data, offsets.repeat(2)[1:-1].reshape(-1, 2))


@dataclass(frozen=True)
class WordTerms(TermRules):
    """A unit's terms are its exact spelling in lower case, and its stem in plain letters."""

    language: str | None

    def units(self, lines: bytes) -> Units:
        if _FULL_OR_HALF_WIDTH.search(lines):
            lines = _OTHER_WIDTHS.sub(
                lambda run: unicodedata.normalize("NFKC", run[0]), lines.decode()
            ).encode()
        data = normalised(lines, _UNICODE_RULES, lower=False)
        rows = np.empty((2 * len(data), 4), np.int64)
        ends = np.empty(count_lines(lines), np.int64)
        lengths = np.empty(len(ends), np.int32)
        rows = rows[: _kernels.units.find_units(data, character_table(), rows, ends, lengths)]
        return Units(rows[:, _kernels.units.KEY].copy(), ends, lengths, data, rows)

    def _keys_of_stems(self, lines: str) -> tuple[Keys, Keys]:
        """Return each line's stem as it is found after folding, and another if it is found before.

        The first also matches a query without accents. Only the second suits a stemmer that needs them.
        """
        stem = stemmer_for(self.language)
        lower = lines.lower()
        plain = in_plain_letters(lower)
        plain_words = _without_glue(plain)
        after = _keys_of(stem(plain_words))
        before = np.zeros(len(after), np.int64)
        if plain == lower or self.language is None:
            return after, before
        words = _without_glue(lower)
        marked = [*compress(range(len(words)), map(operator.ne, words, plain_words))]
        stems = in_plain_letters("\n".join(stem([words[place] for place in marked])))
        before[marked] = _keys_of(stems.split("\n"))
        return after, np.where(before == after, NO_TERM, before)

    def terms_of(self, units: Units, places: NDArray[np.integer]) -> Keys:
        rows = units.rows[places]
        terms = np.full((len(rows), 3), NO_TERM, np.int64)
        terms[:, 0] = units.keys[places]
        words = np.flatnonzero(rows[:, _kernels.units.KIND] != _kernels.units.SIGN)
        spans = np.ascontiguousarray(rows[words, _kernels.units.START : _kernels.units.STOP + 1])
        terms[words, 1] = _loose_keys(units.data, spans)

        chosen = np.empty(len(spans), np.int64)
        lines = np.empty(int((spans[:, 1] - spans[:, 0]).sum()) + len(spans), np.uint8)
        count, length = _kernels.units.copy_all_but_codes(units.data, spans, chosen, lines)
        if count:
            stemmed = words[chosen[:count]]
            terms[stemmed, 1], terms[stemmed, 2] = self._keys_of_stems(str(lines.data[: length - 1], "utf-8"))
        return terms

    def _weights_of(self, units: Units, terms: Keys) -> NDArray[np.float32]:
        stems = (terms[:, 1:] != NO_TERM).sum(axis=1)
        factors = _WEIGHTS_OF_KINDS[units.rows[:, _kernels.units.KIND]]
        if self.language == DEFAULT_LANGUAGE:
            asking = _keys_of_asking()
            factors[asking.take(asking.searchsorted(units.keys), mode="clip") == units.keys] *= _ASKING_WEIGHT
        return _WEIGHTS_BY_STEMS[stems] * factors[:, None]

    def spellings(self, units: Units) -> NDArray[np.bool_]:
        return units.rows[:, _kernels.units.KIND] != _kernels.units.COMPOUND  # it may be part of a longer one


@cache
def _keys_of_asking() -> Keys:
    return np.unique(WordTerms(None).units(f"{_WORDS_OF_ASKING}\n".encode()).keys)


def _without_glue(lines: str) -> list[str]:
    """Split the lines, and join the words of each compound, so that e-mails has the stem of email."""
    return _GLUE_AFTER_A_LETTER.sub("", lines).split("\n")
