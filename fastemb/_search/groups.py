"""A group of unit rows has a first one, and the later ones whose cosine with it reaches a threshold."""

import numpy as np
from numpy.typing import NDArray

from fastemb._base.progress import ProgressOption, Stage
from fastemb._base.threads import blas_threads, by_rows, run_all, spans
from fastemb._search.duplicates import ROWS_PER_BLOCK, floor_of, rows_that_may_reach

Matrix = NDArray[np.float32]
Rows = NDArray[np.intp]


def _first_equal_rows(rows: Matrix, threads: int) -> Rows:
    """Return for each row the first with the same bytes, as told by a 64-bit sum of random multiples."""
    factors = np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64)
    keys = np.empty(len(rows), np.uint64)

    def add_up(stripe: slice) -> None:
        np.einsum("ij,j->i", rows[stripe].view(np.uint32), factors, out=keys[stripe])

    by_rows(add_up, len(rows), threads)
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[places]


def _earliest_leaders(rows: Matrix, block: Matrix, leaders: Rows, threshold: float, threads: int) -> Rows:
    """Return the earliest leader that takes each row of the block, or −1."""

    def search(span: tuple[int, int]) -> tuple[Rows, Rows]:
        some = leaders[slice(*span)]
        others = rows[some]
        live = rows_that_may_reach(block, others, threshold)
        is_close = block[live] @ others.T >= floor_of(threshold)
        found = np.flatnonzero(is_close.any(axis=1))
        return live[found], some[is_close[found].argmax(axis=1)]

    chosen = np.full(len(block), -1)
    for members, their_leaders in reversed(run_all(search, spans(len(leaders), ROWS_PER_BLOCK), threads)):
        chosen[members] = their_leaders
    return chosen


def _leaders_within(block: Matrix, threshold: float) -> Rows:
    """Return the leaders of the rows that no earlier leader takes, as places in the block."""
    is_close = np.triu(block @ block.T >= floor_of(threshold), 1)
    places = np.arange(len(block))
    leaders = places.copy()
    for row in np.flatnonzero(is_close.any(axis=1)).tolist():
        if leaders[row] == row:
            leaders[is_close[row] & (leaders == places)] = row
    return leaders


def group_rows(
    rows: Matrix, has_vector: NDArray[np.bool_], threshold: float, threads: int, progress: ProgressOption
) -> list[Rows]:
    """Return the groups of two rows or more, the largest first. A row is compared with first rows alone."""
    first_equal = _first_equal_rows(rows, threads)
    distinct = np.flatnonzero((first_equal == np.arange(len(rows))) & has_vector)
    leader_of = np.full(len(rows), -1)
    leaders = np.empty(0, np.intp)
    with blas_threads(1), Stage(progress, "comparing", "texts", len(distinct)) as stage:
        for start, stop in spans(len(distinct), ROWS_PER_BLOCK):
            own = distinct[start:stop]
            leader_of[own] = _earliest_leaders(rows, rows[own], leaders, threshold, threads)
            free = own[leader_of[own] < 0]
            leader_of[free] = free[_leaders_within(rows[free], threshold)]
            leaders = np.append(leaders, free[leader_of[free] == free])
            stage.advance(len(own))
    leader_of = leader_of[first_equal]
    sizes = np.bincount(leader_of + 1, minlength=1)[leader_of + 1]
    members = np.flatnonzero((leader_of >= 0) & (sizes > 1))
    members = members[np.lexsort((leader_of[members], -sizes[members]))]
    return np.split(members, np.flatnonzero(np.diff(leader_of[members])) + 1) if len(members) else []
