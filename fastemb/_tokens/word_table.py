"""A word table leads from tokens to ids."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.errors import DataError
from fastemb._base.machine import require_memory
from fastemb._base.words import pack_words
from fastemb._tokens.splitting import MAX_TOKEN_BYTES, Tokens
from fastemb._tokens.vocabulary import vocabulary_order

MAX_DISTINCT_WORDS = 100_000_000
SPARE_BYTES = 8  # after any text, as the kernels read eight bytes at a time
_WORDS_OF_A_SMALL_TABLE = 500_000  # up to here it grows in large steps, since only one thread can do that


class Lookup(NamedTuple):
    tokens: Tokens
    ids: NDArray[np.int32]
    missing: int
    missing_bytes: int


def _grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    if length <= len(array):
        return array
    larger = np.zeros(max(length, 2 * len(array)), array.dtype)
    larger[: len(array)] = array
    return larger


def picked(tokens: Tokens, places: NDArray[Any], gap: int = 0) -> Tokens:
    """Return the tokens at `places`, each with `gap` NULs at its end."""
    offsets = np.zeros(len(places) + 1, np.int64)
    np.cumsum(tokens.offsets[places + 1] - tokens.offsets[places] + gap, out=offsets[1:])
    text = np.empty(offsets[-1] + SPARE_BYTES, np.uint8)
    _kernels.word_table.gather(*tokens, places.astype(np.int64), gap, text)
    return Tokens(text, offsets)


class WordTable:
    """Many threads may look tokens up while one thread adds to the table."""

    def __init__(self, words: Sequence[str] = ()) -> None:
        text, offsets = pack_words(words)
        self.size = len(words)
        self.too_long = 0
        self._counts = np.zeros(self.size, np.int64)
        text = _grown(text, len(text) + SPARE_BYTES)
        # One attribute, so that a reader never sees parts of two generations.
        self._arrays: tuple[Any, Any, Any] = (self._slots(text, offsets, self.size), text, offsets)

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in (self._counts, *self._arrays))

    def _slots(self, text: NDArray[np.uint8], offsets: NDArray[np.int64], capacity: int) -> NDArray[np.int64]:
        length = 1 << max(4, (2 * capacity).bit_length())
        require_memory(48 * length, f"a table of {capacity:,} distinct words", "clean or split the text")
        slots = np.zeros((length, 2), np.int64)
        _kernels.word_table.fill_slots(text, offsets[: self.size + 1], slots)
        return slots

    def look_up(self, tokens: Tokens) -> Lookup:
        ids = np.empty(len(tokens.offsets) - 1, np.int32)
        return Lookup(tokens, ids, *_kernels.word_table.look_up(*tokens, self._arrays, ids))

    def add(self, found: Lookup) -> None:
        """Count the tokens, and fill in `found.ids` for the new ones."""
        slots, text, offsets = self._arrays
        capacity = self.size + found.missing
        text = _grown(text, offsets[self.size] + found.missing_bytes + SPARE_BYTES)
        offsets, self._counts = _grown(offsets, capacity + 1), _grown(self._counts, capacity)
        if capacity > 0.6 * len(slots):
            slots = self._slots(text, offsets, max(capacity, min(4 * capacity, _WORDS_OF_A_SMALL_TABLE)))
            # Room until the slots grow again spares the copy below. Untouched pages take no memory.
            text, offsets = _grown(text, 10 * len(slots)), _grown(offsets, len(slots))
        elif text is not self._arrays[1] or offsets is not self._arrays[2]:
            slots = slots.copy()  # readers of the old text must not meet the new words
        self._arrays = (slots, text, offsets)
        self.size, too_long = _kernels.word_table.add_missing(
            *found.tokens, MAX_TOKEN_BYTES, self._arrays, self._counts, self.size, found.ids
        )
        self.too_long += too_long
        if self.size > MAX_DISTINCT_WORDS:
            raise DataError(
                f"the text has more than {MAX_DISTINCT_WORDS:,} distinct words, which is the limit; "
                "remove ids, hashes and markup from it"
            )

    @property
    def counts(self) -> NDArray[np.int64]:
        return self._counts[: self.size]

    @property
    def packed(self) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """Return the words' bytes and offsets."""
        _, text, offsets = self._arrays
        return text[: offsets[self.size]], offsets[: self.size + 1]

    def words(self, ids: NDArray[np.intp]) -> list[str]:
        text, bounds = picked(Tokens(*self._arrays[1:]), ids, gap=1)
        words = str(text.data[: bounds[-1]], "utf-8", "surrogateescape").split("\0")
        words.pop()
        if len(words) > len(ids):  # some hold a NUL
            return [
                str(text.data[a : b - 1], "utf-8", "surrogateescape") for a, b in pairwise(bounds.tolist())
            ]
        return words

    def in_vocabulary_order(self, ids: NDArray[np.intp]) -> NDArray[np.intp]:
        """Sort by falling count, and ties by bytes. Python sorts only those whose first bytes tie too."""
        heads = np.empty(len(ids), np.int64)
        _kernels.word_table.write_heads(*self._arrays[1:], ids, heads)
        order = np.argsort(heads)
        counts = self._counts[ids[order]]
        for shift in range(0, int(counts.max(initial=0)).bit_length(), 16):  # NumPy radix-sorts 16 bits
            by_digit = np.argsort(~(counts >> shift).astype(np.uint16), kind="stable")
            order, counts = order[by_digit], counts[by_digit]
        ids, heads = ids[order], heads[order]
        as_next = (np.diff(heads) == 0) & (np.diff(counts) == 0)
        tied = np.flatnonzero(np.append(as_next, False) | np.append(False, as_next))
        ids[tied] = ids[tied][vocabulary_order(self.words(ids[tied]), counts[tied])]
        return ids

    def _look_up_words(self, words: Sequence[str]) -> Lookup:
        text, offsets = pack_words(words)
        return self.look_up(Tokens(_grown(text, len(text) + SPARE_BYTES), offsets))

    def include(self, words: Sequence[str]) -> None:
        """Give ids to those of the words that lack one. Each is counted once more."""
        self.add(self._look_up_words(words))

    def ids(self, words: Sequence[str]) -> NDArray[np.int32]:
        """Return the id of each word, which is negative where there is none."""
        return self._look_up_words(words).ids
