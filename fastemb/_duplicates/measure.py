"""A measure gives each text a code by which candidates are found, and each pair of texts its exact score."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.arrays import read_only
from fastemb._base.options import positive, real
from fastemb._base.spill import Budget

Rows = NDArray[np.int32]
Codes = NDArray[np.int64]
CODE_BITS = 512
_CODE_BYTES = CODE_BITS // 8
_BYTES_SCORED_AT_ONCE = 4_000_000  # in one call of a kernel, which Ctrl-C cannot stop
_MOST_PAIRS_AT_ONCE = 1 << 14


def checked_threshold(threshold: object) -> float:
    return real("threshold", positive("threshold", threshold), 0, 1)


def empty_codes(rows: int, budget: Budget) -> Codes:
    """Return room for codes that each fill one cache line."""
    data = budget.allocate(_CODE_BYTES * (rows + 1), np.uint8, "the texts' codes")
    skipped = -data.ctypes.data % _CODE_BYTES
    return data[skipped : skipped + _CODE_BYTES * rows].view(np.int64).reshape(rows, _CODE_BYTES // 8)


def no_wording() -> Any:
    """Return the kernels' `Wording` of no texts."""
    no_bytes = read_only(np.empty(0, np.uint8))
    no_offsets = read_only(np.empty(0, np.int64))
    return _kernels.runs.Wording(no_bytes, no_offsets, no_bytes, 0, np.empty(0, np.int32), no_bytes)


def room_for_runs(longest: int) -> Any:
    """Return room for the runs of a form of so many bytes. What is never written takes no memory."""
    size = longest + _kernels.runs.MARGIN + 1
    return _kernels.runs.RunRoom(np.empty(size, np.int64), np.empty(size, np.int32), np.empty(size, np.int64))


@dataclass(frozen=True)
class Measure:
    """This is the base of both ways to compare texts.

    A code is made of units of `unit_bits`. Two texts whose score is just the `floor` have the same unit with
    the probability `kinship` or more, and otherwise have independent ones. `firsts` has for each text the
    first that is equal to it, or −1 if it cannot be compared.
    """

    codes: Codes
    unit_bits: int
    kinship: float
    floor: float
    firsts: Rows
    vectors: NDArray[np.float32]
    wording: Any
    outlines: Codes
    longest: int = 0  # form, in bytes

    @property
    def usual_bytes(self) -> int:
        return len(self.wording.forms) // max(1, len(self.codes))

    @property
    def pairs_at_once(self) -> int:
        return max(1, min(_MOST_PAIRS_AT_ONCE, _BYTES_SCORED_AT_ONCE // (1 + self.usual_bytes)))

    def comparer(self) -> Any:
        """Return what a kernel needs to score pairs, for one thread."""
        scores = _kernels.scores
        slots = scores.slots_for(2 * self.longest)
        table = np.empty(slots, np.int64)
        owners = np.empty(slots, np.uint8)
        return scores.Comparer(
            read_only(self.vectors), self.wording, self.floor, room_for_runs(self.longest), table, owners
        )

    def sieve(self, bands: Codes, most_bits: int) -> Any:
        least_weight = _kernels.runs.least_weight(self.wording.least_rarity)
        codes, bands, outlines = map(read_only, (self.codes, bands, self.outlines))
        return _kernels.buckets.Sieve(codes, bands, most_bits, outlines, least_weight, self.floor)

    def scores_of(self, pairs: Rows) -> NDArray[np.float32]:
        scores = np.empty(len(pairs), np.float32)
        comparer = self.comparer()
        _kernels.scores.write_scores(comparer, pairs, scores)
        return scores


def distinct_rows(firsts: Rows) -> Rows:
    """Return the rows that can be compared, and that equal no earlier one."""
    return np.flatnonzero(firsts == np.arange(len(firsts), dtype=np.int32)).astype(np.int32)
