"""This module finds the texts of an index that are nearly the same, as pairs or as groups."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, OptionError
from fastemb._base.options import choice, whole
from fastemb._base.resources import Resources
from fastemb._duplicates.grouping import find_leaders
from fastemb._duplicates.meaning import MEANING_THRESHOLD, by_meaning
from fastemb._duplicates.measure import Measure, checked_threshold
from fastemb._duplicates.pairs import close_pairs
from fastemb._duplicates.sifting import ScoredPairs
from fastemb._duplicates.wording import WORDING_THRESHOLD, by_wording
from fastemb._search.parts import Contents

MAX_PAIRS = 1_000_000
THRESHOLDS = {"wording": WORDING_THRESHOLD, "meaning": MEANING_THRESHOLD}


class Likeness(NamedTuple):
    """Two texts are duplicates if their score `by` wording or by meaning reaches the `threshold`."""

    by: str
    threshold: float


def likeness_for(contents: Contents, by: str | None, threshold: float | None) -> Likeness:
    if by is None and (contents.has_texts or threshold is not None):
        by = "wording" if contents.has_texts else "meaning"
    if by is not None:
        by = choice("by", by, THRESHOLDS)
    if by is None or (by == "wording" and not contents.has_texts):
        raise OptionError(
            "this index keeps no texts, so their wording cannot be compared; make it with "
            f"{OPTION.keep_texts}, or compare its vectors, by setting {OPTION.by} to 'meaning' or giving a "
            f"cosine as {OPTION.threshold}"
        )
    return Likeness(by, THRESHOLDS[by] if threshold is None else checked_threshold(threshold))


def _measure_of(contents: Contents, likeness: Likeness, resources: Resources) -> Measure:
    """Return the measure of the texts that are not removed."""
    if likeness.by == "meaning":
        rows = contents.as_one_part().rows
        return by_meaning(rows.values, rows.inverse_lengths() > 0, likeness.threshold, resources)
    blocks = (part.texts.blocks(~part.removed) for part in contents.parts if part.texts is not None)
    return by_wording(chain.from_iterable(blocks), likeness.threshold, resources)


def duplicate_rows(
    contents: Contents, likeness: Likeness, max_pairs: int, resources: Resources
) -> ScoredPairs:
    most = whole("max_pairs", max_pairs)
    pairs, scores = close_pairs(_measure_of(contents, likeness, resources), most, resources)
    # Rounding may leave a score a little outside these bounds.
    return ScoredPairs(contents.kept_rows()[pairs], scores.clip(likeness.threshold, 1))


def grouped_rows(contents: Contents, likeness: Likeness, resources: Resources) -> list[NDArray[np.intp]]:
    groups = find_leaders(_measure_of(contents, likeness, resources), resources).groups()
    kept_rows = contents.kept_rows()
    return [kept_rows[members] for members in groups]


def are_identical(contents: Contents, rows: NDArray[np.intp]) -> bool | None:
    """Compare the texts themselves, as a score of 1 does not tell letter case or punctuation."""
    return len(set(contents.texts_at(rows))) == 1 if contents.has_texts else None
