"""Character n-grams are taken and hashed as in fastText."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.errors import OPTION, DataError, OptionError
from fastemb._base.machine import require_memory
from fastemb._base.option_records import Options, SavedOptions, option
from fastemb._base.options import whole
from fastemb._base.words import pack_words
from fastemb._saved.container import Container
from fastemb._tokens.characters import are_common
from fastemb._tokens.splitting import Tokenizer

MAX_NGRAM_LENGTH = 32
MAX_BUCKETS = 100_000_000
MAX_MEAN_CHARACTERS = 250
_CHARACTERS_OF_ANY_WORDS = 500_000
LINE_END_WORD = "</s>"
_HAN = re.compile("[\u3400-\u9fff]")
Subwords = bool | tuple[int, int] | None


def ngram_lengths(name: str, value: object) -> tuple[int, int] | bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise OptionError(f"{OPTION[name]} must be True, False or two lengths such as (3, 6), not {value!r}")
    shortest = whole(f"{name} starts with a length that", value[0], 1, MAX_NGRAM_LENGTH)
    return shortest, whole(f"{name} ends with a length that", value[1], shortest, MAX_NGRAM_LENGTH)


def require_short_words(words: Sequence[str]) -> None:
    """Refuse a vocabulary of long strings at once, as the work grows with their n-grams."""
    characters = sum(map(len, words))
    if characters > max(_CHARACTERS_OF_ANY_WORDS, MAX_MEAN_CHARACTERS * len(words)):
        raise DataError(
            f"the words have {characters // len(words):,} characters on average, and the limit with "
            f"subwords is {MAX_MEAN_CHARACTERS}; split or remove the long ones, or do without subwords"
        )


@dataclass(frozen=True, kw_only=True)
class SubwordOptions(Options):
    subwords: Subwords = option(
        None, "also learn n-grams of 3 to 6 characters, so that any word has a vector", ngram_lengths
    )
    buckets: int = option(
        2_000_000, "with subwords: the size of the n-grams' hash table", whole, 1, MAX_BUCKETS
    )


class SubwordKeywords(TypedDict, total=False):
    subwords: Subwords
    buckets: int | None


@dataclass(frozen=True)
class NgramScheme:
    """With `han_ngrams`, each Han character and each pair of them is an n-gram too, whatever the lengths.

    A scheme that `is_open` has the default lengths, and gets those n-grams if its text needs them.
    """

    shortest: int = 3
    longest: int = 6
    buckets: int = SubwordOptions.buckets
    han_ngrams: bool = False
    is_open: bool = field(default=False, compare=False)

    @property
    def for_kernel(self) -> tuple[int, int, int, bool]:
        return self.shortest, self.longest, self.buckets, self.han_ngrams

    def suited_to(self, words: Sequence[str], tokenizer: Tokenizer | None) -> Self:
        """Settle an open scheme. Most Chinese words are too short to share any longer n-gram."""
        if not self.is_open:
            return self
        needs_han = tokenizer is not None and tokenizer.segments and are_common(_HAN, words)
        return replace(self, han_ngrams=needs_han, is_open=False)

    def hashed(self, words: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """Return where each word's n-grams start, and their buckets."""
        text, bounds = pack_words(words)
        offsets = np.empty(len(words) + 1, np.int64)
        _kernels.ngrams.hash_ngrams(text, bounds, self.for_kernel, offsets, np.empty(0, np.int32))
        advice = f"raise {OPTION.min_count} or narrow {OPTION.subwords}"
        require_memory(24 * int(offsets[-1]), "the words' n-grams", advice)
        buckets = np.empty(offsets[-1], np.int32)
        _kernels.ngrams.hash_ngrams(text, bounds, self.for_kernel, offsets, buckets)
        return offsets, buckets

    def of(self, words: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """Return the n-grams as `hashed` does, but none for fastText's mark of a line's end."""
        offsets, buckets = self.hashed(words)
        if LINE_END_WORD in words:
            row = words.index(LINE_END_WORD)
            buckets = np.delete(buckets, slice(offsets[row], offsets[row + 1]))
            offsets[row + 1 :] -= offsets[row + 1] - offsets[row]
        return offsets, buckets

    def saved(self) -> SavedOptions:
        usual = {"subwords": [self.shortest, self.longest], "buckets": self.buckets}
        return usual | {"han_ngrams": True} if self.han_ngrams else usual

    @classmethod
    def read(cls, file: Container) -> Self | None:
        lengths = file.optional_field("subwords", list)
        if lengths is None:
            return None
        try:
            options = SubwordOptions(subwords=lengths, buckets=file.field("buckets", int))
        except OptionError as error:
            raise file.damaged(str(error)) from None
        return cls(lengths[0], lengths[1], options.buckets, file.optional_field("han_ngrams", bool, False))
