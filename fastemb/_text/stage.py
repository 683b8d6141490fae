"""The reading stage, for functions that take either raw text or a Corpus."""

from collections.abc import Sequence
from typing import Any

from fastemb._base.errors import ArgumentTypeError
from fastemb._base.options import given, refuse
from fastemb._base.progress import ProgressOption
from fastemb._base.spill import Budget
from fastemb._text.corpus import Corpus, build_corpus
from fastemb._text.records import Field


def text_options(
    tokenizer: str | None,
    min_count: int | None,
    max_vocab: int | None,
    field: Field,
    encoding: str | None,
    errors: str | None,
) -> dict[str, Any]:
    """The options of `Corpus.build` that the caller set."""
    return given(
        {
            "tokenizer": tokenizer,
            "min_count": min_count,
            "max_vocab": max_vocab,
            "field": field,
            "encoding": encoding,
            "errors": errors,
        }
    )


def as_corpus(
    source: Any,
    options: dict[str, Any],
    budget: Budget,
    threads: int,
    progress: ProgressOption,
    known_words: Sequence[str] = (),
) -> Corpus:
    if isinstance(source, Corpus):
        refuse(options, "the Corpus is already built")
        return source
    if type(source).__module__.startswith("fastemb."):
        raise ArgumentTypeError(f"expected text or a Corpus, not {type(source).__name__}")
    return build_corpus(source, budget, threads, progress, known_words=known_words, **options)
