"""Files of `word count` lines."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import DataError
from fastemb._text.files import ANY_BYTES, text_lines
from fastemb._text.tables import counted_rows


def word_count_rows(path: PathLike) -> Iterable[tuple[str, float]]:
    return (
        (names[0], count)
        for names, count in counted_rows(text_lines(path, ANY_BYTES), path, ("word", "count"))
    )


def read_word_counts(path: PathLike) -> dict[str, float]:
    """A repeated word's counts add up."""
    counts: dict[str, float] = {}
    for word, count in word_count_rows(path):
        counts[word] = counts.get(word, 0) + count
    return counts


def whole_counts(counts: Sequence[float], path: PathLike) -> NDArray[np.int64]:
    if odd := [count for count in counts if not float(count).is_integer() or count >= 2**62]:
        raise DataError(f"{path} holds the count {odd[0]:g}, where a whole number of occurrences is needed")
    return np.array(counts, np.int64)
