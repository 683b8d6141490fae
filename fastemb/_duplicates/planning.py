"""This module chooses the cheapest bands that miss under 1% of the pairs at the threshold."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polypow
from numpy.typing import NDArray

from fastemb._duplicates.measure import CODE_BITS, Codes, Measure, Rows

MOST_ROWS_IN_FULL = 5_000
_MOST_BYTES_IN_FULL = 20_000  # of the average text, as far longer ones all share many runs
# These are shares of the pairs at the threshold.
_MISSED_BY_BANDS = 0.007
_MISSED_BY_DISTANCE = 0.001
_MISSED_IN_FULL = 1e-12
_MOST_BANDS = 1024
_WIDEST_BAND = 48  # units
_MOST_SAMPLED_PAIRS = 1 << 17
_COMPARISONS_FOR_AN_ENTRY = 5  # of codes, which take as long as to hash and sort a row for one band

Shares = NDArray[np.float64]


def _most_bits(measure: Measure, missed: float) -> int:
    """Return the number of differing bits that only this share of the pairs at the threshold exceed."""
    in_a_unit = (1 - measure.kinship) * polypow([0.5, 0.5], measure.unit_bits)
    in_a_unit[0] += measure.kinship
    in_a_code = polypow(in_a_unit, CODE_BITS // measure.unit_bits)
    at_least = np.cumsum(in_a_code[::-1])[::-1]
    return int(np.flatnonzero(at_least > missed)[-1])


def _chances_to_agree(units: int, width: int) -> Shares:
    """Return the chance that codes agree in a band of this width, for each number of shared units."""
    steps = np.arange(width)
    return (np.maximum(np.arange(units + 1)[:, None] - steps, 0) / (units - steps)).prod(axis=1)


@lru_cache(maxsize=16)
def _bands_needed(units: int, agreement: float) -> dict[int, int]:
    """Return the number of bands for each width that needs not too many. A unit agrees with this chance."""
    shared = np.zeros(units + 1)
    binomial = polypow([1 - agreement, agreement], units)
    shared[: len(binomial)] = binomial
    needed = {}
    count = 1
    for width in range(1, _WIDEST_BAND + 1):
        disagreeing = 1 - _chances_to_agree(units, width)
        # Bands without a common unit are independent. For more bands, random ones are a safe bound.
        while count <= _MOST_BANDS:
            is_disjoint = count * width <= units
            missed = (1 - agreement**width) ** count if is_disjoint else shared @ disagreeing**count
            if missed <= _MISSED_BY_BANDS:
                needed[width] = count
                break
            count += 1
    return needed


def _shared_units(measure: Measure, rows: Rows) -> Shares:
    """Return the share of random pairs of rows that agree in each number of units."""
    size = min(len(rows), _MOST_SAMPLED_PAIRS)
    generator = np.random.default_rng(0)
    first = generator.integers(len(rows), size=size)
    second = (first + generator.integers(1, len(rows), size=size)) % len(rows)
    differences = measure.codes[rows[first]] ^ measure.codes[rows[second]]
    is_bitwise = measure.unit_bits == 1
    differing = (
        np.bitwise_count(differences.view(np.uint64)) if is_bitwise else differences.view(np.uint8) > 0
    )
    units = CODE_BITS // measure.unit_bits
    distances = differing.sum(axis=1, dtype=np.int64)
    # Duplicates meet in a bucket of any width, so they have no say in it.
    is_apart = distances > units * (1 - measure.kinship) * (1 - 0.5**measure.unit_bits)
    return np.bincount(units - distances[is_apart], minlength=units + 1) / size


def _masks(unit_bits: int, width: int, count: int) -> Codes:
    """Return bands that take the units in random orders, each order as far as it lasts."""
    units = CODE_BITS // unit_bits
    generator = np.random.default_rng(0)
    in_an_order = units // width
    orders = [generator.permutation(units) // width for _ in range(math.ceil(count / in_an_order))]
    is_taken = np.array([orders[band // in_an_order] == band % in_an_order for band in range(count)])
    return np.packbits(is_taken.repeat(unit_bits, axis=1), axis=1).view(np.int64)


def _cheapest_bands(measure: Measure, rows: Rows) -> Codes | None:
    """Return the bands, or None if it is cheaper to compare all codes."""
    units = CODE_BITS // measure.unit_bits
    by_chance = 0.5**measure.unit_bits
    needed = _bands_needed(units, measure.kinship + (1 - measure.kinship) * by_chance)
    shared = _shared_units(measure, rows)
    earlier_rows = len(rows) / 2

    def comparisons_for_a_row(width: int) -> float:
        agreeing = max(float(shared @ _chances_to_agree(units, width)), by_chance**width)
        return needed[width] * (_COMPARISONS_FOR_AN_ENTRY + earlier_rows * agreeing)

    width = min(needed, key=comparisons_for_a_row, default=None)
    if width is None or comparisons_for_a_row(width) > earlier_rows:
        return None
    return _masks(measure.unit_bits, width, needed[width])


def sieve_for(measure: Measure, rows: Rows) -> Any:
    """Return the kernels' `Sieve`. For few rows it has one empty band, in which all of them agree."""
    are_few = len(rows) <= MOST_ROWS_IN_FULL
    is_small = are_few and measure.usual_bytes <= _MOST_BYTES_IN_FULL
    bands = None if are_few else _cheapest_bands(measure, rows)
    if bands is None:
        bands = np.zeros((1, CODE_BITS // 64), np.int64)
    most_bits = _most_bits(measure, _MISSED_IN_FULL if is_small else _MISSED_BY_DISTANCE)
    return measure.sieve(bands, most_bits)
