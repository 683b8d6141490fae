"""This module goes through the buckets of every band, and confirms each candidate by its exact score."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.threads import run_all, spans, task_size
from fastemb._duplicates import shares
from fastemb._duplicates.measure import Measure, Rows

_MOST_ENTRIES_AT_ONCE = 1 << 17
_TASKS_FOR_A_THREAD = 8
_BYTES_OF_AN_ENTRY = 9


class ScoredPairs(NamedTuple):
    """Each of the `pairs` has the earlier row first."""

    pairs: NDArray[Any]
    scores: NDArray[np.float32]

    @classmethod
    def joined(cls, parts: "list[ScoredPairs]") -> "ScoredPairs":
        pairs = np.concatenate([np.empty((0, 2), np.int32), *(part.pairs for part in parts)])
        scores = np.concatenate([np.empty(0, np.float32), *(part.scores for part in parts)])
        return cls(pairs, scores)

    def at(self, places: NDArray[Any]) -> "ScoredPairs":
        return ScoredPairs(self.pairs[places], self.scores[places])


class SortedBand(NamedTuple):
    number: int
    entries: NDArray[np.int64]
    is_crowded: NDArray[np.uint8]  # for each entry


class _EntrySpan(NamedTuple):
    band: SortedBand
    start: int
    stop: int


@dataclass(frozen=True)
class Sifter:
    """A sifter pairs the `rows` from `first_row` on with earlier ones.

    It marks an entry as crowded if its bucket has more than `most_neighbours` candidates for it, and leaves
    out those pairs.
    """

    measure: Measure
    sieve: Any
    rows: Rows
    first_row: int
    most_neighbours: int

    def _sorted_band(self, number: int) -> SortedBand:
        entries = np.empty(len(self.rows), np.int64)
        for start, stop in spans(len(self.rows), 8 * _MOST_ENTRIES_AT_ONCE):
            rows = self.rows[start:stop]
            _kernels.buckets.write_entries(
                self.sieve.codes, rows, self.sieve.bands[number], entries[start:stop]
            )
        entries.sort()
        return SortedBand(number, entries, np.zeros(len(entries), np.uint8))

    def _sift(self, span: _EntrySpan) -> tuple[ScoredPairs, _EntrySpan]:
        """Sift as much of a span as takes a moment, and return the rest too."""
        band, start, stop = span
        enough = self.measure.pairs_at_once
        pairs = np.empty((enough + self.most_neighbours, 2), np.int32)
        reached, count = _kernels.buckets.list_candidates(
            self.sieve,
            band.number,
            band.entries,
            (start, stop),
            self.first_row,
            self.most_neighbours,
            enough,
            pairs,
            band.is_crowded,
        )
        candidates = ScoredPairs(pairs[:count], self.measure.scores_of(pairs[:count]))
        found = candidates.at(candidates.scores >= np.float32(self.measure.floor))
        return found, span._replace(start=reached)

    def _sifted_bands(self, bands: list[SortedBand], threads: int) -> Iterator[tuple[ScoredPairs, int]]:
        """Yield some pairs at a time, with the number of entries that gave them."""
        rows = len(self.rows)
        size = task_size(rows, threads, min(rows + 1, _MOST_ENTRIES_AT_ONCE))
        waiting = deque(_EntrySpan(band, *bounds) for band in bands for bounds in spans(rows, size))
        while waiting:
            taken = [waiting.popleft() for _ in range(min(len(waiting), _TASKS_FOR_A_THREAD * threads))]
            for span, (found, rest) in zip(taken, run_all(self._sift, taken, threads), strict=True):
                yield found, rest.start - span.start
                if rest.start < rest.stop:
                    waiting.append(rest)

    def pairs(
        self, resources: Resources, after_a_band: Callable[[SortedBand], object] = lambda band: None
    ) -> Iterator[ScoredPairs]:
        """Yield every pair that is found once, in no order."""
        count = len(self.sieve.bands)
        fitting = resources.budget.share(shares.ENTRIES).size // (_BYTES_OF_AN_ENTRY * len(self.rows) + 1)
        done = 0
        with Stage(resources.progress, "comparing", "texts", len(self.rows)) as stage:
            for numbers in spans(count, max(1, min(resources.threads, fitting))):
                bands = run_all(self._sorted_band, range(*numbers), resources.threads)
                for found, entries in self._sifted_bands(bands, resources.threads):
                    yield found
                    done += entries
                    stage.reach(done // count)
                while bands:  # this frees them before the next are made
                    after_a_band(bands.pop(0))
