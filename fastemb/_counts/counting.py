"""count, and the counting stage of the trainers that take raw text."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from fastemb._base.atomic import PathLike
from fastemb._base.options import given, refuse
from fastemb._base.progress import ProgressOption
from fastemb._base.spill import DEFAULT_MEMORY, Budget
from fastemb._base.threads import thread_count
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._counts.windows import CountOptions, count_windows
from fastemb._text.corpus import Corpus
from fastemb._text.records import Field
from fastemb._text.sources import Source
from fastemb._text.stage import as_corpus, text_options
from fastemb._text.vocabulary import default_threshold


def window_options(
    window: int | None, weighting: str | None, side: str | None, subsample: float | None
) -> dict[str, Any]:
    """The options of `count` that the caller set."""
    return given({"window": window, "weighting": weighting, "side": side, "subsample": subsample})


@dataclass(frozen=True)
class Resources:
    budget: Budget
    threads: int
    progress: ProgressOption

    @staticmethod
    def parse(
        memory: int | str, temp_dir: PathLike | None, threads: int | None, progress: ProgressOption
    ) -> "Resources":
        return Resources(Budget.parse(memory, temp_dir), thread_count(threads), progress)


def as_counts(
    source: Any,
    reading: dict[str, Any],
    windows: dict[str, Any],
    defaults: dict[str, Any],
    seed: int,
    resources: Resources,
) -> Cooccurrence:
    """`source` itself if it is counts, else the result of the earlier stages."""
    if isinstance(source, Cooccurrence):
        refuse(reading | windows, "the text is already counted")
        return source
    chosen: dict[str, Any] = {"weighting": "linear", "side": "both", **defaults, **windows}
    options = CountOptions.parse(**chosen, seed=seed)
    budget, threads, progress = resources.budget, resources.threads, resources.progress
    corpus = as_corpus(source, reading, budget, threads, progress)
    if "subsample" not in windows:
        options = replace(options, subsample=default_threshold(options.subsample, corpus.counts))
    return Cooccurrence(
        _words=corpus.words,
        _contexts=corpus.words,
        _rows=count_windows(corpus._ids, corpus.counts, options, budget, threads, progress),
        _word_counts=corpus.counts,
        _tokenizer=corpus.tokenizer,
        _options=corpus.options | asdict(options),
    )


def count(
    source: Corpus | Source,
    *,
    window: int = 5,
    weighting: str = "linear",
    side: str = "both",
    subsample: float = 0,
    tokenizer: str | None = None,
    min_count: int | None = None,
    max_vocab: int | None = None,
    field: Field = None,
    encoding: str | None = None,
    errors: str | None = None,
    memory: int | str = DEFAULT_MEMORY,
    temp_dir: PathLike | None = None,
    threads: int | None = None,
    progress: ProgressOption = False,
    seed: int = 0,
) -> Cooccurrence:
    """Count the words in each word's window. The result is the same at any `threads` and `memory`.

    A pair at distance d counts (window − d + 1) / window with `weighting="linear"`, 1/d with
    "harmonic" and 1 with "uniform". `side="left"` or "right" takes the contexts on that side alone.
    """
    if isinstance(source, Cooccurrence):
        refuse({"source": source}, "the text is already counted")
    reading = text_options(tokenizer, min_count, max_vocab, field, encoding, errors)
    windows = {"window": window, "weighting": weighting, "side": side, "subsample": subsample}
    return as_counts(source, reading, windows, {}, seed, Resources.parse(memory, temp_dir, threads, progress))
