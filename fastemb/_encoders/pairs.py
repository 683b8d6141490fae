"""Pairs have three sources: a span and the rest of its text, texts with one label, and partners."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import DataError
from fastemb._corpus.pieces import Ids
from fastemb._encoders.labels import NO_LABEL
from fastemb._encoders.scale import by_size
from fastemb._encoders.texts import Positions, Texts, require_enough

LONGEST_PASSAGE = 400  # tokens; a longer text is cut, so that a batch has a bounded size
_LONGEST_SPAN = 20
_WORDS_FOR_A_TOPIC = 64
_WORDS_FOR_AN_EPOCH = 3
Rows = NDArray[np.intp]


class Views(NamedTuple):
    """The views are one side of a batch.

    Each row of `bounds` has a start, a stop, and the start and stop of a hole.
    """

    ids: Ids
    bounds: NDArray[np.int64]


class ViewPairs(NamedTuple):
    """Each left view should find the right views of its group."""

    left: Views
    right: Views
    groups: NDArray[np.int32]


def _views(
    ids: Ids, starts: Positions, stops: Positions, hole: tuple[Positions, Positions] | None = None
) -> Views:
    return Views(ids, np.column_stack([starts, stops, *(hole or (starts, starts))]))


def _whole(texts: Texts, rows: Rows, generator: np.random.Generator) -> Views:
    """Return views of whole texts, or of a random passage where a text is long."""
    starts = texts.starts[rows]
    stops = texts.stops[rows]
    starts += generator.integers(np.maximum(1, stops - starts - LONGEST_PASSAGE + 1))
    return _views(texts.ids, starts, np.minimum(stops, starts + LONGEST_PASSAGE))


class TextPairs(ABC):
    """An epoch draws one pair for each of the `size` items of this source."""

    name: str
    size: int
    usual_pairs = 100_000  # in a run on few texts
    most_epochs = 80  # unless the caller asks for more
    temperature: float  # for few texts
    learning_rate: float
    dropped_percent: int  # of the words in each view

    _texts: Texts

    @property
    def classes(self) -> int:
        """The encoder must tell this many things apart."""
        return self.size

    def beginnings(self, items: Rows) -> Views:
        """Return as much of these items' texts as shows their topic."""
        ids, starts, stops = self._texts.picked(items)
        return _views(ids, starts, np.minimum(stops, starts + _WORDS_FOR_A_TOPIC))

    @abstractmethod
    def draw(self, items: Rows, generator: np.random.Generator) -> ViewPairs: ...


class Spans(TextPairs):
    name = "texts"
    temperature = 0.25
    learning_rate = 0.4
    dropped_percent = 0

    def __init__(self, texts: Texts) -> None:
        passages = texts.passages(LONGEST_PASSAGE)
        self._texts = passages.picked(passages.lengths >= 2)
        self.size = self._texts.size
        # The other spans stay in their text, which keeps the worth of exact matches in a small collection.
        self._share_with_a_hole = by_size(self.size, 0.7, 1)
        # A short text has few different spans. More epochs would learn them by heart, and search worse.
        mean_length = self._texts.lengths.sum() / max(1, self.size)
        self.most_epochs = min(self.most_epochs, round(mean_length / _WORDS_FOR_AN_EPOCH))

    def draw(self, items: Rows, generator: np.random.Generator) -> ViewPairs:
        ids, starts, stops = self._texts.picked(items)
        sizes = np.minimum(_LONGEST_SPAN, (stops - starts) // 2)
        firsts = generator.integers(starts, stops - sizes + 1)
        holes = sizes * (generator.random(len(items)) < self._share_with_a_hole)
        span = _views(ids, firsts, firsts + sizes)
        rest = _views(ids, starts, stops, (firsts, firsts + holes))
        return ViewPairs(span, rest, np.arange(len(items), dtype=np.int32))


class SameLabel(TextPairs):
    name = "labels"
    usual_pairs = 50_000
    temperature = 0.15
    learning_rate = 0.3
    dropped_percent = 15

    def __init__(self, texts: Texts, labels: NDArray[np.int32]) -> None:
        rows = np.flatnonzero((labels != NO_LABEL) & (texts.lengths > 0))
        require_enough(len(rows), "with a label and a word")
        rows = rows[np.argsort(labels[rows], kind="stable")]
        self._texts = texts.picked(rows)
        self._labels = labels[rows]
        self._counts = np.bincount(self._labels)
        self._firsts = np.cumsum(self._counts) - self._counts
        self.size = len(rows)
        if self._counts.max() == 1:
            raise DataError("no two texts have the same label, so the labels teach nothing; are they ids?")
        if self._counts.max() == self.size:
            raise DataError("there must be at least two different labels among the texts that have words")

    @property
    def classes(self) -> int:
        return int(np.count_nonzero(self._counts))

    def draw(self, items: Rows, generator: np.random.Generator) -> ViewPairs:
        labels = self._labels[items]
        others = self._firsts[labels] + generator.integers(self._counts[labels])
        return ViewPairs(
            _whole(self._texts, items, generator), _whole(self._texts, others, generator), labels
        )


class Partners(TextPairs):
    name = "partners"
    temperature = 0.15
    learning_rate = 0.3
    dropped_percent = 15

    def __init__(self, texts: Texts, partners: Texts) -> None:
        rows = np.flatnonzero((texts.lengths > 0) & (partners.lengths > 0))
        require_enough(len(rows), "with words, and with a partner that has words")
        self._texts = texts.picked(rows)
        self._partners = partners.picked(rows)
        self.size = len(rows)
        first = self._spelling(0)
        if all(self._spelling(item) == first for item in range(self.size)):
            raise DataError("every text has the same partner, so the partners teach nothing")

    def _spelling(self, item: int) -> bytes:
        ids, starts, stops = self._partners
        return ids[starts[item] : stops[item]][:LONGEST_PASSAGE].tobytes()

    def draw(self, items: Rows, generator: np.random.Generator) -> ViewPairs:
        """Pair these texts with their partners.

        Questions with the same answer form a group, so that it is no wrong answer to any of them.
        """
        numbers: dict[bytes, int] = {}
        groups = [numbers.setdefault(self._spelling(item), len(numbers)) for item in items.tolist()]
        left = _whole(self._texts, items, generator)
        return ViewPairs(left, _whole(self._partners, items, generator), np.array(groups, np.int32))
