"""This module finds the texts of an index that are nearly the same, as pairs or as groups."""

import numpy as np
from numpy.typing import NDArray

from fastemb._base.options import positive, real, whole
from fastemb._base.resources import Pace
from fastemb._search.duplicates import close_pairs
from fastemb._search.groups import group_rows
from fastemb._search.parts import Contents

THRESHOLD = 0.95
MAX_PAIRS = 1_000_000


def _to_compare(contents: Contents, threshold: float) -> tuple[Contents, float]:
    threshold = real("threshold", positive("threshold", threshold), 0, 1)
    contents = contents.in_one_part()
    contents.parts[0].rows.inverse_lengths()  # refuses NaN
    return contents, threshold


def duplicate_rows(
    contents: Contents, threshold: float, max_pairs: int, pace: Pace
) -> tuple[Contents, NDArray[np.void]]:
    contents, threshold = _to_compare(contents, threshold)
    return contents, close_pairs(
        contents.parts[0].rows.values, threshold, whole("max_pairs", max_pairs), *pace
    )


def grouped_rows(contents: Contents, threshold: float, pace: Pace) -> tuple[Contents, list[NDArray[np.intp]]]:
    contents, threshold = _to_compare(contents, threshold)
    rows = contents.parts[0].rows
    return contents, group_rows(rows.values, rows.inverse_lengths() > 0, threshold, *pace)


def are_identical(contents: Contents, rows: NDArray[np.intp]) -> bool | None:
    """Compare the texts themselves, as "1.5 mg" and "5.1 mg" have the same words and so a cosine of 1."""
    return len(set(contents.texts_at(rows))) == 1 if contents.has_texts else None
