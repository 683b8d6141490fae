"""These options control the reading of a text, and the windows in it."""

from dataclasses import dataclass, replace
from typing import Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OptionError
from fastemb._base.option_records import Options, SavedOptions, option
from fastemb._base.options import real, whole
from fastemb._corpus.phrases import Phrases, phrases_or_switch
from fastemb._corpus.reading import TokenKeywords, TokenOptions
from fastemb._tokens.splitting import Tokenizer
from fastemb._tokens.tokenizer import tokenizer_named, tokenizer_of

MAX_WINDOW = 10_000
WEIGHTING_HELP = "how a pair's weight falls with distance"
_OCCURRENCES_ALWAYS_KEPT = 100


@dataclass(frozen=True, kw_only=True)
class TextOptions(TokenOptions):
    min_count: int = option(5, "drop words rarer than this; integer ids are all kept", whole, 0, 2**62)
    max_vocab: int | None = option(None, "keep only this many of the most frequent words", whole)
    phrases: Phrases | bool | None = option(
        None, "learn phrases such as new_york, and join them", phrases_or_switch
    )
    earlier_tokenizer: Tokenizer | None = None  # of a model or a checkpoint, whose version is kept

    def __post_init__(self) -> None:
        super().__post_init__()
        if "tokenizer" in self.given and self.splitter.name != self.tokenizer:
            raise OptionError(
                f"tokenizer is {self.tokenizer!r}, but the phrases were learned with {self.splitter.name!r}"
            )

    @property
    def known_phrases(self) -> Phrases | None:
        return self.phrases if isinstance(self.phrases, Phrases) else None

    @property
    def splitter(self) -> Tokenizer:
        """This tokenizer is used, which is that of the phrases if they are already learned."""
        of_phrases = tokenizer_of(self.phrases) if isinstance(self.phrases, Phrases) else None
        return of_phrases or tokenizer_named(self.tokenizer, self.earlier_tokenizer)

    def for_ids(self) -> Self:
        """A rare word is often noise, but each id is a thing that its owner will ask about."""
        return replace(self, min_count=1) if self.is_open("min_count") else self

    def of_vocabulary(self) -> SavedOptions:
        return self.saved(("min_count", "max_vocab"))


@dataclass(frozen=True, kw_only=True)
class WindowOptions(Options):
    window: int = option(5, "words on each side", whole, 1, MAX_WINDOW)
    subsample: float = option(1e-4, "threshold for dropping frequent words; 0 keeps all", real, 0, 1)

    def for_counts(self, counts: NDArray[np.int64]) -> Self:
        """The default threshold would leave a short text almost no pairs, so there it rises."""
        if not self.is_open("subsample") or not self.subsample:
            return self
        return replace(self, subsample=max(self.subsample, subsample_of_a_short_text(counts)))


class TextKeywords(TokenKeywords, total=False):
    min_count: int | None
    max_vocab: int | None
    phrases: Phrases | bool | None


class WindowKeywords(TypedDict, total=False):
    window: int | None
    weighting: str | None
    subsample: float | None


def subsample_of_a_short_text(counts: NDArray[np.int64]) -> float:
    return min(1.0, _OCCURRENCES_ALWAYS_KEPT / max(1, int(counts.sum())))
