"""A text joins the earliest group whose first text, the leader, it repeats. Otherwise it starts one."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.spill import GrowingArray
from fastemb._duplicates import shares
from fastemb._duplicates.measure import Measure, Rows, distinct_rows
from fastemb._duplicates.planning import sieve_for
from fastemb._duplicates.sifting import ScoredPairs, Sifter, SortedBand

MOST_NEIGHBOURS = 8  # in one bucket; a row with more is compared only with those that turn out to lead


class Leadership(NamedTuple):
    """Each text has a leader, which is itself if it repeats none, and its score with that leader."""

    leaders: Rows
    scores: NDArray[np.float32]

    def groups(self) -> list[NDArray[np.intp]]:
        """Return the groups of two rows or more, the largest first."""
        sizes = np.bincount(self.leaders, minlength=len(self.leaders))[self.leaders]
        members = np.flatnonzero(sizes > 1)
        members = members[np.lexsort((self.leaders[members], -sizes[members]))]
        return np.split(members, np.flatnonzero(np.diff(self.leaders[members])) + 1) if len(members) else []


def _pairs_and_crowds(sifter: Sifter, resources: Resources) -> tuple[ScoredPairs, Any]:
    """Return the pairs and the crowds, as the kernel that chooses the leaders takes them."""
    texts = len(sifter.measure.firsts)
    crowded_bands = []
    with GrowingArray(np.int32, resources.budget.share(shares.CROWDS)) as links:

        def note_crowds(band: SortedBand) -> None:
            if band.is_crowded.any():
                own_links = np.full(texts, _kernels.buckets.NO_CROWD, np.int32)
                _kernels.buckets.write_links(band.entries, band.is_crowded, own_links)
                links.append(own_links)
                crowded_bands.append(band.number)

        found = ScoredPairs.joined([*sifter.pairs(resources, note_crowds)])
        all_links = links.finish().reshape(len(crowded_bands), texts)
    crowds = _kernels.leaders.Crowds(np.array(crowded_bands, np.int32), all_links)
    return found.at(np.argsort(found.pairs[:, 1])), crowds


def find_leaders(measure: Measure, resources: Resources, first_row: int = 0) -> Leadership:
    """Find each text's leader. The distinct texts before `first_row` all lead, however alike they are."""
    texts = len(measure.firsts)
    rows = distinct_rows(measure.firsts)
    sieve = sieve_for(measure, rows)
    sifter = Sifter(measure, sieve, rows, first_row, MOST_NEIGHBOURS)
    found, crowds = _pairs_and_crowds(sifter, resources)

    choices = _kernels.leaders.Choices(np.arange(texts, dtype=np.int32), np.ones(texts, np.float32))
    comparer = measure.comparer()
    with Stage(resources.progress, "grouping", "texts", len(rows)) as stage:
        while len(rows):
            rows_done, pairs_done = _kernels.leaders.choose_leaders(
                comparer,
                sieve,
                crowds,
                rows,
                *found,
                measure.pairs_at_once,
                choices,
            )
            rows = rows[rows_done:]
            found = ScoredPairs(found.pairs[pairs_done:], found.scores[pairs_done:])
            stage.advance(rows_done)

    firsts = np.where(measure.firsts < 0, np.arange(texts, dtype=np.int32), measure.firsts)
    return Leadership(choices.leaders[firsts], choices.scores[firsts])
