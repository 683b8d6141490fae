"""This module holds `count`, and the counting stage of the trainers that take raw text."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import ArgumentTypeError
from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import SeedKeywords
from fastemb._base.options import refuse
from fastemb._base.resources import Resources
from fastemb._corpus.corpus import Corpus, CorpusKeywords, as_corpus, ids_of, is_pruned, lexicon_of_text
from fastemb._corpus.text_options import TextOptions, WindowKeywords
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._counts.windows import CountOptions, count_windows
from fastemb._input.sources import Source

COUNT = CountOptions(subsample=0)


class CountKeywords(WindowKeywords, CorpusKeywords, SeedKeywords, total=False):
    """Every function that counts a text takes these keywords."""

    side: str | None


def _counted(source: Any, text: TextOptions, options: CountOptions, resources: Resources) -> Cooccurrence:
    corpus = as_corpus(source, text, resources)
    options = options.for_counts(corpus.counts)
    rows = count_windows(ids_of(corpus), corpus.counts, options, resources.beside(ids_of(corpus)))
    saved = corpus.options | options.saved()
    return Cooccurrence(
        _lexicon=lexicon_of_text(corpus), _rows=rows, _options=saved, _is_pruned=is_pruned(corpus)
    )


def _may_hold_counts(array: NDArray[Any]) -> bool:
    """Return whether the array may be a matrix of counts, and not rows of ids.

    Rows of ids have zeros as padding, at one end, and seldom among their other ids.
    """
    if array.shape[0] == array.shape[1]:
        return True
    is_zero = array[:1000] == 0
    changes = np.count_nonzero(np.diff(is_zero, axis=1), axis=1)
    return bool(is_zero.size and is_zero.mean() > 0.5 and changes.mean() > 1.5)


def as_counts(source: Any, text: TextOptions, options: CountOptions, resources: Resources) -> Cooccurrence:
    """Return the counts for a trainer: `source` itself if it is counts, and else the counts of its text."""
    if isinstance(source, Cooccurrence):
        text.refuse_given("the text is already counted")
        options.refuse_given("the text is already counted", [n for n in options.rules() if n != "seed"])
        return source
    is_matrix = isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "iuf"
    if is_matrix and _may_hold_counts(source):
        raise ArgumentTypeError(
            "this array may hold counts or sequences of ids; for counts, pass "
            "Cooccurrence.from_triples(scipy.sparse.csr_array(array)), and for ids, Corpus.build(array)"
        )
    return _counted(source, text, options, resources)


@checks_keywords
def count(
    source: Corpus | Source,
    **keywords: Unpack[CountKeywords],
) -> Cooccurrence:
    """Count how often each word stands in the window of each other word.

    Unless it is given, `subsample` is 0.

    Args:
        source: A `Corpus`, or anything that `Corpus.build` reads.

    Returns:
        The counts, which are the same with any `threads` and `memory`.

    Raises:
        ValueError: The text is unusable, or an option is out of range.
        OSError: A file cannot be read, or the temporary folder is full.
    """
    if isinstance(source, Cooccurrence):
        refuse({"source": source}, "the text is already counted")
    return _counted(source, TextOptions().updated(keywords), COUNT.updated(keywords), Resources.of(keywords))
