"""Tables from tokens to ids, and the choice and order of a vocabulary."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.errors import DataError
from fastemb._base.machine import require_memory
from fastemb._base.words import pack_words, word_bytes
from fastemb._text.tokenizer import MAX_TOKEN_BYTES, Tokens

MAX_DISTINCT_WORDS = 100_000_000
_SPARE_BYTES = 8
_OCCURRENCES_ALWAYS_KEPT = 100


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


class WordTable:
    """Many threads may look tokens up while one thread adds to the table."""

    def __init__(self, words: Sequence[str] = ()) -> None:
        text, offsets = pack_words(words)
        self.size = len(words)
        self.too_long = 0
        self._counts = np.zeros(self.size, np.int64)
        text = _grown(text, len(text) + _SPARE_BYTES)
        # One attribute, so that a reader never sees parts of two generations.
        self._arrays: tuple[Any, Any, Any] = (self._slots(text, offsets, self.size), text, offsets)

    def _slots(self, text: NDArray[np.uint8], offsets: NDArray[np.int64], capacity: int) -> NDArray[np.int64]:
        length = 1 << max(4, (2 * capacity).bit_length())
        require_memory(48 * length, f"a table of {capacity:,} distinct words", "clean or split the text")
        slots = np.zeros((length, 2), np.int64)
        _kernels.word_table.fill_slots(text, offsets[: self.size + 1], slots)
        return slots

    def look_up(self, tokens: Tokens) -> Lookup:
        ids = np.empty(len(tokens.offsets) - 1, np.int32)
        return Lookup(
            tokens, ids, *_kernels.word_table.look_up(tokens.text, tokens.offsets, *self._arrays, ids)
        )

    def add(self, found: Lookup) -> None:
        """Count the tokens, and fill in `found.ids` for the new ones."""
        slots, text, offsets = self._arrays
        capacity = self.size + found.missing
        text = _grown(text, offsets[self.size] + found.missing_bytes + _SPARE_BYTES)
        offsets, self._counts = _grown(offsets, capacity + 1), _grown(self._counts, capacity)
        if capacity > 0.6 * len(slots):
            slots = self._slots(text, offsets, capacity)
        elif text is not self._arrays[1] or offsets is not self._arrays[2]:
            slots = slots.copy()  # readers of the old text must not meet the new words
        self._arrays = (slots, text, offsets)
        self.size, too_long = _kernels.word_table.add_missing(
            *found.tokens, MAX_TOKEN_BYTES, *self._arrays, self._counts, self.size, found.ids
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

    def words(self, ids: NDArray[np.intp]) -> list[str]:
        _, text, offsets = self._arrays
        bounds = zip(offsets[ids].tolist(), offsets[ids + 1].tolist(), strict=True)
        return [str(text.data[start:stop], "utf-8", "surrogateescape") for start, stop in bounds]

    def ids(self, words: Sequence[str]) -> NDArray[np.int32]:
        """The id of each word, negative where there is none."""
        text, offsets = pack_words(words)
        return self.look_up(Tokens(_grown(text, len(text) + _SPARE_BYTES), offsets)).ids


def in_vocabulary_order(
    words: Sequence[str], counts: NDArray[Any], limit: int | None = None
) -> tuple[list[str], NDArray[Any]]:
    """The first `limit` words by falling count, ties by bytes, and their counts."""
    encoded = [word_bytes(word) for word in words]
    by_bytes = np.array(sorted(range(len(words)), key=encoded.__getitem__), np.intp)
    order = by_bytes[np.argsort(-counts[by_bytes], kind="stable")][:limit]
    return [words[position] for position in order.tolist()], counts[order]


def require_words(counts: NDArray[np.int64], min_count: int, name: str) -> None:
    if not len(counts):
        raise DataError(f"{name} is empty or holds no words")
    if counts.max() < min_count:
        raise DataError(
            f"min_count={min_count} leaves no words: the most frequent one in {name} has a count of "
            f"{counts.max()}; lower min_count or use more text"
        )


def keep_probabilities(frequencies: NDArray[np.float64], threshold: float) -> NDArray[np.float64]:
    """word2vec's chance to keep a word: sqrt(t/f) + t/f, at most 1. A threshold of 0 keeps all."""
    if threshold == 0:
        return np.ones(len(frequencies))
    ratio = threshold / np.maximum(frequencies, threshold)
    return np.minimum(1, np.sqrt(ratio) + ratio)


def default_threshold(usual: float, counts: NDArray[np.int64]) -> float:
    """The usual threshold would leave a short text almost no pairs, so there it rises."""
    return min(1.0, max(usual, _OCCURRENCES_ALWAYS_KEPT / int(counts.sum())))


def keep_thresholds(counts: NDArray[np.int64], threshold: float) -> NDArray[np.int32]:
    """The same, in the form that kernels take."""
    return (keep_probabilities(counts / counts.sum(), threshold) * (2**31 - 1)).astype(np.int32)


def noise_distribution(counts: NDArray[Any], exponent: float) -> NDArray[np.float64]:
    """count^exponent, normalised. A count of 0 gets no share at any exponent."""
    seen = counts > 0
    logs = exponent * np.log(counts[seen].astype(np.float64))
    weights = np.zeros(len(counts))
    weights[seen] = np.exp(logs - logs.max())
    return weights / weights.sum()
