"""count, and the counting stage of the trainers that take raw text."""

from typing import Any

from fastemb._base.atomic import PathLike
from fastemb._base.foreign_keywords import answers_gensims_keywords
from fastemb._base.option_records import stated
from fastemb._base.options import refuse
from fastemb._base.progress import ProgressOption
from fastemb._base.resources import Resources
from fastemb._base.spill import DEFAULT_MEMORY
from fastemb._corpus.corpus import Corpus, as_corpus, is_pruned, lexicon_of_text
from fastemb._corpus.phrases import Phrases
from fastemb._corpus.reading import ids_of
from fastemb._corpus.text_options import TextOptions
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._counts.windows import CountOptions, count_windows
from fastemb._tables.file_options import Field
from fastemb._tokens.sources import Source

COUNT = CountOptions(subsample=0)


def as_counts(source: Any, text: TextOptions, options: CountOptions, resources: Resources) -> Cooccurrence:
    """`source` itself if it is counts, else the result of the earlier stages."""
    if isinstance(source, Cooccurrence):
        text.refuse_given("the text is already counted")
        options.refuse_given("the text is already counted", [n for n in options.rules() if n != "seed"])
        return source
    corpus = as_corpus(source, text, resources)
    options = options.for_counts(corpus.counts)
    rows = count_windows(ids_of(corpus), corpus.counts, options, resources.beside(ids_of(corpus)))
    saved = corpus.options | options.saved()
    return Cooccurrence(
        _lexicon=lexicon_of_text(corpus), _rows=rows, _options=saved, _is_pruned=is_pruned(corpus)
    )


@answers_gensims_keywords
def count(
    source: Corpus | Source,
    *,
    window: int = COUNT.window,
    weighting: str = COUNT.weighting,
    side: str = COUNT.side,
    subsample: float = COUNT.subsample,
    tokenizer: str | None = None,
    min_count: int | None = None,
    max_vocab: int | None = None,
    phrases: Phrases | bool | None = None,
    field: Field = None,
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    errors: str | None = None,
    memory: int | str = DEFAULT_MEMORY,
    temp_dir: PathLike | None = None,
    threads: int | None = None,
    progress: ProgressOption = False,
    seed: int = COUNT.seed,
) -> Cooccurrence:
    """Count the words in each word's window. The result is the same at any `threads` and `memory`.

    A pair at distance d counts (window − d + 1) / window with `weighting="linear"`, 1/d with
    "harmonic" and 1 with "uniform". `side="left"` or "right" takes the contexts on that side alone.
    """
    arguments = stated(count, locals())
    if isinstance(source, Cooccurrence):
        refuse({"source": source}, "the text is already counted")
    text, options = TextOptions().updated(arguments), COUNT.updated(arguments)
    return as_counts(source, text, options, Resources.among(arguments))
