"""These options control the fitting of a sentence encoder."""

from dataclasses import dataclass
from typing import Annotated, TypedDict

from fastemb._base.errors import OPTION, OptionError
from fastemb._base.option_records import Options, option
from fastemb._base.options import choice, positive, switch, unchecked, whole
from fastemb._base.resources import PaceKeywords, ResourceKeywords
from fastemb._input.options import DocumentKeywords
from fastemb._models.vectors import Vectors
from fastemb._sentences.matching import CASES
from fastemb._sentences.weighting import DEFAULT_COMPONENTS, Frequencies
from fastemb._tokens.tokenizer import TOKENIZERS

UNKNOWN = ("skip", "subwords", "hash")
# Version 1 looks a token up once, and adds no random direction to n-grams. Saved encoders keep theirs.
ENCODER_VERSION = 2


@dataclass(frozen=True, kw_only=True)
class PoolingOptions(Options):
    """These options change a cosine, and so `evaluate` takes them too."""

    method: str = option("sif", "how words are weighted in a sentence", choice, tuple(DEFAULT_COMPONENTS))
    a: float = option(1e-3, "sif, subsample: the smaller, the less frequent words weigh", positive)
    components: int | None = option(
        None, "common directions to remove (default, with enough sentences: 1 for sif, 5 for usif)", whole, 0
    )
    frequencies: Frequencies = option(
        None, "a `word count` file, or 'rank' to estimate them (default: the model's counts)", unchecked
    )
    whiten: bool = option(False, "whiten the word vectors first, weighted by their frequencies", switch)
    unknown: str | None = option(
        None,
        "an unknown token is left out, made of its n-grams, or made random (default: subwords or hash)",
        choice,
        UNKNOWN,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method not in ("sif", "subsample"):
            self.refuse_given(f"the method {self.method} has no such parameter", ["a"])
        if not self.uses_frequencies:
            self.refuse_given(f"the method {self.method} does not use them", ["frequencies"])

    @property
    def uses_frequencies(self) -> bool:
        return self.whiten or self.method not in ("mean", "tfidf")

    def way_for_unknown(self, vectors: Vectors) -> str:
        if self.unknown == "subwords" and vectors.subwords is None:
            raise OptionError(
                f"these vectors have no subwords; train them with subwords, or set {OPTION.unknown} to 'hash'"
            )
        return self.unknown or ("hash" if vectors.subwords is None else "subwords")

    def component_count(self, dim: int) -> int:
        if self.components is None:
            return min(DEFAULT_COMPONENTS[self.method], dim - 1)
        return whole("components", self.components, 0, dim - 1)


@dataclass(frozen=True, kw_only=True)
class EncoderOptions(PoolingOptions):
    normalize: bool = option(False, "give vectors of unit length", switch)
    tokenizer: str | None = option(None, "default: the model's, or else words", choice, TOKENIZERS)
    case: str = option(
        "match", "for cased vectors: match a token's own case, or fold to lower case", choice, CASES
    )


class PoolingKeywords(TypedDict, total=False):
    method: str | None
    a: float | None
    components: int | None
    frequencies: Frequencies
    whiten: bool | None
    unknown: str | None


class EncoderKeywords(PoolingKeywords, DocumentKeywords, ResourceKeywords, total=False):
    normalize: Annotated[bool, EncoderOptions.normalize]
    tokenizer: str | None
    case: str | None


class EncodingKeywords(DocumentKeywords, PaceKeywords):
    """Every call that encodes texts takes these keywords."""


class IndexingKeywords(DocumentKeywords, ResourceKeywords):
    """Every call that encodes texts and keeps their rows takes these keywords."""
