"""`compare` measures how far two models agree, and which words changed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, DataError, UnknownWordError
from fastemb._base.keywords import checks_keywords
from fastemb._base.options import whole
from fastemb._base.threads import blas_threads, spans
from fastemb._models.aligning import common_rows
from fastemb._models.dense_rows import DenseRows
from fastemb._models.discount import doubts_of, sizes_of
from fastemb._models.lengths import unit_rows
from fastemb._models.ranking import nearest_rows
from fastemb._models.terms import Word
from fastemb._models.vectors import Vectors, dense_rows_of
from fastemb._models.word_model import as_in_model, discount_of, one_or_more_words
from fastemb._ranking.small_copies import Question

Matrix = NDArray[np.float32]
Places = NDArray[np.intp]  # among the common words, from the most frequent down
FREQUENT_WORDS = 5000  # that are compared by default
_QUERIES_AT_ONCE = 256
_WORDS_PER_BAND = 200
_FEWEST_ANCHORS = 5000  # among few words, a word has no close neighbours to lose
_NEIGHBORS_OF_A_SCORE = 50  # or a tenth of the words; fewer are noisier
_DEVIATIONS_OF_A_MEDIAN_DEVIATION = 1.4826  # for a normal distribution
_LEAST_SPREAD = 0.01  # so that rounding is no change between models that are almost equal


class Change(NamedTuple):
    word: str
    score: float


class NeighborsOfWords(dict[str, tuple[list[str], list[str]]]):
    """This dict explains why it lacks a word."""

    def __missing__(self, word: object) -> NoReturn:
        raise UnknownWordError(
            f"{word!r:.60} is not among the {len(self):,} words that were compared; if both models have it, "
            f"name it in {OPTION.words} or raise {OPTION.max_vocab}"
        )


@dataclass(frozen=True)
class Comparison:
    """`compare` returns this record.

    Attributes:
        overlap (float): The share of a word's nearest neighbours that both models name, as a mean over the
            words.
        changed (list): Named tuples (word, score) of every compared word, from the most changed down. The
            score tells how much more the word lost of its neighbours than words that are about as frequent,
            in standard deviations. Chance gives about one word in a thousand a score above 4.
        neighbors (dict): For each word, its neighbours in the first model and in the second.
    """

    overlap: float
    changed: list[Change] = field(repr=False)
    neighbors: dict[str, tuple[list[str], list[str]]] = field(repr=False)


def _without_selves(found: NDArray[np.int64], places: Places) -> NDArray[np.int64]:
    """Drop from each row of neighbours the word itself, or else the last."""
    is_self = found == places[:, None]
    return np.take_along_axis(found, np.argsort(is_self, axis=1, kind="stable"), 1)[:, :-1]


class _Side:
    """A side is one model's view of the common words, whose `rows` it has from the most frequent down."""

    def __init__(self, model: Vectors, rows: NDArray[np.intp], anchors: int) -> None:
        self._model = model
        self._rows = rows
        self._centre = unit_rows(self._take(np.arange(anchors))).mean(axis=0)
        self.anchors = self.centred(np.arange(anchors))

    def _take(self, places: Places) -> Matrix:
        return dense_rows_of(self._model).take(self._rows[places])

    def centred(self, places: Places) -> Matrix:
        """Return unit rows without the direction that all vectors share."""
        return unit_rows(unit_rows(self._take(places)) - self._centre)

    def neighbors(self, places: Places, among: int, k: int, discount: float) -> list[list[int]]:
        """Return what `most_similar` would name for each word, among the first `among` common words."""
        candidates = DenseRows(self._take(np.arange(among)))
        counts = self._model.counts
        found = []
        for start, stop in spans(len(places), _QUERIES_AT_ONCE):
            queries = places[start:stop]
            question = Question(unit_rows(self._take(queries)), k + 1, among)
            if discount and counts is not None:
                doubts = doubts_of(counts[self._rows[queries]], discount)
                question = question._replace(sizes=sizes_of(counts[self._rows[:among]]), doubts=doubts)
            found += _without_selves(nearest_rows(candidates, question, None).ids, queries).tolist()
        return found


