"""This module matches the tokens of a text to the rows of a model, whose words may be cased."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.cached import cached
from fastemb._base.words import pack_words
from fastemb._corpus.phrases import Phrases, joiners, words_of
from fastemb._tokens.splitting import Tokenizer, Tokens
from fastemb._tokens.word_table import WordTable, picked

CASES = ("match", "fold")


def folded_rows(words: Sequence[str], tokenizer: Tokenizer) -> dict[str, int]:
    """Return each lower-case form's own row, or else that of its first cased variant."""
    rows: dict[str, int] = {}
    for row, word in enumerate(words):
        folded = tokenizer.fold(word)
        if folded == word or folded not in rows:
            rows[folded] = row
    return rows


class Matched(NamedTuple):
    """Each token or phrase has a row, MISSING or LINE_END. A MISSING one is text[starts[i] : stops[i]]."""

    ids: NDArray[np.int32]
    text: NDArray[np.uint8]
    starts: NDArray[np.int64]
    stops: NDArray[np.int64]
    missing: int


def tokens_per_line(ids: NDArray[np.int32]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return how many tokens of each line are known, and how many it has."""
    ends = np.flatnonzero(ids == -1)
    return np.diff(np.cumsum(ids >= 0)[ends], prepend=0), np.diff(ends, prepend=-1) - 1


class _Caseless:
    """This finds the row of a word by its lower-case form."""

    def __init__(self, words: Sequence[str], exact: WordTable, tokenizer: Tokenizer) -> None:
        joined = "\n".join(words)
        self.is_cased = joined != tokenizer.fold(joined)
        self.has_variants = False
        self._table = exact
        if self.is_cased:
            rows = folded_rows(words, tokenizer)
            self.has_variants = len(rows) < len(words)
            self._table = WordTable(list(rows))
            # The two entries at the end let LINE_END and MISSING index themselves.
            self._rows = np.array([*rows.values(), -2, -1], np.int32)

    def look_up(self, tokens: Tokens) -> tuple[NDArray[np.int32], int]:
        """Return the ids of lower-case tokens, and how many are MISSING."""
        _, ids, missing, _ = self._table.look_up(tokens)
        return self._rows[ids] if self.is_cased else ids, missing


class Matcher:
    """With the "words" tokenizer a token finds its word in any case.

    Where the model has several cases of a word, "match" prefers the token's own, except that a capital
    which opens a sentence says nothing. "fold" always takes the lower case.

    With `looks_twice`, a token that the word tokenizer did not make gets a second try as that would split it.
    """

    def __init__(
        self,
        words: Sequence[str],
        tokenizer: Tokenizer,
        case: str,
        phrases: Phrases | None,
        *,
        looks_twice: bool,
    ) -> None:
        # A phrase's parts may be missing from the model, and so may the phrase.
        self._size = len(words)
        self._words = words if phrases is None else [*dict.fromkeys([*words, *words_of(phrases)])]
        self._exact = WordTable(self._words)
        self._extras = pack_words(self._words[self._size :])
        self._joiners = [] if phrases is None else joiners(phrases, self._exact)
        self._has_prepared_words = tokenizer.takes_prepared_text
        self._lenient = tokenizer.lenient
        self.looks_twice = looks_twice
        self.tells_cases_apart = (
            not self._has_prepared_words and case == "match" and self._caseless.has_variants
        )
        if self.tells_cases_apart:
            self._is_capitalised = np.array([*(word.istitle() for word in self._words), False, False])

    @cached
    def _caseless(self) -> _Caseless:
        return _Caseless(self._words, self._exact, self._lenient)

    def match(self, block: bytes, rule: Tokenizer) -> Matched:
        """Find the rows of the tokens of whole lines."""
        tokens = rule.split(block)
        ids, count = self._single_words(tokens, block, rule)
        found = Matched(ids, tokens.text, tokens.offsets[:-1], tokens.offsets[1:], count)
        if count and self.looks_twice and rule.takes_prepared_text:
            found = self._looked_up_again(found, tokens)
        return self._joined(found) if self._joiners else found

    def _looked_up_again(self, found: Matched, tokens: Tokens) -> Matched:
        """Each MISSING token gives way to the pieces that the word tokenizer makes of it.

        If that is not the model's tokenizer, a piece must be a known word and the token must have a letter,
        so that the id -5 does not become 5.
        """
        places = np.flatnonzero(found.ids == _kernels.word_table.MISSING)
        text, offsets = picked(tokens, places, gap=1)
        lines = text[: offsets[-1]]
        lines[lines == ord("\n")] = ord(" ")
        lines[offsets[1:] - 1] = ord("\n")
        pieces = self._lenient.split(lines.tobytes().decode(errors="replace").encode())
        piece_ids = self._caseless.look_up(pieces)[0]
        known, lengths = tokens_per_line(piece_ids)
        gives_way = np.ones(len(places), np.bool_)
        if self._has_prepared_words:
            gives_way = (known > 0) & np.logical_or.reduceat(lines >= ord("A"), offsets[:-1])
        repeats = np.ones(len(found.ids), np.intp)
        repeats[places[gives_way]] = lengths[gives_way]
        is_replaced = np.zeros(len(found.ids), np.bool_)
        is_replaced[places[gives_way]] = True
        targets = np.repeat(is_replaced, repeats)
        sources = np.repeat(gives_way, lengths + 1) & (piece_ids != -1)

        def spliced(old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
            result = np.repeat(old, repeats)
            result[targets] = new[sources]
            return result

        # The pieces are spelled after the text.
        end = tokens.offsets[-1]
        ids = spliced(found.ids, piece_ids)
        return Matched(
            ids,
            np.concatenate([tokens.text[:end], pieces.text]),
            spliced(found.starts, end + pieces.offsets[:-1]),
            spliced(found.stops, end + pieces.offsets[1:]),
            int(np.count_nonzero(ids == _kernels.word_table.MISSING)),
        )

    def _joined(self, found: Matched) -> Matched:
        ids, text, starts, stops, count = found
        missing = _kernels.word_table.MISSING
        strangers = ids == missing
        for joiner in self._joiners:
            ids = joiner.join(ids)
        # The parts and phrases that the model lacks are spelled as the table has them, after the text.
        extra_text, extra_offsets = self._extras
        end = stops.max(initial=0)
        spans, are_extra = np.zeros((2, len(ids)), np.int64), ids >= self._size
        spans[:, ids == missing] = starts[strangers], stops[strangers]
        spans[:, are_extra] = end + extra_offsets[ids[are_extra] - self._size + np.arange(2)[:, None]]
        text = np.append(text[:end], extra_text) if are_extra.any() else text
        return Matched(
            np.where(are_extra, missing, ids), text, spans[0], spans[1], count + int(are_extra.sum())
        )

    def _single_words(self, tokens: Tokens, block: bytes, rule: Tokenizer) -> tuple[NDArray[np.int32], int]:
        """Return each token's row, and the number of tokens that have none."""
        if rule.takes_prepared_text:
            return self._exact.look_up(tokens)[1:3]
        folded, missing = self._caseless.look_up(tokens)
        if not self.tells_cases_apart:
            return folded, missing
        exact = self._exact.look_up(rule.split(block, lower=False)).ids
        line_ends = exact == -1
        opens_sentence = np.roll(line_ends, 1) & ~np.roll(line_ends, -1)
        return np.where((exact < 0) | opens_sentence & self._is_capitalised[exact], folded, exact), missing
