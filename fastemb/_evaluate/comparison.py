"""`compare` measures how far two models agree, and which words changed."""

from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, DataError, UnknownWordError
from fastemb._base.keywords import checks_keywords
from fastemb._base.options import whole
from fastemb._models.aligning import common_rows
from fastemb._models.dense_rows import DenseRows
from fastemb._models.lengths import unit_rows
from fastemb._models.ranking import nearest_rows
from fastemb._models.vectors import Vectors, dense_rows_of

Matrix = NDArray[np.float32]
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
            f"raise {OPTION.max_vocab}"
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


def _nearest_others(rows: NDArray[np.float32], k: int, threads: int | None) -> NDArray[np.int64]:
    found = nearest_rows(DenseRows(rows), rows, k + 1, len(rows), threads).ids
    is_self = found == np.arange(len(rows))[:, None]
    return np.take_along_axis(found, np.argsort(is_self, axis=1, kind="stable"), 1)[:, :-1]


def _loss_of_neighbors(own: Matrix, other: Matrix, threads: int | None) -> Matrix:
    """Return how much each word's mean cosine to its `own` neighbours falls in the `other` model."""
    count = min(_NEIGHBORS_OF_A_SCORE, max(1, len(own) // 10))
    losses = np.zeros(len(own), np.float32)
    for neighbors in _nearest_others(own, count, threads).T:
        losses += np.einsum("ij,ij->i", own, own[neighbors])
        losses -= np.einsum("ij,ij->i", other, other[neighbors])
    losses /= count
    return losses


def _standard_scores(values: Matrix) -> Matrix:
    """Standardise the values by medians, which the few words that did change leave alone."""
    deviations = values - np.median(values)
    spread = _DEVIATIONS_OF_A_MEDIAN_DEVIATION * np.median(np.abs(deviations))
    return deviations / max(spread, _LEAST_SPREAD)


def _change_scores(first: Matrix, second: Matrix, threads: int | None) -> Matrix:
    """Return each word's change, set against words that are about as frequent: chance moves rare ones more.

    The rows are centred first, as all vectors share one direction.
    """
    first, second = (unit_rows(rows - rows.mean(axis=0)) for rows in map(unit_rows, (first, second)))
    losses = _loss_of_neighbors(first, second, threads) + _loss_of_neighbors(second, first, threads)
    bands = np.array_split(losses, max(1, len(losses) // _WORDS_PER_BAND))
    return np.concatenate([_standard_scores(band) for band in bands])


@checks_keywords
def compare(
    a: Vectors, b: Vectors, *, k: int = 10, max_vocab: int = 5000, threads: int | None = None
) -> Comparison:
    """Measure how far two models agree, and find the words whose neighbours differ most.

    Args:
        a: A model.
        b: Another model of the same `dim`. The two need not be aligned.
        k: The number of neighbours to compare for each word.
        max_vocab: Compare this many of the words that are most frequent in both models.

    Returns:
        The overlap of the neighbours, and the words in the order of their change.

    Raises:
        ValueError: The models differ in `dim`, or have too few words in common.
        TypeError: One of them is not dense `Vectors`.
    """
    k, max_vocab = whole("k", k), whole("max_vocab", max_vocab, 2)
    rows, others = (found[: max(max_vocab, _FEWEST_ANCHORS)] for found in common_rows(a, b))
    if len(rows) < 2:
        raise DataError("comparing takes at least two common words")
    words = [a.words[row] for row in rows[:max_vocab]]
    sides = (dense_rows_of(a).take(rows), dense_rows_of(b).take(others))
    nearest = [_nearest_others(side[:max_vocab], k, threads).tolist() for side in sides]
    neighbors = {
        word: ([words[i] for i in first], [words[i] for i in second])
        for word, first, second in zip(words, *nearest, strict=True)
    }
    overlap = np.mean([len({*first} & {*second}) / len(first) for first, second in neighbors.values()])
    scores = _change_scores(*sides, threads)[:max_vocab]
    changed = [Change(words[row], float(scores[row])) for row in np.argsort(-scores, kind="stable")]
    return Comparison(float(overlap), changed, NeighborsOfWords(neighbors))