def _loss_of_neighbors(own: _Side, other: _Side, places: Places, threads: int | None) -> Matrix:
    """Return how much each word's mean cosine to its `own` nearest anchors falls in the `other` model."""
    anchors = len(own.anchors)
    count = min(_NEIGHBORS_OF_A_SCORE, max(1, anchors // 10))
    own_rows = own.centred(places)
    other_rows = other.centred(places)
    nearest = nearest_rows(
        DenseRows(own.anchors), Question(unit_rows(own_rows), count + 1, anchors), threads
    ).ids
    losses = np.zeros(len(places), np.float32)
    for neighbors in _without_selves(nearest, places).T:
        losses += np.einsum("ij,ij->i", own_rows, own.anchors[neighbors])
        losses -= np.einsum("ij,ij->i", other_rows, other.anchors[neighbors])
    losses /= count
    return losses


def _standard_scores(values: Matrix) -> Matrix:
    """Standardise the values by medians, which the few words that did change leave alone."""
    deviations = values - np.median(values)
    spread = _DEVIATIONS_OF_A_MEDIAN_DEVIATION * np.median(np.abs(deviations))
    return deviations / max(spread, _LEAST_SPREAD)


def _band_around(place: int, common: int) -> Places:
    start = min(place - _WORDS_PER_BAND // 2, common - _WORDS_PER_BAND)
    return np.arange(start, start + _WORDS_PER_BAND)


def _change_scores(first: _Side, second: _Side, places: Places, common: int, threads: int | None) -> Matrix:
    """Return each word's change, set against words that are about as frequent: chance moves rare ones more.

    The anchors are cut into bands. A rarer word gets a band of the common words around its own place.
    """
    anchors = len(first.anchors)
    bands = np.array_split(np.arange(anchors), max(1, anchors // _WORDS_PER_BAND))
    own_bands = {place: _band_around(place, common) for place in places[places >= anchors].tolist()}
    needed = np.unique(np.concatenate([*bands, *own_bands.values()]))
    losses = np.zeros(common, np.float32)
    losses[needed] = _loss_of_neighbors(first, second, needed, threads)
    losses[needed] += _loss_of_neighbors(second, first, needed, threads)
    scores = np.zeros(common, np.float32)
    for band in bands:
        scores[band] = _standard_scores(losses[band])
    for place, band in own_bands.items():
        scores[place] = _standard_scores(losses[band])[place - band[0]]
    return scores[places]


def _places_of(words: Word | Iterable[Word], a: Vectors, b: Vectors, rows: NDArray[np.intp]) -> Places:
    """Return the places of the caller's words among the common ones, whose rows in `a` are `rows`."""
    place_of_row = np.full(len(a), -1)
    place_of_row[rows] = np.arange(len(rows))
    places = []
    for word in one_or_more_words(a, words):
        spelled = as_in_model(a, word)
        for name, model in (("first", a), ("second", b)):
            if spelled not in model or not model[spelled].any():
                raise UnknownWordError(f"{word!r} cannot be compared, since the {name} model lacks it")
        places.append(place_of_row[a.index(spelled)])
    return np.array(places, np.intp)


@checks_keywords
def compare(
    a: Vectors,
    b: Vectors,
    *,
    words: Word | Iterable[Word] = (),
    k: int = 10,
    max_vocab: int = FREQUENT_WORDS,
    discount: float | None = None,
    threads: int | None = None,
) -> Comparison:
    """Measure how far two models agree, and find the words whose neighbours differ most.

    Args:
        a: A model.
        b: Another model of the same `dim`. The two need not be aligned.
        words: Further words to score and to list the neighbours of, however rare they are.
        k: The number of neighbours to compare for each word.
        max_vocab: Compare this many of the words that are most frequent in both models. All neighbours are
            among those.
        discount: How strongly to discount rare neighbours, as in `most_similar`. By default both models do
            so, or neither if one of them would not. The scores of change do not depend on it.

    Returns:
        The overlap of the frequent words' neighbours, and all compared words in the order of their change.

    Raises:
        KeyError: A model lacks one of `words`.
        ValueError: The models differ in `dim`, or have too few words in common.
        TypeError: One of them is not dense `Vectors`.
    """
    k = whole("k", k)
    max_vocab = whole("max_vocab", max_vocab, 2)
    rows, others = common_rows(a, b)
    if len(rows) < 2:
        raise DataError("comparing takes at least two common words")
    # One rule for both, or the overlap would count the discount as a difference.
    discount = min(discount_of(a, discount), discount_of(b, discount))
    frequent = min(max_vocab, len(rows))
    places = np.union1d(np.arange(frequent), _places_of(words, a, b, rows))
    names = [a.words[row] for row in rows[places]]
    anchors = min(len(rows), max(max_vocab, _FEWEST_ANCHORS))
    sides = (_Side(a, rows, anchors), _Side(b, others, anchors))
    with blas_threads(threads):
        nearest = [side.neighbors(places, frequent, k, discount) for side in sides]
    pairs = list(zip(*nearest, strict=True))
    neighbors = {
        word: ([names[i] for i in first], [names[i] for i in second])
        for word, (first, second) in zip(names, pairs, strict=True)
    }
    overlap = np.mean([len({*first} & {*second}) / len(first) for first, second in pairs[:frequent]])
    scores = _change_scores(*sides, places, len(rows), threads)
    changed = [Change(names[i], float(scores[i])) for i in np.argsort(-scores, kind="stable")]
    return Comparison(float(overlap), changed, NeighborsOfWords(neighbors))
