"""This module expresses a corpus as the rows of a gensim model."""

from copy import copy
from itertools import repeat
from typing import Any

import numpy as np
from gensim.models import Doc2Vec
from numpy.typing import NDArray

from fastemb._base.resources import Resources
from fastemb._counts.sparse_rows import offsets_of
from fastemb._tokens.frequencies import noise_distribution
from fastemb._tokens.tallies import occurrences
from fastemb._train.window_pairs import NO_TAGS, Tags, WindowText
from fastemb.integrations.gensim._defects import require_rows_for_tags
from fastemb.integrations.gensim._scanning import Scan, line_ends_of
from fastemb.integrations.gensim._support import trained_words


def thresholds_of(model: Any, rows: Any) -> NDArray[np.int32]:
    """Return the model's subsampling thresholds for these rows, in the form of `keep_thresholds`."""
    if not model.sample:
        return np.full(len(rows), 2**31 - 1, np.int32)
    return (model.wv.expandos["sample_int"][rows] >> 1).astype(np.int32)


def _noise_of(model: Any, size: int) -> NDArray[np.float64]:
    """Return the noise distribution that the model's `cum_table` draws from.

    The table is rounded. So if it follows the counts, their distribution stands in, as it is faster to draw
    from.
    """
    if not model.negative:
        return np.full(size, 1 / size)
    steps = np.zeros(size)
    steps[: len(model.cum_table)] = np.diff(model.cum_table.astype(float), prepend=0)
    usual = noise_distribution(model.wv.expandos["count"][:size], float(model.ns_exponent))
    return usual if np.abs(usual * (2**31 - 1) - steps).max() <= 2 else steps / steps.sum()


def _vocabularies(model: Any) -> list[Any]:
    documents = [model.dv.key_to_index, len(model.dv)] if isinstance(model, Doc2Vec) else []
    return [model.wv.key_to_index, trained_words(model), *documents]


class Text:
    """A text holds a corpus as the rows of a model. The tags' rows follow the words' rows.

    `examples` and `tokens` are the size of the corpus before its unknown words were dropped.
    """

    def __init__(self, scan: Scan, model: Any, resources: Resources) -> None:
        self._is_current, self._vocabularies = scan.is_current, [*map(copy, _vocabularies(model))]
        self.examples, self.tokens, size = scan.examples, int(scan.counts.sum()), trained_words(model)
        self.ids = scan.in_vocabulary(model.wv.key_to_index, size, resources)
        self._counts, line_ends = occurrences(self.ids, size, resources.threads), line_ends_of(self.ids)
        self.longest_reach, self._tags = int(np.diff(line_ends, prepend=-1).max(initial=3)) - 2, NO_TAGS
        if isinstance(model, Doc2Vec):
            rows = np.fromiter(map(model.dv.get_index, scan.tags, repeat(-1)), np.int32)
            require_rows_for_tags(model, int(rows.max(initial=-1)) + 1)
            starts = offsets_of(rows >= 0)[offsets_of(np.array(scan.tag_counts, np.int64))]
            self._tags = Tags(line_ends, starts.astype(np.int32), size + rows[rows >= 0])

    def is_current(self, corpus: Any, model: Any) -> bool:
        return self._is_current(corpus) and self._vocabularies == _vocabularies(model)

    def for_windows(self, model: Any) -> WindowText:
        """Return the text as a `WindowText`, with the model's options as they are now."""
        size = len(self._counts)
        keep, noise = thresholds_of(model, np.arange(size)), _noise_of(model, size)
        drawn_reach = int(model.window) if model.shrink_windows else 0  # even if no line is that long
        return WindowText(self.ids, self._counts, keep, noise, drawn_reach, self._tags)
