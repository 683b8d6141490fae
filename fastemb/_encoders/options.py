"""These options control the training of a sentence encoder."""

from dataclasses import dataclass
from typing import Annotated

from fastemb._base.option_records import MAX_DIM, Seeded, SeedKeywords, option
from fastemb._base.options import positive, real, whole
from fastemb._base.resources import ResourceKeywords
from fastemb._corpus.phrases import Phrases
from fastemb._corpus.text_options import TextOptions
from fastemb._input.options import DocumentKeywords, DocumentOptions
from fastemb._tokens.ngrams import NgramScheme

DEFAULT_DIM = 256
SCHEME = NgramScheme(4, 5, is_open=True)
# Those that a regression on a teacher has no use for.
OPTIONS_OF_STEPS = ("epochs", "batch_size", "learning_rate", "temperature")


@dataclass(frozen=True, kw_only=True)
class LearningOptions(Seeded):
    dim: int | None = option(
        None, f"length of the vectors (default {DEFAULT_DIM}, or the teacher's or init's)", whole, 2, MAX_DIM
    )
    epochs: int | None = option(None, "passes over the texts (default: more for few and long texts)", whole)
    batch_size: int = option(256, "pairs of texts in a batch", whole, 2, 8192)
    learning_rate: float | None = option(None, "AdaGrad's rate at the start (default: by the task)", positive)
    temperature: float | None = option(None, "of the softmax (default: by the task)", real, 0.02, 100)
    may_stay_untrained: bool = False  # on too few texts, where random rows still match words and spellings


@dataclass(frozen=True, kw_only=True)
class VocabularyOptions(TextOptions, DocumentOptions):
    min_count: int = option(
        1, "drop words rarer than this; an index of many words drops those that occur once", whole, 0, 2**62
    )
    max_vocab: int | None = option(100_000, "keep only this many of the most frequent words", whole)
    leaves_codes_to_keywords: bool = False  # as an index does, which finds them without trained rows


class LearningKeywords(SeedKeywords, DocumentKeywords, ResourceKeywords, total=False):
    dim: int | None
    epochs: int | None
    batch_size: Annotated[int, LearningOptions.batch_size]
    learning_rate: float | None
    temperature: float | None
    min_count: Annotated[int, VocabularyOptions.min_count]
    max_vocab: Annotated[int, VocabularyOptions.max_vocab]
    tokenizer: str | None
    phrases: Phrases | bool | None
