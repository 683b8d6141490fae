"""This module discounts rare neighbours.

A rare word's vector is noisy, and among many rare words some land near any query by chance. So a neighbour
that was seen n times scores its cosine × n / (n + doubt). The doubt grows with the query's own count, since
the true neighbours of a rare word are often rare too.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastemb._base.option_records import SavedOptions
from fastemb._ranking.small_copies import in_whole_blocks

# The doubt is the query's count to this power. No other form did better at any frequency of the query.
_DOUBT_EXPONENT = 0.25
COUNT_OF_A_RAW_VECTOR = 100  # stands in where a query has no word of the vocabulary
FROM_TEXT = "from_text"  # among the options of a combined model, whose own do not tell


def is_trained_on_text(options: SavedOptions) -> bool:
    """Tell by a model's options whether we trained it on the windows of a text that is no graph's walks.

    A model from fastText's file states a window too, but never a seed.
    """
    return bool(options.get(FROM_TEXT)) or (
        "window" in options and "seed" in options and "walks" not in options
    )


def sizes_of(counts: NDArray[np.int64]) -> NDArray[np.float32]:
    """Return each word's n, as a `Question` takes them."""
    return in_whole_blocks(np.maximum(counts, 1))


def doubts_of(query_counts: ArrayLike, discount: float) -> NDArray[np.float32]:
    doubts: Any = discount * np.maximum(query_counts, 1) ** _DOUBT_EXPONENT
    return doubts.astype(np.float32)
