"""This module lists every pair of texts whose score reaches the threshold."""

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, DataError
from fastemb._base.resources import Resources
from fastemb._duplicates.measure import Measure, Rows, distinct_rows
from fastemb._duplicates.planning import sieve_for
from fastemb._duplicates.sifting import ScoredPairs, Sifter


def _require_few(count: int, most: int, measure: Measure) -> None:
    if count > most:
        raise DataError(
            f"more than {most:,} pairs reach {round(measure.floor, 5):g}; raise {OPTION.threshold} or "
            f"{OPTION.max_pairs}, or ask for groups"
        )


def _with_equal_texts(distinct: ScoredPairs, firsts: Rows, copies: NDArray[np.int64]) -> ScoredPairs:
    """Turn each pair of distinct texts into those of all their copies, and add the pairs of equal texts."""
    repeated = np.flatnonzero(copies > 1).astype(np.int32)
    with_themselves = ScoredPairs(np.column_stack([repeated, repeated]), np.ones(len(repeated), np.float32))
    pairs, scores = ScoredPairs.joined([distinct, with_themselves])
    members = np.argsort(firsts, kind="stable")[np.count_nonzero(firsts < 0) :].astype(np.int32)
    starts = np.cumsum(copies) - copies

    sizes = copies[pairs].prod(axis=1)
    origins = np.repeat(np.arange(len(pairs)), sizes)
    numbers = np.arange(len(origins)) - (np.cumsum(sizes) - sizes)[origins]
    places = np.column_stack(np.divmod(numbers, copies[pairs[origins, 1]]))
    expanded = ScoredPairs(np.sort(members[starts[pairs[origins]] + places], axis=1), scores[origins])
    return expanded.at((origins < len(distinct.pairs)) | (places[:, 0] < places[:, 1]))


def close_pairs(measure: Measure, most: int, resources: Resources) -> ScoredPairs:
    """Return the pairs, best first. More than `most` are an error."""
    firsts = measure.firsts
    copies = np.bincount(firsts[firsts >= 0], minlength=len(firsts))
    count = int((copies * (copies - 1) // 2).sum())
    _require_few(count, most, measure)

    rows = distinct_rows(firsts)
    sifter = Sifter(measure, sieve_for(measure, rows), rows, 0, len(rows))
    parts = []
    for found in sifter.pairs(resources):
        count += int(copies[found.pairs].prod(axis=1).sum())
        _require_few(count, most, measure)
        parts.append(found)

    found = _with_equal_texts(ScoredPairs.joined(parts), firsts, copies)
    return found.at(np.lexsort((found.pairs[:, 1], found.pairs[:, 0], -np.minimum(found.scores, 1))))
