"""Matching the tokens of a text to the rows of a model, whose words may be cased."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.words import pack_words
from fastemb._corpus.phrases import Phrases, joiners, words_of
from fastemb._tokens.characters import fold
from fastemb._tokens.tokenizer import Tokens, tokenize
from fastemb._tokens.word_table import WordTable

CASES = ("match", "fold")


def folded_rows(words: Sequence[str], tokenizer: str) -> dict[str, int]:
    """Each lower-case form's row: that of the form itself, or else of its first cased variant."""
    rows: dict[str, int] = {}
    for row, word in enumerate(words):
        folded = fold(word, tokenizer)
        if folded == word or folded not in rows:
            rows[folded] = row
    return rows


class Matched(NamedTuple):
    """A row, MISSING or LINE_END for each token or phrase. A MISSING one is text[starts[i] : stops[i]]."""

    ids: NDArray[np.int32]
    text: NDArray[np.uint8]
    starts: NDArray[np.int64]
    stops: NDArray[np.int64]
    missing: int


def tokens_per_line(ids: NDArray[np.int32]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """How many tokens of each line are known, and how many it has."""
    ends = np.flatnonzero(ids == -1)
    return np.diff(np.cumsum(ids >= 0)[ends], prepend=0), np.diff(ends, prepend=-1) - 1


class Matcher:
    """With the "words" tokenizer a token finds its word in any case.

    Where the model has several cases of a word, "match" prefers the token's own, except that a capital
    which opens a sentence says nothing. "fold" always takes the lower case.
    """

    def __init__(self, words: Sequence[str], tokenizer: str, case: str, phrases: Phrases | None) -> None:
        # A phrase's parts may be missing from the model, and so may the phrase.
        self._size = len(words)
        words = words if phrases is None else [*dict.fromkeys([*words, *words_of(phrases)])]
        self._exact, self._extras = WordTable(words), pack_words(words[self._size :])
        self._joiners = [] if phrases is None else joiners(phrases, self._exact)
        self._folded: WordTable | None = None
        self.tells_cases_apart = False
        if tokenizer != "words" or (joined := "\n".join(words)) == fold(joined, tokenizer):
            return
        rows = folded_rows(words, tokenizer)
        self._folded = WordTable(list(rows))
        # The two entries at the end let LINE_END and MISSING index themselves.
        self._folded_rows = np.array([*rows.values(), -2, -1], np.int32)
        self._is_capitalised = np.array([*(word.istitle() for word in words), False, False])
        self.tells_cases_apart = case == "match" and len(rows) < len(words)

    def match(self, block: bytes, rule: str) -> Matched:
        """Of whole lines."""
        tokens = tokenize(block, rule)
        ids, count = self._single_words(tokens, block, rule)
        starts, stops = tokens.offsets[:-1], tokens.offsets[1:]
        if not self._joiners:
            return Matched(ids, tokens.text, starts, stops, count)
        missing = _kernels.word_table.MISSING
        strangers = ids == missing
        for joiner in self._joiners:
            ids = joiner.join(ids)
        # The parts and phrases that the model lacks are spelled as the table has them, after the text.
        (extra_text, extra_offsets), end = self._extras, tokens.offsets[-1]
        spans, are_extra = np.zeros((2, len(ids)), np.int64), ids >= self._size
        spans[:, ids == missing] = starts[strangers], stops[strangers]
        spans[:, are_extra] = end + extra_offsets[ids[are_extra] - self._size + np.arange(2)[:, None]]
        text = np.append(tokens.text[:end], extra_text) if are_extra.any() else tokens.text
        return Matched(
            np.where(are_extra, missing, ids), text, spans[0], spans[1], count + int(are_extra.sum())
        )

    def _single_words(self, tokens: Tokens, block: bytes, rule: str) -> tuple[NDArray[np.int32], int]:
        """And how many are MISSING."""
        if self._folded is None or rule != "words":
            return self._exact.look_up(tokens)[1:3]
        _, places, missing, _ = self._folded.look_up(tokens)
        folded = self._folded_rows[places]
        if not self.tells_cases_apart:
            return folded, missing
        exact = self._exact.look_up(tokenize(block, rule, lower=False)).ids
        line_ends = exact == -1
        opens_sentence = np.roll(line_ends, 1) & ~np.roll(line_ends, -1)
        return np.where((exact < 0) | opens_sentence & self._is_capitalised[exact], folded, exact), missing
