"""This module chooses the words of a vocabulary, and their order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, DataError
from fastemb._base.words import encode_words


def vocabulary_order(words: Sequence[str], counts: NDArray[Any]) -> NDArray[np.intp]:
    """Sort words by falling count, and ties by bytes."""
    by_bytes = np.array(sorted(range(len(words)), key=encode_words(words).__getitem__), np.intp)
    return by_bytes[np.argsort(-counts[by_bytes], kind="stable")]


def in_vocabulary_order(
    words: Sequence[str], counts: NDArray[Any], limit: int | None = None
) -> tuple[list[str], NDArray[Any]]:
    """Return the first `limit` words, and their counts."""
    order = vocabulary_order(words, counts)[:limit]
    return [words[position] for position in order.tolist()], counts[order]


def require_words(counts: NDArray[np.int64], min_count: int, name: str) -> None:
    if not len(counts):
        raise DataError(f"{name} is empty or holds no words")
    if counts.max() < min_count:
        raise DataError(
            f"{OPTION.min_count}={min_count} leaves no words: the most frequent one in {name} has a count of "
            f"{counts.max()}; lower {OPTION.min_count} or use more text"
        )
