"""This module places words on an axis between two poles."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OptionError, UnknownWordError
from fastemb._models.lengths import unit_rows
from fastemb._models.terms import Word
from fastemb._models.word_model import WordModel, one_or_more_words

_SHORTEST_AXIS = 1e-6  # a shorter one is only rounding


def unit_vectors(model: WordModel, words: Word | Iterable[Word], name: str) -> NDArray[np.float64]:
    """Return each word's vector at length 1. `name` is that of the caller's argument."""
    listed = one_or_more_words(model, words)
    if not listed:
        raise OptionError(f"{name} needs at least one word")
    rows = model[listed]
    for word, row in zip(listed, rows, strict=True):
        if not row.any():
            raise UnknownWordError(f"{word!r} has no vector: its row is all zeros")
    return unit_rows(rows).astype(np.float64)


def projections(
    model: WordModel, words: Iterable[Word], toward: Iterable[Word], away_from: Iterable[Word]
) -> NDArray[np.float32]:
    """Return each word's cosine with the axis from the pole `away_from` to the pole `toward`."""
    positive = unit_vectors(model, toward, "toward").mean(axis=0)
    negative = unit_vectors(model, away_from, "away_from").mean(axis=0)
    axis = positive - negative
    length = np.linalg.norm(axis)
    if length < _SHORTEST_AXIS:
        raise OptionError("the two poles are the same, so there is no axis between them")
    cosines = unit_vectors(model, words, "words") @ (axis / length)
    return np.clip(cosines, -1, 1).astype(np.float32)
