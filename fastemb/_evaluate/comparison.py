"""compare: how far two models agree, and which words changed."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import DataError
from fastemb._base.foreign_keywords import answers_gensims_keywords
from fastemb._base.options import whole
from fastemb._base.threads import blas_threads
from fastemb._models.aligning import common_rows, rotation
from fastemb._models.dense_rows import DenseRows
from fastemb._models.lengths import unit_rows
from fastemb._models.ranking import nearest_rows
from fastemb._models.vectors import Vectors, dense_rows_of

_WORDS_PER_BAND = 200
_FEWEST_ANCHORS = 5000  # a rotation that is fitted to few words absorbs their changes


class Change(NamedTuple):
    word: str
    score: float


@dataclass(frozen=True)
class Comparison:
    """`overlap` is the share of a word's nearest neighbours that both models name, as a mean over the words.

    `changed` has every compared word, the most changed first. `neighbors` maps each to its neighbours in
    the first model and in the second.
    """

    overlap: float
    changed: list[Change] = field(repr=False)
    neighbors: dict[str, tuple[list[str], list[str]]] = field(repr=False)


def _nearest_others(rows: NDArray[np.float32], k: int, threads: int | None) -> NDArray[np.int64]:
    found = nearest_rows(DenseRows(rows), rows, k + 1, len(rows), threads).ids
    is_self = found == np.arange(len(rows))[:, None]
    return np.take_along_axis(found, np.argsort(is_self, axis=1, kind="stable"), 1)[:, :-1]


def _change_scores(first: NDArray[np.float32], second: NDArray[np.float32]) -> NDArray[np.float32]:
    """The cosine distance after aligning, less twice the median of words that are about as frequent.

    Chance moves a rare word further. The rows are centred first, as all vectors share one direction.
    """
    first, second = (unit_rows(rows - rows.mean(axis=0)) for rows in map(unit_rows, (first, second)))
    distances = 1 - np.einsum("ij,ij->i", first @ rotation(first, second), second)
    bands = np.array_split(distances, max(1, len(distances) // _WORDS_PER_BAND))
    return np.concatenate([band - 2 * np.median(band) for band in bands])


@answers_gensims_keywords
def compare(
    a: Vectors, b: Vectors, *, k: int = 10, max_vocab: int = 5000, threads: int | None = None
) -> Comparison:
    """Compare two models on the `max_vocab` words that are most frequent in both, with `k` neighbours each.

    A word's score is how much further it moved than chance explains, so one below 0 means no change.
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
    with blas_threads(threads):
        scores = _change_scores(*sides)[:max_vocab]
    changed = [Change(words[row], float(scores[row])) for row in np.argsort(-scores, kind="stable")]
    return Comparison(float(overlap), changed, neighbors)
