"""This kernel takes the rows in their order, and gives each the earliest leader that it repeats.

A row that repeats no leader becomes one. A crowded row is compared with the leaders of its buckets alone, so
a million near copies cost a million comparisons.
"""

from typing import NamedTuple

import numpy as np

from fastemb._kernels.arrays import Floats, IntRows, Ints, OutFloats, OutIntRows, OutInts
from fastemb._kernels.duplicates.buckets import NO_CROWD, Sieve, are_close, meet_first_in
from fastemb._kernels.duplicates.scores import Comparer, score_of
from fastemb._kernels.jit import helper, kernel

_CODES_FOR_A_SCORE = 500  # which take about as long to compare


class Crowds(NamedTuple):
    """Each of the `bands` with a crowded row has a row of `links`, at first those of `write_links`.

    The later leaders of a bucket then form a ring, and the link of the bucket's first row points to its
    newest.

    Say that the rows 2, 5, 7 and 9 share a bucket. All four start with the link 2, the bucket's first row.
    Once 5 and 7 have become leaders, 2 links to 7, the newest, 7 links to 5, the oldest, and 5 links to 7. So
    9 finds them in their order, and one array serves for all buckets.
    """

    bands: OutInts
    links: OutIntRows


class Choices(NamedTuple):
    """Each row has its leader, which may be itself, and its score with that."""

    leaders: OutInts
    scores: OutFloats


@helper
def _join_ring(links: OutIntRows, crowd: int, row: int) -> None:
    first = links[crowd, row]
    if (first == row) | (first == NO_CROWD):
        return
    newest = links[crowd, first]
    links[crowd, first] = row
    if newest == first:
        links[crowd, row] = row
    else:
        links[crowd, row] = links[crowd, newest]
        links[crowd, newest] = row


@helper
def _search_bucket(
    comparer: Comparer, sieve: Sieve, crowds: Crowds, crowd: int, row: int, choices: Choices
) -> int:
    """Look for an earlier leader than the row has so far. Returns the work, in comparisons of codes."""
    first = crowds.links[crowd, row]
    newest = crowds.links[crowd, first]
    other = first
    work = 1
    while other < choices.leaders[row]:
        work += 1
        is_candidate = choices.leaders[other] == other and are_close(sieve, other, row)
        if is_candidate and meet_first_in(sieve, other, row, crowds.bands[crowd]):
            work += _CODES_FOR_A_SCORE
            score = score_of(comparer, other, row)
            if score >= np.float32(comparer.floor):
                choices.leaders[row] = other
                choices.scores[row] = score
        if other == newest:
            break
        other = crowds.links[crowd, newest if other == first else other]
    return work


@kernel
def choose_leaders(
    comparer: Comparer,
    sieve: Sieve,
    crowds: Crowds,
    rows: Ints,
    pairs: IntRows,
    pair_scores: Floats,
    enough: int,
    choices: Choices,
) -> tuple[int, int]:
    """Choose until about `enough` scores are worked out. Returns how many rows and `pairs` are done with.

    The pairs are those that are known to reach the floor, in the order of their second rows.
    """
    pair = work = 0
    for place in range(len(rows)):
        if work >= enough * _CODES_FOR_A_SCORE:
            return place, pair
        row = rows[place]
        while pair < len(pairs) and pairs[pair, 1] == row:
            other = pairs[pair, 0]
            if choices.leaders[other] == other and other < choices.leaders[row]:
                choices.leaders[row] = other
                choices.scores[row] = pair_scores[pair]
            pair += 1
        for crowd in range(len(crowds.bands)):
            if crowds.links[crowd, row] < NO_CROWD:
                crowds.links[crowd, row] = NO_CROWD - 1 - crowds.links[crowd, row]
                work += _search_bucket(comparer, sieve, crowds, crowd, row, choices)
        if choices.leaders[row] == row:
            for crowd in range(len(crowds.bands)):
                _join_ring(crowds.links, crowd, row)
        work += 1 + len(crowds.bands)
    return len(rows), pair
